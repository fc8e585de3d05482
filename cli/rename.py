"""`lifestore rename`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from lifestore.cli import options, output

if TYPE_CHECKING:
    from lifestore import Store


@click.command("rename")
@click.argument("name", shell_complete=options.complete_name)
@click.argument("new_name")
@options.json_option
@options.pass_store
def command(store: Store, name: str, new_name: str, as_json: bool) -> None:
    """Give a stored pattern another name.

    It keeps its snapshots, runs and fate. The new name must be free.

    \b
    Example:
      lifestore rename glider~2 glider-sw
    """
    renamed = store.rename(name, new_name)
    if as_json:
        output.answer_json({"name": renamed.name, "old_name": name})
    else:
        output.answer(f"Renamed {name} to {renamed.name}")
