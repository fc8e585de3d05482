"""Writes tiles as the body of an RLE file."""

from lifestore.formats.kernels.characters import NEWLINE, digit_count, put, put_number
from lifestore.formats.kernels.layout import FAR_COUNT, RLE_LINE_LENGTH, Output
from lifestore.native.kernel import entry, inline, kernel, shift_right, trailing_zeros
from lifestore.native.layout import U32, Array
from lifestore.tree.kernels.layout import Key, Nodes
from lifestore.tree.kernels.nodes import bitmap_of
from lifestore.tree.tile import TILE_LEVEL, TILE_SIDE

DEAD_CELL, LIVE_CELL, NEXT_ROW, END_MARK, OPEN, DASH = b"bo$!(-"
COUNTLESS = 1 << 60


@inline
def make_room(output: Output, width: int) -> None:
    if output.length + width - output.line_start > RLE_LINE_LENGTH:
        put(output, NEWLINE)
        output.line_start = output.length


@kernel
def put_run(output: Output, start: int, end: int, symbol: int) -> None:
    """A far run may cross a gap that was shrunk. It is written as `(start-end`, for Python to measure."""
    if end - start >= FAR_COUNT:
        make_room(output, RLE_LINE_LENGTH)
        put(output, OPEN)
        put_number(output, start)
        put(output, DASH)
        put_number(output, end)
        put(output, symbol)
        output.line_start = -RLE_LINE_LENGTH
    elif end - start == 1:
        make_room(output, 1)
        put(output, symbol)
    elif end > start:
        make_room(output, digit_count(end - start) + 1)
        put_number(output, end - start)
        put(output, symbol)


@entry
def count_places(
    batch: Nodes, nodes: Array[U32], count: int, tiles: Array[int], branches: Array[int]
) -> None:
    """For nodes by rising level: the tiles and branches of each, counted in every place where they are."""
    for index in range(count):
        number = nodes[index]
        node = batch.entries[number]
        if node.level == TILE_LEVEL:
            tiles[number] = 1
        else:
            branches[number] = 1
            for quadrant in range(4):
                tiles[number] = min(tiles[number] + tiles[node.children[quadrant]], COUNTLESS)
                branches[number] = min(branches[number] + branches[node.children[quadrant]], COUNTLESS)


@entry
def write_runs(
    output: Output, batch: Nodes, tiles: Array[U32], corners: Array[Key], count: int, left: int, top: int
) -> None:
    """The tiles are in reading order."""
    written_y, first = top, 0
    while first < count and output.length <= output.capacity:
        last = first
        while last < count and corners[last].second == corners[first].second:
            last += 1
        for row in range(TILE_SIDE):
            start = end = left  # Of the live run that is not written yet.
            for square in range(first, last):
                word, x = bitmap_of(batch, batch.entries[tiles[square]])[row], corners[square].first
                if word:
                    put_run(output, written_y, corners[first].second + row, NEXT_ROW)
                    written_y = corners[first].second + row
                while word:
                    gap = trailing_zeros(word)
                    word = shift_right(word, gap)
                    width = trailing_zeros(~word)
                    word = shift_right(shift_right(word, width - 1), 1)
                    if x + gap != end:
                        put_run(output, start, end, LIVE_CELL)
                        put_run(output, end, x + gap, DEAD_CELL)
                        start = x + gap
                    x = end = x + gap + width
            put_run(output, start, end, LIVE_CELL)
        first = last
    make_room(output, 1)
    put(output, END_MARK)
    put(output, NEWLINE)
