"""`lifestore remove`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from lifestore.cli import options, output

if TYPE_CHECKING:
    from lifestore import Store


@click.command("remove")
@click.argument("names", metavar="NAME...", nargs=-1, required=True, shell_complete=options.complete_name)
@options.json_option
@options.pass_store
def command(store: Store, names: tuple[str, ...], as_json: bool) -> None:
    """Forget patterns, with their snapshots, runs and fates.

    If one name is unknown, nothing is removed. `gc` gives the space back.

    \b
    Example:
      lifestore remove acorn glider~2
    """
    store.remove(*names)
    for name in dict.fromkeys(names):
        if as_json:
            output.answer_json({"name": name, "status": "removed"})
        else:
            output.answer(f"Removed {name}")
