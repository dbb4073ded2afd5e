"""The LADABPSO paper: tables 2 to 6, other readings of its open points, and our mending."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from driftswarm.pages.document import Section, Table, Value, counted, estimate
from driftswarm.study import statistics
from driftswarm.study.entries import Entrant, cells
from driftswarm.study.papers import findings
from driftswarm.study.papers.findings import Claim, Means, Rule
from driftswarm.study.papers.mending import Mending
from driftswarm.study.papers.paper import SEED, Paper, entrant
from driftswarm.study.plan import Cell, spell
from driftswarm.study.reporting import figures, tables
from driftswarm.study.results import Grid, Results, Sample

# In the tables' order. Each method's defaults are the settings of section 4.2.
METHODS = {
    "fmso": "FMSO",
    "amqso": "Adaptive mQSO",
    "mqso": "mQSO",
    "cellular": "Cellular PSO",
    "mpso": "mPSO",
    "hmso": "HmSO",
    "ladabpso": "LADABPSO",
}
PEAKS = (1, 5, 10, 20, 30, 40, 50, 100, 200)
PERIODS = (500, 1000, 2500, 5000, 10_000)
FEW_PEAKS, FEW_PERIODS = (1, 10, 200), (500, 5000)
# Each changes one thing. They run only in the few environments.
READINGS: dict[str, dict[str, dict[str, Any]]] = {
    "ladabpso": {
        "Our default": {},
        "5 sweeps of the deluge": {"sweeps": 5},
        "20 sweeps": {"sweeps": 20},
        "No deluge": {"sweeps": 0},
        "A change spares the best": {"response": "keep-best"},
        "A change spares all memories": {"response": "reevaluate"},
        "Continuing is a PSO step": {"continuation": "pso"},
        "One update an iteration": {"update": "iteration"},
        "Random first probabilities": {"initial_probabilities": "random"},
        "No learning": {"reward": 0, "penalty": 0},
        "20 particles": {"particles": 20},
        "Told of changes": {"informed": True},
    },
    "cellular": {"Our default": {}, "100 particles": {"particles": 100}},
}
OPEN_POINTS = {
    "ladabpso": "The paper does not say when the deluge stops. With one sweep, our default, the "
    "rise of the water has no effect.",
    "cellular": "The paper does not give the number of particles. Our default is 40.",
}
PLUS = Mending(
    "ladabpso-plus",
    "LADABPSO+ (ours)",
    "LADABPSO+ is ours, not the paper's. It keeps the automata and the deluge. It has a small "
    "swarm for each peak, gives most turns to the best swarms, mutates near a swarm's best, and "
    "keeps each swarm's best at a change.",
    {
        "No swarm for each peak": {"max_swarms": 1},
        "No ranking of turns": {"turns": "equal"},
        "No limit on the deluge's reach": {"mutation_reach": None},
        "No bests kept at a change": {"response": "restart"},
        "No learning": {"reward": 0, "penalty": 0},
        "No deluge": {"sweeps": 0},
        "No deluge, and continuing is a PSO step": {"sweeps": 0, "continuation": "pso"},
    },
)
EVALUATIONS_PER_ITERATION = 200  # 100 particles, each moved once and mutated at most once.
ITERATION_ENVIRONMENTS, ITERATION_RUNS = 20, 10  # At most, since such runs are long.
RULE = Rule("A cell agrees if our mean offline error is within 35% of the printed one.", 0.65, 1.35)


def _peaks(period: int, peaks: int, **changes: Any) -> Entrant:
    axes = {"peaks": peaks, "change_every": period}
    return entrant("problem", "moving-peaks", "Moving Peaks", axes, **changes)


def _reading(name: str, label: str) -> Entrant:
    return entrant("method", name, label, {}, **READINGS[name][label])


def _place(sample: Sample) -> tuple[int, int]:
    return sample.cell.problem.axes["change_every"], sample.cell.problem.axes["peaks"]


def _heading(place: tuple[int, int]) -> str:
    return f"{counted(place[1], 'peak')}, period {place[0]}"


def _with_plus(results: Results) -> Grid:
    return Grid([*results.grid().samples, *results.grid("mended").samples])


def _judged(sample: Sample, printed: float) -> Value:
    text = estimate(*statistics.interval(sample.values))
    return Value(text, good=RULE.agrees(sample.mean, printed))


def _claim(
    text: str,
    covers: Callable[[int, int], bool],
    is_true: Callable[[float, dict[str, float]], bool] = lambda own, rest: own < min(rest.values()),
) -> Claim:
    def cases(means: Means) -> Iterator[bool]:
        for period, peaks in itertools.product(PERIODS, PEAKS):
            if (period, peaks, "ladabpso") in means and covers(period, peaks):
                rest = {method: means[period, peaks, method] for method in METHODS}
                yield is_true(rest.pop("ladabpso"), rest)

    return Claim(text, cases)


CLAIMS = (
    _claim("LADABPSO is best in all tested environments (abstract)", lambda period, peaks: True),
    _claim(
        "It is best with many peaks, taken as 30 or more (section 1)", lambda _, peaks: peaks >= 30
    ),
    _claim("It is best at period 500 (section 4.3)", lambda period, peaks: period == 500),
    _claim(
        "It is best at period 1000, except with 10 peaks (section 4.3)",
        lambda period, peaks: period == 1000 and peaks != 10,
    ),
    _claim(
        "It is best at period 2500, except with 5 and 10 peaks (section 4.3)",
        lambda period, peaks: period == 2500 and peaks not in (5, 10),
    ),
    _claim(
        "At periods 5000 and 10000 with under 30 peaks, Adaptive mQSO or HmSO is as good "
        "(section 4.3)",
        lambda period, peaks: period >= 5000 and peaks < 30,
        lambda own, rest: min(rest["amqso"], rest["hmso"]) <= own,
    ),
)


class LadabpsoPaper(Paper):
    name = "ladabpso"
    title = "Reproducing LADABPSO on Moving Peaks"
    source = (
        'tables 2 to 6 of Moradi Geshlag and Sheykhzadeh, "A New Particle Swarm Optimization Model '
        'based on Learning Automata Using Deluge Algorithm for Dynamic Environments".'
    )
    runs, quick_runs = 100, 3

    def cells(self, runs: int, quick: bool) -> Iterator[Cell]:
        methods = [entrant("method", name, label, {}) for name, label in METHODS.items()]
        few = list(itertools.product(FEW_PERIODS, FEW_PEAKS))
        for place in few if quick else itertools.product(PERIODS, PEAKS):
            yield from cells(_peaks(*place), methods, SEED, runs)
            yield from cells(_peaks(*place), [PLUS.method()], SEED, runs, "mended")
        for period, peaks in few:
            yield from cells(_peaks(period, peaks), PLUS.with_ablations(), SEED, runs, "ablations")
            for name, labels in READINGS.items():
                readings = [_reading(name, label) for label in labels]
                yield from cells(_peaks(period, peaks), readings, SEED, runs, f"{name} readings")
            if not quick or period == PERIODS[0]:
                period *= EVALUATIONS_PER_ITERATION
                slow = _peaks(period, peaks, environments=ITERATION_ENVIRONMENTS)
                fewer = min(runs, ITERATION_RUNS)
                yield from cells(slow, methods[-1:], SEED, fewer, "iterations")

    def sections(self, results: Results) -> tuple[list[Section], list[Section]]:
        grid, printed = results.grid(), self.printed
        measured = {(*_place(s), s.cell.method.name): s.mean for s in grid.samples}
        pairs = {
            label: [(mean, printed[key]) for key, mean in measured.items() if key[2] == name]
            for name, label in METHODS.items()
        }
        found = Section(
            "Findings",
            [
                findings.claims_table(CLAIMS, printed, measured),
                findings.agreement_table(RULE, pairs),
                findings.agreement_figure(RULE, pairs, "offline error"),
                tables.comparisons(grid, METHODS[self.name])[0],
            ],
        )
        readings = [self.readings(results, name) for name in READINGS]
        periods = dict.fromkeys(period for period, _, _ in measured)
        mended = [self.mended(results)] if results.grid("mended").samples else []
        grid = _with_plus(results)
        few = grid.only(results.grid(f"{self.name} readings").rows)
        drawn = [*figures.against_axes(grid, grid, most=1), figures.error_over_time(few)]
        drawn += [figures.box_plots(few), *figures.action_probabilities(few)]
        return [found, *mended, Section("Other readings", [self.clocks(results), *readings])], [
            Section("The paper's tables", [self.table(grid, period) for period in periods]),
            Section("Figures", [*drawn]),
            Section("Settings", [tables.settings(grid)[1]]),
        ]

    @functools.cached_property
    def printed(self) -> dict[tuple[int, int, str], float]:
        keys = ((int(r["change_every"]), int(r["peaks"]), r["method"]) for r in self.printed_rows)
        errors = (float(row["offline_error"]) for row in self.printed_rows)
        return dict(zip(keys, errors, strict=True))

    def mended(self, results: Results) -> Section:
        grid, ablations = _with_plus(results), results.grid("ablations")
        ours = results.grid("mended").samples
        ratios = [sample.mean / self.printed[*_place(sample), self.name] for sample in ours]
        losses = grid.mean_losses()
        cases = {
            "Within 35% of LADABPSO's printed error, or better": [r <= RULE.high for r in ratios],
            "Below LADABPSO's printed error": [ratio < 1 for ratio in ratios],
            "Better than all the paper's methods, as we run them": list(
                losses[:, -1] < losses[:, :-1].min(axis=1)
            ),
        }
        places = [_heading(_place(row[PLUS.label])) for row in ablations.rows.values()]
        return Section(
            "Our mending",
            [
                PLUS.summary,
                PLUS.cases_table(cases, "Environments", "By mean offline error, with one setting."),
                tables.comparisons(grid, PLUS.label)[0],
                PLUS.ablation_table(ablations, places, "offline error"),
            ],
        )

    def table(self, grid: Grid, period: int) -> Table:
        rows: list[list[str | Value]] = []
        for row in grid.rows.values():
            place = _place(row[METHODS[self.name]])
            if place[0] == period:
                rows.append([str(place[1])])
                values = tables.estimates(row, "offline_error")
                for value, sample in zip(values, row.values(), strict=True):
                    if theirs := self.printed.get((*place, sample.cell.method.name)):
                        good = RULE.agrees(sample.mean, theirs)
                        value = value._replace(note=f"printed {theirs:.2f}", good=good)
                    rows[-1].append(value)
        title = f"Table {PERIODS.index(period) + 2}: a change every {period} evaluations"
        caption = f"Offline error, mean and 95% interval.{tables.protocol(grid)} {RULE.text}"
        return Table(title, caption + tables.bold_rule(grid), ["Peaks", *grid.methods], rows)

    def clocks(self, results: Results) -> Table:
        ours = results.grid().only(methods=[METHODS[self.name]])
        by_evaluations = {_place(sample): sample for sample in ours.samples}
        rows: list[list[str | Value]] = []
        for sample in results.grid("iterations").samples:
            place = _place(sample)[0] // EVALUATIONS_PER_ITERATION, _place(sample)[1]
            theirs = self.printed[*place, self.name]
            both = (_judged(each, theirs) for each in (by_evaluations[place], sample))
            rows.append([*map(str, place), Value(f"{theirs:.2f}"), *both])
        caption = (
            "Offline error of LADABPSO. Only the period in evaluations is comparable with the "
            f"baselines. Iterations are emulated by a period {EVALUATIONS_PER_ITERATION} times as "
            f"long, over {ITERATION_ENVIRONMENTS} environments and "
            f"{counted(sample.cell.runs, 'run')}. A tick marks agreement with the printed figure."
        )
        header = ["Period", "Peaks", "Printed", "In evaluations", "In iterations"]
        return Table("What the period counts", caption, header, rows)

    def readings(self, results: Results, name: str) -> Table:
        grid = results.grid(f"{name} readings")
        columns = {_place(next(iter(row.values()))): row for row in grid.rows.values()}
        theirs = {place: self.printed[*place, name] for place in columns}
        rows: list[list[str | Value]] = [
            ["Printed", "", *(Value(f"{x:.2f}") for x in theirs.values())]
        ]
        for label in grid.methods:
            ours = (_judged(row[label], theirs[place]) for place, row in columns.items())
            rows.append([label, spell(READINGS[name][label]), *ours])
        places = map(_heading, columns)
        caption = f"Offline error, with one thing changed in each row. {OPEN_POINTS[name]}"
        return Table(f"Readings of {METHODS[name]}", caption, ["Reading", "Setting", *places], rows)
