"""Where a root's cells are: its box, a window on it, and its squares."""

from functools import reduce
from operator import or_
from typing import NamedTuple

from lifestore.tree import bitmaps
from lifestore.tree.node import ROOT_CENTRE_Y, Node, crop, empty, load
from lifestore.tree.rebuild import rebuild
from lifestore.tree.tile import TILE_LEVEL, TILE_SIDE

QUADRANTS = (0, 0), (1, 0), (0, 1), (1, 1)
"""The column and row of nw, ne, sw and se."""

# For the left, top, right and bottom edges: the children that touch it, and the other two.
_EDGES = ((0, 2), (1, 3)), ((0, 1), (2, 3)), ((1, 3), (0, 2)), ((2, 3), (0, 1))

Placed = list[tuple[int, int, Node]]
"""Non-empty nodes of one level, each with its top-left cell. They may be stubs."""

_Edges = tuple[int, int, int, int]
_Clipped = tuple[Node, _Edges]


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int


def corner(root: Node) -> tuple[int, int]:
    """The root's top-left cell."""
    half = 1 << root.level - 1
    return -half, ROOT_CENTRE_Y - half


def bounding_box(root: Node) -> Box | None:
    """Follows only the outermost nodes on each side."""
    if not root.population:
        return None
    outermost = [[root]] * 4
    margins = [0] * 4
    for level in range(root.level, TILE_LEVEL, -1):
        load(node for nodes in outermost for node in nodes)
        for edge, (near, far) in enumerate(_EDGES):
            children = _occupied(outermost[edge], near)
            if not children:
                children = _occupied(outermost[edge], far)
                margins[edge] += 1 << level - 1
            outermost[edge] = children
    load(node for nodes in outermost for node in nodes)
    west, north, east, south = (reduce(or_, map(bitmaps.bits_of, nodes)) for nodes in outermost)
    left = margins[0] + bitmaps.lowest_bit(bitmaps.occupied_columns(west))
    top = margins[1] + bitmaps.lowest_bit(north) // TILE_SIDE
    right = margins[2] + TILE_SIDE - bitmaps.occupied_columns(east).bit_length()
    bottom = margins[3] + TILE_SIDE - 1 - (south.bit_length() - 1) // TILE_SIDE
    (x, y), side = corner(root), 1 << root.level
    return Box(x + left, y + top, side - left - right, side - top - bottom)


def _occupied(nodes: list[Node], quadrants: tuple[int, int]) -> list[Node]:
    return list(
        {c.digest: c for node in nodes for q in quadrants if (c := node.content[q]).population}.values()
    )


def window(root: Node, box: Box) -> Node:
    """The cells inside `box`, where they are."""

    def shortcut(part: _Clipped, level: int) -> Node | None:
        node, (left, top, right, bottom) = part
        if not node.population or left >= right or top >= bottom:
            return empty(level)
        return node if left == top == 0 and right == bottom == 1 << level else None

    def quarter(part: _Clipped, level: int) -> list[_Clipped]:
        node, edges = part
        half = 1 << level - 1
        return [
            (child, _clip(edges, column * half, row * half, half))
            for child, (column, row) in zip(node.content, QUADRANTS, strict=True)
        ]

    edges = _clip((box.x, box.y, box.x + box.width, box.y + box.height), *corner(root), 1 << root.level)
    return crop(
        rebuild(
            (root, edges),
            root.level,
            sources=lambda part: part[:1],
            shortcut=shortcut,
            quarter=quarter,
            leaf=lambda part: bitmaps.tile_of(bitmaps.bits_of(part[0]) & bitmaps.rectangle(*part[1])),
        )
    )


def _clip(edges: _Edges, x: int, y: int, side: int) -> _Edges:
    """Edges cut to the square at (x, y), and measured from its corner."""
    left, top, right, bottom = edges
    return max(left - x, 0), max(top - y, 0), min(right - x, side), min(bottom - y, side)


def squares(root: Node, level: int, box: Box | None = None) -> Placed:
    """The nodes of a level that meet `box`."""
    return descend([(*corner(root), root)], level, box)


def descend(placed: Placed, level: int, box: Box | None = None) -> Placed:
    def wanted(x: int, y: int, node: Node) -> bool:
        if box is None or not node.population:
            return node.population > 0
        side = 1 << node.level
        return box.x - side < x < box.x + box.width and box.y - side < y < box.y + box.height

    placed = [square for square in placed if wanted(*square)]
    while placed and placed[0][2].level > level:
        load(node for _, _, node in placed)
        half = 1 << placed[0][2].level - 1
        placed = [
            (x + column * half, y + row * half, child)
            for x, y, node in placed
            for child, (column, row) in zip(node.content, QUADRANTS, strict=True)
            if child.population and wanted(x + column * half, y + row * half, child)
        ]
    return placed
