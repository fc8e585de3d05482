"""`lifestore tag`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from lifestore.cli import options, output

if TYPE_CHECKING:
    from lifestore import Store


@click.command("tag")
@click.argument("name", shell_complete=options.complete_name)
@click.argument("tags", metavar="[TAG]...", nargs=-1)
@click.option("--remove", is_flag=True, help="Take the tags off instead.")
@options.json_option
@options.pass_store
def command(store: Store, name: str, tags: tuple[str, ...], remove: bool, as_json: bool) -> None:
    """Add tags to a stored pattern, or remove them.

    It prints the tags that the pattern then has. `list --tag` finds it by them.

    \b
    Examples:
      lifestore tag acorn methuselah favourite
      lifestore tag acorn --remove favourite
    """
    if remove and not tags:
        raise click.UsageError("name the tags to remove")
    pattern = (store.untag if remove else store.tag)(name, *tags)
    if as_json:
        output.answer_json({"name": pattern.name, "tags": pattern.tags})
    else:
        output.answer(f"{pattern.name}: {', '.join(pattern.tags) or 'no tags'}")
