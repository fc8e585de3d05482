"""Cells as rows of x and y, into tiles and out of them."""

from lifestore.native.kernel import count_ones, entry, offset, trailing_zeros
from lifestore.native.layout import U32, Array
from lifestore.tree.kernels.layout import Key, Keys, Listing
from lifestore.tree.kernels.numbering import number_of
from lifestore.tree.node import ROOT_CENTRE_Y
from lifestore.tree.tile import TILE_LEVEL, TILE_SIDE, TILE_WORDS


@entry
def paint_cells(places: Keys, bitmaps: Array[int], room: int, cells: Array[Key], count: int) -> int:
    """Sets cells in the bitmap that has their place's number. Counts those set before `room` ran out."""
    bitmap, last_column, last_row = bitmaps, 1 << 62, 0
    for done in range(count):
        x, y = cells[done].first, cells[done].second
        within = (y & TILE_SIDE - 1) - ROOT_CENTRE_Y  # The whole of y could overflow.
        column, row = x >> TILE_LEVEL, (y >> TILE_LEVEL) + (within >> TILE_LEVEL)
        if column != last_column or row != last_row:
            if places.count >= room:
                return done
            bitmap = offset(bitmaps, number_of(places, column, row) * TILE_WORDS)
            last_column, last_row = column, row
        bitmap[within & TILE_SIDE - 1] |= 1 << (x & TILE_SIDE - 1)
    return count


@entry
def list_cells(
    at: Listing,
    corners: Array[Key],
    numbers: Array[U32],
    bitmaps: Array[int],
    count: int,
    cells: Array[Key],
    room: int,
) -> int:
    """Goes on listing, row by row, the cells of tiles in reading order. Returns how many had room."""
    listed, tile = 0, at.tile
    while at.first < count:
        top, row = corners[at.first].second, at.row
        while tile < count and corners[tile].second == top:
            word, left = bitmaps[numbers[tile] * TILE_WORDS + row], corners[tile].first
            if listed + count_ones(word) > room:
                at.tile = tile
                return listed
            while word:
                cells[listed].first, cells[listed].second = left + trailing_zeros(word), top + row
                listed, word = listed + 1, word & word - 1
            tile += 1
        at.row = row + 1 & TILE_SIDE - 1
        at.first = tile = at.first if at.row else tile
    return listed
