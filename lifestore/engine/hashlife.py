"""The engine: one universe under one rule, advanced a jump at a time, in slices of work."""

from collections.abc import Callable, Sequence
from ctypes import sizeof
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lifestore.engine import kernels
from lifestore.engine.cache import Cache, Ids
from lifestore.engine.kernels import layout
from lifestore.engine.memory import Region
from lifestore.engine.names import NAME_BYTES, Names, Spill
from lifestore.engine.scheduler import Scheduler
from lifestore.errors import LimitError
from lifestore.native.layout import pointer, view
from lifestore.stepper.tiles import stepper
from lifestore.tree.bitmaps import lowest_bit
from lifestore.tree.node import MIN_ROOT_LEVEL, Node, empty

SOLO_RESULTS = 2000
"""A jump gets more threads once it has outlasted this many."""
FREE_NAMES = 80_000
"""Names that fit in the memory allowed beyond the bound."""
NAMES_SHARE = 8
DEEPEST_BYTES = 64 << 20
"""Holds one path of tasks down the deepest tree."""
BYTES_PER_PAGED_TASK = 1 << 16


class Question(NamedTuple):
    """A result in progress, which the store may know."""

    task: int
    node: Node
    step: int


class Finding(NamedTuple):
    """A finished result that is worth saving."""

    node: Node
    step: int
    value: Node
    cost: int


class _Jump(NamedTuple):
    step: int
    reach: int
    has_margin: bool


Handle = tuple[object, int, int]
"""A root that stays good until the next eviction."""


