"""The content of node rows."""

import struct
from collections.abc import Sequence
from struct import Struct
from typing import Any

from lz4.block import LZ4BlockError, compress, decompress

from lifestore.tree.node import DIGEST_BYTES, Node
from lifestore.tree.tile import TILE_BYTES

BRANCH = 0
"""The kind of a row that holds four children's digests, their four populations, and the sum of those."""
TILE = 1
"""The kind of a row that holds a two-state bitmap as an lz4 block."""

CHILD_DIGEST_BYTES = 4 * DIGEST_BYTES
_COUNTS = 5
_DIGESTS = f"{DIGEST_BYTES}s" * 4
_SHORT, _MEDIUM, _LONG = (Struct(f"<{_DIGESTS}{_COUNTS}{code}") for code in "HIQ")
_WIDE_HEAD = Struct(f"<{_DIGESTS}H")
_LAYOUT_BY_SIZE = {layout.size: layout for layout in (_SHORT, _MEDIUM, _LONG)}

UNREADABLE = (LZ4BlockError, struct.error, TypeError, ValueError)
"""What decoding a damaged row can raise."""


def encode_tiles(tiles: Sequence[Node]) -> list[bytes]:
    return [compress(tile.content, "default", False) for tile in tiles]


def decode_tile(content: bytes) -> bytes:
    bitmap: bytes = decompress(content, TILE_BYTES)
    return bitmap


def encode_branches(branches: Sequence[Node]) -> list[bytes]:
    contents = []
    for branch in branches:
        nw, ne, sw, se = branch.content
        total = branch.population
        pack = (
            _SHORT.pack
            if total < 1 << 16
            else _MEDIUM.pack
            if total < 1 << 32
            else _LONG.pack
            if total < 1 << 64
            else _pack_wide
        )
        contents.append(
            pack(
                nw.digest, ne.digest, sw.digest, se.digest,
                nw.population, ne.population, sw.population, se.population, total,
            )
        )  # fmt: skip
    return contents


def _pack_wide(*fields: Any) -> bytes:
    """Far futures have populations of hundreds of bytes, much alike, so these are compressed."""
    width = (fields[-1].bit_length() + 7) // 8
    while True:
        counts = b"".join([count.to_bytes(width, "little") for count in fields[4:]])
        content = b"".join((*fields[:4], width.to_bytes(2, "little"), compress(counts, "default", False)))
        if len(content) not in _LAYOUT_BY_SIZE:
            return content
        width += 1


def decode_branch(content: bytes) -> tuple[Any, ...]:
    """The digests of nw, ne, sw and se, their populations, and the total."""
    layout = _LAYOUT_BY_SIZE.get(len(content))
    if layout:
        return layout.unpack(content)
    *digests, width = _WIDE_HEAD.unpack_from(content)
    counts = decompress(content[_WIDE_HEAD.size :], _COUNTS * width)
    if not width or len(counts) != _COUNTS * width:
        raise ValueError("not five populations")
    return (
        *digests,
        *[int.from_bytes(counts[i : i + width], "little") for i in range(0, len(counts), width)],
    )
