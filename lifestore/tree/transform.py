"""Moving, turning and combining roots, node by node."""

import operator
from collections import defaultdict
from collections.abc import Callable, Mapping

from lifestore.integers import check_size
from lifestore.tree import bitmaps
from lifestore.tree.cells import from_squares
from lifestore.tree.geometry import QUADRANTS, Box, squares
from lifestore.tree.node import ROOT_CENTRE_Y, Children, Node, crop, cut_loose, empty, pad, tile
from lifestore.tree.rebuild import Bits, rebuild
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
_NEAR = 2
"""A shift by less than 2^this sides of the root is near."""


def shift(root: Node, dx: int, dy: int) -> Node:
    if not root.population or dx == dy == 0:
        return root
    level, distance = root.level, check_size(max(abs(dx), abs(dy)))
    if not distance >> level + _NEAR:
        return _recut(root, dx, dy)
    # Whole sides of the root move its squares as they are, for one join a level.
    (columns, x), (rows, y) = ((offset >> level, offset & (1 << level) - 1) for offset in (dx, dy))
    placed = squares(pad(_recut(root, x, y), level + 1), level)
    return from_squares({(columns + (x >> level), rows + (y >> level)): node for x, y, node in placed})


def _recut(root: Node, dx: int, dy: int) -> Node:
    level = max(root.level, max(abs(dx), abs(dy)).bit_length() + 1) + 1
    root = pad(root, level)
    # Each node of the answer is cut from a square of four source nodes, at this offset modulo its side.
    x, y = (Bits(-offset & (1 << level) - 1, level) for offset in (dx, dy))
    aligned_to = min(x.aligned_to, y.aligned_to)
    around = [empty(level)] * 4
    around[(dx > 0) + 2 * (dy > 0)] = root

    def shortcut(part: Children, level: int) -> Node | None:
        nw, ne, sw, se = part
        if level <= aligned_to:
            return nw
        return None if nw.population or ne.population or sw.population or se.population else empty(level)

    def quarter(part: Children, level: int) -> list[Children]:
        nw, ne, sw, se = [node.content for node in part]
        grid = (*nw[:2], *ne[:2], *nw[2:], *ne[2:], *sw[:2], *se[:2], *sw[2:], *se[2:])
        first = x.half(level) + 4 * y.half(level)
        return [
            (grid[i], grid[i + 1], grid[i + 4], grid[i + 5]) for i in (first, first + 1, first + 4, first + 5)
        ]

    def leaf(part: Children) -> Node:
        nw, ne, sw, se = map(bitmaps.bits_of, part)
        return bitmaps.tile_of(bitmaps.overlap(nw, ne, sw, se, x.within_tile, y.within_tile))

    whole = around[0], around[1], around[2], around[3]
    return crop(rebuild(whole, level, sources=iter, shortcut=shortcut, quarter=quarter, leaf=leaf))


def move_tiles(
    tiles: Mapping[tuple[int, int], int],
    dx: int,
    dy: int,
    onto: defaultdict[tuple[int, int], int],
    box: Box | None,
) -> None:
    """Adds the bits of tiles, by column and row, where a shift takes them. It may drop those outside `box`.

    For a few scattered tiles this is several times as quick as shifting their tree.
    """
    (columns, x), (rows, y) = divmod(dx, TILE_SIDE), divmod(dy, TILE_SIDE)
    for (column, row), bits in tiles.items():
        column, row = column + columns, row + rows
        left, top = column * TILE_SIDE + x, row * TILE_SIDE + y + ROOT_CENTRE_Y
        if not box or (-TILE_SIDE < left - box.x < box.width and -TILE_SIDE < top - box.y < box.height):
            for (across, down), part in zip(QUADRANTS, bitmaps.spread(bits, x, y), strict=True):
                if part:
                    onto[column + across, row + down] |= part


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
    combined = rebuild(
        (pad(first, level), pad(second, level)),
        level,
        sources=iter,
        shortcut=shortcut,
        quarter=lambda part, _: zip(part[0].content, part[1].content, strict=True),
        leaf=lambda part: bitmaps.tile_of(operation(*map(bitmaps.bits_of, part))),
    )
    return cut_loose(crop(combined), first if first.population > second.population else second)
