"""Writes a universe to a file or a stream."""

import logging
import os
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from lifestore.errors import InputError
from lifestore.files import replacing
from lifestore.formats.limits import MAX_FILE_BYTES
from lifestore.formats.names import WRITTEN_FORMATS, readable_path, split_extensions
from lifestore.state import Metadata, State

_WRITERS = {
    "rle": ("rle", "write"),
    "macrocell": ("macrocell", "write"),
    "plaintext": ("plaintext", "write"),
    "life106": ("life", "write_points"),
}
"""Each format's module and function. They load NumPy, so they are imported on use."""
FORMATS = tuple(_WRITERS)
_NO_METADATA = Metadata()


def format_for(path: str | os.PathLike[str], format: str | None = None) -> str:
    """`format`, which may be spelled as its extension, or else the one that the path's extension names."""
    if format is None:
        format = WRITTEN_FORMATS.get(split_extensions(path)[0])
        if format is None:
            extensions = ", ".join(WRITTEN_FORMATS)
            raise InputError(
                f"{readable_path(path)} names no format: end it in {extensions}, or give a format"
            )
    format = WRITTEN_FORMATS.get(f".{format.lower()}", format.lower())
    if format not in FORMATS:
        raise InputError(f"unknown format {format!r}; the formats are {', '.join(FORMATS)}")
    return format


def write_stream(state: State, stream: IO[bytes], format: str, metadata: Metadata = _NO_METADATA) -> None:
    """A pattern that is too large for the format is refused before anything is written."""
    module, function = _WRITERS[format_for("", format)]
    write = getattr(import_module(f"lifestore.formats.{module}"), function)
    size = 0
    for piece in write(state, metadata):
        stream.write(piece)
        size += len(piece)
    if size > MAX_FILE_BYTES:
        logging.getLogger("lifestore").warning(
            "The file is over the %d MiB that lifestore reads. To move the pattern to another store, "
            "use `lifestore backup --only`.",
            MAX_FILE_BYTES >> 20,
        )


def write_file(
    state: State, path: str | os.PathLike[str], format: str | None = None, metadata: Metadata = _NO_METADATA
) -> None:
    """The file appears whole or not at all. An extension of .gz, .bz2 or .xz compresses it."""
    format = format_for(path, format)
    _, compressor = split_extensions(path)
    with (
        replacing(Path(path)) as scratch,
        scratch.open("wb") as file,
        _compressing(file, compressor) as stream,
    ):
        write_stream(state, stream, format, metadata)


def _compressing(file: IO[bytes], compressor: str | None) -> Any:
    if compressor is None:
        return nullcontext(file)
    module = import_module(compressor)
    if compressor == "gzip":  # With no name or time in its header, equal patterns give equal files.
        return module.GzipFile("", "wb", 4, file, mtime=0)
    return module.open(file, "wb")
