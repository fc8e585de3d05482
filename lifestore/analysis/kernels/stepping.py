"""Runs cell lists on a sparse board.

The kernels that step return whether they have finished. If not, the board needs Python, and then they go on.
"""

from lifestore.analysis.kernels.layout import FAR, RETURNED, SIDE, SIDE_BITS, Patch, Sheet
from lifestore.analysis.kernels.sheets import claim, list_rows, wipe
from lifestore.native.kernel import as_words, copy_bytes, entry, inline, kernel, offset, trailing_zeros
from lifestore.native.layout import U32, Array
from lifestore.stepper.kernels.bursts import needs_python, step_queue, take_population, turn_page
from lifestore.stepper.kernels.patches import add_patch, clear, edges_of, present_rows, wake
from lifestore.stepper.kernels.sparse_layout import BLANK, BURST, BURST_CHARGE, MOST_LANES, Patches
from lifestore.tree.kernels.layout import Key
from lifestore.tree.kernels.numbering import find


@inline
def occupied_columns(rows: Array[U32]) -> int:
    columns = 0
    for y in range(SIDE):
        columns |= rows[y]
    return columns


@entry
def lay_cells(board: Patches, cells: Array[Key], count: int, parity: int) -> int:
    """Starts the board afresh. Returns whether it had room."""
    clear(board, parity)
    board.population = count
    column, row, number = FAR, FAR, BLANK
    for cell in range(count):
        x, y = cells[cell].first, cells[cell].second
        if x >> SIDE_BITS != column or y >> SIDE_BITS != row:
            column, row = x >> SIDE_BITS, y >> SIDE_BITS
            if not (number := find(board.places, column, row) or add_patch(board, column, row)):
                return 0
            wake(board, number)
        present_rows(board, number)[y & SIDE - 1] |= 1 << (x & SIDE - 1)
    for number in range(1, board.places.count):
        rows = present_rows(board, number)
        board.patches[number].edges = edges_of(rows[0], occupied_columns(rows), rows[SIDE - 1])
    return 1


@entry
def list_board(board: Patches, cells: Array[int]) -> None:
    listed = 0
    for number in range(1, board.places.count):
        place, rows = board.places.keys[number], present_rows(board, number)
        if occupied_columns(rows):
            listed += list_rows(rows, place.first, place.second, offset(cells, 2 * listed))


@kernel
def is_copy(board: Patches, cells: Array[Key], count: int) -> bool:
    """Whether the board, which has as many, holds these cells moved. The first in reading order show how."""
    own_x = own_y = their_x = their_y = FAR
    for number in range(1, board.places.count):
        place, rows = board.places.keys[number], present_rows(board, number)
        for line in range(min(SIDE, own_y + 1 - place.second * SIDE)):
            x, y = place.first * SIDE + trailing_zeros(rows[line]), place.second * SIDE + line
            if rows[line] and (y, x) < (own_y, own_x):
                own_x, own_y = x, y
                break
    for cell in range(count):
        if (cells[cell].second, cells[cell].first) < (their_y, their_x):
            their_x, their_y = cells[cell].first, cells[cell].second
    for cell in range(count):
        x, y = cells[cell].first + own_x - their_x, cells[cell].second + own_y - their_y
        rows = present_rows(board, find(board.places, x >> SIDE_BITS, y >> SIDE_BITS))
        if not rows[y & SIDE - 1] >> (x & SIDE - 1) & 1:
            return False
    return True


@inline
def burst(board: Patches, generations: int) -> bool:
    """Its first half. The work that it counts depends on neither the processor nor the board's room."""
    work, had_room = board.work, step_queue(board, generations)
    board.work = work + had_room * (board.queued + MOST_LANES) * (generations + BURST_CHARGE)
    return had_room


@entry
def advance(
    board: Patches,
    end: int,
    populations: Array[int],
    watched: Array[Key],
    count: int,
    stride: int,
) -> int:
    """Steps on to the end, to death, or to a copy of the watched cells after a multiple of the stride."""
    populations[board.elapsed], most = board.population, BURST
    while board.elapsed < end and board.population:
        length = min(most, end - board.elapsed)
        if not burst(board, length):
            return 0
        most = BURST
        for ahead in range(length - 1, 0, -1):
            population = board.benches[0].populations[ahead - 1] + board.asleep[board.parity + ahead & 1]
            if population == count > 0 and (board.elapsed + ahead) % stride == 0:
                most = ahead
        if most < length:  # Repeat the burst, and end it on that generation.
            for generation in range(length):
                take_population(board, generation)
            continue
        turn_page(board, length, offset(populations, board.elapsed + 1))
        if board.population == count > 0 and board.elapsed % stride == 0 and is_copy(board, watched, count):
            return RETURNED
        if needs_python(board):
            return 0
    return 1


@inline
def step_once(board: Patches, population: Array[int]) -> bool:
    if burst(board, 1):
        turn_page(board, 1, population)
    return not (board.is_full or needs_python(board))


@entry
def record(
    board: Patches,
    end: int,
    patches: Array[Patch],
    room: int,
    starts: Array[int],
    populations: Array[int],
) -> int:
    """Copies out each generation's patches, for as long as they have room. The board is left at the last."""
    starts[0], populations[board.elapsed] = 0, board.population
    while True:
        count = starts[board.elapsed]
        for number in range(1, board.places.count):
            place, rows = board.places.keys[number], present_rows(board, number)
            if occupied_columns(rows):
                if count < room:
                    patches[count].column, patches[count].row = place.first, place.second
                    copy_bytes(patches[count].rows, rows, SIDE * SIDE // 8)
                count += 1
        starts[board.elapsed + 1] = count
        if count > room or board.elapsed + 1 == end:
            return 1
        if not step_once(board, offset(populations, board.elapsed + 1)):
            return 0


@entry
def mark_envelope(board: Patches, end: int, sheet: Sheet, scratch: Array[int]) -> int:
    """Sets every cell of the sheet that is alive in a generation before the end. Sleepers add none."""
    if not board.elapsed:
        wipe(sheet)
    while True:
        for index in range(board.queued):
            place, rows = board.places.keys[board.queue[index]], present_rows(board, board.queue[index])
            if occupied_columns(rows):
                marks = as_words(sheet.patches[claim(sheet, place.first, place.second)].rows)
                for word in range(SIDE // 2):
                    marks[word] |= as_words(rows)[word]
        if board.elapsed + 1 >= end or not board.queued or sheet.overflowed:
            return 1
        if not step_once(board, scratch):
            return 0
