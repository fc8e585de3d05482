"""Computing on a spare core while the store is still being opened, which takes as long as a short run."""

from lifestore.engine.hashlife import Engine
from lifestore.evolution.jumps import jumps
from lifestore.evolution.settings import Settings
from lifestore.state import State
from lifestore.store.background import in_background

SLICE_RESULTS = 1 << 18
"""Long, since each return to Python waits for the interpreter's lock."""
MOST_OF_THE_CACHE = 0.25
"""Evictions need the store."""


class HeadStart:
    """Sets out on a run's jumps. The run itself then takes the engine, and finds their results in it."""

    def __init__(self, state: State, target: int, settings: Settings) -> None:
        self._state, self._is_over = state, False
        self._engine: Engine | None = None
        self._working = in_background(lambda: self._work(target, settings))

    def _work(self, target: int, settings: Settings) -> None:
        (rule, start, root), phases = self._state, len(self._state.rule.phases)
        self._engine = engine = Engine(rule.phases, settings.memory_bound(), settings.thread_count())
        engine.place(root)
        for end in jumps(start, target, start, alternating=phases > 1):
            engine.begin(end - start, odd=start % phases == 1)
            while start < end:
                if self._is_over or engine.cache.used_bytes > MOST_OF_THE_CACHE * engine.cache.bound:
                    return
                start = end if engine.run(SLICE_RESULTS, alone=True) else start

    def stop(self) -> None:
        self._is_over = True
        if self._engine:
            self._engine.interrupt()

    def take(self, state: State) -> Engine | None:
        """None if the run starts elsewhere. Whatever went wrong here, the run will meet and report."""
        self.stop()
        has_failed = self._working.exception()
        engine, self._engine = self._engine, None
        return None if has_failed or state != self._state else engine
