"""Trees into and out of the engine."""

from lifestore.engine.kernels.base_case import side_by_side
from lifestore.engine.kernels.layout import (
    BATCH,
    EMPTY,
    QUARTER_FLAG,
    QUARTER_SIDE,
    STUB,
    UNNAMED,
    Cache,
    Record,
    Worker,
)
from lifestore.engine.kernels.table import (
    answer_ids,
    answer_quarters,
    east_of,
    guess,
    intern_node,
    new_record,
    next_quarter,
    pair,
    prefetch_buckets,
    want,
    want_quarter,
    west_of,
)
from lifestore.native.kernel import count_ones, entry, inline
from lifestore.native.layout import U32, Array
from lifestore.tree.tile import TILE_SIDE


@entry
def add_quarters(cache: Cache, worker: Worker, bitmaps: Array[U32], count: int, ids: Array[U32]) -> None:
    """Cuts each 64x64 bitmap into the ids of its four quarters."""
    for link in range(4 * count):
        half, side = link >> 1, link & 1
        for row in range(QUARTER_SIDE):
            next_quarter(worker).rows[row] = bitmaps[2 * (half * QUARTER_SIDE + row) + side]
        want_quarter(cache, worker, ids, link)
        if worker.quarter_count == BATCH:
            answer_quarters(cache, worker, ids)
    answer_quarters(cache, worker, ids)


@entry
def add_nodes(cache: Cache, worker: Worker, children: Array[int], count: int, ids: Array[U32]) -> None:
    for first in range(0, count, BATCH):
        size = min(BATCH, count - first)
        for i in range(first, first + size):
            want(cache, worker.id_queries[i - first], children[2 * i], children[2 * i + 1], i)
        prefetch_buckets(cache, worker.id_queries, size)
        guess(cache, worker.id_queries, size)
        answer_ids(cache, worker, size, ids)


@entry
def add_stubs(cache: Cache, worker: Worker, count: int, ids: Array[U32]) -> None:
    for i in range(count):
        ids[i] = new_record(cache, worker, EMPTY, STUB)


@entry
def fill_stubs(cache: Cache, worker: Worker, children: Array[int], count: int, stubs: Array[U32]) -> None:
    """If an equal node exists, the stub stays its unindexed twin, which costs only sharing."""
    for i in range(count):
        record = cache.records[stubs[i]]
        record.north, record.south = children[2 * i], children[2 * i + 1]
        intern_node(cache, worker, record.north, record.south, stubs[i])


@inline
def is_tile(record: Record) -> bool:
    return (record.north | record.south) & pair(QUARTER_FLAG, QUARTER_FLAG) != 0


@entry
def list_unnamed(
    cache: Cache, worker: Worker, roots: Array[U32], count: int, mark: int, found: Array[U32], most: int
) -> int:
    """Raises `named` to `mark` in up to `most` nodes under the roots, and lists them, children first.

    Those that had a name already are listed as EMPTY.
    """
    trail, listed = worker.trail, 0
    for i in range(count):
        trail[0], depth = roots[i], 1
        while depth and listed < most:
            node = trail[depth - 1]
            record, before = cache.records[node], depth
            if record.named < mark and not is_tile(record):
                for two in (record.south, record.north):
                    for child in (east_of(two), west_of(two)):
                        trail[depth] = child
                        depth += cache.records[child].named < mark
            if depth == before:
                depth -= 1
                found[listed] = node if record.named == UNNAMED else EMPTY
                listed += record.named < mark
                record.named = max(record.named, mark)
    return listed


@entry
def describe(cache: Cache, nodes: Array[U32], count: int, children: Array[int], bitmaps: Array[int]) -> int:
    """Gives each node's children. A tile gives QUARTER_FLAG | population as its last, and adds its bitmap."""
    rows = 0
    for i in range(count):
        record = cache.records[nodes[i]]
        north, south = record.north, record.south
        if is_tile(record):
            population = 0
            for two in (north, south):
                for row in range(QUARTER_SIDE):
                    bitmaps[rows + row] = cells = side_by_side(cache, two, row)
                    population += count_ones(cells)
                rows += QUARTER_SIDE
            north, south = EMPTY, pair(EMPTY, QUARTER_FLAG | population)
        children[2 * i], children[2 * i + 1] = north, south
    return rows // TILE_SIDE
