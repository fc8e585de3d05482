"""Paints a document's runs and points into tiles, and makes a tree of them.

The kernels work in 64-bit coordinates, relative to a base that the canvas moves whenever the cursor jumps
far. They paint into a buffer of fixed size, which is emptied into a dictionary when it fills.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from lifestore.errors import InputError, LimitError, RuleError
from lifestore.formats import kernels, limits
from lifestore.formats.document import Document, whole_number
from lifestore.formats.kernels import layout
from lifestore.formats.kernels.layout import FAR_AWAY, NEAR, NO_COUNT
from lifestore.integers import MAX_DIGITS, check_size
from lifestore.native.layout import pointer
from lifestore.tree.bitmaps import bits_of, tile_of
from lifestore.tree.cells import from_squares
from lifestore.tree.node import MAX_LEVEL, ROOT_CENTRE_Y, Node, tile
from lifestore.tree.tile import TILE_BYTES, TILE_LEVEL, TILE_SIDE

_LARGEST_BUFFER = 1 << 16
"""In tiles."""
_TOO_MANY_TILES = f"the live cells cover over {limits.MAX_TILES:,} tiles of 64x64, the limit for one file"


def alphabet(**characters: bytes) -> bytes:
    """A table from characters to their meanings, which are given by their names in `layout`."""
    table = bytearray(256)
    for meaning, members in {"SPACE": b" \t\n\f\x1a", "NOTE": b"#", **characters}.items():
        for character in members:
            table[character] = getattr(layout, meaning)
    return bytes(table)


def split_tiles(words: NDArray[np.uint64]) -> tuple[list[bytes], list[int]]:
    """The bitmap and the population of each row."""
    return words.view(f"V{TILE_BYTES}").ravel().tolist(), np.bitwise_count(words).sum(axis=1).tolist()


class Canvas:
    def __init__(self, document: Document, start: int) -> None:
        self._document = document
        capacity = min(1 << (len(document.text) // 4 + 16).bit_length(), _LARGEST_BUFFER)
        self._text = np.frombuffer(document.text, np.uint8)
        self._buffer = np.empty((capacity, TILE_SIDE), np.uint64)
        self._places = np.empty((capacity, 2), np.int64)
        self._slots = np.zeros(2 * capacity, np.uint32)
        self._painter = layout.Painter(
            text=pointer(self._text),
            length=len(self._text),
            position=start,
            count=NO_COUNT,
            tiles=pointer(self._buffer),
            places=pointer(self._places),
            slots=pointer(self._slots),
            capacity=capacity,
        )
        self._base_x, self._base_y = 0, ROOT_CENTRE_Y
        self._squares: dict[tuple[int, int], Node] = {}
        self._distinct: dict[bytes, Node] = {}
        self.has_end_mark = False
        self.move_to(0, 0)

    @property
    def position(self) -> int:
        """In the text."""
        return self._painter.position

    @property
    def cursor(self) -> tuple[int, int]:
        return self._base_x + self._painter.x, self._base_y + self._painter.y

    def move_to(self, x: int, y: int, left: int | None = None) -> None:
        """Later rows start at `left`, which is `x` unless given."""
        if max(abs(x - self._base_x), abs(y - self._base_y)) >= NEAR:
            self._empty_buffer()
            self._base_x = check_size(x) - x % TILE_SIDE
            self._base_y = check_size(y) - (y - ROOT_CENTRE_Y) % TILE_SIDE
        self._left = x if left is None else left
        self._painter.x, self._painter.y = x - self._base_x, y - self._base_y
        margin = self._left - self._base_x
        self._painter.left = margin if abs(margin) < NEAR else FAR_AWAY

    def paint_runs(self, meanings: bytes) -> Iterator[tuple[int, str]]:
        """Paints to the end mark or the end of the text. Yields each note on the way, with its position."""
        painter, table = self._painter, np.frombuffer(meanings, np.uint8)
        painter.alphabet = pointer(table)
        while (outcome := kernels.paint_runs(painter)) not in (layout.DONE, layout.AT_END_MARK):
            if outcome == layout.FULL:
                self._empty_buffer()
            elif outcome == layout.AT_NOTE:
                self._document.count_line()
                yield self._take_line()
            elif outcome == layout.AT_FAR_RUN:
                self._jump(meanings[self._text[painter.position - 1]])
            else:
                raise self._error(outcome)
        if painter.count != NO_COUNT:
            raise self._document.error(painter.position, "the file is cut short, in the middle of a run")
        self.has_end_mark = outcome == layout.AT_END_MARK

    def paint_points(self) -> Iterator[tuple[int, str]]:
        """Paints lines of `x y`. Yields each other line, and those whose numbers are too long for kernels."""
        while (outcome := kernels.paint_points(self._painter)) != layout.DONE:
            if outcome == layout.FULL:
                self._empty_buffer()
            else:
                yield self._take_line()

    def paint_cell(self, x: int, y: int) -> None:
        (column, across), (row, down) = divmod(x, TILE_SIDE), divmod(y - ROOT_CENTRE_Y, TILE_SIDE)
        self._add({(column, row): tile_of(1 << down * TILE_SIDE + across)})

    def root(self) -> Node:
        self._empty_buffer()
        self._check_spread()
        return from_squares(self._squares)

    def _take_line(self) -> tuple[int, str]:
        start = self._painter.position - 1
        # A note on a line of its own is no row, so its line end goes with it.
        self._painter.position = self._document.line_end(start) + (self.cursor[0] == self._left)
        return start, self._document.rest_of_line(start)

    def _jump(self, meaning: int) -> None:
        count, written = 1, b""
        if self._painter.count != NO_COUNT:
            written = self._document.text[self._painter.count_start : self._painter.position - 1]
            if len(written) > 2 * MAX_DIGITS:
                raise self._document.error(self.position, f"a run is over 10^{MAX_DIGITS} long", LimitError)
            self._document.count_jump(len(written))
            count = whole_number(bytes(filter(b"0123456789".__contains__, written)).decode())
        self._painter.count = NO_COUNT
        x, y = self.cursor
        if meaning == layout.ALIVE:
            raise self._document.error(self.position - 1, _TOO_MANY_TILES, LimitError)
        if meaning == layout.DEAD:
            self.move_to(x + count, y, self._left)
        else:
            self.move_to(self._left, y + count)

    def _error(self, outcome: int) -> InputError:
        document, position = self._document, self.position - 1
        found = document.text[position : position + 4].decode(errors="replace")[0]
        if outcome == layout.BAD_COUNT:
            cause = "a run of length 0" if self._painter.count == 0 else "a count with no cell after it"
            return document.error(position, cause)
        if found == "F" and document.has_history:
            return document.boundary_error(position)
        if found.isalpha() and document.is_foreign:
            cause = f"its cells have more than two states, under the rule {document.rule_text[:60]}"
            return document.error(position, cause, RuleError)
        return document.error(position, f"unexpected {found!r} among the cells")

    def _empty_buffer(self) -> None:
        used, self._painter.used = self._painter.used, 0
        if not used:
            return
        bitmaps, populations = split_tiles(self._buffer[:used])
        tiles = self._distinct
        for bitmap, population in zip(bitmaps, populations, strict=True):
            if bitmap not in tiles:
                tiles[bitmap] = tile(bitmap, population)
        left, top = self._base_x >> TILE_LEVEL, self._base_y >> TILE_LEVEL
        columns, rows = self._places[:used].T.tolist()
        places = zip(map(left.__add__, columns), map(top.__add__, rows), strict=True)
        self._add(dict(zip(places, map(tiles.__getitem__, bitmaps), strict=True)))
        self._slots.fill(0)
        if len(self._squares) + self._painter.unpainted // TILE_SIDE > limits.MAX_TILES:
            raise self._document.error(self.position - 1, _TOO_MANY_TILES, LimitError)

    def _add(self, squares: dict[tuple[int, int], Node]) -> None:
        for place in squares.keys() & self._squares.keys():
            squares[place] = tile_of(bits_of(squares[place]) | bits_of(self._squares[place]))
        self._squares |= squares

    def _check_spread(self) -> None:
        """Tiles that lie very far apart each need a long chain of nodes above them."""
        if len(self._squares) * MAX_LEVEL <= limits.MAX_NODES:
            return
        places = set(self._squares)
        depth = max(abs(coordinate) for place in places for coordinate in place).bit_length()
        counted = 0
        while counted + len(places) * depth > limits.MAX_NODES:
            places = {(column >> 1, row >> 1) for column, row in places}
            counted, depth = counted + len(places), depth - 1
            if counted > limits.MAX_NODES:
                raise LimitError(f"its cells lie so far apart that they need over {limits.MAX_NODES:,} nodes")
