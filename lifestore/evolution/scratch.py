"""Evolution without a store, through one cache that the whole process shares."""

import os
import threading
from typing import NamedTuple

from lifestore.engine.hashlife import Handle
from lifestore.evolution.evolver import Evolver
from lifestore.rules import Rule
from lifestore.state import State

SMALL_GENERATIONS = 1 << 16
SMALL_LEVEL = 32
SMALL_POPULATION = 1 << 17


class Resident(NamedTuple):
    """A universe that is still in the engine, which spares a loop of steps the making of trees.

    It pins nothing. If the cache has moved on when it is next used, it is computed again from `base`.
    """

    base: State
    generation: int
    population: int
    handle: Handle

    @property
    def rule(self) -> Rule:
        return self.base.rule

    def state(self) -> State:
        with _shared as evolver:
            engine = evolver.engine_for(self.rule)
            if not engine.return_to(self.handle):
                return evolver.advance(self.base, self.generation)
            return State(self.rule, self.generation, engine.universe())


def advance(state: State, generations: int) -> State:
    with _shared as evolver:
        return evolver.advance(state, state.generation + generations)


def step(start: State | Resident, generations: int) -> State | Resident:
    """Like `advance`, but a small universe stays in the engine."""
    base = start.base if isinstance(start, Resident) else start
    rule, root = base.rule, base.root
    is_small = root.level <= SMALL_LEVEL and root.population <= SMALL_POPULATION
    if is_small and 0 < generations <= SMALL_GENERATIONS and not rule.grid and len(rule.phases) == 1:
        with _shared as evolver:
            engine = evolver.engine_for(rule)
            if not isinstance(start, Resident):
                engine.place(root)
            is_placed = not isinstance(start, Resident) or engine.return_to(start.handle)
            if is_placed and (population := engine.advance_small(generations)) is not None:
                return Resident(base, start.generation + generations, population, engine.handle())
    return advance(start.state() if isinstance(start, Resident) else start, generations)


class _Shared:
    """Lends the evolver to one thread at a time."""

    def __init__(self) -> None:
        self.renew()

    def renew(self) -> None:
        self._lock, self._evolver = threading.Lock(), Evolver()

    def __enter__(self) -> Evolver:
        self._lock.acquire()
        return self._evolver

    def __exit__(self, kind: object, *_: object) -> None:
        if kind:  # The cache may have been left half-way through a change.
            self._evolver = Evolver()
        self._lock.release()


_shared = _Shared()
os.register_at_fork(after_in_child=_shared.renew)
