"""The finished results that are worth saving, and the order in which to save them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lifestore.engine.bridge import Bridge
from lifestore.engine.cache import Cache
from lifestore.engine.kernels import layout
from lifestore.engine.memory import Region
from lifestore.engine.scheduler import Scheduler
from lifestore.native.layout import pointer, view
from lifestore.tree.node import Node

AT_A_TIME = 256
NODES_PER_RESULT = 8
"""A result's own row takes as long to save as this many nodes."""


class Candidate(NamedTuple):
    node: bytes
    """The digest of the node that was advanced."""
    step: int
    value: Node
    cost: int


class Candidates:
    def __init__(
        self, cache: Cache, workers: list[layout.Worker], scheduler: Scheduler, bridge: Bridge
    ) -> None:
        self._cache, self._workers, self._scheduler, self._bridge = cache, workers, scheduler, bridge
        self._log = Region(layout.Logged, layout.LOG_SIZE).array
        self._unsaved = self._log[:0]
        self._half_named = layout.EMPTY
        cache.shared.log = pointer(self._log)

    def take(self, budget: int) -> tuple[list[Candidate], int]:
        """The best that about `budget` new nodes allow, and how much of the budget that used."""
        self.collect()
        bridge, used, count = self._bridge, 0, 0
        while used < budget and count < len(self._unsaved):
            logged, before = self._unsaved[count : count + AT_A_TIME], bridge.marked
            is_named = bridge.name(self._values_and_nodes(logged).ravel(), budget - used, layout.COUNTED)
            done = len(logged) if is_named.all() else int(is_named.argmin()) // 2
            used, count = used + bridge.marked - before + done * NODES_PER_RESULT, count + done
            self._half_named = logged["record"][done] if done < len(logged) else layout.EMPTY
        taken, self._unsaved = self._unsaved[:count], self._unsaved[count:]
        if not count:
            return [], used
        values, nodes = self._values_and_nodes(taken).T
        trees = bridge.trees(values, (taken["level"] - 1).tolist())
        steps, costs = self._cache.steps(taken).tolist(), taken["cost"].tolist()
        return list(map(Candidate, bridge.digests(nodes), steps, trees, costs)), used

    def _values_and_nodes(self, logged: NDArray[Any]) -> NDArray[np.uint32]:
        cache = self._cache
        return np.column_stack([cache.records["result"][logged["record"]], cache.advanced_nodes(logged)])

    def newly_logged(self) -> NDArray[Any]:
        return self._log[: self._cache.shared.logged]

    def collect(self) -> None:
        """Empties the kernels' log, and sorts.

        One that is half named comes first, or a growing universe could outrun every checkpoint.
        Next come those that the jump in progress holds, since a replay walks through them to where it was,
        and then the highest, which cost most to find again from nothing.
        """
        cache = self._cache
        if not cache.shared.logged:
            return
        logged: NDArray[Any] = np.concatenate([self._unsaved, self.newly_logged()])
        cache.shared.logged = 0
        busiest = np.max([view(worker.results_by_level)[logged["level"]] for worker in self._workers], axis=0)
        logged = logged[(logged["cost"] >= layout.COSTLY) | (busiest < layout.RARE)]
        logged = logged[cache.steps(logged) >= 0]
        is_held = np.isin(cache.records["result"][logged["record"]], self._scheduler.held())
        is_held &= logged["cost"] >= layout.COSTLY
        order = np.lexsort((logged["cost"], logged["level"], is_held, logged["record"] == self._half_named))
        self._unsaved = logged[order[::-1][: layout.LOG_SIZE]]

    def forget_evicted(self) -> None:
        records = self._unsaved["record"]
        is_known = self._cache.survived(records) & (self._cache.records["result"][records] < layout.WAITING)
        self._unsaved = self._unsaved[is_known]
