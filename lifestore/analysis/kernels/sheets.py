"""Sheets: cells in and out, and look-ups by place."""

from lifestore.analysis.kernels.layout import FAR, FULL, SIDE, SIDE_BITS, Patch, Sheet
from lifestore.native.kernel import entry, folded_product, inline, kernel, trailing_zeros
from lifestore.native.layout import Array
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


@kernel
def clear(sheet: Sheet) -> None:
    """The latest go first, since the way to a slot passes only earlier ones."""
    places = sheet.places
    for index in range(places.count - 1, 0, -1):
        places.slots[numbering.slot_of(places, places.keys[index].first, places.keys[index].second)] = 0
    places.count, sheet.overflowed = 1, 0


@entry
def fill(sheet: Sheet, cells: Array[int], count: int) -> int:
    """Sets the cells that are listed an odd number of times."""
    clear(sheet)
    column, row, index = FAR, FAR, 0
    for cell in range(count):
        x, y = cells[2 * cell], cells[2 * cell + 1]
        if x >> SIDE_BITS != column or y >> SIDE_BITS != row:
            column, row = x >> SIDE_BITS, y >> SIDE_BITS
            index = claim(sheet, column, row)
        sheet.patches[index].rows[y & SIDE - 1] ^= 1 << (x & SIDE - 1)
    return FULL if sheet.overflowed else 0


@entry
def list_cells(patches: Array[Patch], count: int, cells: Array[int]) -> int:
    listed = 0
    for index in range(count):
        patch = patches[index]
        for y in range(SIDE):
            bits = patch.rows[y]
            while bits:
                cells[2 * listed] = patch.column * SIDE + trailing_zeros(bits)
                cells[2 * listed + 1] = patch.row * SIDE + y
                listed += 1
                bits &= bits - 1
    return listed


@kernel
def least(cells: Array[int], count: int, axis: int) -> int:
    value = FAR
    for cell in range(count):
        value = min(value, cells[2 * cell + axis])
    return value


@kernel
def left_edge(sheet: Sheet) -> int:
    left = FAR
    for index in range(1, sheet.places.count):
        patch = sheet.patches[index]
        if patch.column * SIDE < left:
            columns = 0
            for y in range(SIDE):
                columns |= patch.rows[y]
            if columns:
                left = min(left, patch.column * SIDE + trailing_zeros(columns))
    return left


@kernel
def top_edge(sheet: Sheet) -> int:
    top = FAR
    for index in range(1, sheet.places.count):
        patch = sheet.patches[index]
        for y in range(min(SIDE, top - patch.row * SIDE)):
            if patch.rows[y]:
                top = patch.row * SIDE + y
                break
    return top


@entry
def fingerprint(cells: Array[int], count: int) -> int:
    """A hash that ignores where the cells are, and their order."""
    left, top, total = least(cells, count, 0), least(cells, count, 1), 0
    for cell in range(count):
        total += mix(mix(cells[2 * cell] - left, cells[2 * cell + 1] - top), 0)
    return total
