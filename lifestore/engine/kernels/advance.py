"""The Hashlife recursion, as stages that run on batches of tasks. `layout` explains it."""

from lifestore.engine.kernels.base_case import prefetch_tile, step_tiles, want_centre_quarter
from lifestore.engine.kernels.layout import (
    AWAITED_MASK,
    BASE,
    BATCH,
    BLOCKED,
    COST_BONUS,
    COST_SHIFT,
    COSTLY,
    EMPTY,
    FREE,
    GAVE_UP,
    JOIN,
    LANES,
    LOG_SIZE,
    LOWEST_LOGGED_LEVEL,
    MOST_WEIGHED_COST,
    NEWEST_AGE,
    RARE,
    REGROUP,
    REUSE_BONUS,
    SHORT_JUMP,
    SPLIT,
    STUB,
    TASK_WORDS,
    WAITING,
    Cache,
    Query,
    Record,
    Stack,
    Task,
    Worker,
)
from lifestore.engine.kernels.table import (
    answer_ids,
    answer_quarters,
    difference,
    east_of,
    guess,
    join,
    pair,
    prefetch_buckets,
    prefetch_overflows,
    want,
    west_of,
)
from lifestore.engine.kernels.tasks import await_result, pop, publish, push
from lifestore.native.kernel import as_words, atomic_load, fetch_add, inline, kernel, leading_zeros, offset
from lifestore.native.layout import U32, Array
from lifestore.tree.tile import TILE_LEVEL


@inline
def is_short(cache: Cache, level: int) -> bool:
    return cache.step < level - 2


@inline
def has_timed_first_half(cache: Cache, task: Task) -> bool:
    if task.node == task.record:
        return True
    return task.level >= cache.mixed_level and cache.mixed_bits[task.level - 3] != 0


@inline
def between(west: int, east: int) -> int:
    """The inner two of four children in a row."""
    return pair(east_of(west), west_of(east))


@inline
def children(cache: Cache, node: Record) -> tuple[Record, Record, Record, Record]:
    records = cache.records
    nw, ne = records[west_of(node.north)], records[east_of(node.north)]
    return nw, ne, records[west_of(node.south)], records[east_of(node.south)]


@inline
def has_stub_child(cache: Cache, node: Record) -> bool:
    nw, ne, sw, se = children(cache, node)
    return (nw.south | ne.south | sw.south | se.south) < 0


@inline
def centre_of(nw: Record, ne: Record, sw: Record, se: Record) -> tuple[int, int]:
    return between(nw.south, ne.south), between(sw.north, se.north)


@inline
def needs_attention(record: Record, result: int, now: int) -> int:
    """Not zero if the result is unknown, or the record's age is out of date."""
    return result & WAITING | int(record.age < now)


@inline
def take_result(cache: Cache, worker: Worker, node: int, link: int, listed: int) -> int:
    """Puts a node's result in a slot, or else the node itself, and then lists the slot."""
    record = cache.records[node]
    result = atomic_load(record, "result")
    pending = needs_attention(record, result, worker.now) != 0
    cache.slots[link], worker.unknown[listed] = result ^ (result ^ node) & -int(pending), link
    return listed + pending


@inline
def want_square(cache: Cache, queries: Array[Query], queued: int, north: int, south: int, link: int) -> int:
    """Queues a look-up, unless the square is empty, as a quarter of them are. Takes no branch."""
    cache.slots[link] = EMPTY
    want(cache, queries[queued], north, south, link)
    return queued + (north | south != 0)


@inline
def want_nine_results(
    cache: Cache, worker: Worker, node: Record, first: int, queued: int, listed: int
) -> tuple[int, int]:
    """Those of the overlapping half-size squares, in reading order. Five of them must be looked up."""
    north, south = node.north, node.south
    nw, ne, sw, se = children(cache, node)
    upper, lower = centre_of(nw, ne, sw, se)
    queries = worker.result_queries
    queued = want_square(cache, queries, queued, between(nw.north, ne.north), upper, first + 1)
    queued = want_square(cache, queries, queued, nw.south, sw.north, first + 3)
    queued = want_square(cache, queries, queued, upper, lower, first + 4)
    queued = want_square(cache, queries, queued, ne.south, se.north, first + 5)
    queued = want_square(cache, queries, queued, lower, between(sw.south, se.south), first + 7)
    listed = take_result(cache, worker, west_of(north), first, listed)
    listed = take_result(cache, worker, east_of(north), first + 2, listed)
    listed = take_result(cache, worker, west_of(south), first + 6, listed)
    return queued, take_result(cache, worker, east_of(south), first + 8, listed)


