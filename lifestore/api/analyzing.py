"""Finds and stores fates, splits sheets, and identifies patterns."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple, Unpack

from lifestore import stopping
from lifestore.analysis.derive import cycle_of
from lifestore.analysis.limits import DEFAULT_BUDGET, DEFAULT_BUDGET_FOR_ALL, DEFAULT_GENERATIONS, Limits
from lifestore.api.executors import run_all
from lifestore.api.generations import Generation, whole_generations
from lifestore.api.work import Options, Work
from lifestore.errors import InputError, NotFoundError, Stopped
from lifestore.patterns import load as load_bundled
from lifestore.state import Metadata, State
from lifestore.store import catalogue, fates, snapshots
from lifestore.store.catalogue import NewPattern, PatternRecord
from lifestore.store.database import Database
from lifestore.store.fates import Fate
from lifestore.store.rows import batches

if TYPE_CHECKING:
    from lifestore.api.pattern import Pattern
    from lifestore.api.sources import Source
    from lifestore.api.store import Store
    from lifestore.evolution.evolver import Evolver

_BATCH = 48
"""Most patterns take a millisecond, far less than handing a job to a worker."""
_BATCHES_WANTED = 64
_FEW = 8
"""Fewer patterns than this are analysed one by one, each with all the threads and the store's results."""
_UNSAVED_RESULTS = 500_000
_IDENTIFYING = Limits(budget=2.0)


class Analysed(NamedTuple):
    record: PatternRecord
    fate: Fate


class Identity(NamedTuple):
    apgcode: str | None
    matches: list[str]
    """The other stored and bundled patterns that are this object."""
    unanalysed: int
    """How many stored patterns could still match in another phase, because they have no fate yet."""


class _Job(NamedTuple):
    first: State
    limits: Limits
    earlier: Fate | None


class _Engine:
    """Hashlife for analysis. Its first `unsaved_results` go to no store: saving them would take longer than
    computing them again."""

    def __init__(self, work: Work, unsaved_results: int = 0) -> None:
        self._work, self._unsaved_results = work, unsaved_results
        self._unsaved: Evolver | None = None
        self.check = stopping.check

    def advance(self, state: State, target: int) -> tuple[State, int]:
        from lifestore.evolution.evolver import Evolver

        if self._unsaved_results > 0:
            evolver = self._unsaved = self._unsaved or Evolver(None, self._work.settings)
        else:
            evolver, self._unsaved = self._work.evolver, None
        before = evolver.results_computed
        later, results = evolver.advance(state, target), evolver.results_computed - before
        self._unsaved_results -= results
        return later, results


class Analysis:
    """Catalogues some patterns, and stores and yields their fates as it is iterated.

    With `many`, the patterns (or all, if None) that need no more work are left out.
    """

    def __init__(
        self,
        store: Store,
        sources: Iterable[Source] | None,
        *,
        many: bool = False,
        max_generations: Generation | None = None,
        budget: float | None = None,
        period: Generation | None = None,
        split: bool = False,
        scheduler: str | None = None,
        **options: Unpack[Options],
    ) -> None:
        if isinstance(sources, str):
            raise InputError("the patterns are a list")
        many = many or sources is None
        self._limits = _limits(max_generations, budget, period, many=many or split)
        self._work, self._scheduler = store.work(**options), scheduler
        # All are found before any is catalogued, so that a wrong name changes nothing.
        chosen = [store[source] for source in sources or ()]
        if split:
            with self._work as work:
                self._records = [record for sheet in chosen for record in _split(sheet, work)]
            self._work = store.work(**options)
        else:
            self._records = list({r.id: r for each in chosen if (r := each.catalogue().record)}.values())
        if many:
            wanted = {record.id for record in self._records}
            self._records = [
                r for r in _pending(store.database, self._limits) if sources is None or r.id in wanted
            ]

    def __len__(self) -> int:
        return len(self._records)

    @stopping.isolated
    def __iter__(self) -> Generator[Analysed, None, None]:
        with self._work as work:
            yield from _analyze(self._records, self._limits, work, self._scheduler)


def _limits(
    max_generations: Generation | None, budget: float | None, period: Generation | None, *, many: bool
) -> Limits:
    """Whoever names a pattern and a generation wants it reached, so then there is no budget by default."""
    if budget is None:
        budget = DEFAULT_BUDGET_FOR_ALL if many else DEFAULT_BUDGET if max_generations is None else None
    generations = DEFAULT_GENERATIONS if max_generations is None else whole_generations(max_generations)
    claimed = None if period is None else whole_generations(period)
    if claimed == 0:
        raise InputError("a period is at least 1")
    if budget is not None and not budget >= 0:
        raise InputError("a budget is a number of seconds, from 0 up")
    return Limits(generations, None if budget == float("inf") else budget, claimed)


def _pending(db: Database, limits: Limits) -> list[PatternRecord]:
    """The patterns without a fate, and the unknown ones that these limits take further."""
    with db.reading():
        unknown = [each for each in fates.unknown(db) if _can_go_on(each, fates.get(db, each.id), limits)]
        return fates.unanalysed(db) + unknown


