"""A named universe and its futures."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from lifestore import stopping
from lifestore.api import generations, queries
from lifestore.api.generations import Generation
from lifestore.api.queries import Answer, Futures
from lifestore.api.universe import Universe, Window
from lifestore.errors import InputError, NotFoundError
from lifestore.integers import abbreviate
from lifestore.rules import Rule
from lifestore.state import Metadata, State
from lifestore.store import catalogue, snapshots
from lifestore.store.catalogue import PatternRecord

if TYPE_CHECKING:
    from lifestore.api.analyzing import Identity
    from lifestore.api.exporting import PictureOptions, Target
    from lifestore.api.runs import Outcome
    from lifestore.api.store import Store
    from lifestore.api.work import AnalysisOptions, Options
    from lifestore.store.fates import Fate
    from lifestore.store.runs import Run

_NO_METADATA = Metadata()


def several(labels: Iterable[str]) -> tuple[str, ...]:
    """A lone string is one name or tag, not one for each letter."""
    return (labels,) if isinstance(labels, str) else tuple(labels)


class Pattern:
    """What `store[source]` gives. One from a file, the bundle or an apgcode joins the catalogue only through
    `catalogue`, `evolve` or `analyze`.

    A generation is an integer or text: `1e6`, `2^100`, `+500` from the current one, or `start`. None means
    the current one.
    """

    def __init__(
        self, store: Store, name: str, first: State | None, metadata: Metadata = _NO_METADATA
    ) -> None:
        self.store = store
        self.name = name
        self.metadata = metadata
        self.record: PatternRecord | None = None
        self._first = first

    @classmethod
    def of(cls, store: Store, record: PatternRecord) -> Pattern:
        pattern = cls(store, record.name, None, record.metadata)
        pattern.record = record
        return pattern

    @property
    def first(self) -> State:
        """The first generation as plain data; `at("start")` gives it as a universe."""
        if self._first:
            return self._first
        assert self.record  # A stored tree is not held on to, or a list of patterns would fill the memory.
        return snapshots.firsts(self.store.database, [self.record])[0]

    @property
    def rule(self) -> Rule:
        return self.record.rule if self.record else self.first.rule

    @property
    def first_generation(self) -> int:
        return self.record.first_generation if self.record else self.first.generation

    @property
    def generation(self) -> int:
        """The current generation: where the last finished run ended."""
        record = self._fresh_record()
        return record.current_generation if record else self.first_generation

    @property
    def tags(self) -> tuple[str, ...]:
        record = self._fresh_record()
        return tuple(record.tags) if record else ()

    @property
    def stored_record(self) -> PatternRecord | None:
        """Its own record or, for a file that has been catalogued under any name, that pattern's."""
        return self.record or catalogue.with_state(self.store.database, self.first)

    @property
    def fate(self) -> Fate | None:
        """What `analyze` has proved, if it has run."""
        from lifestore.store import fates

        record = self.stored_record
        return record and fates.get(self.store.database, record.id)

    def snapshots(self) -> list[int]:
        """The generations that are stored whole."""
        record = self.stored_record
        return snapshots.generations(self.store.database, record.id) if record else []

    def runs(self) -> list[Run]:
        """Finished or not, oldest first."""
        from lifestore.store import runs

        record = self.stored_record
        return runs.of_pattern(self.store.database, record.id) if record else []

    def _fresh_record(self) -> PatternRecord | None:
        """Another process, or another object for this pattern, may have changed it."""
        if self.record:
            record = catalogue.by_id(self.store.database, self.record.id)
            self.record, self.name, self.metadata = record, record.name, record.metadata
        return self.record

    def generation_of(self, moment: Generation | None) -> int:
        relative = moment is None or (isinstance(moment, str) and "+" in moment)
        first = self.first_generation
        generation = generations.resolve(moment, first=first, current=self.generation if relative else first)
        if generation < first:
            raise InputError(
                f"generation {abbreviate(generation)} is before the start of {self.name!r}, "
                f"which is generation {abbreviate(first)}"
            )
        return generation

    def range(self, start: Generation, end: Generation, step: Generation = 1) -> Iterator[int]:
        """The generations from `start` to `end`, both included."""
        first, last = self.generation_of(start), self.generation_of(end)
        return generations.inclusive_range(first, last, generations.positive_step(step))

    def catalogue(self, name: str | None = None, tags: Iterable[str] = ()) -> Pattern:
        """Adds the pattern to the catalogue if it is not there. A clash gives its name a suffix."""
        if not self.record:
            database = self.store.database
            self.record, _ = catalogue.add(
                database, name or self.name, self.first, self.metadata, several(tags)
            )
            self.name, self.metadata = self.record.name, self.record.metadata
        return self

    def at(
        self, generation: Generation | None = None, window: Window | None = None, **options: Unpack[Options]
    ) -> Universe:
        """The universe at a generation: stored, derived, or else computed and kept.

        With a window, only what can affect that window is computed.
        """
        with self.store.work(**options) as work:
            return Futures(self, work, window).universe(self.generation_of(generation))

    def query(
        self,
        generation: Generation | None = None,
        window: Window | None = None,
        *,
        stored_only: bool = False,
        **options: Unpack[Options],
    ) -> Answer:
        """The population and box at a generation, and where they came from."""
        at = [self.generation_of(generation)]
        (answer,) = self.store.query([self], at, window=window, stored_only=stored_only, **options)
        if isinstance(answer, queries.NoAnswer):
            raise NotFoundError(answer.reason)
        return answer

    @stopping.isolated
    def series(
        self, moments: Iterable[Generation], window: Window | None = None, **options: Unpack[Options]
    ) -> Generator[Answer, None, None]:
        """Answers for many generations, each computed from the one before. Their figures are kept."""
        with self.store.work(**options) as work:
            futures = Futures(self, work, window, series=True)
            for moment in moments:
                yield futures.answer(self.generation_of(moment))

    @stopping.isolated
    def frames(
        self, moments: Iterable[Generation], window: Window | None = None, **options: Unpack[Options]
    ) -> Generator[Universe, None, None]:
        """Like `series`, but gives whole universes."""
        with self.store.work(**options) as work:
            futures = Futures(self, work, window, series=True)
            for moment in moments:
                yield futures.universe(self.generation_of(moment))

    def evolve(
        self, to: Generation | None = None, *, by: Generation | None = None, **options: Unpack[Options]
    ) -> Outcome:
        """Catalogues the pattern, advances it in a run that can be resumed, and moves its current generation.

        At the time limit, the outcome is not `complete`.
        """
        from lifestore.api import runs

        target = self._target(to, by)
        with self.store.work(**options) as work:
            return runs.evolve(self, target, work)

    def _target(self, to: Generation | None, by: Generation | None) -> int:
        if (to is None) == (by is None):
            raise InputError("give the generation to evolve to, or the number to evolve by, but not both")
        return self.generation_of(to if by is None else self.generation + generations.whole_generations(by))

    def analyze(self, **options: Unpack[AnalysisOptions]) -> Fate:
        """Catalogues the pattern, and finds and stores its fate."""
        (fate,) = self.store.analyze([self], **options).values()
        return fate

    def split(self, **options: Unpack[AnalysisOptions]) -> dict[str, Fate]:
        """Catalogues and analyses each object on a sheet of many. Gives their fates by name."""
        from lifestore.api.analyzing import Analysis

        return {record.name: fate for record, fate in Analysis(self.store, [self], split=True, **options)}

    def identify(self, **options: Unpack[Options]) -> Identity:
        """The other stored and bundled patterns that are this object, in any place, orientation or phase."""
        from lifestore.api.analyzing import identify

        with self.store.work(**options) as work:
            return identify(self, work)

    def export(
        self,
        target: Target,
        generation: Generation | None = None,
        window: Window | None = None,
        format: str | None = None,
        **picture: Unpack[PictureOptions],
    ) -> None:
        """Writes a generation to a pattern file with the pattern's metadata, or to a picture."""
        from lifestore.api.exporting import Destination

        Destination(target, format, self.store.path, **picture).export(self, generation, window)

    def plot(
        self,
        path: str | PathLike[str],
        to: Generation,
        *,
        start: Generation = "start",
        points: int | None = None,
        log: bool = False,
        **options: Unpack[Options],
    ) -> None:
        """Draws population against time, as PNG or SVG. It needs the `plot` extra."""
        from lifestore.api.exporting import check_output
        from lifestore.pictures import plot

        check_output(Path(path), self.store.path)
        first, last = self.generation_of(start), self.generation_of(to)
        chosen = plot.sample_generations(
            first, last, plot.DEFAULT_POINTS if points is None else points, log=log
        )
        answers = self.series(chosen, **options)
        plot.plot(((each.generation, each.population) for each in answers), Path(path), log, self.name)

    def __repr__(self) -> str:
        return f"<Pattern {self.name!r}, {self.rule}{'' if self.record else ', not catalogued'}>"
