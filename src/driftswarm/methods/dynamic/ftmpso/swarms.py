"""FTMPSO's swarms: the trackers, and after them the finder."""

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import any_lane, blocks, fma, read, write
from driftswarm.parts.algebra import place_of_greatest, place_of_least
from driftswarm.parts.exclusion import worse_of
from driftswarm.parts.swarms import Swarms
from driftswarm.parts.walls import clip_to_box

MARGIN = 1.05  # Pairs are screened this much further out, as the radius keeps going up and down.


class FtmpsoSwarms(Swarms):
    """The finder counts as asleep, so that the trackers can move without it."""

    @inline
    def finder(self) -> int:
        """Its number, which is also how many trackers there are."""
        return self.count - 1

    @kernel
    def restart_finder(self) -> None:
        self.scatter(self.finder(), 0.0)
        self.asleep[self.finder()] = True

    @inline
    def best_tracker(self) -> int:
        return place_of_least(self.best_values, self.finder())

    @kernel
    def convert_finder(self, size: int) -> int:
        """Make a tracker of its best particles, at their memories. There is then no finder."""
        if self.is_full():
            self.remove(place_of_greatest(self.best_values, self.finder()))
        self.count -= 1
        s = self.add_best(size, self.size(self.count))
        self.return_to_memories(s)
        return s

    @inline
    def return_to_memories(self, s: int) -> None:
        for i in self.members(s):
            self.particles.place(i, self.particles.bests[i])

    @kernel
    def exclude_one(self, radius: float) -> bool:
        """Delete the worse of the first two trackers that are closer than this, if any are."""
        count = self.finder()
        is_stale = not radius <= self.exclusion_radius <= MARGIN**2 * radius
        if is_stale:
            self.exclusion_radius = MARGIN * radius
        pair = (count, count)
        for s in range(count):
            if is_stale or self.moved[s]:
                other = self.index.first_near(self.bests[s], self.exclusion_radius**2, 0, count, s)
                self.moved[s] = other < count
                other = self.index.first_near(self.bests[s], radius**2, other, count, s)
                if other < count and (min(s, other), max(s, other)) < pair:
                    pair = (min(s, other), max(s, other))
        if pair[0] < count:
            self.remove(worse_of(self, pair[0], pair[1]))
        return pair[0] < count

    @inline
    def is_slower(self, s: int, speed: float) -> bool:
        """In every component of every velocity."""
        for i in self.members(s):
            for at in blocks(self.particles.box.dim):
                if any_lane(abs(read(self.particles.velocities[i], at)) > speed):
                    return False
        return True

    @inline
    def sample_cube(self, row: int, s: int, half_width: float) -> None:
        """Put this row of the batch near the swarm's best."""
        box, rng = self.particles.box, self.particles.rng
        for at in blocks(box.dim):
            free = read(self.bests[s], at) + fma(rng.uniforms(), 2.0 * half_width, -half_width)
            write(self.batch.points[row], at, clip_to_box(box, at, free))
