"""Bounded grids: the suffix of a rule such as B3/S23:T30,20, and how each topology joins its edges."""

import re
from typing import NamedTuple

from lifestore.errors import RuleError

PLANE, TORUS, KLEIN_BOTTLE, CROSS_SURFACE, SPHERE = "PTKCS"
MAX_SIDE = 2_000_000_000

_SIDE = r"([0-9]+)(\*?)([-+][0-9]+)?"


class Grid(NamedTuple):
    """Horizontal edges are the top and the bottom. A width or height of 0 is unbounded."""

    topology: str
    width: int
    height: int
    horizontal_twist: bool = False
    vertical_twist: bool = False
    horizontal_shift: int = 0
    vertical_shift: int = 0

    @property
    def origin(self) -> tuple[int, int]:
        """The top-left cell."""
        return -(self.width // 2), -(self.height // 2)

    def margin(self, box: tuple[int, int, int, int]) -> int:
        """The fewest cells between a box and an edge; negative if the box sticks out."""
        x, y, width, height = box
        left, top = self.origin
        across = (x - left, left + self.width - x - width) if self.width else ()
        down = (y - top, top + self.height - y - height) if self.height else ()
        return min(across + down)

    def __str__(self) -> str:
        if self.topology == SPHERE:
            return f"{SPHERE}{self.width}"
        width = self._spell_side(self.width, self.horizontal_twist, self.horizontal_shift)
        height = self._spell_side(self.height, self.vertical_twist, self.vertical_shift)
        return f"{self.topology}{width},{height}"

    def _spell_side(self, size: int, twist: bool, shift: int) -> str:
        star = "*" if twist and self.topology == KLEIN_BOTTLE else ""
        return f"{size}{star}{shift:+}" if shift else f"{size}{star}"


def parse_grid(suffix: str) -> Grid | None:
    """None for a grid that is unbounded both ways."""
    # A space between digits stays, to be refused: T30 20 is not T3020.
    suffix = re.sub(r"(?<![0-9]) | (?![0-9])", "", " ".join(suffix.upper().split()))
    if re.fullmatch("(?:[PT],?)?", suffix):
        return None
    match = re.fullmatch(rf"([PTKCS])(?:{_SIDE}|(?=,[0-9]))(?:,{_SIDE}|,)?", suffix)
    if not match:
        raise RuleError("write a bounded grid like :P30,20, :T30+5,20, :K30*,20, :C30,20 or :S30")
    topology = match[1]
    width, height = int(match[2] or 0), int(match[5] or match[2])
    stars = bool(match[3]), bool(match[6])
    shifts = int(match[4] or 0), int(match[7] or 0)
    _check(topology, width, height, stars, shifts)
    if not width and not height:
        return None
    if topology == KLEIN_BOTTLE:
        # Every shift of a twisted edge of even length gives the same surface, and of odd length none does.
        across, down = (
            int(side % 2 == 0 and shift % side != 0)
            for side, shift in zip((width, height), shifts, strict=True)
        )
        return Grid(topology, width, height, stars[0], not stars[0], across, down)
    twisted = topology == CROSS_SURFACE
    return Grid(
        topology, width, height, twisted, twisted, _reduced(shifts[0], width), _reduced(shifts[1], height)
    )


def _reduced(shift: int, side: int) -> int:
    return shift and (shift % side if shift > 0 else -(-shift % side))


def _check(topology: str, width: int, height: int, stars: tuple[bool, bool], shifts: tuple[int, int]) -> None:
    if max(width, height, *map(abs, shifts)) > MAX_SIDE:
        raise RuleError(f"a grid's side or shift is at most {MAX_SIDE:,}")
    if not (width and height) and (topology not in (PLANE, TORUS) or any(shifts)):
        raise RuleError("only a plane, or a torus without a shift, can be unbounded in one direction")
    if topology == SPHERE and width != height:
        raise RuleError("a sphere's width and height are equal")
    if sum(stars) > (topology == KLEIN_BOTTLE):
        raise RuleError("* marks one side of a Klein bottle")
    may_shift = {TORUS: (True, not shifts[0]), KLEIN_BOTTLE: (stars[0], not stars[0])}.get(
        topology, (False, False)
    )
    if any(shift and not allowed for shift, allowed in zip(shifts, may_shift, strict=True)):
        raise RuleError("a shift goes on one side of a torus, or on the twisted side of a Klein bottle")
