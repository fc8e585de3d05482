"""What the parts of one call to the API share."""

from __future__ import annotations

import time
from contextlib import ExitStack
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

from lifestore import stopping
from lifestore.errors import Stopped
from lifestore.evolution.settings import Settings
from lifestore.store import records, snapshots
from lifestore.store.background import BackgroundWriter
from lifestore.store.database import Database
from lifestore.store.snapshots import Figures, Snapshot

if TYPE_CHECKING:
    from lifestore.analysis.derive import Families
    from lifestore.evolution.evolver import Evolver

_SECONDS_BETWEEN_SAVES = 0.5
_LARGE_POPULATION = 1 << 20
"""Such a tree may hold too much memory to wait."""


class CallContext(ExitStack):
    """A `with` block's store, deadline and node cache.

    It starts the engine only when something must be computed, because a stored answer should not wait for
    that. What it keeps is saved in batches, and a block that fails saves no more.
    """

    def __init__(self, database: Database, settings: Settings) -> None:
        super().__init__()
        settings.check()
        self.database = database
        self.settings = settings
        self._snapshots: list[tuple[int, Snapshot]] = []
        self._figures: dict[int, list[Figures]] = {}
        self._next_save = time.monotonic() + _SECONDS_BETWEEN_SAVES
        self._writer = BackgroundWriter()

    @classmethod
    def in_memory(cls, settings: Settings | None = None) -> CallContext:
        """With an empty store of its own."""
        call = cls(Database(None), settings or Settings())
        call.callback(call.database.close)
        return call

    def __enter__(self) -> Self:
        self.enter_context(stopping.deadline(self.settings.time_limit, self.settings.stop))
        return self

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> bool | None:
        # These run first, while the engine still holds any rows that it paged out.
        self.callback(self._writer.wait)
        if isinstance(error, Stopped) or not isinstance(error, Exception):
            self.callback(self._save)
        return super().__exit__(kind, error, traceback)

    @cached_property
    def evolver(self) -> Evolver:
        from lifestore.evolution.evolver import Evolver

        return self.enter_context(Evolver(self.database, self.settings))

    @cached_property
    def families(self) -> Families:
        from lifestore.analysis.derive import Families

        return Families(self.database)

    def results(self) -> tuple[int, int]:
        """How many have been computed, and how many loaded from the store."""
        if "evolver" not in vars(self):
            return 0, 0
        return self.evolver.results_computed, self.evolver.results_loaded

    def keep(self, pattern_id: int, found: Snapshot | Figures) -> None:
        """A read-only store answers without keeping anything."""
        if self.database.writable and isinstance(found, Snapshot):
            self._snapshots.append((pattern_id, found))
            if found.state.population > _LARGE_POPULATION:
                self._next_save = 0
        elif self.database.writable and isinstance(found, Figures):
            self._figures.setdefault(pattern_id, []).append(found)

    def save_if_due(self) -> None:
        """On a second thread, so that the next generation can be computed meanwhile."""
        if time.monotonic() >= self._next_save:
            self._save(wait=False)

    def _save(self, *, wait: bool = True) -> None:
        kept, figures, self._snapshots, self._figures = self._snapshots, self._figures, [], {}
        if kept or figures:
            self._writer.start(partial(self._write, kept, figures), wait=wait)
            self._next_save = time.monotonic() + _SECONDS_BETWEEN_SAVES

    @stopping.exempt()
    def _write(self, kept: list[tuple[int, Snapshot]], figures: dict[int, list[Figures]]) -> None:
        """Passes over patterns that have been removed in the meantime."""
        with self.database.writing() as connection:
            owners = records.existing(connection, {*figures, *dict(kept)})
            snapshots.save_many(self.database, [pair for pair in kept if pair[0] in owners])
            for pattern_id in owners & figures.keys():
                snapshots.save_figures(self.database, pattern_id, figures[pattern_id])
