"""SPMP (Peng and others 2026), as in EDOLAB, whose program may be later than the paper.

It is AMP with a map of basins, which is drawn from a log of recent evaluations. The search is
guided while the map is trusted. The steps' numbers are ours, and continue those of `parts/amp/`:

1. Each swarm that is awake:
   a. moves;
   b. tries a Gaussian cloud round its best, whose step adapts;
   c. and hibernates if that cloud has shrunk.
2. Swarms whose radius has long failed to shrink become stagnant.
3. Of two swarms that overlap, the worse is deleted. If guided:
   a. so is the worse of two close ones with the same role;
   b. and stalled swarms that lie in several basins are split.
   Then only the best and most isolated swarms are kept.
4. If the swarms have contracted:
   a. a scout is sent to a vacant basin, if guided;
   b. the map is drawn again, on more cells the more it is trusted;
   c. and points are injected, some of them in promising cells if guided.

After a change, only each swarm's best is evaluated, and the swarm is spread round it.
"""

import math

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.phases import is_next, phase, then
from driftswarm.engine.method import MAX_PARTICLES, Task
from driftswarm.engine.settings import parameter
from driftswarm.methods.dynamic.spmp.basins import MOST_SUMMITS, Basins
from driftswarm.methods.dynamic.spmp.cells import Cells
from driftswarm.methods.dynamic.spmp.clouds import Clouds, cloud_size
from driftswarm.methods.dynamic.spmp.log import Log
from driftswarm.methods.dynamic.spmp.partition import depth_for
from driftswarm.methods.dynamic.spmp.roles import ROAMING, Roles
from driftswarm.parts.amp import AmpMethod, AmpState
from driftswarm.parts.limits import Size, pairs
from driftswarm.parts.reevaluation import ask_leaders, take_leaders

KEPT, MORE_KEPT = 10, 5  # Swarms. The latter only as far as the map is not trusted.
CELLS_PER_AXIS, CELLS_PER_SWARM = 100, 8  # At full trust.
LEAST_WINDOW = 100


def most_cells(dim: int) -> int:
    return CELLS_PER_AXIS * dim + CELLS_PER_SWARM * (KEPT + MORE_KEPT + 1)


class SPMP(AmpMethod):
    """AMP, steered by a map of basins that it draws from its recent evaluations."""

    name = "spmp"
    single_linkage = True

    inertia: float = 0.7298
    cognitive: float = parameter(1.496, 0)
    social: float = parameter(1.496, 0)
    max_logged: int = parameter(2048, 1, MAX_PARTICLES)
    initial_shift: float = parameter(0.01, 0)

    def size(self, dim: int) -> Size:
        amp, depth = super().size(dim), depth_for(most_cells(dim))
        cells, axes = min(most_cells(dim), self.max_logged), min(depth, dim)
        points = amp.particles + Log.slots(self.max_logged) + MOST_SUMMITS
        return amp._replace(
            trials=max(cloud_size(dim), amp.swarms),
            numbers=amp.numbers + points * (dim + 16) + 6 * 2**depth + cells * (2 * axes + 32),
            operations=amp.operations + 8 * pairs(cells, 4 * axes),
        )

    def start(self, task: Task) -> "SpmpState":
        fields, dim = self.amp_fields(task), task.box.dim
        log, share = Log.of(self.max_logged, dim), 1 / (1 + math.log2(dim + 1))
        basins = Basins.of(Cells.of(most_cells(dim), log, task.box), fields["swarms"])
        clouds = Clouds.of(fields["swarms"], self.initial_shift)
        cells = max(4 * dim, math.ceil(CELLS_PER_AXIS * dim * share))
        return SpmpState(
            **fields,
            trials=clouds.size,
            log=log,
            basins=basins,
            clouds=clouds,
            roles=Roles.of(basins, clouds),
            logged_share=share,
            least_cells=cells,
        )


