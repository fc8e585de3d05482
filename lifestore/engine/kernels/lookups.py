"""Look-ups in the table, many at a time, so that their cache misses overlap."""

from lifestore.engine.kernels.layout import (
    BUCKET_ENTRIES,
    EMPTY,
    WAITING,
    Cache,
    Quarter,
    Query,
    Record,
    Wants,
    Worker,
)
from lifestore.engine.kernels.squares import prefetch_quarter, prefetch_record
from lifestore.engine.kernels.table import (
    difference,
    home,
    intern_quarter,
    likely_id,
    node_hash,
    node_of,
    quarter_hash,
    same_cells,
)
from lifestore.native.kernel import (
    atomic_load,
    inline,
    kernel,
    prefetch,
)
from lifestore.native.layout import U32, Array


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
        answers[query.link] = node_of(cache, worker, query.north, query.south)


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
def want_square(cache: Cache, worker: Worker, wants: Wants, north: int, south: int, link: int) -> None:
    """Wants a square's id in a slot. A quarter of all squares are empty, and need no look-up."""
    cache.slots[link] = EMPTY
    want(cache, worker.id_queries[wants.ids], north, south, link)
    wants.ids += north | south != 0


@inline
def want_square_result(cache: Cache, worker: Worker, wants: Wants, north: int, south: int, link: int) -> None:
    cache.slots[link] = EMPTY
    want(cache, worker.result_queries[wants.results], north, south, link)
    wants.results += north | south != 0


@inline
def needs_attention(record: Record, result: int, now: int) -> int:
    """Not zero if the result is unknown, or the record's age is out of date."""
    return result & WAITING | int(record.age < now)


@inline
def want_result(cache: Cache, worker: Worker, wants: Wants, node: int, link: int) -> None:
    """Puts a node's result in a slot, or else the node itself, and then lists the slot as unsettled."""
    record = cache.records[node]
    result = atomic_load(record, "result")
    pending = needs_attention(record, result, worker.now) != 0
    cache.slots[link], worker.unsettled[wants.unsettled] = result ^ (result ^ node) & -int(pending), link
    wants.unsettled += pending


@inline
def answer_results(cache: Cache, worker: Worker, wants: Wants) -> None:
    """Ends look-ups as `want_result` does. Most find their node and its result, and take no branch."""
    queries, now, doubtful = worker.result_queries, worker.now, 0
    for i in range(wants.results):
        query = queries[i]
        record = cache.records[query.found]
        result = atomic_load(record, "result")
        is_doubtful = difference(record, query.north, query.south) | needs_attention(record, result, now) != 0
        cache.slots[query.link], worker.doubtful[doubtful] = result, i
        doubtful += is_doubtful
    prefetch_overflows(cache, queries, worker.doubtful, doubtful)
    for i in range(doubtful):
        query = queries[worker.doubtful[i]]
        node = query.found
        if difference(cache.records[node], query.north, query.south):
            node = node_of(cache, worker, query.north, query.south)
        cache.slots[query.link], worker.unsettled[wants.unsettled + i] = node, query.link
    wants.unsettled += doubtful
