"""When boxes that glide at constant velocities are near each other."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cache
from itertools import combinations
from math import inf, lcm
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lifestore import stopping
from lifestore.analysis.orbit import Placed
from lifestore.tree.geometry import Motion

Times: TypeAlias = NDArray[np.float64]
Boxes: TypeAlias = NDArray[Any]
"""Left, top, right and bottom on the last axis, all inclusive."""
_PAIRS_AT_ONCE = 1 << 18


def velocity(motion: Motion) -> tuple[Fraction, Fraction]:
    return Fraction(motion.dx, motion.period), Fraction(motion.dy, motion.period)


def by_motion(islands: Iterable[Placed]) -> dict[Motion, list[Placed]]:
    grouped = defaultdict(list)
    for island in islands:
        stopping.check()
        grouped[island.orbit.motion].append(island)
    return dict(sorted(grouped.items()))


def encounters(
    islands: Iterable[Placed], since: int = 0, watched: float = inf, *, at_rest_too: bool = False
) -> Iterator[tuple[float, float]]:
    """The spans of time, ending from `since` on, in which two islands may be near.

    Two of one velocity are known to keep apart if they have been `watched` for their common period.
    """
    grouped = by_motion(islands)

    @cache
    def boxes(motion: Motion) -> Boxes:
        places = np.array([(x, y, x, y) for _, x, y in grouped[motion]])
        places += [island.orbit.hull for island in grouped[motion]]
        return places

    for a, b in combinations(grouped, 2):
        periods = a.period * b.period
        relative = (
            (a.dx * b.period - b.dx * a.period) / periods,
            (a.dy * b.period - b.dy * a.period) / periods,
        )
        if not any(relative) and (lcm(a.period, b.period) <= watched or not (a.dx or a.dy or at_rest_too)):
            continue
        ours, theirs = boxes(a), boxes(b)
        all_theirs = np.concatenate((theirs[:, :2].min(axis=0), theirs[:, 2:].max(axis=0)))
        start, end = near_times(ours, all_theirs, relative, 2)
        suspects, step = ours[(start <= end) & (end >= since)], _PAIRS_AT_ONCE // len(theirs) + 1
        for first in range(0, len(suspects), step):
            stopping.check()
            start, end = np.broadcast_arrays(
                *near_times(suspects[first : first + step, None], theirs, relative, 2)
            )
            near = (start <= end) & (end >= since)
            yield from zip(start[near].tolist(), end[near].tolist(), strict=True)


def near_times(moving: Boxes, fixed: Boxes, velocity: tuple[float, float], reach: int) -> tuple[Times, Times]:
    """The first and last time at which each pair may be within `reach`; out of order if it never is.

    The reach is widened by a cell. That is far more than rounding can lose on coordinates below 2^48.
    """
    start: Any = -np.inf
    end: Any = np.inf
    for axis, speed in enumerate(velocity):
        least = fixed[..., axis] - moving[..., axis + 2] - (reach + 1)
        most = fixed[..., axis + 2] - moving[..., axis] + (reach + 1)
        if speed:
            enters, leaves = (least, most) if speed > 0 else (most, least)
            start, end = np.maximum(start, enters / speed), np.minimum(end, leaves / speed)
        else:
            end = np.where((least <= 0) & (most >= 0), end, -np.inf)
    return start, end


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
