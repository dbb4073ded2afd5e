"""From a name and parameters to an entry, and from entries to cells, problems and methods."""

import contextlib
import dataclasses
import functools
import inspect
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, NamedTuple, get_args, get_origin, get_type_hints

from driftswarm.engine.method import Method
from driftswarm.engine.settings import Settings, look_up
from driftswarm.methods import method_class
from driftswarm.problems import (
    GMPB,
    PROBLEMS,
    DynPortal,
    Function,
    MovingPeaks,
    Problem,
    make_problem,
)
from driftswarm.scoring import AUDITS, FALLBACK_EVALUATIONS_PER_VARIABLE, Factory
from driftswarm.study import modules
from driftswarm.study.plan import Cell, Entry

Side = Literal["problem", "method"]
_PRESETS: dict[type, str] = {GMPB: "instance", DynPortal: "instance", MovingPeaks: "scenario"}
_FUNCTION_KEYS = ("bounds", "maximize", "best", "true_value", "change_every", "environments")
_YIELDING_KEYS = ("noise", "drift", "x0", "audits")  # A function that takes one gets it instead.
_HELPER_KEYS = ("best", "true_value")  # They may name further functions.
_LISTS = (list, tuple)


def plain(value: Any) -> Any:
    """The value as JSON holds it, so that it is the same here, on a worker and in the store."""

    def listed(other: Any) -> Any:
        if isinstance(other, range) or hasattr(other, "tolist"):
            return list(other) if isinstance(other, range) else other.tolist()
        raise ValueError(f"a study cannot hold {other!r}; name your own code as 'module:name'")

    return json.loads(json.dumps(value, default=listed))


def _takes_list(annotation: Any) -> bool:
    if isinstance(annotation, str):
        return any(word in annotation.lower() for word in ("list", "tuple", "sequence", "array"))
    return (get_origin(annotation) or annotation) in _LISTS or _takes_list(str(annotation))


def _signature(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except ValueError:  # Some compiled functions have none.
        return {"x": inspect.Parameter("x", inspect.Parameter.POSITIONAL_ONLY)}


@functools.lru_cache(maxsize=64)
def _our_keys(function: Callable[..., Any]) -> tuple[str, ...]:
    """The keys of a user's problem that are for the study, and not for the function."""
    taken, keys = list(_signature(function).values())[1:], list(_YIELDING_KEYS)
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in taken):
        return _FUNCTION_KEYS
    for parameter in taken:
        with contextlib.suppress(ValueError):  # However it is spelt, as keys are.
            keys.remove(look_up("key", parameter.name, {key: key for key in keys}))
    return *_FUNCTION_KEYS, *keys


class Kind:
    """What a name in a study file stands for, and the parameters that it takes."""

    def __init__(self, side: Side, name: str, folder: str = "") -> None:
        self.side, self.name, self.folder = side, name, folder
        self.takes_list: dict[str, bool] = {}  # By parameter.
        self.optional: set[str] = set()
        self.takes_any = False
        self.takes_audits = side == "problem"  # As the run's setting, not as a parameter.
        self.built_in: type[Settings] | None = None
        if ":" in name:
            self._describe_users()
            return
        kind = look_up("problem", name, PROBLEMS) if side == "problem" else method_class(name)
        self.built_in, self.name, self.folder = kind, kind.name, ""
        self.source, hints = "", get_type_hints(kind)
        for field in dataclasses.fields(kind):
            self.takes_list[field.name] = get_origin(hints[field.name]) in _LISTS
            if type(None) in get_args(hints[field.name]):
                self.optional.add(field.name)
        if kind in _PRESETS:
            self.takes_list[_PRESETS[kind]] = False

    def _describe_users(self) -> None:
        self.source = modules.source_digest(self.name, self.folder)
        self.target = modules.load(self.name, self.folder, self.source)
        taken = 1 if self.side == "problem" else 3  # x; or bounds, maximize and rng.
        for name, parameter in list(_signature(self.target).items())[taken:]:
            self.takes_any |= parameter.kind is parameter.VAR_KEYWORD
            is_list = isinstance(parameter.default, _LISTS) or _takes_list(parameter.annotation)
            self.takes_list[name] = is_list
        if self.side == "problem":
            ours = _our_keys(self.target)
            self.takes_list |= {key: key in ("bounds", "x0") for key in ours}
            self.takes_audits = "audits" in ours
            self.optional = {"x0"} & set(ours)

    def entry(self, given: dict[str, Any], stem: str = "", **axes: Any) -> Entry:
        """Checks the parameters. TOML has no null, so "none" unsets one."""
        given = {
            key: None if key in self.optional and str(value).lower() == "none" else value
            for key, value in given.items()
        }
        source = self.source
        if self.built_in is None:
            settings = given
            for key in _helpers(given) if self.side == "problem" else ():
                source += "+" + modules.source_digest(given[key], self.folder)
        elif self.side == "method":
            settings = self.built_in(**given).parameters()
        else:
            settings = make_problem(self.name, **{"rng": 0} | given).parameters()
            if given.get("rng") is None:  # Otherwise every run meets the one landscape named.
                del settings["rng"]
        stem = stem or self.name.rpartition(":")[2]
        entry = Entry(self.name, plain(settings), source, stem, axes, self.folder)
        if self.built_in is None:
            self._check_call(entry)
        return entry

    def _check_call(self, entry: Entry) -> None:
        if self.side == "method":
            shape, keywords = ["bounds", "maximize", "rng"], entry.settings
        else:
            shape = ["x", "environment"] if build_problem(entry, 0).dynamic else ["x"]
            keywords = _keywords(self.target, entry, 0)
            if "environments" in entry.settings and len(shape) == 1:
                raise ValueError("environments needs change_every")
        try:
            inspect.Signature(list(_signature(self.target).values())).bind(*shape, **keywords)
        except TypeError as error:
            called = ", ".join([*shape, *(f"{key}=..." for key in keywords)])
            raise ValueError(f"{self.name} cannot be called with ({called}): {error}") from None


