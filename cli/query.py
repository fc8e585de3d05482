"""`lifestore query`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from lifestore.cli import options, output
from lifestore.cli.filters import filter_options
from lifestore.errors import InputError

if TYPE_CHECKING:
    from lifestore import Answer, Pattern, Store

_CSV_HEADINGS = "name", "rule", "generation", "population", "x", "y", "width", "height", "origin", "digest"
_WIDEST_NAME = 40


def _parse_range(text: str) -> tuple[str, str, int]:
    from lifestore.api import arguments

    parts = text.split(":")
    if len(parts) not in (2, 3):
        raise InputError(f"{text[:60]!r} is not A:B:STEP; write it like 0:1000:100")
    start, end, step = (*parts, "1")[:3]
    for moment in start, end:
        arguments.resolve(moment, first=0, current=0)
    return start, end, arguments.positive_step(step)


@click.command("query")
@options.sources_argument
@click.option("--all", "everything", is_flag=True, help="Every stored pattern that the filters let through.")
@click.option("--at", type=options.MOMENT, multiple=True, help=f"{options.AT_HELP} May be repeated.")
@click.option("--range", type=options.Parsed("a:b:step", _parse_range), help="From A to B, both included.")
@options.window_option
@click.option("--stored-only", is_flag=True, help="Compute nothing; exit 3 if an answer is missing.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV with a header.")
@options.json_option
@click.option("--scheduler", metavar="ADDRESS", help="Compute on this Dask cluster.")
@options.evolving_options
@click.option("--text", metavar="TEXT", help="With --all: has these words. The options below filter too.")
@filter_options
@options.pass_store
def command(
    store: Store,
    sources: tuple[str, ...],
    everything: bool,
    text: str | None,
    filters: dict[str, Any],
    as_csv: bool,
    as_json: bool,
    **question: Any,
) -> None:
    """Give the population and box at any generation.

    Each answer is stored, derived from a fate or a known copy, or else computed and kept.

    \b
    Examples:
      lifestore query gosper-gun --at 10^30
      lifestore query acorn --range 0:5206:100 --csv
      lifestore query --all --kind spaceship --at +1e100 --stored-only
    """
    from lifestore import NoAnswer

    if bool(sources) == everything:
        raise click.UsageError("Give either one or more sources, or --all.")
    if sources and (filters or text):
        raise click.UsageError("Filters such as --rule and --tag choose among --all.")
    if as_csv and as_json:
        raise click.UsageError("Give either --csv or --json.")
    patterns = store.search(text or "", **filters) if everything else _checked(store, sources, question)
    if not patterns:
        output.note("No stored pattern matches." if filters or text else "The catalogue is empty.")
    show = _json_line if as_json else _csv_row if as_csv else _Table(patterns).row
    if as_csv:
        output.answer_csv(_CSV_HEADINGS)
    show_progress, missing = _progress(patterns), False
    with closing(store.query(patterns, **question)) as answers:
        for answer in answers:
            if isinstance(answer, NoAnswer):
                output.note(f"No answer: {answer.reason}")
                missing = True
            else:
                show(answer)
                show_progress(answer)
    if missing:
        click.get_current_context().exit(output.NO_ANSWER)


def _checked(store: Store, sources: Sequence[str], question: dict[str, Any]) -> list[Pattern]:
    """A mistake in the last source must not leave the work of the first in the store."""
    patterns = [store[source] for source in sources]
    for pattern in patterns:
        for moment in question["at"]:
            pattern.generation_of(moment)
        if question["range"]:
            pattern.range(*question["range"])
    return patterns


def _progress(patterns: Sequence[Pattern]) -> Callable[[Answer], None]:
    seen: set[str] = set()

    def update(answer: Answer) -> None:
        seen.add(answer.name)
        fraction = len(seen) / len(patterns) if len(patterns) > 1 else None
        output.progress_bar.update(fraction, f"{answer.name} at {output.exact(answer.generation)}")

    return update


def _json_line(answer: Answer) -> None:
    output.answer_json(output.answer_as_fields(answer) | {"origin": answer.origin})


def _csv_row(answer: Answer) -> None:
    figures = answer.generation, answer.population, *(answer.bbox or [None] * 4)
    output.answer_csv((answer.name, answer.rule, *figures, answer.origin, answer.digest))


class _Table:
    """Prints each row as it comes, so a column can only grow."""

    def __init__(self, patterns: Sequence[Pattern]) -> None:
        self._name_width = min(max((len(pattern.name) for pattern in patterns), default=0), _WIDEST_NAME)
        self._number_widths = [13, 13]
        self._has_headings = False

    def row(self, answer: Answer) -> None:
        numbers = output.exact(answer.generation), output.exact(answer.population)
        for column, number in enumerate(numbers):
            self._number_widths[column] = max(self._number_widths[column], min(len(number), _WIDEST_NAME))
        if not self._has_headings:
            self._has_headings = True
            self._line("name", ("generation", "population"), "origin", "box")
        self._line(answer.name, numbers, answer.origin, output.box_text(answer.bbox))

    def _line(self, name: str, numbers: Sequence[str], origin: str, box: str) -> None:
        aligned = "  ".join(map(str.rjust, numbers, self._number_widths))
        output.answer(f"{name:{max(self._name_width, 4)}}  {aligned}  {origin:8}  {box}")
