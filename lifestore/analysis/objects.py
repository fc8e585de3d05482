"""Cuts patterns up by how they evolve: into islands, which keep apart, and those into objects."""

from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lifestore.analysis import direct, kernels
from lifestore.analysis.direct import Cells, Integers
from lifestore.analysis.kernels.layout import History
from lifestore.analysis.orbit import Orbit, find_orbit
from lifestore.native.layout import pointer
from lifestore.rules import Rule

MAX_SEPARATED_CELLS = 1 << 22
MAX_SEPARATED_AREA = 1 << 25
"""An island with more cells over all its phases, or a larger box, counts as one object."""
_NEIGHBOURS = np.array([(x, y) for y in (-1, 0, 1) for x in (-1, 0, 1)])


class Piece(NamedTuple):
    shape: bytes
    """Its cells in reading order, measured from its corner: equal for equal pieces."""
    x: int
    y: int

    @property
    def cells(self) -> Cells:
        return direct.shifted(np.frombuffer(self.shape, np.int64).reshape(-1, 2), self.x, self.y)


class Placed(NamedTuple):
    orbit: Orbit
    x: int
    y: int

    @property
    def cells(self) -> Cells:
        return direct.shifted(self.orbit.cells, self.x, self.y)


def islands(rule: Rule, generation: int, cells: Cells, window: int, reach: int = 2) -> list[Piece]:
    """At the default reach, pieces that have no neighbouring cell in common during `window` generations."""
    return _pieces(cells, direct.island_labels(rule, generation, cells, window, reach)) if len(cells) else []


def periodic_islands(rule: Rule, generation: int, cells: Cells, window: int) -> list[Placed] | None:
    """The islands, if each of them on its own repeats within the window."""
    placed, orbits = [], {}
    # The largest is the likeliest to fail.
    for shape, x, y in sorted(islands(rule, generation, cells, window), key=lambda piece: -len(piece.shape)):
        if shape not in orbits:
            if not (orbit := find_orbit(rule, generation, shape, window)):
                return None
            orbits[shape] = orbit
        placed.append(Placed(orbits[shape], x, y))
    return placed


def census(placed: Iterable[Placed]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for island, copies in Counter(part.orbit for part in placed).items():
        for part in separate(island):
            counts[part.orbit.census_code] += copies
    return counts


def separate(island: Orbit) -> tuple[Placed, ...]:
    """The objects of a periodic island."""
    return _separate_small(island) if len(island.recording.patches) <= 64 else _separate(island)


def _separate(island: Orbit) -> tuple[Placed, ...]:
    labels = _labels(island)
    pieces = _pieces(island.cells, labels) if labels.any() else []
    orbits = [find_orbit(island.rule, island.parity, piece.shape, island.motion.period) for piece in pieces]
    if not orbits or not all(orbits):
        return (Placed(island, 0, 0),)
    return tuple(Placed(orbit, x, y) for orbit, (_, x, y) in zip(orbits, pieces, strict=True) if orbit)


_separate_small = lru_cache(maxsize=4096)(_separate)


def _labels(island: Orbit) -> Integers:
    """The finest grouping in which each group evolves alone as it does among the others."""
    period, count = island.motion.period, len(island.cells)
    left, top, right, bottom = island.hull.tolist()
    margin = 2 + max(map(abs, island.motion[1:]))
    width = right - left + 1 + 2 * margin
    area = width * (bottom - top + 1 + 2 * margin)
    if area > MAX_SEPARATED_AREA or period * count > MAX_SEPARATED_CELLS:
        return np.zeros(count, np.int64)
    layers = [island.at(elapsed) for elapsed in range(period + 1)]
    cells, starts = np.concatenate(layers), np.cumsum([0, *map(len, layers)])
    places = (cells[:, 1] - top + margin) * width + cells[:, 0] - left + margin
    numbers, around = np.zeros(2 * area, np.int32), _NEIGHBOURS @ (1, width)
    outcomes, counted = _transitions(island.rule, island.parity)
    history = History(*map(pointer, (places, starts)), period + 1, pointer(numbers), area)
    history.around, history.counted, history.outcomes = pointer(around), counted, pointer(outcomes)
    parents = np.arange(len(cells))
    parents[-count:] = parents[:count]  # The last generation is the first again.
    kernels.label_objects(history, parents)
    return parents[:count]


@cache
def _transitions(rule: Rule, parity: int) -> tuple[NDArray[np.uint8], int]:
    """The tables of two generations, and the bits of a neighbourhood that they depend on."""
    tables = [rule.phases[(parity + elapsed) % len(rule.phases)] for elapsed in (0, 1)]
    outcomes = np.array([[table >> index & 1 for index in range(512)] for table in tables], np.uint8)
    bits = (1 << place for place in range(9))
    return outcomes, sum(bit for bit in bits if (outcomes != outcomes[:, np.arange(512) ^ bit]).any())


def _pieces(cells: Cells, labels: Integers) -> list[Piece]:
    order = np.lexsort((cells[:, 0], cells[:, 1], labels))
    cells, labels = cells[order], labels[order]
    edges = np.flatnonzero(np.concatenate(((True,), labels[1:] != labels[:-1], (True,))))
    corners = np.minimum.reduceat(cells, edges[:-1])
    shapes = (cells - np.repeat(corners, edges[1:] - edges[:-1], axis=0)).tobytes()
    cuts = (edges * 2 * cells.itemsize).tolist()
    return [
        Piece(shapes[cuts[index] : cuts[index + 1]], x, y) for index, (x, y) in enumerate(corners.tolist())
    ]