_takes_seed = functools.lru_cache(maxsize=64)(lambda function: "seed" in _signature(function))


def _keywords(function: Callable[..., Any], entry: Entry, seed: int) -> dict[str, Any]:
    own = {key: value for key, value in entry.settings.items() if key not in _our_keys(function)}
    return {"seed": seed} | own if _takes_seed(function) else own


def _helpers(settings: dict[str, Any]) -> list[str]:
    return [key for key in _HELPER_KEYS if isinstance(settings.get(key), str)]


def build_problem(entry: Entry, seed: int) -> Problem:
    if not entry.is_users:
        return PROBLEMS[entry.name](**{"rng": seed} | entry.settings)
    source, *helper_sources = entry.source.split("+")
    function = modules.load(entry.name, entry.folder, source)
    keywords = _keywords(function, entry, seed)
    settings = {key: entry.settings[key] for key in _our_keys(function) if key in entry.settings}
    for name, helper_source in zip(_helpers(settings), helper_sources, strict=True):
        helper = modules.load(settings[name], entry.folder, helper_source)
        wanted = _signature(helper)
        known = {key: value for key, value in ({"seed": seed} | keywords).items() if key in wanted}
        settings[name] = functools.partial(helper, **known)
    return Function(functools.partial(function, **keywords), rng=seed, **settings)


def build_method(entry: Entry) -> Method | Factory:
    if not entry.is_users:
        return method_class(entry.name)(**entry.settings)
    return functools.partial(modules.load(entry.name, entry.folder, entry.source), **entry.settings)


class Entrant(NamedTuple):
    """An entry, with the run's settings that its table gave."""

    entry: Entry
    informed: bool | None = None
    max_evals: int | None = None
    audits: int | None = None


def cells(
    problem: Entrant, methods: Iterable[Entrant], seed: int, runs: int, part: str = "main"
) -> Iterator[Cell]:
    """One problem's cells. Unless told otherwise, every method gets the same budget."""
    built = build_problem(problem.entry, 0)
    default = built.budget or FALLBACK_EVALUATIONS_PER_VARIABLE * len(built.bounds)
    score = "tracking_error" if built.disturbed else "offline_error"
    score = "mean_trial_error" if built.live else score if built.dynamic else "fun"
    for method in methods:
        budget = method.max_evals or problem.max_evals or default
        informed = method.informed if problem.informed is None else problem.informed
        yield Cell(
            problem.entry,
            method.entry,
            seed=seed,
            runs=runs,
            informed=bool(informed) and built.dynamic,
            max_evals=min(budget, built.budget or budget),
            period=built.period,
            maximize=built.maximize,
            score=score,
            part=part,
            audits=problem.audits or AUDITS * built.disturbed,
        )
