"""Sheets: cells in and out, and look-ups by place."""

from lifestore.analysis.kernels.layout import FAR, SIDE, SIDE_BITS, Patch, Sheet
from lifestore.native.kernel import as_words, entry, folded_product, inline, kernel, offset, trailing_zeros
from lifestore.native.layout import U32, Array
from lifestore.stepper.kernels.patches import empty_places
from lifestore.tree.kernels import numbering


@inline
def mix(x: int, y: int) -> int:
    return folded_product(x * 0x2545F4914F6CDD1D + y + 0x1B873593, 0x5851F42D4C957F2D)


@inline
def find(sheet: Sheet, column: int, row: int) -> int:
    return numbering.find(sheet.places, column, row)


@kernel
def claim(sheet: Sheet, column: int, row: int) -> int:
    """The patch at a place, made blank if it is new. A full sheet hands out its last patch again."""
    end = sheet.places.count
    if end == sheet.capacity:
        sheet.overflowed = 1
        return end - 1
    index = numbering.number_of(sheet.places, column, row)
    if index < end:
        return index
    patch = sheet.patches[index]
    patch.column, patch.row = column, row
    for y in range(SIDE):
        patch.rows[y] = 0
    return index


@inline
def wipe(sheet: Sheet) -> None:
    empty_places(sheet.places)
    sheet.overflowed = 0


@entry
def fill(sheet: Sheet, cells: Array[int], count: int) -> int:
    """Sets the cells that are listed an odd number of times, and counts them."""
    wipe(sheet)
    column, row, index, population = FAR, FAR, 0, 0
    for cell in range(count):
        x, y = cells[2 * cell], cells[2 * cell + 1]
        if x >> SIDE_BITS != column or y >> SIDE_BITS != row:
            column, row = x >> SIDE_BITS, y >> SIDE_BITS
            index = claim(sheet, column, row)
        rows = sheet.patches[index].rows
        rows[y & SIDE - 1] ^= 1 << (x & SIDE - 1)
        population += 2 * (rows[y & SIDE - 1] >> (x & SIDE - 1) & 1) - 1
    return population


@inline
def list_rows(rows: Array[U32], column: int, row: int, cells: Array[int]) -> int:
    """Of the patch at that place."""
    listed = 0
    for pair in range(SIDE // 2):
        bits = as_words(rows)[pair]
        while bits:
            cells[2 * listed] = column * SIDE + (trailing_zeros(bits) & SIDE - 1)
            cells[2 * listed + 1] = row * SIDE + 2 * pair + (trailing_zeros(bits) >> SIDE_BITS)
            listed, bits = listed + 1, bits & bits - 1
    return listed


@entry
def list_cells(patches: Array[Patch], count: int, cells: Array[int]) -> int:
    listed = 0
    for index in range(count):
        patch = patches[index]
        listed += list_rows(patch.rows, patch.column, patch.row, offset(cells, 2 * listed))
    return listed


@kernel
def least(cells: Array[int], count: int, axis: int) -> int:
    value = FAR
    for cell in range(count):
        value = min(value, cells[2 * cell + axis])
    return value


@entry
def fingerprint(cells: Array[int], count: int) -> int:
    """A hash that ignores where the cells are, and their order."""
    left, top, total = least(cells, count, 0), least(cells, count, 1), 0
    for cell in range(count):
        total += mix(mix(cells[2 * cell] - left, cells[2 * cell + 1] - top), 0)
    return total
