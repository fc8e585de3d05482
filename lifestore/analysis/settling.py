"""Proves that a pattern has become periodic objects and escaping spaceships, and finds when it did.

The islands of a generation evolve as they would alone, for as long as no two are within two cells. Each
is periodic alone. Those of one velocity have been apart through a whole common period, so they stay apart;
any others lie in gliding boxes that never come near again.
"""

import numpy as np

from lifestore import stopping
from lifestore.analysis import direct
from lifestore.analysis.direct import Cells
from lifestore.analysis.encounters import Traffic
from lifestore.analysis.objects import periodic_islands
from lifestore.analysis.orbit import Orbit, Placed
from lifestore.analysis.timeline import Moment, Timeline


class Settlement:
    """The periodic islands of one generation."""

    def __init__(self, timeline: Timeline, generation: int, traffic: Traffic) -> None:
        self.timeline, self.generation, self.traffic = timeline, generation, traffic
        self.groups = list(map(self._as_one, traffic.by_motion.values()))
        """The islands of each motion, as one orbit."""

    def _as_one(self, islands: list[Placed]) -> Orbit:
        stopping.check()
        orbits, *places = zip(*islands, strict=True)
        cells = np.concatenate([orbit.cells for orbit in orbits])
        cells += np.array(places).T.repeat([len(orbit.cells) for orbit in orbits], axis=0)
        # Moved, what filled one patch may lie across four.
        room = 4 * sum([len(orbit.recording.patches) for orbit in orbits])
        group = Orbit.recorded(self.timeline.rule, self.generation, cells, orbits[0].motion, room)
        assert group is not None
        return group

    def cells_at(self, generation: int) -> Cells:
        """Where the islands are, or would have been, each on its own."""
        return np.concatenate([group.at(generation - self.generation) for group in self.groups])

    def beginning(self, likely: int = 0) -> Moment:
        """The first generation from which the pattern is these islands and nothing else."""
        moment = self.timeline.earliest(
            self._matches, self.timeline.first.generation, self.generation, likely
        )
        # Bisection can skip a passing glider that disturbs something which then recovers.
        if (disturbed := self._last_interaction(moment.generation)) is not None:
            moment = self.timeline.earliest(self._matches, disturbed + 1, self.generation)
        return moment

    def _matches(self, moment: Moment) -> bool:
        expected = self.cells_at(moment.generation)
        if len(expected) != moment.population:
            return False
        return moment.cells is not None and direct.equal(moment.cells, expected)

    def _last_interaction(self, since: int) -> int | None:
        """The last generation, from `since` on, in which the islands affect one another."""
        earliest, unchecked = since - self.generation, -1
        for start, end in sorted(self.traffic.encounters(earliest), key=lambda span: -span[1]):
            for elapsed in range(min(end, unchecked), max(start, earliest) - 1, -1):
                generation, unchecked = self.generation + elapsed, elapsed - 1
                stepped = direct.step(self.timeline.rule, generation, self.cells_at(generation), 1)
                if not direct.equal(stepped.cells, self.cells_at(generation + 1)):
                    return generation
        return None


def prove_settled(timeline: Timeline, moment: Moment, window: int) -> Settlement | None:
    """Succeeds where no island has a period above `window`."""
    if moment.cells is None:
        return None
    timeline.work += 2 * window * moment.patches
    islands = periodic_islands(timeline, moment.generation, moment.cells, window)
    # Islands at rest never leave the places that they have been in.
    if not islands or any((traffic := Traffic(islands)).encounters(watched=window)):
        return None
    return Settlement(timeline, moment.generation, traffic)
