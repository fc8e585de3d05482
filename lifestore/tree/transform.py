"""Moving, turning and combining roots, node by node."""

import operator
from collections.abc import Callable

from lifestore.integers import check_size
from lifestore.tree import bitmaps
from lifestore.tree.node import ROOT_CENTRE_Y, Children, Node, crop, empty, pad, tile
from lifestore.tree.rebuild import rebuild
from lifestore.tree.tile import TILE_SIDE

Symmetry = tuple[int, int, int, int]
"""(xx, xy, yx, yy), which maps the cell (x, y) to (xx*x + xy*y, yx*x + yy*y)."""

SYMMETRIES: tuple[Symmetry, ...] = (
    (1, 0, 0, 1),
    (0, -1, 1, 0),
    (-1, 0, 0, -1),
    (0, 1, -1, 0),
    (-1, 0, 0, 1),
    (1, 0, 0, -1),
    (0, 1, 1, 0),
    (0, -1, -1, 0),
)
"""The identity, the three clockwise turns, and the four reflections."""


def shift(root: Node, dx: int, dy: int) -> Node:
    if not root.population or dx == dy == 0:
        return root
    level = max(root.level, check_size(max(abs(dx), abs(dy))).bit_length() + 1) + 1
    root = _padded(root, level)
    # Each node of the answer is cut from a square of four source nodes, at this offset modulo its side.
    x, y = -dx % (1 << level), -dy % (1 << level)
    around = [empty(level)] * 4
    around[(dx > 0) + 2 * (dy > 0)] = root

    def shortcut(part: Children, level: int) -> Node | None:
        if (x | y) % (1 << level) == 0:
            return part[0]
        return None if any(node.population for node in part) else empty(level)

    def quarter(part: Children, level: int) -> list[Children]:
        nw, ne, sw, se = (node.content for node in part)
        grid = (*nw[:2], *ne[:2], *nw[2:], *ne[2:], *sw[:2], *se[:2], *sw[2:], *se[2:])
        first = (x >> level - 1 & 1) + 4 * (y >> level - 1 & 1)
        return [
            (grid[i], grid[i + 1], grid[i + 4], grid[i + 5]) for i in (first + step for step in (0, 1, 4, 5))
        ]

    def leaf(part: Children) -> Node:
        nw, ne, sw, se = map(bitmaps.bits_of, part)
        return bitmaps.tile_of(bitmaps.overlap(nw, ne, sw, se, x % TILE_SIDE, y % TILE_SIDE))

    whole = around[0], around[1], around[2], around[3]
    return crop(rebuild(whole, level, sources=iter, shortcut=shortcut, quarter=quarter, leaf=leaf))


def transform(root: Node, symmetry: Symmetry) -> Node:
    if symmetry == SYMMETRIES[0]:
        return root
    xx, xy, yx, yy = symmetry
    swap, mirror_x, mirror_y = xx == 0, xx + xy < 0, yx + yy < 0
    order = (0, 2, 1, 3) if swap else (0, 1, 2, 3)

    def leaf(node: Node) -> Node:
        bitmap = bitmaps.transpose(node.bitmap) if swap else node.bitmap
        bitmap = bitmaps.flip_columns(bitmap) if mirror_x else bitmap
        return tile(bitmaps.flip_rows(bitmap) if mirror_y else bitmap, node.population)

    turned = rebuild(
        root,
        root.level,
        sources=lambda node: (node,),
        shortcut=lambda node, _: None if node.population else node,
        quarter=lambda node, _: [node.content[order[q ^ mirror_x ^ 2 * mirror_y]] for q in range(4)],
        leaf=leaf,
    )
    # That turned the cells about the root's centre, a corner between cells, and not about the cell (0, 0).
    return shift(turned, xy * ROOT_CENTRE_Y + mirror_x, (yy - 1) * ROOT_CENTRE_Y + mirror_y)


def union(first: Node, second: Node) -> Node:
    return _combine(first, second, operator.or_)


def intersection(first: Node, second: Node) -> Node:
    return _combine(first, second, operator.and_)


def difference(first: Node, second: Node) -> Node:
    return _combine(first, second, lambda kept, removed: kept & ~removed)


def symmetric_difference(first: Node, second: Node) -> Node:
    return _combine(first, second, operator.xor)


def _combine(first: Node, second: Node, operation: Callable[[int, int], int]) -> Node:
    def shortcut(part: tuple[Node, Node], level: int) -> Node | None:
        left, right = part
        if left.population and right.population and left.digest != right.digest:
            return None
        kept = operation(int(left.population > 0), int(right.population > 0))
        return (left if left.population else right) if kept else empty(level)

    level = max(first.level, second.level)
    return crop(
        rebuild(
            (_padded(first, level), _padded(second, level)),
            level,
            sources=iter,
            shortcut=shortcut,
            quarter=lambda part, _: zip(part[0].content, part[1].content, strict=True),
            leaf=lambda part: bitmaps.tile_of(operation(*map(bitmaps.bits_of, part))),
        )
    )


def _padded(root: Node, level: int) -> Node:
    while root.level < level:
        root = pad(root)
    return root
