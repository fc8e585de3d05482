"""Handing out free ids, and the memory behind them."""

from lifestore.engine.kernels.layout import (
    HUGE_PAGE,
    NEWEST_AGE,
    QUARTER_FLAG,
    RUN,
    SMALL_PAGE,
    SURVIVOR_AGE,
    UNKNOWN,
    Cache,
    Pool,
    Supply,
    Worker,
)
from lifestore.native.kernel import (
    compare_exchange,
    count_ones,
    fetch_add,
    inline,
    kernel,
    trailing_zeros,
)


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
def is_kept(cache: Cache, item: int) -> bool:
    pool = cache.quarter_pool if item & QUARTER_FLAG else cache.record_pool
    place = item & QUARTER_FLAG - 1
    return pool.kept[place >> 6] >> (place & RUN - 1) & 1 != 0