class Engine:
    """Call `place`, then for each jump `begin` and `run` until that returns True.

    Between calls no thread is running. Nothing here may be interrupted by an exception.
    """

    def __init__(
        self, phases: tuple[int, ...], memory: int, threads: int, spill: Spill | None = None
    ) -> None:
        names = max(FREE_NAMES, memory // NAMES_SHARE // NAME_BYTES)
        self._worker_memory = [Region(np.uint8, sizeof(layout.Worker)).array for _ in range(threads)]
        self._workers = [layout.Worker.from_address(pointer(block)) for block in self._worker_memory]
        self.cache = Cache(memory - (names - FREE_NAMES) * NAME_BYTES, self._workers)
        self._scheduler = Scheduler(self.cache, self._workers)
        self._names = Names(self.cache, self._workers[0], names, spill)
        self._log = Region(layout.Logged, layout.LOG_SIZE).array
        self._unsaved = self._log[:0]
        self._half_digested = layout.EMPTY
        shared = self.cache.shared
        shared.log, shared.stepper = pointer(self._log), stepper(phases)
        self._mixed_generations, self._mixed_bits = 0, np.zeros(layout.LEVELS, np.uint8)
        shared.mixed_bits, shared.mixed_key = pointer(self._mixed_bits), layout.ODD_STEP
        self._root, self._level = layout.EMPTY, MIN_ROOT_LEVEL
        self._jump: _Jump | None = None
        self._alone = True
        self.before_eviction: Callable[[], None] = lambda: None
        self.evictions = 0
        self._era = object()
        self._sprint = partial(kernels.advance_small, shared, self._workers[0])

    @property
    def computed(self) -> int:
        return self._scheduler.computed

    @property
    def exported(self) -> int:
        """How many nodes have been digested, or counted for saving."""
        return self._names.exported

    def place(self, root: Node) -> None:
        """Makes a tree the universe, abandoning any jump in progress."""
        self.return_to((self._era, layout.EMPTY, root.level))
        self._scheduler.widen()
        self._make_room()
        (self._root,) = self._names.add([root], self.cache.room_for_tiles() // 2)

    def handle(self) -> Handle:
        return self._era, self._root, self._level

    def return_to(self, handle: Handle) -> bool:
        """Like `place`, for a root that may still be in the cache. False if it is not."""
        if self._jump:
            self._scheduler.cancel()
            self._jump = None
        if handle[0] is self._era:
            _, self._root, self._level = handle
        return handle[0] is self._era

    def sprint(self, generations: int) -> int | None:
        """Advances a small universe in one call, and counts its cells. None if that proves too much."""
        self._make_room()
        population = self._sprint(self._root, self._level, generations)
        answer = self._scheduler.answer
        if population == layout.GAVE_UP or answer is None:
            self._scheduler.cancel()
            return None
        self._root, self._level = answer, self._scheduler.answer_level
        return population

    def root(self) -> Node:
        """The universe after the last finished jump, not cropped."""
        return (self._root and self._names.export([self._root])[0]) or empty(self._level)

    def begin(self, generations: int, *, odd: bool = False, margin: bool = True) -> None:
        """Starts a jump. Without a margin, only the root's centre comes out.

        `generations` is a power of two or a multiple of 16. `odd` is for the one generation that an
        alternating rule takes by its second table.
        """
        shared = self.cache.shared
        step, reach = layout.ODD_STEP if odd else lowest_bit(generations), (generations - 1).bit_length()
        higher = generations & generations - 1
        shared.mixed_level = lowest_bit(higher) + 3 if higher else layout.LEVELS
        if higher and generations != self._mixed_generations:
            self._mixed_generations = generations
            bits = np.frombuffer(higher.to_bytes(layout.LEVELS // 8, "little"), np.uint8)
            self._mixed_bits[:] = np.unpackbits(bits, bitorder="little")
            shared.mixed_key -= 1

        self._jump = _Jump(step, reach, margin)
        self._ask(self._jump)

    def _ask(self, jump: _Jump) -> None:
        cache, self._alone = self.cache, True
        if cache.records["south"][self._root] == layout.STUB:
            self._names.page_in([self._root], cache.room_for_tiles() // 2)
        cache.expect(5 * (max(jump.reach - self._level, 0) + 8))
        question = cache.shared, self._workers[0], self._root, self._level, jump.step
        if jump.has_margin:
            kernels.ask_universe(*question, jump.reach)
        else:
            kernels.ask(*question)

    def run(self, results: int) -> bool:
        """Works until each thread has computed about that many results. True when the jump is done."""
        scheduler = self._scheduler
        if scheduler.answer is None:
            self._make_room()
            self._page_in()
            before = self._workers[0].computed
            scheduler.run(min(results, SOLO_RESULTS) if self._alone else results, alone=self._alone)
            self._alone &= self._workers[0].computed - before < SOLO_RESULTS
        if (answer := scheduler.answer) is not None:
            self._root, self._level, self._jump = answer, self._scheduler.answer_level, None
            return True
        if scheduler.has_overflowed:
            self._narrow()
        return False

    def _narrow(self) -> None:
        """Starts the jump again, with fewer tasks open at once."""
        if self._scheduler.is_narrow:
            enough = max(4 * self.cache.bound, DEEPEST_BYTES) >> 20
            raise LimitError(f"the cache is too small for a tree this deep; {enough}M would do")
        if self._jump:
            self._scheduler.narrow()
            self._ask(self._jump)

    def _make_room(self) -> None:
        cache = self.cache
        if cache.has_room():
            return
        self.before_eviction()
        self._drain_log()
        tasks = self._scheduler.tasks[self._scheduler.open_tasks()]
        needed = [self._scheduler.held(), tasks["node"], tasks["record"], np.array([self._root], np.uint32)]
        roots = np.unique(np.concatenate(needed))
        if paged := not cache.mark(roots):
            self._names.page_out(roots)
        fits = not paged or cache.mark(roots)
        cache.evict(paged=paged)
        self.evictions += 1
        self._era = object()
        self._names.forget_evicted()
        logged = self._unsaved["record"]
        self._unsaved = self._unsaved[
            cache.survived(logged) & (cache.records["result"][logged] < layout.WAITING)
        ]
        if not fits:
            self._narrow()

    def _page_in(self) -> None:
        """Loads all that blocked tasks may read: their nodes, children and grandchildren."""
        tasks, cache = self._scheduler.blocked(self.cache.bound // BYTES_PER_PAGED_TASK), self.cache
        if tasks is None:
            return
        nodes = tasks["node"]
        for depth in range(3):
            nodes = np.unique(nodes[nodes < layout.QUARTER_FLAG])
            if len(stubs := nodes[cache.stubs_among(nodes)]):
                self._names.page_in(stubs.tolist(), cache.room_for_tiles() // 4)
            nodes = cache.children(nodes) if depth < 2 else nodes
        self._scheduler.reschedule()
        # A helper would be handed the highest tasks after each pause, and open ever more of them.
        self._alone = True

    def questions(self, most: int, most_nodes: int) -> list[Question]:
        """The highest results in progress not asked about before, within a budget of new digests."""
        numbers, records = self._scheduler.open_tasks(), self.cache.records
        tasks = self._scheduler.tasks[numbers]
        steps = self._steps(tasks)
        wanted = (records["asked"][tasks["record"]] == 0) & (tasks["level"] >= layout.LOWEST_LOGGED_LEVEL)
        chosen = np.flatnonzero(wanted & (steps >= 0))[:most]
        nodes = self._names.export(tasks["node"][chosen].tolist(), most_nodes)
        records["asked"][tasks["record"][chosen[[node is not None for node in nodes]]]] = 1
        return [
            Question(task, node, step)
            for task, node, step in zip(numbers[chosen].tolist(), nodes, steps[chosen].tolist(), strict=True)
            if node
        ]

    def teach(self, answers: Sequence[tuple[Question, Node, int]]) -> int:
        """Ends tasks with stored values and costs. Counts those that a higher one did not make needless."""
        cache, taught = self.cache, 0
        by_level: dict[int, list[tuple[Question, Node, int]]] = {}
        for answer in answers:
            by_level.setdefault(answer[1].level, []).append(answer)
        for level in sorted(by_level, reverse=True):
            needed = [a for a in by_level[level] if self._scheduler.tasks["stage"][a[0].task] != layout.FREE]
            if needed:
                values = self._names.add([value for _, value, _ in needed], cache.room_for_tiles() // 2)
                for (question, _, cost), value in zip(needed, values, strict=True):
                    kernels.teach(cache.shared, self._workers[0], question.task, value, cost)
                self._scheduler.reschedule()
                taught += len(needed)
        return taught

    def discount_root(self) -> None:
        """Findings will not count the nodes of a universe that `root` has given out for saving."""
        if self.cache.records["named"][self._root] == layout.NAMED:
            self._names.export([self._root], mark=layout.COUNTED)

    def findings(self, most: int, most_nodes: int) -> list[Finding] | None:
        """Hands out the unsaved results that are most worth saving. None when there are no more.

        One that an earlier call began comes first, or a growing universe could outrun every checkpoint. Next
        come those that the jump in progress holds, since a replay walks through them to where it was, and
        then the highest, which cost most to find again from nothing.
        """
        if self.cache.shared.logged:
            self._drain_log()
        if not len(self._unsaved):
            return None
        logged = self._unsaved[:most]
        records = self.cache.records[logged["record"]]
        is_short = records["south"] == layout.SHORT_JUMP
        nodes = np.where(is_short, records["north"] & layout.LOW_HALF, logged["record"])
        steps = self._steps(logged)
        trees = self._names.export(
            np.column_stack([records["result"], nodes]).ravel().tolist(), most_nodes, layout.COUNTED
        )
        found = []
        for node, step, value, result, cost in zip(
            trees[1::2], steps.tolist(), trees[::2], records["result"], logged["cost"].tolist(), strict=True
        ):
            if not node or (result and not value):
                break
            found.append(Finding(node, step, value or empty(node.level - 1), cost))
        self._half_digested = logged["record"][len(found)] if len(found) < len(logged) else layout.EMPTY
        self._unsaved = self._unsaved[len(found) :]
        return found

    def _steps(self, results: NDArray[Any]) -> NDArray[np.int64]:
        """Of tasks or logged results. Negative where the store has no such step: an odd or a mixed one."""
        records = self.cache.records[results["record"]]
        is_short = records["south"] == layout.SHORT_JUMP
        return np.asarray(np.where(is_short, records["north"] >> 32, results["level"] - 2))

    def _drain_log(self) -> None:
        shared = self.cache.shared
        logged: NDArray[Any] = np.concatenate([self._unsaved, self._log[: shared.logged]])
        shared.logged = 0
        busiest = np.max([view(worker.results_by_level)[logged["level"]] for worker in self._workers], axis=0)
        logged = logged[(logged["cost"] >= layout.COSTLY) | (busiest < layout.RARE)]
        logged = logged[self._steps(logged) >= 0]
        held: Ids = self._scheduler.held()
        is_held = np.isin(self.cache.records["result"][logged["record"]], held) & (
            logged["cost"] >= layout.COSTLY
        )
        order = np.lexsort(
            (logged["cost"], logged["level"], is_held, logged["record"] == self._half_digested)
        )[::-1]
        self._unsaved = logged[order[: layout.LOG_SIZE]]
