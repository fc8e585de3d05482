from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from lifestore.cli import options

if TYPE_CHECKING:
    from lifestore import Store


@click.command("plot")
@options.source_argument
@click.option("--to", type=options.MOMENT, required=True, help="The last generation.")
@click.option(
    "--from", "start", type=options.MOMENT, default="start", help="The first generation. Default: start."
)
@click.option(
    "-o", "--output", "path", type=click.Path(path_type=Path), required=True, help="A .png or .svg file."
)
@click.option("--log", is_flag=True, help="Make both axes logarithmic.")
@click.option("--points", type=int, help="The most generations to sample. Default: 512.")
@options.evolving_options
@options.pass_store
def command(
    store: Store, source: str, to: str, start: str, path: Path, log: bool, points: int | None
) -> None:
    """Plot a pattern's population against time.

    It needs Matplotlib: pip install 'lifestore[plot]'.

    \b
    Examples:
      lifestore plot acorn --to 6000 -o acorn.png
      lifestore plot gosper-gun --to 10^20 --log -o gun.svg
    """
    store[source].plot(path, to, start=start, points=points, log=log)
