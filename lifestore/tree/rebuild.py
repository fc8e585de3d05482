"""The one walk behind every operation that makes a tree from other trees."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from lifestore.tree.node import Node, join, load
from lifestore.tree.tile import TILE_LEVEL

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
        known = [shortcut(part, level) for part in parts]
        load(source for part, node in zip(parts, known, strict=True) if not node for source in sources(part))
        below: dict[Part, int] = {}
        plan: list[Node | list[int]] = []
        for part, node in zip(parts, known, strict=True):
            if node or level == TILE_LEVEL:
                plan.append(node or leaf(part))
            else:
                plan.append([below.setdefault(child, len(below)) for child in quarter(part, level)])
        plans.append(plan)
        parts, level = list(below), level - 1
    built: list[Node] = []
    for plan in reversed(plans):
        built = [step if isinstance(step, Node) else join(*[built[i] for i in step]) for step in plan]
    return built[0]
