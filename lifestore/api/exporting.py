"""Writing a universe as a pattern file or a picture."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Iterable
from itertools import accumulate
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypedDict, Unpack

from lifestore.analysis.limits import Limits
from lifestore.api.generations import Generation, exact_integer
from lifestore.api.queries import Futures
from lifestore.api.universe import Universe, Window
from lifestore.api.work import Work
from lifestore.errors import InputError
from lifestore.files import replacing
from lifestore.formats import names, writing
from lifestore.state import Metadata, State

if TYPE_CHECKING:
    from lifestore.api.pattern import Pattern
    from lifestore.pictures.animation import Motion
    from lifestore.store.fates import Fate
    from lifestore.tree.geometry import Box

Target = str | os.PathLike[str] | IO[bytes]

_DEFAULT_SIZES = {"png": 1024, "gif": 512}
_QUICK_LOOK = Limits(generations=2048, budget=0.25)
_EXTENSIONS = (*names.WRITTEN_FORMATS, ".png", ".gif")


class PictureOptions(TypedDict, total=False):
    size: int | None
    """The longer side in pixels."""
    frames: int | None
    step: Generation | None
    """Generations between an animation's frames."""


class Destination:
    """A file or a binary stream, and its format. It is checked when it is made, before any long work."""

    def __init__(
        self,
        target: Target,
        format: str | None = None,
        store_path: Path | None = None,
        **picture: Unpack[PictureOptions],
    ) -> None:
        self._target = Path(target) if isinstance(target, str | os.PathLike) else target
        self._named_format, self._format = format, self._choose_format(format)
        self._size, self._frames, step = picture.get("size"), picture.get("frames"), picture.get("step")
        self._step = None if step is None else exact_integer(step)
        if self._format != "gif" and (self._frames, step) != (None, None):
            raise InputError("frames and step are for a GIF")
        if self._format not in _DEFAULT_SIZES and self._size is not None:
            raise InputError("a size is for a PNG or a GIF")
        if isinstance(self._target, Path):
            check_output(self._target, store_path)

    def _choose_format(self, format: str | None) -> str:
        if format is None and isinstance(self._target, Path):
            extension, compressor = names.split_extensions(self._target)
            if extension not in (names.WRITTEN_FORMATS if compressor else _EXTENSIONS):
                choices = ", ".join(_EXTENSIONS)
                raise InputError(f"{self._target} names no format: end it in {choices}, or give a format")
            format = extension[1:]
        format = (format or "rle").lower()
        return format if format in _DEFAULT_SIZES else writing.format_for("", format)

    def write(self, universe: Universe, metadata: Metadata, box: Box | None = None) -> None:
        """`box` is what a picture shows."""
        if self._format == "gif":
            self._animate(universe.generation, _motion(universe.state), box, _advancing(universe))
        elif self._format == "png":
            self._write_bytes(_png(universe.state, self._pixels(), box))
        elif isinstance(self._target, Path):
            writing.write_file(universe.state, self._target, self._named_format, metadata)
        else:
            writing.write_stream(universe.state, self._target, self._named_format, metadata)

    def export(self, pattern: Pattern, moment: Generation | None, window: Window | None) -> None:
        generation = pattern.generation_of(moment)
        # Writing inside the block means that a refusal, as of an RLE that is too large, keeps nothing.
        with pattern.store.work() as work:
            futures = Futures(pattern, work, window)
            if self._format == "png":  # A picture cuts out its own window, at less cost.
                self.write(futures.covering(generation), pattern.metadata, futures.window)
            elif self._format == "gif":
                whole = pattern.first if window else futures.covering(generation).state
                motion = _motion(whole, pattern.fate)
                futures.series = True
                self._animate(generation, motion, futures.window, lambda times: map(futures.covering, times))
            else:
                self.write(futures.universe(generation), pattern.metadata)

    def _animate(
        self,
        start: int,
        motion: Motion | None,
        box: Box | None,
        frames: Callable[[range], Iterable[Universe]],
    ) -> None:
        from lifestore.pictures import animation

        universes = frames(animation.frame_generations(start, self._frames, self._step, motion))
        self._write_bytes(animation.gif((each.state for each in universes), self._pixels(), box, motion))

    def _pixels(self) -> int:
        return _DEFAULT_SIZES[self._format] if self._size is None else self._size

    def _write_bytes(self, data: bytes) -> None:
        if isinstance(self._target, Path):
            with replacing(self._target) as scratch:
                scratch.write_bytes(data)
        else:
            self._target.write(data)


def check_output(path: Path, store_path: Path | None) -> None:
    """Refuses now what writing would refuse later, and what would destroy the store."""
    real = Path(os.path.realpath(path))
    if store_path and str(real).removesuffix("-wal") == os.path.realpath(store_path):
        raise InputError(f"{path} is the store itself; write to another file")
    if path.is_dir():
        problem = errno.EISDIR
    elif path.exists() and not os.access(path, os.W_OK):
        problem = errno.EACCES
    elif path.exists() and not path.is_file():
        return  # A device or a pipe is written in place.
    elif not real.parent.is_dir():
        problem = errno.ENOENT
    elif not os.access(real.parent, os.W_OK | os.X_OK):
        problem = errno.EACCES
    else:
        return
    raise OSError(problem, os.strerror(problem), str(path))


def _png(state: State, size: int, box: Box | None) -> bytes:
    from lifestore.pictures import raster

    return raster.png(state, size, box)


def _advancing(first: Universe) -> Callable[[range], Iterable[Universe]]:
    return lambda times: accumulate([times.step] * (len(times) - 1), Universe.advance, initial=first)


def _motion(state: State, fate: Fate | None = None) -> Motion | None:
    """The period and displacement, if the stored fate or a quick look gives them."""
    from lifestore.analysis.derive import PERIODIC_KINDS
    from lifestore.api.analyzing import fate_of
    from lifestore.pictures.animation import Motion

    if not fate or fate.kind not in PERIODIC_KINDS:
        with Work.in_memory() as work:
            fate = fate_of(state, work, _QUICK_LOOK)
    is_periodic = fate.kind in PERIODIC_KINDS
    return Motion(fate.period, fate.dx or 0, fate.dy or 0) if is_periodic and fate.period else None
