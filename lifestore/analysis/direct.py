"""Direct stepping of cell lists, for what Hashlife hides: every generation of a small pattern."""

import ctypes
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lifestore import stopping
from lifestore.analysis import kernels
from lifestore.analysis.kernels.layout import BURST, FULL, SIDE, Patch, Sheet, Stepping
from lifestore.native import machine
from lifestore.native.layout import pointer
from lifestore.rules import Rule
from lifestore.stepper.tiles import stepper
from lifestore.tree.kernels.layout import Keys

Integers: TypeAlias = NDArray[np.int64]
Cells: TypeAlias = NDArray[np.int64]
"""Rows of x and y, in no order."""
Patches: TypeAlias = NDArray[np.int64]
"""Rows laid out as `Patch`."""

PATCH_WORDS = ctypes.sizeof(Patch) // 8
UNLIMITED = 1 << 62
_WORK_AT_ONCE = 1 << 22
"""A fifth of a second: signals and time limits wait for a kernel."""
_ENVELOPE = 2
_NO_CELLS: Cells = np.empty((0, 2), np.int64)


class Watch(NamedTuple):
    """Cells whose return, in any place, ends a run."""

    cells: Cells
    signature: int = 0
    """Their signature; 0 where they are the run's first generation."""


class Stepped(NamedTuple):
    cells: Cells
    generations: int
    signatures: Integers
    """One for each generation but the last."""
    returned: bool
    work: int


class Recording(NamedTuple):
    patches: Patches
    starts: Integers

    def phase(self, index: int) -> Cells:
        return cells_of(self.patches[self.starts[index] : self.starts[index + 1]])


def stride(rule: Rule) -> int:
    """Every period is a multiple of this: the background is part of the state."""
    return len(rule.phases)


def corner(cells: Cells) -> Integers:
    return np.array([cells[:, 0].min(), cells[:, 1].min()])


def far_corner(cells: Cells) -> Integers:
    return np.array([cells[:, 0].max(), cells[:, 1].max()])


def box(cells: Cells) -> Integers:
    """Left, top, right and bottom, all inclusive."""
    return np.concatenate((corner(cells), far_corner(cells)))


def inside(cells: Cells, box: Integers, margin: int = 0) -> NDArray[np.bool_]:
    (x, y), (left, top, right, bottom) = cells.T, box.tolist()
    within: NDArray[np.bool_] = (x >= left - margin) & (x <= right + margin)
    within &= (y >= top - margin) & (y <= bottom + margin)
    return within


def shifted(cells: Cells, dx: int, dy: int) -> Cells:
    moved: Cells = cells + np.array((dx, dy))
    return moved


def populations(patches: Patches) -> Integers:
    counts: Integers = np.bitwise_count(patches[:, 2:].view(np.uint64)).sum(axis=1, dtype=np.int64)
    return counts


def cells_of(patches: Patches) -> Cells:
    cells = np.empty((int(populations(patches).sum()), 2), np.int64)
    kernels.list_cells(patches, len(patches), cells)
    return cells


def patches_of(cells: Cells) -> Patches:
    return _bench.retrying(cells, lambda: 0)[1].copy()


def toggled(*lists: Cells) -> Cells:
    """The symmetric difference."""
    return cells_of(_bench.retrying(np.concatenate(lists), lambda: 0)[1])


def equal(first: Cells, second: Cells) -> bool:
    """For lists of which at most one has repeats."""
    if len(first) != len(second):
        return False
    return not _bench.retrying(np.concatenate((first, second)), lambda: 0)[1][:, 2:].any()


def step(
    rule: Rule, generation: int, cells: Cells, count: int, watch: Watch | None = None, work: int = UNLIMITED
) -> Stepped:
    """Steps `count` generations. It stops early at the limit on work, soon after death, or for the watch."""
    signatures = np.empty(min(count, work) + BURST, np.int64)
    reached, patches = _bench.advance(rule, generation, cells, count, signatures, watch, work, envelope=False)
    return Stepped(cells_of(patches), reached, signatures[:reached], bool(_bench.run.found), _bench.run.work)


