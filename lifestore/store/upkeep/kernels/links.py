"""Finding rows' children, and carrying marks between parents and children. `survey` explains places."""

from lifestore.native.kernel import entry, folded_product, inline, offset, prefetch
from lifestore.native.layout import U8, U16, U32, Array
from lifestore.store.upkeep.kernels.layout import CHUNK_BITS, EMPTY, MISSING, SUMS, WAYS
from lifestore.tree.kernels.layout import Key
from lifestore.tree.kernels.numbering import MIX_FIRST, MIX_SECOND

LOOK_AHEAD = 16


@entry
def tally(sums: Array[int], digests: Array[Key], ids: Array[int], count: int, sign: int) -> None:
    """Adds a hash of each digest and its id to the sum of the id's chunk, or takes it away."""
    for i in range(count):
        mixed = folded_product(folded_product(digests[i].first, MIX_FIRST) ^ digests[i].second, MIX_SECOND)
        sums[ids[i] >> CHUNK_BITS & SUMS - 1] += sign * folded_product(mixed ^ ids[i], MIX_FIRST)


@inline
def bucket_of(cache: Array[Key], mask: int, digests: Array[Key], i: int, count: int) -> Array[Key]:
    """Its entries, newest first, each hold a digest's two words combined, and its place."""
    prefetch(cache, WAYS * (digests[min(i + LOOK_AHEAD, count - 1)].first & mask))
    bucket: Array[Key] = offset(cache, WAYS * (digests[i].first & mask))
    return bucket


@entry
def remember(cache: Array[Key], mask: int, digests: Array[Key], count: int, places: Array[U32]) -> None:
    for i in range(count):
        bucket = bucket_of(cache, mask, digests, i, count)
        for way in range(WAYS - 1, 0, -1):
            bucket[way].first, bucket[way].second = bucket[way - 1].first, bucket[way - 1].second
        bucket[0].first, bucket[0].second = digests[i].first ^ digests[i].second, places[i]


@entry
def recall(cache: Array[Key], mask: int, digests: Array[Key], count: int, places: Array[U32]) -> None:
    for i in range(count):
        bucket, place = bucket_of(cache, mask, digests, i, count), MISSING
        for way in range(WAYS):
            place = bucket[way].second if bucket[way].first == digests[i].first ^ digests[i].second else place
        places[i] = place if digests[i].first | digests[i].second else EMPTY


@entry
def mark_sound(marks: Array[U16], places: Array[U32], children: Array[U32], count: int) -> int:
    """Marks the rows whose children are all marked. Counts those that lack a child, or precede one."""
    faults = 0
    for i in range(count):
        mark, is_faulty = 1, False
        for quadrant in range(4):
            child = children[4 * i + quadrant]
            mark &= marks[child]
            is_faulty |= child == MISSING or child >= places[i]
        marks[places[i]] = mark
        faults += is_faulty
    return faults


@entry
def spread_marks(marks: Array[U16], places: Array[U32], children: Array[U32], count: int) -> None:
    """From the last row back, raises the children's marks to their parent's."""
    for i in range(count - 1, -1, -1):
        for quadrant in range(4):
            child = children[4 * i + quadrant]
            marks[child] = max(marks[child], marks[places[i]])


@entry
def keep_whole(
    has_row: Array[U8], nodes: Array[U32], children: Array[U32], count: int, kept: Array[U8]
) -> None:
    """Chooses, in order, the nodes that have no row yet and whose children all have one."""
    for i in range(count):
        kept[i] = not has_row[nodes[i]]
        for quadrant in range(4):
            kept[i] &= has_row[children[4 * i + quadrant]]
        has_row[nodes[i]] |= kept[i]
