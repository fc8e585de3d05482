"""Rebuilding the index, when it grows or after an eviction. Each thread has buckets of its own."""

from lifestore.engine.kernels.layout import (
    AFTER_PAGING,
    BUCKET_ENTRIES,
    GROWING,
    QUARTER_FLAG,
    Bucket,
    Cache,
    Move,
)
from lifestore.engine.kernels.pools import is_kept
from lifestore.engine.kernels.squares import east_of, pair, west_of
from lifestore.engine.kernels.table import claim, home, node_hash, settle
from lifestore.native.kernel import entry, inline, matching_lanes, trailing_zeros
from lifestore.native.layout import Array


@inline
def is_current(cache: Cache, hash: int, item: int, occasion: int) -> bool:
    """A node that has been paged out leaves an entry behind, under the hash of the children that it had."""
    if not is_kept(cache, item):
        return False
    if occasion != AFTER_PAGING or item & QUARTER_FLAG:
        return True
    return node_hash(cache.records[item].north, cache.records[item].south) == hash


@entry
def reindex(cache: Cache, old: Array[Bucket], move: Move) -> int:
    """Moves the entries of some old buckets into the index, which may be the same memory. Counts strays."""
    fills, first, count, occasion, strays = move.fills, move.first, move.count, move.occasion, 0
    for number in range(move.start, move.stop):
        source = old[number]
        for lane in range(trailing_zeros(matching_lanes(source.hashes, 0, 0) | 1 << BUCKET_ENTRIES)):
            hash, item = source.hashes[lane], source.ids[lane]
            source.hashes[lane] = source.ids[lane] = 0
            if occasion == GROWING or is_current(cache, hash, item, occasion):
                place = home(cache, hash) - first
                while place < count and fills[place] == BUCKET_ENTRIES:
                    place += 1
                if place < count:
                    target, vacant = cache.index[first + place], fills[place]
                    target.hashes[vacant], target.ids[vacant], fills[place] = hash, item, vacant + 1
                else:
                    move.strays[strays] = pair(hash, item)
                    strays += 1
    return strays


@entry
def add_strays(cache: Cache, strays: Array[int], count: int) -> None:
    for i in range(count):
        hash = west_of(strays[i])
        position, held = claim(cache, hash, home(cache, hash) * BUCKET_ENTRIES)
        while held:
            position, held = claim(cache, hash, position + 1)
        settle(cache, position, east_of(strays[i]))
