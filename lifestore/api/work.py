"""One call's use of the engine."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypedDict

from lifestore import stopping
from lifestore.api.generations import Generation
from lifestore.errors import Stopped
from lifestore.evolution.settings import Progress, Settings
from lifestore.store import snapshots
from lifestore.store.database import Database
from lifestore.store.snapshots import Figures, Snapshot

if TYPE_CHECKING:
    import threading

    from lifestore.evolution.evolver import Evolver

_SECONDS_BETWEEN_SAVES = 0.5


class Options(TypedDict, total=False):
    """The fields of `Settings`, as keyword arguments."""

    memory: int | None
    threads: int | None
    time_limit: float | None
    checkpoint_every: float
    progress: Callable[[Progress], None] | None
    stop: threading.Event | None


class AnalysisOptions(Options, total=False):
    max_generations: Generation | None
    budget: float | None
    period: Generation | None
    scheduler: str | None


class Work(ExitStack):
    """Starts the engine only when something must be computed, because a stored answer should not wait for it.

    All that is computed inside one `with` block shares a node cache and a time limit. What it keeps is
    saved in batches, and a block that fails saves no more.
    """

    def __init__(self, database: Database, settings: Settings) -> None:
        super().__init__()
        settings.check()
        self.database = database
        self.settings = settings
        self._snapshots: list[tuple[int, Snapshot]] = []
        self._figures: dict[int, list[Figures]] = {}
        self._next_save = time.monotonic() + _SECONDS_BETWEEN_SAVES

    def __enter__(self) -> Self:
        self.enter_context(stopping.deadline(self.settings.time_limit, self.settings.stop))
        return self

    @classmethod
    def in_memory(cls, settings: Settings | None = None) -> Work:
        """With no store behind it."""
        work = cls(Database(None), settings or Settings())
        work.callback(work.database.close)
        return work

    @cached_property
    def evolver(self) -> Evolver:
        from lifestore.evolution.evolver import Evolver

        return self.enter_context(Evolver(self.database, self.settings))

    def results(self) -> tuple[int, int]:
        """How many have been computed, and how many loaded from the store."""
        if "evolver" not in vars(self):
            return 0, 0
        return self.evolver.results_computed, self.evolver.results_loaded

    def keep(self, pattern_id: int, found: Snapshot | Figures) -> None:
        """A read-only store answers without keeping anything."""
        if self.database.writable and isinstance(found, Snapshot):
            self._snapshots.append((pattern_id, found))
        elif self.database.writable and isinstance(found, Figures):
            self._figures.setdefault(pattern_id, []).append(found)

    def save_if_due(self) -> None:
        if time.monotonic() >= self._next_save:
            self._save()

    @stopping.exempt()
    def _save(self) -> None:
        kept, figures, self._snapshots, self._figures = self._snapshots, self._figures, [], {}
        if kept or figures:
            with self.database.writing():
                snapshots.save_many(self.database, kept)
                for pattern_id, points in figures.items():
                    snapshots.save_figures(self.database, pattern_id, points)
            self._next_save = time.monotonic() + _SECONDS_BETWEEN_SAVES

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> bool | None:
        if isinstance(error, Stopped) or not isinstance(error, Exception):
            self.callback(self._save)  # Runs first, while the engine still holds any rows that it paged out.
        return super().__exit__(kind, error, traceback)
