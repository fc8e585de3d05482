"""`lifestore stats`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from lifestore.cli import options, output

if TYPE_CHECKING:
    from lifestore import Store


@click.command("stats")
@options.json_option
@options.pass_store
def command(store: Store, as_json: bool) -> None:
    """Say what the store holds, and what takes the space.

    \b
    Example:
      lifestore stats
    """
    stats = store.stats()
    if as_json:
        counts = {name: stats.parts[name].rows for name in ("patterns", "snapshots", "results", "fates")}
        parts = {name: part._asdict() for name, part in stats.parts.items()}
        path = store.path and str(store.path)
        output.answer_json({"path": path, "nodes": stats.nodes, **counts, **stats._asdict(), "parts": parts})
        return
    output.answer(f"{store.path or 'In memory'}: {output.size_text(stats.bytes)}")
    rows = [(name, f"{part.rows:,}", output.size_text(part.bytes)) for name, part in stats.parts.items()]
    slack = stats.bytes - stats.free_bytes - sum(part.bytes for part in stats.parts.values())
    rows += [("free", "", output.size_text(stats.free_bytes)), ("other", "", output.size_text(max(slack, 0)))]
    output.answer_table(("part", "rows", "size"), rows, right=("rows", "size"))
    if stats.unfinished_runs:
        output.answer(f"{output.count(stats.unfinished_runs, 'unfinished run')}; see `lifestore resume`")
