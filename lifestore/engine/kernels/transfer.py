"""Nodes from a batch into the engine, and out again. `ids` gives the id for each of the batch's numbers."""

from lifestore.engine.kernels.base_case import prefetch_tile, side_by_side
from lifestore.engine.kernels.layout import (
    COUNTED,
    EMPTY,
    PER_STAGE,
    QUARTER_FLAG,
    QUARTER_SIDE,
    STUB,
    UNKNOWN,
    UNNAMED,
    Cache,
    Record,
    Worker,
)
from lifestore.engine.kernels.lookups import (
    answer_ids,
    answer_quarters,
    guess,
    next_quarter,
    want,
    want_quarter,
)
from lifestore.engine.kernels.pools import new_record
from lifestore.engine.kernels.squares import east_of, pair, prefetch_children, west_of
from lifestore.engine.kernels.table import find_node, node_hash, settle
from lifestore.native.kernel import as_words, entry, inline, kernel, offset
from lifestore.native.layout import U16, U32, Array
from lifestore.tree.kernels.layout import Keys, Nodes
from lifestore.tree.kernels.nodes import bitmap_of
from lifestore.tree.kernels.numbering import find, number_of, prefetch_slot
from lifestore.tree.tile import TILE_LEVEL, TILE_WORDS

AHEAD = 8
"""How many nodes early a tile's quarters are fetched."""


@kernel
def find_children(
    cache: Cache, worker: Worker, batch: Nodes, numbers: Array[U32], count: int, ids: Array[U32]
) -> Array[int]:
    """The north and the south pair of each node. A tile is cut into quarters."""
    children = worker.unsettled
    for i in range(count):
        node = batch.entries[numbers[i]]
        for quadrant in range(4):
            if node.level == TILE_LEVEL:
                rows = offset(bitmap_of(batch, node), (quadrant >> 1) * QUARTER_SIDE)
                for row in range(QUARTER_SIDE):
                    next_quarter(worker).rows[row] = rows[row] >> (quadrant & 1) * QUARTER_SIDE
                want_quarter(cache, worker, children, 4 * i + quadrant)
            else:
                children[4 * i + quadrant] = ids[node.children[quadrant]]
    answer_quarters(cache, worker, children)
    return as_words(children)


@entry
def add_nodes(
    cache: Cache, worker: Worker, batch: Nodes, numbers: Array[U32], stubs: int, count: int, ids: Array[U32]
) -> None:
    """The first `stubs` become stubs. The others are in order of rising levels."""
    for i in range(stubs):
        ids[numbers[i]] = new_record(cache, worker, EMPTY, STUB, UNKNOWN)
    first = stubs
    while first < count:
        some, size = offset(numbers, first), 1
        level = batch.entries[some[0]].level
        while size < min(PER_STAGE, count - first) and batch.entries[some[size]].level == level:
            size += 1
        children = find_children(cache, worker, batch, some, size, ids)
        for i in range(size):
            want(worker.queries[i], children[2 * i], children[2 * i + 1], some[i])
        guess(cache, worker, worker.queries, size)
        answer_ids(cache, worker, worker.queries, size, ids)
        first += size
    for i in range(count):
        cache.records[ids[numbers[i]]].named = COUNTED


@entry
def fill_stubs(
    cache: Cache,
    worker: Worker,
    batch: Nodes,
    numbers: Array[U32],
    stubs: Array[U32],
    count: int,
    ids: Array[U32],
) -> None:
    """If an equal node exists, the stub stays its unindexed twin, which costs only sharing."""
    for i in range(count):
        children, record = (
            find_children(cache, worker, batch, offset(numbers, i), 1, ids),
            cache.records[stubs[i]],
        )
        record.north, record.south = children[0], children[1]
        position, twin = find_node(cache, record.north, record.south, node_hash(record.north, record.south))
        if not twin:
            settle(cache, position, stubs[i])


@inline
def is_tile(record: Record) -> bool:
    return (record.north | record.south) & pair(QUARTER_FLAG, QUARTER_FLAG) != 0


@entry
def mark_nodes(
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
                        if cache.records[child].named < mark:
                            prefetch_children(cache, cache.records[child].north, cache.records[child].south)
                            trail[depth] = child
                            depth += 1
            if depth == before:
                depth -= 1
                found[listed] = node if record.named == UNNAMED else EMPTY
                listed += record.named < mark
                record.named = max(record.named, mark)
    return listed


@entry
def describe(
    cache: Cache,
    nodes: Array[U32],
    count: int,
    places: Keys,
    numbers: Array[U32],
    batch: Nodes,
    levels: Array[U16],
    children: Array[U32],
    bitmaps: Array[int],
) -> int:
    """Gives new nodes, children first, the next places, and writes what `Batch.add` takes. Counts tiles."""
    first_place, tiles = places.count, 0
    for i in range(count):
        record, later = cache.records[nodes[i]], nodes[min(i + AHEAD, count - 1)]
        prefetch_slot(places, later, 0)
        if is_tile(cache.records[later]):
            prefetch_tile(cache, cache.records[later])
        number_of(places, nodes[i], 0)
        levels[i] = TILE_LEVEL
        if is_tile(record):
            bitmap = offset(bitmaps, tiles * TILE_WORDS)
            for row in range(QUARTER_SIDE):
                bitmap[row] = side_by_side(cache, record.north, row)
                bitmap[QUARTER_SIDE + row] = side_by_side(cache, record.south, row)
            tiles += 1
            continue
        four = west_of(record.north), east_of(record.north), west_of(record.south), east_of(record.south)
        for quadrant, child in enumerate(four):
            children[4 * i + quadrant] = place = find(places, child, 0) if child else 0
            if place >= first_place:
                levels[i] = levels[place - first_place] + 1
            elif place:
                levels[i] = batch.entries[numbers[place]].level + 1
    return tiles
