"""The one walk behind every operation that makes a tree from other trees."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from lifestore.stopping import checked
from lifestore.tree.node import Node, join, load
from lifestore.tree.tile import TILE_LEVEL, TILE_SIDE

Part = TypeVar("Part", bound=Hashable)


def rebuild(
    whole: Part,
    level: int,
    *,
    sources: Callable[[Part], Iterable[Node]],
    shortcut: Callable[[Part, int], Node | None],
    quarter: Callable[[Part, int], Iterable[Part]],
    leaf: Callable[[Part], Node],
) -> Node:
    """Memoized recursion over quadrants, unrolled by level so that stubs load in batches.

    A part describes one node of the answer. `shortcut` gives that node where it is evident. Otherwise the
    part's `sources` are loaded, and `quarter` splits it in four or `leaf` makes its tile.
    """
    plans: list[list[Node | list[int]]] = []
    parts = [whole]
    while parts:
        below: dict[Part, int] = {}
        plan: list[Node | list[int]] = []
        for some in checked(parts):
            known = [(part, shortcut(part, level)) for part in some]
            load([source for part, node in known if not node for source in sources(part)])
            for part, node in known:
                if node or level == TILE_LEVEL:
                    plan.append(node or leaf(part))
                else:
                    plan.append([below.setdefault(child, len(below)) for child in quarter(part, level)])
        plans.append(plan)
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
