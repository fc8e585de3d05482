"""Groups cells, by union-find."""

from lifestore.analysis.kernels.layout import (
    CENTRE,
    FAR,
    INHIBITING,
    NEAR,
    SIDE,
    SIDE_BITS,
    Descendant,
    Kinship,
    Sheet,
)
from lifestore.analysis.kernels.sheets import find
from lifestore.native.kernel import count_ones, entry, inline, kernel, trailing_zeros
from lifestore.native.layout import U8, Array
from lifestore.tree.kernels.layout import Key


@inline
def leader(parents: Array[int], member: int) -> int:
    while parents[member] != member:
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member


@inline
def unite(parents: Array[int], first: int, second: int) -> bool:
    first, second = leader(parents, first), leader(parents, second)
    parents[max(first, second)] = min(first, second)
    return first != second


@inline
def run_starts(bits: int) -> int:
    return bits & ~(bits << 1)


@kernel
def run_at(sheet: Sheet, ranks: Array[int], index: int, x: int, y: int) -> int:
    """The number of the horizontal run of cells that holds a live cell of a patch."""
    earlier: int = count_ones(run_starts(sheet.patches[index].rows[y]) & (2 << x) - 1)
    return ranks[index * SIDE + y] + earlier - 1


@kernel
def unite_with_span(
    sheet: Sheet, ranks: Array[int], parents: Array[int], run: int, left: int, right: int, y: int
) -> None:
    """Unites a run with those that have a cell from `left` to `right` in row y."""
    for column in range(left >> SIDE_BITS, (right >> SIDE_BITS) + 1):
        index = find(sheet, column, y >> SIDE_BITS)
        span = (2 << min(right - column * SIDE, SIDE)) - (1 << max(left - column * SIDE, 0))
        starts = run_starts(sheet.patches[index].rows[y & SIDE - 1] & span)
        while starts:
            unite(parents, run, run_at(sheet, ranks, index, trailing_zeros(starts), y & SIDE - 1))
            starts &= starts - 1


@entry
def label_islands(
    sheet: Sheet,
    reach: int,
    ranks: Array[int],
    parents: Array[int],
    cells: Array[int],
    count: int,
    labels: Array[int],
) -> None:
    """Gives some of the sheet's cells one label where steps of at most `reach` over the sheet join them."""
    runs = 0
    for index in range(1, sheet.places.count):
        for y in range(SIDE):
            ranks[index * SIDE + y] = runs
            runs += count_ones(run_starts(sheet.patches[index].rows[y]))
    for run in range(runs):
        parents[run] = run
    for index in range(1, sheet.places.count):
        patch = sheet.patches[index]
        for y in range(SIDE):
            bits, run = patch.rows[y], ranks[index * SIDE + y]
            while bits:
                carried = bits + (bits & -bits)
                left = patch.column * SIDE + trailing_zeros(bits) - reach
                right = patch.column * SIDE + trailing_zeros(carried) - 1 + reach
                for down in range(reach + 1):
                    unite_with_span(sheet, ranks, parents, run, left, right, patch.row * SIDE + y + down)
                bits, run = bits & carried, run + 1
    for cell in range(count):
        x, y = cells[2 * cell], cells[2 * cell + 1]
        index = find(sheet, x >> SIDE_BITS, y >> SIDE_BITS)
        labels[cell] = leader(parents, run_at(sheet, ranks, index, x & SIDE - 1, y & SIDE - 1))


@inline
def label_at(cells: Array[Descendant], around: int, bit: int, above: int, level: int, below: int) -> int:
    """The label of one cell of a neighbourhood, given where each of its three rows ends in the list."""
    end = above if bit >= 6 else level if bit >= 3 else below
    return cells[end - count_ones(around & (2 << bit) - (1 << bit - bit % 3))].label


@kernel
def join(
    kin: Kinship,
    outcomes: Array[U8],
    cells: Array[Descendant],
    around: int,
    above: int,
    level: int,
    below: int,
) -> int:
    """Unites a neighbourhood's labels if they are tied. Returns the least of them."""
    members, least, most = around if kin.ties == NEAR else around & kin.counted, FAR, -1
    for bit in range(9):
        if members >> bit & 1:
            label = label_at(cells, around, bit, above, level, below)
            least, most = min(least, label), max(most, label)
    is_tied = kin.ties == NEAR or around & CENTRE != 0 or outcomes[around] != 0
    if least < most and not is_tied:
        kin.contested = 1
        for bit in range(9 if kin.ties == INHIBITING else 0):
            if members >> bit & 1:
                label, own = label_at(cells, around, bit, above, level, below), 0
                for other in range(9):
                    if members >> other & 1 and label_at(cells, around, other, above, level, below) == label:
                        own |= 1 << other
                is_tied |= outcomes[own] != 0
    for bit in range(9 if least < most and is_tied else 0):
        if members >> bit & 1:
            kin.groups -= unite(kin.parents, least, label_at(cells, around, bit, above, level, below))
    return least


@inline
def column_in(cell: Descendant, y: int) -> int:
    return cell.x if cell.y == y else FAR


@entry
def descend(kin: Kinship, outcomes: Array[U8], cells: Array[Descendant], children: Array[Descendant]) -> int:
    """Steps labelled cells one generation, by sliding a 3x3 window along each row. Returns their number.

    Both lists are in reading order, and end with a cell in row `FAR`.
    """
    first, y, born = 0, -FAR, 0
    while cells[first].y < FAR:
        y = max(y + 1, cells[first].y - 1)
        above = level = first
        while cells[level].y < y:
            level += 1
        first = below = level
        while cells[below].y <= y:
            below += 1
        x = around = label = 0
        mixed_until = -FAR
        while True:
            north, middle = column_in(cells[above], y - 1), column_in(cells[level], y)
            south = column_in(cells[below], y + 1)
            around = around << 1 & 0o666
            x = x + 1 if around else min(north, middle, south) - 1
            if x == FAR - 1:
                break
            for bit, column, index in ((64, north, above), (8, middle, level), (1, south, below)):
                if column == x + 1:
                    if around and cells[index].label != label:
                        mixed_until = x + 2
                    around, label = around | bit, cells[index].label
            above, level, below = above + (around >> 6 & 1), level + (around >> 3 & 1), below + (around & 1)
            child = children[born]
            child.y, child.x = y, x
            child.label = (
                join(kin, outcomes, cells, around, above, level, below) if x <= mixed_until else label
            )
            born += outcomes[around]
    children[born].y = FAR
    return born


@entry
def unite_pairs(kin: Kinship, firsts: Array[int], seconds: Array[int], count: int) -> None:
    for pair in range(count):
        kin.groups -= unite(kin.parents, firsts[pair], seconds[pair])


@entry
def cut_pieces(
    cells: Array[Key],
    labels: Array[int],
    order: Array[int],
    count: int,
    shapes: Array[Key],
    pieces: Array[int],
) -> int:
    """Lists the cells in an order that keeps each label's together, measured from the corner of those.

    For each label it writes where its cells end, and that corner. Returns how many labels there are.
    """
    first = found = 0
    while first < count:
        end, left, top = first, FAR, FAR
        while end < count and labels[order[end]] == labels[order[first]]:
            left, top = min(left, cells[order[end]].first), min(top, cells[order[end]].second)
            end += 1
        for index in range(first, end):
            shapes[index].first, shapes[index].second = (
                cells[order[index]].first - left,
                cells[order[index]].second - top,
            )
        pieces[3 * found], pieces[3 * found + 1], pieces[3 * found + 2] = end, left, top
        first, found = end, found + 1
    return found
