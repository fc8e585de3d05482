"""Hash-consing: the id of a node or quarter with given content. Threads share the table without locks."""

from lifestore.engine.kernels.layout import (
    AFTER_PAGING,
    BUCKET_ENTRIES,
    EMPTY,
    GROWING,
    QUARTER_BYTES,
    QUARTER_FLAG,
    QUARTER_WORDS,
    Bucket,
    Cache,
    Quarter,
    Record,
    Worker,
)
from lifestore.engine.kernels.pools import is_kept, new_record, take_id
from lifestore.engine.kernels.squares import east_of, quarter_at
from lifestore.native.kernel import (
    as_words,
    atomic_load,
    atomic_store,
    compare_exchange,
    copy_bytes,
    entry,
    folded_product,
    inline,
    kernel,
    matching_lanes,
    relax,
    trailing_zeros,
)
from lifestore.native.layout import Array
from lifestore.tree.kernels.numbering import MIX_FIRST, MIX_SECOND

MIX_AGAIN = 0x1E3779B97F4A7C15


@inline
def node_hash(north: int, south: int) -> int:
    """Odd, where a quarter's is even, so that neither is taken for the other. Never 0."""
    return east_of(north * MIX_FIRST + south * MIX_SECOND) | 1


@inline
def quarter_hash(quarter: Quarter) -> int:
    words, total = as_words(quarter.rows), 0
    for i in range(0, QUARTER_WORDS, 2):
        total += folded_product(words[i] ^ MIX_FIRST * (i + 1), words[i + 1] ^ MIX_SECOND * (i + 1))
    return east_of(total * MIX_AGAIN) & ~1 or 2


@inline
def same_cells(first: Quarter, second: Quarter) -> bool:
    differences = 0
    for i in range(QUARTER_WORDS):
        differences |= as_words(first.rows)[i] ^ as_words(second.rows)[i]
    return differences == 0


@inline
def home(cache: Cache, hash: int) -> int:
    """A hash's bucket. Buckets are in hash order, so growth is one sequential pass."""
    return east_of(hash * cache.buckets)


@inline
def likely_id(bucket: Bucket, hash: int) -> int:
    """The first id with this hash, or EMPTY. Takes no branch."""
    lanes = matching_lanes(bucket.hashes, 0, hash)
    return bucket.ids[trailing_zeros(lanes | 1 << BUCKET_ENTRIES - 1)] & -int(lanes != 0)


@inline
def settled_id(bucket: Bucket, lane: int) -> int:
    while not atomic_load(bucket.ids, lane):
        relax()
    return bucket.ids[lane]


@inline
def claim(cache: Cache, hash: int, position: int) -> tuple[int, int]:
    """The next entry from `position` on that has this hash, and its id.

    At the first vacant entry the id is EMPTY, and the caller must `settle` it: other threads wait for that.
    """
    while True:
        bucket, lane = cache.index[position >> 3], position & BUCKET_ENTRIES - 1
        lanes = (matching_lanes(bucket.hashes, 0, hash) | matching_lanes(bucket.hashes, 0, 0)) >> lane << lane
        found = trailing_zeros(lanes | 1 << BUCKET_ENTRIES)
        position += found - lane
        if lanes:
            held = bucket.hashes[found]
            if not held:
                held = compare_exchange(bucket.hashes, found, 0, hash)
                if not held:
                    return position, EMPTY
            if held == hash:
                return position, settled_id(bucket, found)
            position += 1


@inline
def settle(cache: Cache, position: int, item: int) -> None:
    atomic_store(cache.index[position >> 3].ids, position & BUCKET_ENTRIES - 1, item)


@inline
def difference(record: Record, north: int, south: int) -> int:
    return record.north ^ north | record.south ^ south


@inline
def intern_node(cache: Cache, worker: Worker, north: int, south: int, spare: int) -> int:
    """Finds a node that is not empty or adds it, as the record `spare` if that is not EMPTY."""
    hash = node_hash(north, south)
    position = home(cache, hash) * BUCKET_ENTRIES
    while True:
        position, node = claim(cache, hash, position)
        if not node:
            node = spare or new_record(cache, worker, north, south)
            settle(cache, position, node)
            return node
        if not difference(cache.records[node], north, south):
            return node
        position += 1


@kernel
def intern_quarter(cache: Cache, worker: Worker, cells: Quarter, hash: int) -> int:
    position = home(cache, hash) * BUCKET_ENTRIES
    while True:
        position, quarter = claim(cache, hash, position)
        if not quarter:
            quarter = take_id(cache, worker, cache.quarter_pool, worker.quarters) | QUARTER_FLAG
            copy_bytes(quarter_at(cache, quarter), cells, QUARTER_BYTES)
            settle(cache, position, quarter)
            return quarter
        if same_cells(quarter_at(cache, quarter), cells):
            return quarter
        position += 1


@kernel
def node_of(cache: Cache, worker: Worker, north: int, south: int) -> int:
    """One node at once, where a round's look-up did not find it, or outside a round."""
    return intern_node(cache, worker, north, south, EMPTY) if north | south else EMPTY


@inline
def is_current(cache: Cache, hash: int, item: int, occasion: int) -> bool:
    """A node that has been paged out leaves an entry behind, under the hash of the children that it had."""
    if not is_kept(cache, item):
        return False
    if occasion != AFTER_PAGING or item & QUARTER_FLAG:
        return True
    return node_hash(cache.records[item].north, cache.records[item].south) == hash


@entry
def reindex(cache: Cache, old: Array[Bucket], occasion: int, start: int, stop: int) -> None:
    """Moves the entries of a range of old buckets into the index, which may be the same memory."""
    for number in range(start, stop):
        source = old[number]
        for lane in range(trailing_zeros(matching_lanes(source.hashes, 0, 0) | 1 << BUCKET_ENTRIES)):
            hash, item = source.hashes[lane], source.ids[lane]
            source.hashes[lane] = source.ids[lane] = 0
            if occasion == GROWING or is_current(cache, hash, item, occasion):
                position, held = claim(cache, hash, home(cache, hash) * BUCKET_ENTRIES)
                while held:
                    position, held = claim(cache, hash, position + 1)
                settle(cache, position, item)
