"""LZ4's block format, for many small blocks without a call from Python for each.

A block is a series of sequences: a token with two lengths, literal bytes, and how far back a match lies.
"""

from lifestore.native.kernel import copy_bytes, inline, kernel, load_word, offset, shift_right, trailing_zeros
from lifestore.native.layout import U8, U16, Array
from lifestore.store.kernels.layout import DAMAGED, RECENT_BITS

LEAST_MATCH = 4
LONG = 15
"""In a token: the length goes on in further bytes."""
# The format keeps the end of a block for literals.
LAST_LITERALS = 5
LAST_MATCH_START = 12
FOUR_BYTES = 0xFFFFFFFF
MIX = 0x9E3779B1


@inline
def write_length(block: Array[U8], end: int, length: int) -> int:
    """What did not fit in the token."""
    for rest in range(length - LONG, -1, -255):
        block[end] = min(rest, 255)
        end += 1
    return end


@inline
def write_literals(block: Array[U8], end: int, literals: Array[U8], count: int, match: int) -> int:
    block[end] = min(count, LONG) << 4 | min(match, LONG)
    end = write_length(block, end + 1, count)
    copy_bytes(offset(block, end), literals, count)
    return end + count


@inline
def match_length(data: Array[U8], earlier: int, position: int, limit: int) -> int:
    length = LEAST_MATCH
    while position + length + 3 <= limit:
        difference = load_word(data, earlier + length) ^ load_word(data, position + length)
        length += trailing_zeros(difference) >> 3
        if difference:
            break
    return min(length, limit - position)


@kernel
def compress(data: Array[U8], size: int, block: Array[U8], recent: Array[U16]) -> int:
    """Takes each match with the last place whose four bytes hashed alike. Returns the block's length."""
    for slot in range(1 << RECENT_BITS):
        recent[slot] = 0
    end, literals, position, misses = 0, 0, 1, 0
    while position <= size - LAST_MATCH_START:
        four = load_word(data, position) & FOUR_BYTES
        slot = shift_right(four * MIX & FOUR_BYTES, 32 - RECENT_BITS)
        earlier, recent[slot] = recent[slot], position
        if load_word(data, earlier) & FOUR_BYTES != four:
            misses += 1
            position += 1 + (misses >> 5)  # Hurries through what will not compress.
            continue
        length = match_length(data, earlier, position, size - LAST_LITERALS)
        end = write_literals(block, end, offset(data, literals), position - literals, length - LEAST_MATCH)
        block[end], block[end + 1] = position - earlier, position - earlier >> 8
        end = write_length(block, end + 2, length - LEAST_MATCH)
        position += length
        literals, misses = position, 0
    return write_literals(block, end, offset(data, literals), size - literals, 0)


@inline
def read_length(block: Array[U8], position: int, end: int, length: int) -> tuple[int, int]:
    goes_on = length == LONG
    while goes_on and position < end:
        length, goes_on = length + block[position], block[position] == 255
        position += 1
    return length, position


@kernel
def decompress(block: Array[U8], end: int, data: Array[U8], room: int) -> int:
    """Returns the length of the data, or DAMAGED. It stays inside both arrays whatever the block holds."""
    position = size = 0
    while position < end:
        token = block[position]
        count, position = read_length(block, position + 1, end, token >> 4)
        if position + count > end or size + count > room:
            break
        copy_bytes(offset(data, size), offset(block, position), count)
        position, size = position + count, size + count
        if position == end:
            return size
        if position + 2 > end or size > room - LAST_MATCH_START:
            break
        earlier = size - (block[position] | block[position + 1] << 8)
        count, position = read_length(block, position + 2, end, token & LONG)
        match_end = size + count + LEAST_MATCH
        if not 0 <= earlier < size or match_end > room - LAST_LITERALS:
            break
        while size < match_end:  # A match may overlap what it writes.
            count = min(size - earlier, match_end - size)
            copy_bytes(offset(data, size), offset(data, earlier), count)
            size += count
    return DAMAGED