@kernel
def want_nine_centres(cache: Cache, worker: Worker, task: Task, first: int, queued: int) -> int:
    """Those squares' centres, which are their results after no time. GAVE_UP if a stub is in the way."""
    nw, ne, sw, se = children(cache, cache.records[task.node])
    grid, records = worker.grid, cache.records
    rows = as_words(grid)
    rows[0], rows[1], rows[2], rows[3] = nw.north, ne.north, nw.south, ne.south
    rows[4], rows[5], rows[6], rows[7] = sw.north, se.north, sw.south, se.south
    of_quarters = task.level - 1 == TILE_LEVEL
    if not of_quarters:
        for i in range(16):
            if records[grid[i]].south == STUB:
                return GAVE_UP
    for slot in range(9):
        block = offset(grid, slot + slot // 3)
        if block[0] | block[1] | block[4] | block[5] == EMPTY:
            cache.slots[first + slot] = EMPTY
        elif of_quarters:
            north, south = pair(block[0], block[1]), pair(block[4], block[5])
            want_centre_quarter(cache, worker, north, south, first + slot)
        else:
            nw, ne, sw, se = records[block[0]], records[block[1]], records[block[4]], records[block[5]]
            north, south = centre_of(nw, ne, sw, se)
            want(cache, worker.id_queries[queued], north, south, first + slot)
            queued += 1
    return queued


@inline
def want_four_squares(cache: Cache, nine: Array[U32], first: int, queries: Array[Query], queued: int) -> int:
    """Each takes the slot of one of the nine that no later square reads."""
    for square in range(4):
        block = offset(nine, square + square // 2)
        north, south = pair(block[0], block[1]), pair(block[3], block[4])
        queued = want_square(cache, queries, queued, north, south, first + square)
    return queued


@inline
def answer_results(cache: Cache, worker: Worker, count: int, listed: int) -> int:
    """Ends look-ups as `take_result` does. Most find their node and its result, and take no branch."""
    queries, now, doubtful = worker.result_queries, worker.now, 0
    for i in range(count):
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
            node = join(cache, worker, query.north, query.south)
        cache.slots[query.link], worker.unknown[listed + i] = node, query.link
    return listed + doubtful


@inline
def wait_for_results(cache: Cache, worker: Worker, asking: int, listed: int) -> None:
    """Each task counts the results that it lacks before any can be delivered, and then waits for them."""
    unknown, now = 0, worker.now
    for i in range(listed):
        link = worker.unknown[i]
        node = cache.slots[link]
        record = cache.records[node]
        if record.age < now:
            record.age, record.worth = now, min(record.worth + now - record.age + REUSE_BONUS, NEWEST_AGE)
        result = atomic_load(record, "result")
        missing = result >> 31
        cache.slots[link], worker.unknown[unknown] = result ^ (result ^ node) & -missing, link
        cache.tasks[link // TASK_WORDS].countdown += missing
        unknown += missing
    for i in range(asking):
        number = worker.asking[i]
        ready, is_ready = (
            worker.ready[cache.tasks[number].stage],
            not cache.tasks[number].countdown & AWAITED_MASK,
        )
        count = ready.count
        ready.tasks[count], ready.count = number, count + is_ready
    for i in range(unknown):
        link = worker.unknown[unknown - 1 - i]
        await_result(cache, worker, link, cache.tasks[link // TASK_WORDS].level - 1)


@inline
def finish(cache: Cache, worker: Worker, number: int) -> None:
    task = cache.tasks[number]
    cost, level = (task.countdown >> COST_SHIFT) + 1, task.level
    worker.results_by_level[level] += 1
    if (cost >= COSTLY or worker.results_by_level[level] < RARE) and level >= LOWEST_LOGGED_LEVEL:
        logged = cache.log[fetch_add(cache, "logged", 1) & LOG_SIZE - 1]
        logged.cost, logged.record, logged.level = cost, task.record, level
    record, weighed = cache.records[task.record], min(cost, MOST_WEIGHED_COST)
    bonus = COST_BONUS * (63 - leading_zeros(weighed * weighed))
    record.age, record.worth = worker.now, min(worker.now + bonus, NEWEST_AGE)
    publish(cache, worker, task, task.slots[0], cost)
    push(worker.ready[FREE], number)


@inline
def take(stack: Stack, count: int) -> Array[U32]:
    """The newest tasks, which stay in place until the next push."""
    stack.count -= count
    newest: Array[U32] = offset(stack.tasks, stack.count)
    return newest


@inline
def block(cache: Cache, worker: Worker, number: int) -> None:
    """Sets a task aside until Python has loaded the stubs that it needs."""
    push(worker.ready[BLOCKED], number)
    cache.pause = 1


@kernel
def solve_tiles(cache: Cache, worker: Worker, batch: Array[U32], count: int) -> int:
    """Runs base cases. Lists in `batch` those that were not blocked, and counts them."""
    resident = 0
    for _ in range(count):
        number = pop(worker.ready[BASE])
        tile = cache.records[cache.tasks[number].node]
        if tile.south == STUB:
            block(cache, worker, number)
        else:
            prefetch_tile(cache, tile)
            batch[resident] = number
            resident += 1
    done = 0
    while done < resident:
        step_tiles(cache, worker, offset(batch, done), min(LANES, resident - done))
        done += LANES
    return resident


@inline
def short_jump_key(cache: Cache, node: int, level: int) -> int:
    return pair(node, cache.mixed_key if level >= cache.mixed_level else cache.step)


@inline
def has_short_second_half(cache: Cache, task: Task) -> bool:
    return task.node != task.record and is_short(cache, task.level - 1)


@kernel
def want_short_jumps(cache: Cache, worker: Worker, asking: int, results: int) -> int:
    """A short jump's result is in a record of its own, which takes a second look-up."""
    first = results
    for i in range(asking):
        task = cache.tasks[worker.asking[i]]
        if task.stage == JOIN and has_short_second_half(cache, task):
            for slot in range(4):
                if task.slots[slot]:
                    key, link = (
                        short_jump_key(cache, task.slots[slot], task.level - 1),
                        worker.asking[i] * TASK_WORDS + slot,
                    )
                    want(cache, worker.result_queries[results], key, SHORT_JUMP, link)
                    results += 1
    prefetch_buckets(cache, offset(worker.result_queries, first), results - first)
    guess(cache, offset(worker.result_queries, first), results - first)
    return results


@inline
def run_round(cache: Cache, worker: Worker) -> bool:
    """Takes a batch of the newest ready tasks of each stage one stage on. False if there were none."""
    ready, tasks = worker.ready, cache.tasks
    joining, regrouping = min(ready[JOIN].count, cache.batch), min(ready[REGROUP].count, cache.batch)
    splitting = min(ready[SPLIT].count, max(cache.batch - ready[BASE].count, 0))
    # A part-filled stepper costs as much as a full one, so tiles wait while there is other work.
    tiles = ready[BASE].count & -LANES if joining + regrouping + splitting else ready[BASE].count
    if not joining + regrouping + splitting + tiles:
        return False
    ids, results, asking, listed, any_short = joining, 0, regrouping, 0, False
    if tiles:
        tiles = solve_tiles(cache, worker, offset(worker.finishing, joining), min(tiles, BATCH))

    batch = take(ready[JOIN], joining)
    for i in range(joining):
        worker.finishing[i] = number = batch[i]
        four = as_words(tasks[number].slots)
        want(cache, worker.id_queries[i], four[0], four[1], number * TASK_WORDS)

    batch = take(ready[REGROUP], regrouping)
    for i in range(regrouping):
        worker.asking[i] = number = batch[i]
        task = tasks[number]
        task.stage = JOIN
        if has_short_second_half(cache, task):
            ids = want_four_squares(cache, task.slots, number * TASK_WORDS, worker.id_queries, ids)
            any_short = True
        else:
            results = want_four_squares(
                cache, task.slots, number * TASK_WORDS, worker.result_queries, results
            )

    batch = take(ready[SPLIT], splitting)
    for i in range(splitting):
        number = batch[splitting - 1 - i]
        task = tasks[number]
        node, first = cache.records[task.node], number * TASK_WORDS
        if node.south == STUB or has_stub_child(cache, node):
            block(cache, worker, number)
            continue
        if has_timed_first_half(cache, task):
            results, listed = want_nine_results(cache, worker, node, first, results, listed)
        else:
            queued = want_nine_centres(cache, worker, task, first, ids)
            if queued == GAVE_UP:
                block(cache, worker, number)
                continue
            ids = queued
        task.stage, worker.asking[asking] = REGROUP, number
        asking += 1

    prefetch_buckets(cache, worker.id_queries, ids)
    prefetch_buckets(cache, worker.result_queries, results)
    guess(cache, worker.id_queries, ids)
    guess(cache, worker.result_queries, results)
    answer_ids(cache, worker, ids, cache.slots)
    if worker.quarter_count:
        answer_quarters(cache, worker, cache.slots)
    if any_short:
        results = want_short_jumps(cache, worker, asking, results)
    for i in range(joining + tiles):
        finish(cache, worker, worker.finishing[i])
    worker.computed += joining + tiles
    wait_for_results(cache, worker, asking, answer_results(cache, worker, results, listed))
    return True
