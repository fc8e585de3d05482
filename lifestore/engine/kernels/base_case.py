"""Work on cells: the results of tiles, and the centres of squares of quarters."""

from lifestore.engine.kernels.layout import (
    BASE_STEP,
    COLUMNS,
    LANES,
    ODD_STEP,
    QUARTER_BYTES,
    QUARTER_SIDE,
    TASK_WORDS,
    Cache,
    Record,
    Worker,
)
from lifestore.engine.kernels.lookups import next_quarter, want_quarter
from lifestore.engine.kernels.squares import east_of, pair, prefetch_quarter, quarter_at, west_of
from lifestore.native.kernel import as_words, call_stepper, copy_bytes, inline, kernel, offset, transpose
from lifestore.native.layout import U32, Array

MARGIN = QUARTER_SIDE // 2


@inline
def prefetch_tile(cache: Cache, tile: Record) -> None:
    for two in (tile.north, tile.south):
        prefetch_quarter(cache, west_of(two))
        prefetch_quarter(cache, east_of(two))


@inline
def side_by_side(cache: Cache, two: int, row: int) -> int:
    return pair(quarter_at(cache, west_of(two)).rows[row], quarter_at(cache, east_of(two)).rows[row])


@kernel
def want_centre_quarter(cache: Cache, worker: Worker, north: int, south: int, link: int) -> None:
    centre = next_quarter(worker)
    for row in range(MARGIN):
        centre.rows[row] = side_by_side(cache, north, MARGIN + row) >> MARGIN
    for row in range(MARGIN):
        centre.rows[MARGIN + row] = side_by_side(cache, south, row) >> MARGIN
    want_quarter(cache, worker, cache.slots, link)


@inline
def transpose_matrix(target: Array[U32], source: Array[U32], width: int, height: int) -> None:
    for x in range(0, width, 8):
        for y in range(0, height, 8):
            transpose(offset(target, x * height + y), height, offset(source, y * width + x), width)


@kernel
def step_tiles(cache: Cache, worker: Worker, tasks: Array[U32], count: int) -> None:
    """Steps up to one tile in each lane of the stepper, and queues their centres for interning."""
    columns, rows = worker.columns, worker.rows
    for top in (0, QUARTER_SIDE):
        for lane in range(count):
            tile = cache.records[cache.tasks[tasks[lane]].node]
            two = tile.south if top else tile.north
            copy_bytes(columns[2 * lane], quarter_at(cache, west_of(two)), QUARTER_BYTES)
            copy_bytes(columns[2 * lane + 1], quarter_at(cache, east_of(two)), QUARTER_BYTES)
        transpose_matrix(offset(rows, top * COLUMNS), columns[0].rows, QUARTER_SIDE, COLUMNS)
    generations = 1 << min(max(cache.step, 0), BASE_STEP)
    cone = offset(rows, (MARGIN - generations) * COLUMNS)
    call_stepper(
        cache.stepper, cone, QUARTER_SIDE + 2 * generations, generations, int(cache.step == ODD_STEP)
    )
    for word in range(QUARTER_SIDE * LANES):
        as_words(cone)[word] >>= MARGIN
    transpose_matrix(columns[0].rows, cone, COLUMNS, QUARTER_SIDE)
    for lane in range(count):
        copy_bytes(next_quarter(worker), columns[2 * lane], QUARTER_BYTES)
        want_quarter(cache, worker, cache.slots, tasks[lane] * TASK_WORDS)
