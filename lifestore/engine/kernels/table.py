"""Hash-consing: the id of a node or quarter with given content. Threads share the table without locks."""

from lifestore.engine.kernels.layout import (
    AFTER_PAGING,
    BUCKET_ENTRIES,
    EMPTY,
    GROWING,
    HUGE_PAGE,
    LOW_HALF,
    NEWEST_AGE,
    QUARTER_BYTES,
    QUARTER_FLAG,
    QUARTER_SIDE,
    QUARTER_WORDS,
    RUN,
    SMALL_PAGE,
    SURVIVOR_AGE,
    UNKNOWN,
    Bucket,
    Cache,
    Pool,
    Quarter,
    Query,
    Record,
    Supply,
    Worker,
)
from lifestore.native.kernel import (
    as_words,
    atomic_load,
    atomic_store,
    compare_exchange,
    copy_bytes,
    count_ones,
    entry,
    fetch_add,
    folded_product,
    inline,
    kernel,
    matching_lanes,
    prefetch,
    relax,
    shift_right,
    trailing_zeros,
)
from lifestore.native.layout import U32, Array

# Odd constants with well-mixed bits.
MIX_NORTH = 0x2D358DCCAA6C78A5
MIX_SOUTH = 0x4B33A62ED433D4A3
MIX_AGAIN = 0x1E3779B97F4A7C15


@inline
def pair(west: int, east: int) -> int:
    return west | east << 32


@inline
def west_of(two: int) -> int:
    return two & LOW_HALF


@inline
def east_of(two: int) -> int:
    return shift_right(two, 32)


@inline
def quarter_at(cache: Cache, quarter: int) -> Quarter:
    return cache.quarters[quarter & QUARTER_FLAG - 1]


@inline
def prefetch_record(cache: Cache, node: int) -> None:
    """Both ends, since a record can straddle two cache lines."""
    prefetch(cache.records[node], "north")
    prefetch(cache.records[node], "age")


@inline
def prefetch_children(cache: Cache, north: int, south: int) -> None:
    if not (north | south) & pair(QUARTER_FLAG, QUARTER_FLAG):
        for two in (north, south):
            prefetch_record(cache, west_of(two))
            prefetch_record(cache, east_of(two))


@inline
def prefetch_quarter(cache: Cache, quarter: int) -> None:
    prefetch(quarter_at(cache, quarter).rows, 0)
    prefetch(quarter_at(cache, quarter).rows, QUARTER_SIDE - 1)


@inline
def node_hash(north: int, south: int) -> int:
    """Odd, where a quarter's is even, so that neither is taken for the other. Never 0."""
    return east_of(north * MIX_NORTH + south * MIX_SOUTH) | 1


@inline
def quarter_hash(quarter: Quarter) -> int:
    words, total = as_words(quarter.rows), 0
    for i in range(0, QUARTER_WORDS, 2):
        total += folded_product(words[i] ^ MIX_NORTH * (i + 1), words[i + 1] ^ MIX_SOUTH * (i + 1))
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


