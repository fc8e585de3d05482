"""Passes over many generations: their fingerprints, their least apgcode, the trend of their populations."""

from lifestore.analysis.kernels.layout import FAR, STRIP, Encoding, Patch, Trend
from lifestore.analysis.kernels.sheets import fingerprint, list_cells
from lifestore.native.kernel import entry, inline, kernel, offset, trailing_zeros
from lifestore.native.layout import Array

W, X, Y, Z = 32, 33, 34, 35
"""The digits for two blank columns, three, four or more, and the end of a strip."""
LONGEST_GAP = 4 + Z
SHORTEST_TAIL = 20
EMITTED_PERIODS = 4, 12, 120, 168


@entry
def fingerprints(
    patches: Array[Patch], starts: Array[int], count: int, cells: Array[int], out: Array[int]
) -> None:
    for phase in range(count):
        listed = list_cells(offset(patches, starts[phase]), starts[phase + 1] - starts[phase], cells)
        out[phase] = fingerprint(cells, listed)


@inline
def put(code: Encoding, length: int, digit: int) -> int:
    code.text[length] = code.digits[digit]
    return length + 1


@kernel
def put_gap(code: Encoding, length: int, gap: int) -> int:
    while gap >= 4:
        part = min(gap, LONGEST_GAP)
        length = put(code, put(code, length, Y), part - 4)
        gap -= part
    return put(code, length, X if gap == 3 else W if gap == 2 else 0) if gap else length


@kernel
def spell(code: Encoding, strips: int, words: int) -> int:
    """Turns the columns into text, and blanks them."""
    length = 0
    for strip in range(strips):
        length = put(code, length, Z) if strip else 0
        written = strip * words * 64
        for word in range(strip * words, (strip + 1) * words):
            bits, code.occupied[word] = code.occupied[word], 0
            while bits:
                place = word * 64 + trailing_zeros(bits)
                if place > written:
                    length = put_gap(code, length, place - written)
                length = put(code, length, code.columns[place])
                code.columns[place], written = 0, place + 1
                bits &= bits - 1
    return length


@kernel
def keep_least(code: Encoding, length: int) -> None:
    """The shortest code wins, and then the first in ASCII order."""
    if length == code.best_length:
        place = 0
        while place < length - 1 and code.text[place] == code.best[place]:
            place += 1
        if code.text[place] >= code.best[place]:
            return
    if length <= code.best_length:
        code.best_length = length
        for place in range(length):
            code.best[place] = code.text[place]


@kernel
def encode(code: Encoding, cells: Array[int], count: int, symmetries: Array[int], turns: int) -> bool:
    """Tries one phase in each orientation. Returns whether it is small enough."""
    left, top, right, bottom = FAR, FAR, -FAR, -FAR
    for cell in range(count):
        x, y = cells[2 * cell], cells[2 * cell + 1]
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    if max(right - left, bottom - top) >= code.max_side:
        return False
    for turn in range(turns):
        matrix = offset(symmetries, 4 * turn)
        xx, xy, yx, yy = matrix[0], matrix[1], matrix[2], matrix[3]
        first_x, last_x = xx * left + xy * top, xx * right + xy * bottom
        first_y, last_y = yx * left + yy * top, yx * right + yy * bottom
        words, dx, dy = abs(last_x - first_x) // 64 + 1, min(first_x, last_x), min(first_y, last_y)
        for cell in range(count):
            x = xx * cells[2 * cell] + xy * cells[2 * cell + 1] - dx
            y = (yx * cells[2 * cell] + yy * cells[2 * cell + 1] - dy) & 0xFFFFFFFF
            place = y // STRIP * words * 64 + x
            code.columns[place] |= 1 << y % STRIP
            code.occupied[place >> 6] |= 1 << (place & 63)
        keep_least(code, spell(code, abs(last_y - first_y) // STRIP + 1, words))
    return True


@entry
def least_code(
    code: Encoding,
    patches: Array[Patch],
    starts: Array[int],
    chosen: Array[int],
    count: int,
    symmetries: Array[int],
    turns: int,
    cells: Array[int],
) -> int:
    """The length of the least code so far, or 0 where one of the chosen phases is too large."""
    for choice in range(count):
        start, end = starts[chosen[choice]], starts[chosen[choice] + 1]
        if not encode(code, cells, list_cells(offset(patches, start), end - start, cells), symmetries, turns):
            return 0
    return code.best_length


@kernel
def tail_period(values: Array[int], count: int, borders: Array[int]) -> int:
    """The period of the longest end of a sequence that repeats two and a half times, or 0.

    This is Knuth, Morris and Pratt's table, of the sequence read backwards.
    """
    last, border, period = count - 1, 0, 0
    borders[0] = 0
    for index in range(1, count):
        while border and values[last - index] != values[last - border]:
            border = borders[border - 1]
        border += values[last - index] == values[last - border]
        borders[index] = border
        if index >= SHORTEST_TAIL and 5 * (index + 1 - border) <= 2 * (index + 1):
            period = index + 1 - border
    return period


@inline
def common_multiple(first: int, second: int) -> int:
    multiple = first
    while multiple % second:
        multiple += first
    return multiple


@entry
def find_trend(populations: Array[int], count: int, scratch: Array[int], trend: Trend) -> None:
    """The scratch holds twice as many."""
    period = tail_period(populations, count, scratch)
    # Ships and blinkers have periods that their populations do not show.
    trend.steady, trend.steady_from, trend.growing = common_multiple(period, 4), count - period, 0
    while period and trend.steady_from:
        if populations[trend.steady_from - 1] != populations[trend.steady_from - 1 + period]:
            break
        trend.steady_from -= 1
    # A whole stream of blinkers turns at once, so only generations in which they lie alike are compared.
    for lag in EMITTED_PERIODS:
        changes, length = offset(scratch, count), count - lag
        for index in range(length):
            changes[index] = populations[index + lag] - populations[index]
        period, gain = common_multiple(tail_period(changes, length, scratch), 4), 0
        for index in range(max(length - period, 0), length):
            gain += changes[index]
        if gain:
            trend.growing = common_multiple(period, lag)
            break
