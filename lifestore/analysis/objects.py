"""Cuts patterns up by how they evolve: into islands, which keep apart, and those into objects."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lifestore import stopping
from lifestore.analysis import direct, kernels
from lifestore.analysis.direct import Cells, Integers
from lifestore.analysis.encounters import Traffic
from lifestore.analysis.lineage import Lineage, object_labels
from lifestore.analysis.orbit import Orbit, Placed, find_motion, find_orbit, oversized_code
from lifestore.analysis.timeline import DIRECT_WORK, Timeline
from lifestore.rules import Rule

_FIRST_LOOK_BACK = 8
_SPARK_LIFE = 256
"""Generations that are allowed for a spark, which may outlive its ship's period many times over."""
_REMEMBERED_PATCHES = 64
_MAX_CUTS = 256


class Piece(NamedTuple):
    shape: bytes
    """Its cells in reading order, measured from its corner: equal for equal pieces."""
    x: int
    y: int

    @property
    def cells(self) -> Cells:
        return direct.shifted(np.frombuffer(self.shape, np.int64).reshape(-1, 2), self.x, self.y)


def islands(rule: Rule, generation: int, cells: Cells, window: int, reach: int = 2) -> list[Piece]:
    """At the default reach, pieces that have no neighbouring cell in common during `window` generations."""
    return pieces(cells, direct.island_labels(rule, generation, cells, window, reach))


def clusters(cells: Cells, gap: int) -> Iterator[Cells]:
    """Cuts along every empty band of rows or columns that is wider than `gap`. Further columns go along."""
    waiting = [cells]
    while waiting:
        stopping.check()
        cells = waiting.pop()
        for axis in (0, 1):
            cells = cells[np.argsort(cells[:, axis])]
            cuts = np.flatnonzero(np.diff(cells[:, axis]) > gap) + 1
            if 0 < len(cuts) < _MAX_CUTS:
                waiting += np.split(cells, cuts)
                break
        else:
            yield cells


def periodic_islands(timeline: Timeline, generation: int, cells: Cells, window: int) -> list[Placed] | None:
    """The islands, if each of them on its own repeats within the window, or a somewhat longer one."""
    while not (placed := _periodic_islands(timeline, generation, cells, window)):
        # A ship may be slow to burn its own debris, which until then passes for an island.
        if window >= _SPARK_LIFE or window * len(cells) > 4 * DIRECT_WORK:
            break
        window *= 4
    return placed


def _periodic_islands(timeline: Timeline, generation: int, cells: Cells, window: int) -> list[Placed] | None:
    rule, placed, others, orbits = timeline.rule, [], [], {}
    # The largest is the likeliest to fail.
    for piece in sorted(islands(rule, generation, cells, window), key=lambda piece: -len(piece.shape)):
        stopping.check()
        if piece.shape not in orbits:
            orbits[piece.shape] = find_orbit(rule, generation, piece.shape, window)
            if not orbits[piece.shape] and not _flies_or_dies(rule, generation, piece.cells):
                return None
        if orbit := orbits[piece.shape]:
            placed.append(Placed(orbit, piece.x, piece.y))
        else:
            others.append(piece.cells)
    if not others:
        return placed
    regrouped = _regrouped(timeline, generation, np.concatenate(others), window)
    return regrouped and placed + regrouped


def _flies_or_dies(rule: Rule, generation: int, cells: Cells) -> bool:
    """Whether an island that does not repeat could be ships, or their sparks."""
    later = direct.step(rule, generation, cells, 4 * _SPARK_LIFE, work=4 * DIRECT_WORK).cells
    if not len(later):
        return True
    near, far = np.split(direct.box(later) - direct.box(cells), 2)
    return bool(np.abs(near + far).max() > 2 * max(np.abs(far - near).max(), 4))


def _regrouped(timeline: Timeline, generation: int, cells: Cells, window: int) -> list[Placed] | None:
    """Islands by descent, for cells that the places they visit group wrongly.

    A spark that has come loose never touches its ship again, and ships in one lane visit the same places at
    different times. So the cells are followed for some generations, which shows what made the sparks that are
    alive then, and for as many again, which shows that the groups keep apart.
    """
    rule, lineage, age = timeline.rule, Lineage(timeline.rule, generation, cells), _FIRST_LOOK_BACK
    work, found = max(16 * DIRECT_WORK, timeline.work), None
    while not found and age <= max(2 * window, _SPARK_LIFE) and lineage.advance(age, work):
        later, ancestors = lineage.living()
        if not lineage.advance(2 * age, work):
            break
        watched = min(age, window)
        placed, others = _placed(rule, generation, pieces(later, lineage.labels()[ancestors]), watched)
        if placed and not others:
            earlier = [island.at(-age) for island in placed]
            labels = np.repeat(np.arange(len(earlier)), list(map(len, earlier)))
            if not direct.equal(np.concatenate(earlier), cells):
                break
            placed, others = _placed(rule, generation, pieces(np.concatenate(earlier), labels), watched)
            if not (others or any(Traffic(placed).encounters(0, watched, at_rest_too=True))):
                found = placed
        age *= 2
    timeline.work += lineage.work
    return found


def _placed(rule: Rule, generation: int, parts: list[Piece], window: int) -> tuple[list[Placed], list[Piece]]:
    """Those that repeat within the window, and the others."""
    orbits = {shape: find_orbit(rule, generation, shape, window) for shape in {part.shape for part in parts}}
    placed = [Placed(orbit, x, y) for shape, x, y in parts if (orbit := orbits[shape])]
    return placed, [part for part in parts if not orbits[part.shape]]


def census(placed: Iterable[Placed]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for island, copies in Counter([part.orbit for part in placed]).items():
        count = _census if len(island.recording.patches) > _REMEMBERED_PATCHES else _remembered_census
        for code, number in count(island).items():
            counts[code] += number * copies
    return counts


def _census(island: Orbit) -> Counter[str]:
    return census_of_cycle(island.rule, island.parity, island.cells, island.motion.period)


_remembered_census = lru_cache(maxsize=4096)(_census)


def census_of_cycle(rule: Rule, generation: int, cells: Cells, period: int) -> Counter[str]:
    """For cells that are known to repeat with this period."""
    counts: Counter[str] = Counter()
    parts = pieces(cells, object_labels(rule, generation, cells, period))
    for shape, copies in Counter(part.shape for part in parts).items():
        if orbit := find_orbit(rule, generation, shape, period):
            counts[orbit.census_code] += copies
        else:
            own = Piece(shape, 0, 0).cells
            motion = find_motion(rule, generation, own, period, direct.UNLIMITED)
            assert motion is not None
            counts[oversized_code(motion, len(own))] += copies
    return counts


def pieces(cells: Cells, labels: Integers) -> list[Piece]:
    order, count = np.lexsort((cells[:, 0], cells[:, 1], labels)), len(cells)
    shapes, table = np.empty((count, 2), np.int64), np.empty((count, 3), np.int64)
    found = kernels.cut_pieces(np.ascontiguousarray(cells), labels, order, count, shapes, table)
    text, end = shapes.tobytes(), 0
    return [Piece(text[16 * end : 16 * (end := row[0])], row[1], row[2]) for row in table[:found].tolist()]
