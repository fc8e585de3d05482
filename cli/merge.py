"""`lifestore merge`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from lifestore.cli import options, output

if TYPE_CHECKING:
    from lifestore import Store


@click.command("merge")
@click.argument("file", type=click.Path(path_type=Path))
@options.json_option
@options.pass_store
def command(store: Store, file: Path, as_json: bool) -> None:
    """Bring in another store's patterns, futures and results.

    It verifies every row and recomputes a sample of the results first. It never overwrites: when a name
    clashes, both patterns are kept. Merge only stores that you trust to have computed rightly.

    \b
    Example:
      lifestore merge laptop.db
    """
    report = store.merge(file, progress=output.progress_bar.show_stage)
    if as_json:
        output.answer_json(report._asdict())
        return
    new = {
        "pattern": report.patterns,
        "snapshot": report.snapshots,
        "fate": report.fates,
        "result": report.results,
    }
    added = ", ".join(output.count(number, noun) for noun, number in new.items() if number) or "nothing new"
    output.answer(
        f"Merged {added}; recomputed {output.count(report.results_recomputed, 'result')} as a sample"
    )
    for theirs, ours in report.renamed.items():
        output.answer(f"  {theirs} is {ours} here")
    if report.results_left_out:
        left_out = output.count(report.results_left_out, "result")
        output.answer(f"  left out {left_out} under rules for which none could be recomputed")