def _can_go_on(record: PatternRecord, fate: Fate | None, limits: Limits) -> bool:
    if not fate or (fate.checked_to or 0) - record.first_generation >= limits.generations:
        return False
    exhausted = fate.details.get("budget")
    return exhausted is None or limits.budget is None or limits.budget > exhausted


def _analyze(
    records: Sequence[PatternRecord], limits: Limits, work: Work, scheduler: str | None
) -> Iterator[Analysed]:
    """Yields each fate once it is stored. A proved one is not looked for again; an unknown one goes on."""
    db, engine = work.database, _Engine(work)
    jobs: list[tuple[PatternRecord, Fate | None]] = []
    with db.reading():
        stored = [fates.get(db, record.id) for record in records]
    for record, fate in zip(records, stored, strict=True):
        reached = fate and (fate.checked_to or 0) - record.first_generation >= limits.generations
        if fate and (fate.kind != "unknown" or (reached and not limits.period)):
            yield Analysed(record, fate)
        else:
            jobs.append((record, fate))
    if len(jobs) < _FEW and not scheduler:
        yield from (_analyze_here(record, limits, fate, work, engine) for record, fate in jobs)
        return
    from lifestore.native import library

    if not scheduler:
        library.load("lifestore.analysis.kernels")  # Otherwise every worker would compile them.
    size = min(len(jobs) // _BATCHES_WANTED + 1, _BATCH)
    for finished in run_all(_find_fate, _jobs(jobs, limits, work), work, scheduler=scheduler, batch=size):
        yield from _save([Analysed(*each) for each in finished], work)


def _jobs(
    jobs: list[tuple[PatternRecord, Fate | None]], limits: Limits, work: Work
) -> Iterator[tuple[PatternRecord, _Job]]:
    for batch in batches(jobs, 4 * _BATCH):
        firsts = snapshots.firsts(work.database, [record for record, _ in batch])
        for (record, earlier), first in zip(batch, firsts, strict=True):
            yield record, _Job(first, limits, earlier)


def _find_fate(job: _Job, work: Work) -> Fate:
    from lifestore.analysis.search import Search

    engine = _Engine(work, 0 if job.limits.period else _UNSAVED_RESULTS)
    return Search(job.first, job.limits, engine, job.earlier).run()


def _analyze_here(
    record: PatternRecord, limits: Limits, earlier: Fate | None, work: Work, engine: _Engine
) -> Analysed:
    from lifestore.analysis.search import Search

    search = Search(snapshots.firsts(work.database, [record])[0], limits, engine, earlier)
    try:
        fate = search.run()
    except (Stopped, KeyboardInterrupt):
        if (partial := search.unknown()).roots:
            _save([Analysed(record, partial._replace(details={}))], work)
        raise
    fates.save(work.database, record.id, fate)
    return Analysed(record, fate)


def _save(found: list[Analysed], work: Work) -> list[Analysed]:
    """Leaves out the patterns that have been removed in the meantime."""
    with suppress(NotFoundError):
        fates.save_many(work.database, [(record.id, fate) for record, fate in found])
        return found
    return [saved for each in found for saved in _save([each], work)] if len(found) > 1 else []


def confirms(fate: Fate, period: int) -> bool:
    """Whether a fate has this period, or one that divides it."""
    cycle = cycle_of(fate)
    own = fate.period or (cycle and cycle.period)
    return bool(own and period % own == 0)


def fate_of(state: State, work: Work, limits: Limits = _IDENTIFYING) -> Fate:
    """Stores nothing but results."""
    return _find_fate(_Job(state, limits, None), work)


def _split(sheet: Pattern, work: Work) -> list[PatternRecord]:
    """Catalogues the sheet and, as `NAME-1`, `NAME-2` and so on, each thing on it."""
    from lifestore.analysis import splitting

    pieces = splitting.split(sheet.first, _Engine(work))
    name, digits = sheet.catalogue().name, len(str(len(pieces)))
    metadata = Metadata(comments=(f"Split from {name}.",), sources=sheet.metadata.sources)
    tags = sheet.tags
    newcomers = [
        NewPattern(f"{name}-{n:0{digits}}", piece, metadata, tags) for n, piece in enumerate(pieces, 1)
    ]
    return [record for record, _ in catalogue.add_many(work.database, newcomers)]


def identify(pattern: Pattern, work: Work) -> Identity:
    from lifestore.analysis import identity

    db, first, engine = work.database, pattern.first, _Engine(work)
    fate = pattern.fate or fate_of(first, work)
    stored = identity.stored_matches(db, first, fate, engine)
    # A stored name hides a bundled one.
    bundled = {name for name in identity.bundled_matches(first, fate, engine) if not catalogue.find(db, name)}
    # A file that merely has a bundled pattern's name is another pattern.
    is_bundled = pattern.name in bundled and load_bundled(pattern.name) == (first, pattern.metadata)
    own = {pattern.name} if pattern.record or is_bundled else set()
    others = fates.count_unanalysed(db) - bool(pattern.record and not pattern.fate)
    return Identity(fate.apgcode, sorted((stored | bundled) - own), others)
