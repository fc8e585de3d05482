"""`identify`: is this pattern known?"""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from lifestore.cli import options, output

if TYPE_CHECKING:
    from lifestore import Store


@click.command("identify")
@options.source_argument
@options.evolving_options
@options.json_option
@options.pass_store
def command(store: Store, source: str, as_json: bool) -> None:
    """Name the other stored and bundled patterns that are this object.

    They may be moved, rotated, reflected and, if periodic, in another phase. Exits with 3 if there are none.

    \b
    Example:
      lifestore identify xq4_153
    """
    from lifestore import common_name

    pattern = store[source]
    apgcode, matches, unanalysed = pattern.identify()
    name = apgcode and common_name(apgcode, pattern.rule)
    if as_json:
        output.answer_json(
            {"apgcode": apgcode, "matches": matches, "common_name": name, "unanalysed": unanalysed}
        )
    else:
        output.answer_fields([("apgcode", apgcode or ""), ("common name", name or "")])
        output.answer_fields(("same as" if not number else "", match) for number, match in enumerate(matches))
    if not matches:
        output.note("No other stored or bundled pattern is this object.")
    if unanalysed:
        output.note(
            f"The store has {output.count(unanalysed, 'pattern')} not analysed yet, "
            "which can match only in this phase; run `lifestore analyze --all`."
        )
    if not matches:
        click.get_current_context().exit(output.NO_ANSWER)
