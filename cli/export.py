"""`lifestore export`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from lifestore.cli import options, output

if TYPE_CHECKING:
    from lifestore import Box, Store


@click.command("export")
@options.source_argument
@options.at_option
@options.window_option
@click.option("-o", "--output", "path", metavar="FILE", required=True, help="The file; - is standard output.")
@options.format_option
@click.option("--size", type=int, metavar="PIXELS", help="A picture's longer side. Default: 1024; GIF 512.")
@click.option("--frames", type=int, metavar="N", help="A GIF's length. Default: one period, or else 100.")
@click.option("--step", type=options.GENERATION, help="Generations between a GIF's frames.")
@options.evolving_options
@options.pass_store
def command(
    store: Store,
    source: str,
    at: str | None,
    window: Box | None,
    path: str,
    format: str | None,
    **picture: Any,
) -> None:
    """Write a generation to a pattern file or a picture.

    The extension gives the format: .rle, .mc, .cells or .lif, each also with .gz, .bz2 or .xz; .png; .gif.

    \b
    Examples:
      lifestore export gosper-gun --at 10^30 -o gun.mc.gz
      lifestore export acorn --at 5206 --window -100,-100,200,200 -o acorn.png
      lifestore export glider -o -
    """
    store[source].export(output.target(path, format), at, window, format, **picture)
