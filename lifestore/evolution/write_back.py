"""Write-back: saving the results that are worth it, within a share of the time."""

import time
from collections.abc import Callable

from lifestore.engine.hashlife import Engine
from lifestore.store import results
from lifestore.store.background import BackgroundWriter
from lifestore.store.database import Database
from lifestore.store.results import Result

RUNNING_SHARE = 0.05
FINAL_SHARE = 0.02
"""Less than at a checkpoint, since there is no jump to replay."""
FIRST_ALLOWANCE = 0.015
PERIODIC_ALLOWANCE = 0.3
PERIODIC_SHARE = 0.25
SECONDS_PER_NODE = 1.5e-6
"""To digest a node and write its row."""
LEAST_BUDGET = 1000
"""Fewer nodes are not worth a transaction."""


class WriteBack(BackgroundWriter):
    def __init__(self, database: Database) -> None:
        self._database = database
        self._started = time.monotonic()
        self._spent = -FIRST_ALLOWANCE
        self._is_periodic = False

    def expect_periodic(self) -> None:
        """Spends more, once: a periodic universe's top results, one for each phase, are its whole future."""
        if not self._is_periodic:
            self._is_periodic = True
            self._spent -= PERIODIC_ALLOWANCE + PERIODIC_SHARE * (time.monotonic() - self._started)

    def allowance(self, share: float) -> float:
        return share * (time.monotonic() - self._started) - self._spent

    def gather(self, engine: Engine, seconds: float, *, is_awaited: bool) -> list[Result]:
        """The best unsaved results that should take about that long to save.

        Someone who waits for them waits for the latest universe too, so then its nodes come out of the time.
        """
        budget = int(seconds / SECONDS_PER_NODE) - is_awaited * engine.universe_cost
        if budget < LEAST_BUDGET:
            return []
        engine.discount_universe()
        found, used = engine.candidates.take(budget)
        self._spent += used * SECONDS_PER_NODE
        return list(map(Result._make, found))

    def save(
        self, rule_key: bytes, gathered: list[Result], also: Callable[[], None] | None, *, wait: bool
    ) -> None:
        """Writes results, and runs `also`, in one transaction: here, or while the engine goes on."""

        def write() -> None:
            with self._database.writing():
                if also:
                    also()
                results.save(self._database, rule_key, gathered)

        self.wait()
        if gathered or also:
            self.start(write, wait=wait)
