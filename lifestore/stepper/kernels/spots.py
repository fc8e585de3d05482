"""Steps a sparse board whose changes all lie in one small *spot*, where bursts would leave most lanes idle.

A window of 64 columns is put round the spot, and each lane takes a few of its rows. The window's outermost
cells are held to period 2, which is right for as long as no cell beside them changes.
"""

from lifestore.native.kernel import (
    call_stepper,
    copy_bytes,
    count_ones,
    inline,
    kernel,
    leading_zeros,
    local,
    offset,
    trailing_zeros,
)
from lifestore.native.layout import Array
from lifestore.stepper.kernels.layout import WORD_BITS
from lifestore.stepper.kernels.patches import ROW_BITS, add_patch, cells_of, present_rows, wake
from lifestore.stepper.kernels.sparse_layout import FAR, PATCH_LEVEL, SIDE, Extent, Patches
from lifestore.stepper.kernels.strips import shifted
from lifestore.stepper.kernels.vectors import LANES
from lifestore.tree.kernels.numbering import find

MARGIN = 4
MOST_PATCHES = 9
"""That a window can overlap."""
INNER_COLUMNS = (1 << WORD_BITS - 1) - 2
RIM_COLUMNS = 2 | 1 << WORD_BITS - 2
new_extent = local(Extent)


@inline
def find_changes(board: Patches, spot: Extent) -> None:
    """Straight after a burst of one generation, when the other page has the generation before last."""
    spot.left = spot.top = FAR
    spot.right = spot.bottom = -FAR
    for index in range(board.queued):
        number = board.queue[index]
        rows, older = present_rows(board, number), cells_of(board, number, 1 - board.page).rows
        left, top = board.places.keys[number].first * SIDE, board.places.keys[number].second * SIDE
        for y in range(SIDE):
            changes = rows[y] ^ older[board.parity * SIDE + y]
            if changes:
                spot.left = min(spot.left, left + trailing_zeros(changes))
                spot.right = max(spot.right, left + WORD_BITS - 1 - leading_zeros(changes))
                spot.top, spot.bottom = min(spot.top, top + y), max(spot.bottom, top + y)


@inline
def word_at(y: int, rows_a_lane: int) -> int:
    return y % rows_a_lane * LANES + y // rows_a_lane


@inline
def window_at(board: Patches, parity: int) -> Array[int]:
    words: Array[int] = offset(board.benches[0].history, parity * WORD_BITS)
    return words


@kernel
def swap_window(board: Patches, left: int, top: int, rows_a_lane: int) -> None:
    """Exchanges the board's cells under the window for the window's, and wakes the patches there."""
    bottom = top + rows_a_lane * LANES
    for row in range(top >> PATCH_LEVEL, (bottom - 1 >> PATCH_LEVEL) + 1):
        for column in range(left >> PATCH_LEVEL, (left + WORD_BITS - 1 >> PATCH_LEVEL) + 1):
            number, shift = (
                find(board.places, column, row) or add_patch(board, column, row),
                column * SIDE - left,
            )
            wake(board, number)
            rows, overlap = cells_of(board, number, board.page).rows, shifted(ROW_BITS, shift)
            for y in range(max(top, row * SIDE), min(bottom, (row + 1) * SIDE)):
                word = word_at(y - top, rows_a_lane)
                for parity in range(2):
                    own = parity * SIDE + y % SIDE
                    difference = (shifted(rows[own], shift) ^ window_at(board, parity)[word]) & overlap
                    window_at(board, parity)[word] ^= difference
                    rows[own] ^= shifted(difference, -shift)


@inline
def population_in(window: Array[int], words: int) -> int:
    population = 0
    for word in range(words):
        population += count_ones(window[word])
    return population


@inline
def step_window(board: Patches, rows_a_lane: int, upper_rim: int, lower_rim: int) -> bool:
    """One generation. False if it must be the last."""
    rows, words = board.benches[0].rows, rows_a_lane * LANES
    present, following = window_at(board, board.parity), window_at(board, 1 - board.parity)
    for lane in range(LANES):
        rows[lane], rows[LANES + words + lane] = present[words - LANES + lane - 1], present[lane + 1]
    for first in range(0, words, LANES):
        copy_bytes(offset(rows, LANES + first), offset(present, first), 8 * LANES)
    call_stepper(board.stepper, rows, rows_a_lane + 2, 1, board.parity)
    at_rim = (rows[upper_rim] ^ following[upper_rim] | rows[lower_rim] ^ following[lower_rim]) & INNER_COLUMNS
    changed_columns = 0
    for word in range(1, words - 1):
        changes = (rows[word] ^ following[word]) & INNER_COLUMNS
        following[word] ^= changes
        changed_columns |= changes
    board.parity ^= 1
    return changed_columns != 0 and not at_rim | changed_columns & RIM_COLUMNS


@kernel
def step_spot(board: Patches, generations: int, populations: Array[int], earlier_population: int) -> int:
    """For straight after a burst of one generation. Says how many more it has stepped, which may be none."""
    spot = new_extent()
    find_changes(board, spot)
    width, height = spot.right - spot.left + 1, spot.bottom - spot.top + 1
    if not board.queued or max(width, height) + 2 * MARGIN > WORD_BITS:
        return 0
    if board.places.count + MOST_PATCHES > board.capacity:
        return 0
    rows_a_lane = (height + 2 * MARGIN + LANES - 1) // LANES
    words = rows_a_lane * LANES
    left, top = spot.left - (WORD_BITS - width) // 2, spot.top - (words - height) // 2
    swap_window(board, left, top, rows_a_lane)
    outside = board.population - population_in(window_at(board, board.parity), words)
    outside_next = earlier_population - population_in(window_at(board, 1 - board.parity), words)
    upper_rim, lower_rim = word_at(1, rows_a_lane), word_at(words - 2, rows_a_lane)
    done, goes_on = 0, True
    while goes_on and done < generations:
        goes_on = step_window(board, rows_a_lane, upper_rim, lower_rim)
        outside, outside_next = outside_next, outside
        board.population = populations[done] = outside + population_in(window_at(board, board.parity), words)
        done += 1
    swap_window(board, left, top, rows_a_lane)
    board.elapsed += done
    board.work += done * rows_a_lane
    return done