@kernel
def touch_ahead(pool: Pool, pages: int) -> bool:
    """Takes the fault of a huge page that will soon be needed, which can last milliseconds.

    That spares other threads from all waiting for the same page, and gives an idle one something to do.
    """
    page, current = pool.touched_pages, pool.cursor * pool.run_bytes // HUGE_PAGE
    if not current or page > current + pages or page >= pool.pages:
        return False
    target = max(page, current + 1)
    if compare_exchange(pool, "touched_pages", page, target + 1) == page and target < pool.pages:
        for word in range(target * HUGE_PAGE // 8, (target + 1) * HUGE_PAGE // 8, SMALL_PAGE // 8):
            compare_exchange(pool.words, word, 0, 0)
    return True


@kernel
def resupply(cache: Cache, worker: Worker, pool: Pool, supply: Supply) -> None:
    """Takes the next run of ids. At a limit it asks for a pause; the arrays have slack for the meantime."""
    while not supply.free:
        run = fetch_add(pool, "cursor", 1)
        supply.first, supply.free = run * RUN, ~pool.kept[run]
        if run >= pool.paid_runs and fetch_add(cache, "spare_bytes", -pool.run_bytes) < pool.run_bytes:
            cache.full = cache.pause = 1
    fetch_add(pool, "used", count_ones(supply.free))
    touch_ahead(pool, 1)
    entries = cache.record_pool.used + cache.quarter_pool.used
    if entries > cache.entry_limit:
        cache.pause = 1
    worker.now = min(SURVIVOR_AGE + 1 + (entries - cache.survivors) // cache.entries_per_age, NEWEST_AGE)


@inline
def take_id(cache: Cache, worker: Worker, pool: Pool, supply: Supply) -> int:
    if not supply.free:
        resupply(cache, worker, pool, supply)
    free = supply.free
    supply.free = free & free - 1
    return supply.first + trailing_zeros(free)


@inline
def new_record(cache: Cache, worker: Worker, north: int, south: int) -> int:
    node = take_id(cache, worker, cache.record_pool, worker.records)
    record = cache.records[node]
    record.north, record.south, record.result = north, south, UNKNOWN
    record.age, record.worth, record.named, record.asked = worker.now, worker.now, 0, 0
    return node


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
def join(cache: Cache, worker: Worker, north: int, south: int) -> int:
    """One node at once, where a batch did not find it or is not worth making."""
    return intern_node(cache, worker, north, south, EMPTY) if north | south else EMPTY


@inline
def want(cache: Cache, query: Query, north: int, south: int, link: int) -> None:
    """Sets out a look-up. `prefetch_buckets`, `guess` and an `answer_` kernel then take a batch of them.

    Each starts the memory reads that the next one needs, in a loop tight enough for them to overlap.
    """
    hash = node_hash(north, south)
    query.north, query.south, query.link = north, south, link
    query.hash, query.bucket = hash, home(cache, hash)


@inline
def prefetch_buckets(cache: Cache, queries: Array[Query], count: int) -> None:
    for i in range(count):
        prefetch(cache.index, queries[i].bucket)


@inline
def guess(cache: Cache, queries: Array[Query], count: int) -> None:
    for i in range(count):
        queries[i].found = node = likely_id(cache.index[queries[i].bucket], queries[i].hash)
        prefetch_record(cache, node)


@inline
def prefetch_overflows(cache: Cache, queries: Array[Query], chosen: Array[U32], count: int) -> None:
    for i in range(count):
        bucket = queries[chosen[i]].bucket
        prefetch(cache.index, bucket + (cache.index[bucket].hashes[BUCKET_ENTRIES - 1] != 0))


@inline
def answer_ids(cache: Cache, worker: Worker, count: int, answers: Array[U32]) -> None:
    queries, absent = worker.id_queries, 0
    for i in range(count):
        query = queries[i]
        found = query.found
        wrong = difference(cache.records[found], query.north, query.south) != 0
        answers[query.link], worker.doubtful[absent] = found, i
        absent += wrong
    prefetch_overflows(cache, queries, worker.doubtful, absent)
    for i in range(absent):
        query = queries[worker.doubtful[i]]
        answers[query.link] = join(cache, worker, query.north, query.south)


@inline
def next_quarter(worker: Worker) -> Quarter:
    """Where to write the cells for `want_quarter`."""
    return worker.quarter_queries[worker.quarter_count].quarter


@inline
def want_quarter(cache: Cache, worker: Worker, answers: Array[U32], link: int) -> None:
    answers[link] = EMPTY
    query = worker.quarter_queries[worker.quarter_count]
    query.hash, query.link = quarter_hash(query.quarter), link
    worker.quarter_count += not same_cells(query.quarter, cache.quarters[EMPTY])


@kernel
def answer_quarters(cache: Cache, worker: Worker, answers: Array[U32]) -> None:
    count, queries = worker.quarter_count, worker.quarter_queries
    worker.quarter_count = 0
    for i in range(count):
        prefetch(cache.index, home(cache, queries[i].hash))
    for i in range(count):
        prefetch_quarter(cache, likely_id(cache.index[home(cache, queries[i].hash)], queries[i].hash))
    for i in range(count):
        answers[queries[i].link] = intern_quarter(cache, worker, queries[i].quarter, queries[i].hash)


@inline
def is_kept(cache: Cache, item: int) -> bool:
    pool = cache.quarter_pool if item & QUARTER_FLAG else cache.record_pool
    place = item & QUARTER_FLAG - 1
    return pool.kept[place >> 6] >> (place & RUN - 1) & 1 != 0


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