class SpmpState(AmpState):
    log: Log
    basins: Basins
    clouds: Clouds
    roles: Roles
    logged_share: float  # Of an environment's evaluations: q.
    least_cells: int  # N0
    changed_at: int = 0  # The number of evaluations before the last change.

    @inline
    def learn(self) -> None:
        self.log.add_batch(self.batch, self.evaluations)
        self.swarms.learn()

    @phase
    def begin_trials(self) -> None:
        """Step 1b, through the rows after the particles'."""
        swarms, s, spare = self.swarms, self.current, len(self.particles.values)
        if swarms.asleep[s]:
            self.begin_turn(swarms.next_awake(s))
            return
        self.learn()
        swarms.update_radius(s)
        if swarms.stagnant[s]:
            swarms.stalls[s] = 0
        self.clouds.sample(s, spare, self.trials)
        self.batch.ask(spare, self.trials)
        then(self.learn_trial)

    @phase
    def learn_trial(self) -> None:
        self.log.add_batch(self.batch, self.evaluations)
        self.clouds.learn(self.current)
        self.end_turn(self.current, self.clouds.radius(self.current))

    @kernel
    def end_iteration(self) -> None:
        roles, basins = self.roles, self.basins
        self.mark_stagnant()
        self.remove_overlaps()
        if basins.is_guiding:
            roles.exclude()  # Step 3a.
            roles.split_stalled()  # Step 3b.
            self.remove_overlaps()
        roles.refresh()
        roles.keep_best(KEPT + math.ceil(MORE_KEPT * (1.0 - basins.trust)))
        if not self.has_contracted():
            self.probe_sentinel()
            return
        self.swarms.ask(0, 0)
        if basins.is_guiding:
            roles.send_scout()  # Step 4a.
        then(self.refine_map)

    @phase
    def refine_map(self) -> None:
        """Step 4b."""
        swarms, least = self.swarms, self.least_cells
        self.learn()
        most = CELLS_PER_AXIS * self.box.dim + CELLS_PER_SWARM * swarms.count
        self.draw_map(round(least + self.basins.trust * (most - least)))
        for s in range(swarms.count):
            if swarms.asleep[s]:
                swarms.wake(s)
        self.inject(self.next_total())

    @kernel
    def draw_map(self, cells: int) -> None:
        self.basins.build(cells)
        self.roles.refresh()

    @inline
    def add_swarms(self, shortfall: int) -> None:
        """Step 4c."""
        swarms, clusters, basins, first = self.swarms, self.clusters, self.basins, self.swarms.count
        if shortfall == 1:  # That makes no swarm, so the same total could be chosen for ever.
            shortfall = min(2, len(self.particles.values) - swarms.end())
        if shortfall > clusters.count and basins.is_guiding:
            share = 0.5 * basins.trust + 0.25 * basins.quality
            basins.cells.draw(clusters, round(share * (shortfall - clusters.count)), self.rng)
        if shortfall > 0:
            clusters.fill(shortfall, self.box, self.rng)
            self.cluster(shortfall, 2)
        for s in range(first, swarms.count):
            self.roles.begin(s, ROAMING)

    @phase
    def end_injection(self) -> None:
        self.learn()
        if self.was_cut_short():
            self.put_unfinished_aside()
        if self.basins.cells.partition.count == 0:  # At the start.
            self.draw_map(self.least_cells)
        self.probe_sentinel()

    @kernel
    def put_unfinished_aside(self) -> None:
        """The new swarms that a change has cut short, unless no other is left."""
        swarms = self.swarms
        evaluated = swarms.end() - (self.complete_at - self.evaluations)
        while swarms.count > 1 and swarms.end() > evaluated:
            for i in swarms.members(swarms.count - 1):
                self.clusters.add(self.particles.positions[i])
            swarms.count -= 1

    @inline
    def respond(self) -> None:
        swarms = self.swarms
        if is_next(self.end_injection):
            self.put_unfinished_aside()
        self.clouds.estimate_shift()
        for s in range(swarms.count):
            self.clouds.spread_swarm(s)
        ask_leaders(swarms)
        # The source reads the period. The last environment's length stands in for it.
        period, self.changed_at = self.evaluations - self.changed_at, self.evaluations
        self.log.restart(min(period, max(LEAST_WINDOW, math.ceil(self.logged_share * period))))

    @inline
    def recover(self) -> None:
        self.log.add_batch(self.batch, self.evaluations)
        take_leaders(self.swarms)
        self.draw_map(max(self.basins.cells.partition.count, self.least_cells))
        if not self.basins.is_guiding:
            self.draw_map(self.least_cells)
