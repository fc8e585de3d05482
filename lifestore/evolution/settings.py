"""What a caller can choose about an evolution, and what it is told meanwhile."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from lifestore.errors import InputError

if TYPE_CHECKING:
    from lifestore.engine.hashlife import Engine
    from lifestore.state import State

MIN_MEMORY = 4 << 20
MAX_THREADS = 256


class Progress(NamedTuple):
    generation: int
    """The latest whole generation reached."""
    fraction: float
    """Of the generations, not of the time."""
    results_computed: int
    results_loaded: int
    seconds: float
    cache_used: int
    cache_bound: int


class Settings(NamedTuple):
    memory: int | None = None
    """The node cache's bound in bytes. By default, half of what is available."""
    threads: int | None = None
    """By default, one for each core that the process may use."""
    time_limit: float | None = None
    checkpoint_every: float = 10
    progress: Callable[[Progress], None] | None = None
    stop: threading.Event | None = None
    """Set it, from any thread, to checkpoint and stop."""
    head_start: Callable[[State], Engine | None] | None = None
    """Gives an engine that has already worked on a universe, if there is one."""

    def memory_bound(self) -> int:
        from lifestore.engine import memory

        return self.memory or max(memory.available() // 2, MIN_MEMORY)

    def thread_count(self) -> int:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return self.threads or min(cores, MAX_THREADS)

    def check(self) -> None:
        if self.memory is not None and self.memory < MIN_MEMORY:
            raise InputError(
                f"a cache of {self.memory:,} bytes is too small to work in; {MIN_MEMORY >> 20}M would do"
            )
        if self.threads is not None and not 1 <= self.threads <= MAX_THREADS:
            raise InputError(f"the number of threads must be from 1 to {MAX_THREADS}")