def record(rule: Rule, generation: int, cells: Cells, count: int, room: int) -> Recording:
    """The first `count` generations, or as many as fit in `room` patches."""
    patches, starts = np.empty((room, PATCH_WORDS), np.int64), np.empty(min(count, room) + 1, np.int64)

    def attempt() -> int:
        run = _bench.prepare(rule, generation, envelope=False)
        return kernels.record(run, min(count, room), patches, room, starts)

    recorded, _ = _bench.retrying(cells, attempt)
    return Recording(patches[: starts[recorded]].copy(), starts[: recorded + 1])


def island_labels(rule: Rule, generation: int, cells: Cells, window: int, reach: int = 2) -> Integers:
    """A label for each cell. Cells with different labels, and their descendants in the first `window`
    generations, are further than `reach` from every place where the others have been."""
    signatures = np.empty(window + BURST, np.int64)
    _bench.advance(rule, generation, cells, window, signatures, None, UNLIMITED, envelope=True)
    sheet, labels = _bench.sheets[_ENVELOPE], np.empty(len(cells), np.int64)
    rows = sheet.places.count * SIDE
    ranks, parents = np.empty(rows, np.int64), np.empty(rows * SIDE // 2, np.int64)
    kernels.label_islands(sheet, reach, ranks, parents, cells, len(cells), labels)
    return labels


@cache
def _stepper(rule: Rule) -> tuple[int, int]:
    return stepper(rule.phases), machine.lanes()


class _Bench(threading.local):
    """A thread's working memory. It grows when a kernel finds it too small, and the kernel starts again."""

    def __init__(self) -> None:
        self.sheets = (Sheet * 3)()
        self._lanes = np.zeros((2, (SIDE + 2 * BURST) * 8), np.int64)
        self.run = Stepping(
            sheets=ctypes.addressof(self.sheets), rows=pointer(self._lanes[0]), seen=pointer(self._lanes[1])
        )
        self._allocate(1 << 12)

    def _allocate(self, capacity: int) -> None:
        self._patches = np.zeros((3, capacity, PATCH_WORDS), np.int64)
        self._keys, self._slots = np.zeros((3, capacity, 2), np.int64), np.zeros((3, 4 * capacity), np.uint32)
        for number in range(3):
            places = Keys(pointer(self._keys[number]), pointer(self._slots[number]), 4 * capacity - 1, 1)
            self.sheets[number] = Sheet(pointer(self._patches[number]), places, capacity)

    def retrying(self, cells: Cells, attempt: Callable[[], int]) -> tuple[int, Patches]:
        """What `attempt` returns with `cells` on the present sheet, and a view of that sheet afterwards."""
        while True:
            stopping.check()
            self.run.present = 0
            if kernels.fill(self.sheets[0], cells, len(cells)) != FULL and (outcome := attempt()) != FULL:
                return outcome, self._patches[
                    self.run.present, 1 : self.sheets[self.run.present].places.count
                ]
            self._allocate(4 * self.sheets[0].capacity)

    def prepare(self, rule: Rule, generation: int, *, envelope: bool) -> Any:
        run = self.run
        run.stepper, run.lanes = _stepper(rule)
        run.parity, run.keeps_envelope, run.work, run.generation = generation & 1, envelope, 0, 0
        return run

    def advance(
        self,
        rule: Rule,
        generation: int,
        cells: Cells,
        count: int,
        signatures: Integers,
        watch: Watch | None,
        work: int,
        *,
        envelope: bool,
    ) -> tuple[int, Patches]:
        watched, signature = watch or (_NO_CELLS, 0)

        def attempt() -> int:
            run = self.prepare(rule, generation, envelope=envelope)
            run.watched_count, run.watched_signature, run.watched_stride = (
                len(watched),
                signature,
                stride(rule),
            )
            while True:
                run.work_limit = min(work, run.work + _WORK_AT_ONCE)
                reached = run.generation = kernels.advance(run, min(count, work), signatures, watched)
                if reached in (FULL, count) or run.found or not run.work_limit <= run.work < work:
                    return reached
                stopping.check()

        return self.retrying(cells, attempt)


_bench = _Bench()
