"""When boxes that glide at constant velocities are near each other."""

from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations
from math import inf, lcm

import numpy as np

from lifestore import stopping
from lifestore.analysis import kernels
from lifestore.analysis.direct import Integers
from lifestore.analysis.kernels.layout import Glide
from lifestore.analysis.orbit import Placed
from lifestore.tree.geometry import Motion

_PAIRS_AT_ONCE = 1 << 20


def velocity(motion: Motion) -> tuple[Fraction, Fraction]:
    return Fraction(motion.dx, motion.period), Fraction(motion.dy, motion.period)


class Traffic:
    """Periodic islands, each in a box that glides with it."""

    def __init__(self, islands: list[Placed]) -> None:
        self.islands = islands
        grouped, boxes = defaultdict(list), defaultdict[Motion, list[int]](list)
        for some in stopping.checked(islands):
            for island in some:
                orbit, x, y = island
                left, top, right, bottom = orbit.hull
                grouped[orbit.motion].append(island)
                boxes[orbit.motion] += x + left, y + top, x + right, y + bottom
        self.by_motion = dict(sorted(grouped.items()))
        self._boxes = {motion: np.array(edges).reshape(-1, 4) for motion, edges in boxes.items()}

    def encounters(
        self, since: int = 0, watched: float = inf, *, at_rest_too: bool = False
    ) -> Iterator[list[int]]:
        """The spans of time, ending from `since` on, in which two islands may be near.

        Two of one velocity are known to keep apart if they have been `watched` for their common period.
        """
        for a, b in combinations(self.by_motion, 2):
            dx, dy = a.dx * b.period - b.dx * a.period, a.dy * b.period - b.dy * a.period
            if dx or dy or (lcm(a.period, b.period) > watched and (a.dx or a.dy or at_rest_too)):
                relative = Motion(a.period * b.period, dx, dy)
                yield from near_spans(self._boxes[a], self._boxes[b], relative, 2, since)


def near_spans(
    moving: Integers, fixed: Integers, motion: Motion, reach: int, since: int
) -> Iterator[list[int]]:
    """The first and last time at which two boxes may be within `reach`, for each such pair from `since` on.

    A box is a row of left, top, right and bottom, all inclusive.
    """
    spans = np.empty((min(len(moving) * len(fixed), _PAIRS_AT_ONCE + len(fixed)), 2), np.int64)
    glide = Glide(*motion, reach, since, len(spans))
    while len(spans) and glide.done < len(moving):
        stopping.check()
        if found := kernels.near_spans(glide, moving, len(moving), fixed, len(fixed), spans):
            yield from spans[:found].tolist()


def meets_cone(box: tuple[int, int, int, int], first: tuple[int, int], second: tuple[int, int]) -> bool:
    """Whether a box holds a sum of non-negative multiples of two vectors.

    Both sets are convex, so if they are apart then an edge of one of them separates them.
    """
    left, top, right, bottom = box
    for x, y in ((1, 0), (0, 1), (-first[1], first[0]), (-second[1], second[0])):
        for nx, ny in ((x, y), (-x, -y)):
            behind = max(nx * left, nx * right) + max(ny * top, ny * bottom) < 0
            if behind and all(nx * vx + ny * vy >= 0 for vx, vy in (first, second)):
                return False
    return True
