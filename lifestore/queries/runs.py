"""Runs. The target is recorded before any work, so that whatever stops a run, `resume` can finish it."""

from typing import NamedTuple

from lifestore import stopping
from lifestore.errors import Stopped
from lifestore.queries.answers import Answerer, Subject
from lifestore.queries.call import CallContext
from lifestore.state import State
from lifestore.store import catalogue, runs, snapshots
from lifestore.store.records import PatternRecord
from lifestore.store.runs import Run
from lifestore.store.snapshots import Snapshot
from lifestore.tree.geometry import bounding_box


class Ending(NamedTuple):
    reached: Snapshot
    """The target, or else the latest generation that was saved."""
    results_computed: int
    results_loaded: int


@stopping.exempt()
def begin(call: CallContext, subject: Subject, target: int) -> tuple[PatternRecord, Run]:
    """Catalogues the pattern and records the run, both or neither."""
    database, start = call.database, Answerer(call, subject).start_for(target)
    with database.writing():
        record = subject.record or catalogue.add(database, subject.name, subject.first, subject.metadata)[0]
        return record, runs.begin(database, record.id, start.generation, target)


def carry_on(call: CallContext, subject: Subject, run: Run) -> Ending:
    """Takes a run to its target, or as far as the deadline lets it. Then the call is over."""
    database, reached = call.database, Answerer(call, subject).start_for(run.target)
    computed_before, loaded_before = call.results()

    @stopping.exempt()
    def checkpoint(state: State) -> None:
        nonlocal reached
        if state.generation > reached.generation:
            snapshots.save(database, run.pattern_id, state)
            reached = state

    @stopping.exempt()
    def conclude() -> None:
        with database.writing():
            snapshots.save_many(database, [(run.pattern_id, snapshot)])
            runs.finish(database, run)

    must_compute = reached.generation < run.target
    try:
        if must_compute:
            reached = call.evolver.advance(reached, run.target, origin=run.start, keep=checkpoint)
    except Stopped as stop:
        # Told of the stop, the engine does not spend a finished run's share of time on saving results.
        call.__exit__(Stopped, stop, None)
        must_compute = False
    with stopping.exempt():
        snapshot = Snapshot(reached, bounding_box(reached.root))
        if must_compute:
            call.evolver.finish(conclude)
        elif reached.generation == run.target:
            conclude()
    computed, loaded = call.results()
    return Ending(snapshot, computed - computed_before, loaded - loaded_before)
