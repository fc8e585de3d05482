"""The walk behind windows and set operations, which leaves alone the nodes that they do not change."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from lifestore.stopping import checked
from lifestore.tree.node import Node, join, load
from lifestore.tree.tile import TILE_LEVEL, TILE_SIDE

Part = TypeVar("Part", bound=Hashable)
_FEW_PARTS = 24


def rebuild(
    whole: Part,
    level: int,
    *,
    sources: Callable[[Part], Iterable[Node]],
    shortcut: Callable[[Part, int], Node | None],
    quarter: Callable[[Part, int], Iterable[Part]],
    leaf: Callable[[Part], Node],
    in_bulk: Callable[[list[Part], int], list[Node]] | None = None,
) -> Node:
    """Memoized recursion over quadrants, unrolled by level so that stubs load in batches.

    A part describes one node of the answer. `shortcut` gives that node where it is evident. Otherwise the
    part's `sources` are loaded, and `quarter` splits it in four or `leaf` makes its tile. `in_bulk` takes
    over at the first level that has many parts which are not evident.
    """
    plans: list[list[Node | list[int]]] = []
    parts = [whole]
    while parts:
        below: dict[Part, int] = {}
        known = [shortcut(part, level) for some in checked(parts) for part in some]
        unknown = [part for part, node in zip(parts, known, strict=True) if not node]
        made: list[Node | list[int]] = []
        if in_bulk and len(unknown) > _FEW_PARTS:
            made += in_bulk(unknown, level)
        for some in checked(unknown[len(made) :]):
            load([source for part in some for source in sources(part)])
            if level == TILE_LEVEL:
                made += map(leaf, some)
            else:
                made += [
                    [below.setdefault(child, len(below)) for child in quarter(part, level)] for part in some
                ]
        rest = iter(made)
        plans.append([node or next(rest) for node in known])
        parts, level = list(below), level - 1
    built: list[Node] = []
    for plan in reversed(plans):
        built = [
            step if isinstance(step, Node) else join(*[built[i] for i in step])
            for steps in checked(plan)
            for step in steps
        ]
    return built[0]


class Bits:
    """An offset into a root, read a level at a time. It may have thousands of digits, so shifting or dividing
    it for each node would take far longer than the node."""

    def __init__(self, offset: int, level: int) -> None:
        self._digits = f"{offset:0{level}b}"[::-1]
        self.within_tile = offset % TILE_SIDE
        self.aligned_to = self._digits.find("1") if offset else level
        """The highest level on whose squares' edges it falls."""

    def half(self, level: int) -> int:
        """In which half of a square of that level it falls: 0 or 1."""
        return self._digits[level - 1] == "1"
