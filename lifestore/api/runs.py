"""Runs. The target is recorded before any work, so that whatever stops a run, `resume` can finish it."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from lifestore import stopping
from lifestore.api.queries import Futures
from lifestore.api.universe import Universe
from lifestore.errors import Stopped
from lifestore.state import State
from lifestore.store import runs, snapshots
from lifestore.store.runs import Run

if TYPE_CHECKING:
    from lifestore.api.pattern import Pattern
    from lifestore.api.work import Work


class Outcome(NamedTuple):
    """How a run ended."""

    name: str
    universe: Universe
    """At the target if the run is complete, and otherwise at the latest generation that it saved."""
    target: int
    complete: bool
    results_computed: int
    results_loaded: int


def evolve(pattern: Pattern, target: int, work: Work) -> Outcome:
    start = Futures(pattern, work).start_for(target)
    before = pattern.record
    try:
        with work.database.writing():
            record = pattern.catalogue().record
            assert record
            run = runs.begin(work.database, record.id, start.generation, target)
    except BaseException:
        pattern.record = before  # The id of a row that was rolled back will be another pattern's.
        raise
    return _carry_on(pattern.name, run, start, work)


def resume(pattern: Pattern, run: Run, work: Work) -> Outcome:
    return _carry_on(pattern.name, run, Futures(pattern, work).start_for(run.target), work)


def _carry_on(name: str, run: Run, start: State, work: Work) -> Outcome:
    database, reached = work.database, start
    computed_before, loaded_before = work.results()

    @stopping.exempt()
    def checkpoint(state: State) -> None:
        nonlocal reached
        if state.generation > reached.generation:
            snapshots.save(database, run.pattern_id, state)
            reached = state

    try:
        if start.generation < run.target:
            reached = work.evolver.advance(start, run.target, origin=run.start, keep=checkpoint)
    except Stopped as stop:
        # Told of the stop, the engine does not spend a finished run's share of time on saving results.
        work.__exit__(Stopped, stop, None)
    universe = Universe(reached)
    complete = reached.generation == run.target
    if complete:
        snapshot = snapshots.Snapshot(reached, universe.bbox)
        with database.writing():
            snapshots.save_many(database, [(run.pattern_id, snapshot)])
            runs.finish(database, run)
    computed, loaded = work.results()
    return Outcome(name, universe, run.target, complete, computed - computed_before, loaded - loaded_before)
