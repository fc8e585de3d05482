"""`lifestore backup`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from lifestore.cli import options, output

if TYPE_CHECKING:
    from lifestore import Store


@click.command("backup")
@click.argument("file", type=click.Path(path_type=Path))
@click.argument("more_names", metavar="", nargs=-1, shell_complete=options.complete_name)
@click.option(
    "--only",
    metavar="NAME...",
    multiple=True,
    shell_complete=options.complete_name,
    help="Only these patterns, with their snapshots and fates: a small store to share.",
)
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@options.json_option
@options.pass_store
def command(
    store: Store, file: Path, more_names: tuple[str, ...], only: tuple[str, ...], force: bool, as_json: bool
) -> None:
    """Copy the store to one file, also during a run.

    The copy is a store: use it with --db, or `merge` it.

    \b
    Examples:
      lifestore backup life-backup.db
      lifestore backup guns.db --only gosper-gun simkin-gun
    """
    # Click's options take a fixed number of values, so the names after the first arrive as arguments.
    if more_names and not only:
        raise click.UsageError("give one FILE, and put --only before the names of patterns")
    report = store.backup(file, only=only + more_names, overwrite=force)
    if as_json:
        output.answer_json({"file": str(report.path), "patterns": report.patterns, "bytes": report.bytes})
    else:
        size = output.size_text(report.bytes)
        output.answer(f"Wrote {report.path}: {output.count(report.patterns, 'pattern')}, {size}")
