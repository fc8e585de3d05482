"""A rule as a value: one transition table and one grid, however it was spelled."""

import re
from functools import cached_property, lru_cache
from hashlib import blake2b

from lifestore.errors import InputError, RuleError
from lifestore.rules import aliases, bitwise, counts, table
from lifestore.rules.families import family_of
from lifestore.rules.grid import Grid, parse_grid
from lifestore.rules.table import Matrix

MAX_LENGTH = 500
KEY_BYTES = 16


class Rule:
    """Immutable, and equal to every other spelling of the same table and grid."""

    def __init__(self, transitions: int, grid: Grid | None = None) -> None:
        self._table, self._grid = transitions, grid

    @property
    def table(self) -> int:
        """512 bits, laid out as `lifestore.rules.table` describes."""
        return self._table

    @property
    def grid(self) -> Grid | None:
        return self._grid

    @cached_property
    def name(self) -> str:
        """The canonical spelling, which Golly reads too."""
        name = counts.spell(self.table) or bitwise.spell_wolfram(self.table) or bitwise.spell_map(self.table)
        return f"{name}:{self.grid}" if self.grid else name

    @cached_property
    def phases(self) -> tuple[int, ...]:
        """The table for the cells that differ from the background. Where the background alternates there
        are two: from even generations and from odd ones."""
        return table.phases(self.table)

    @cached_property
    def key(self) -> bytes:
        """Identifies `phases`, and so the results that the rule gives."""
        tables = b"".join(phase.to_bytes(table.CONFIGURATIONS // 8, "little") for phase in self.phases)
        return blake2b(tables, digest_size=KEY_BYTES).digest()

    @cached_property
    def symmetries(self) -> tuple[Matrix, ...]:
        """The rotations and reflections that commute with evolution. On a grid, only the identity."""
        return (table.IDENTITY,) if self.grid else table.symmetries(self.table)

    @cached_property
    def unbounded(self) -> "Rule":
        """The same table without a grid."""
        return Rule(self.table) if self.grid else self

    def __reduce__(self) -> tuple[object, ...]:
        return parse_rule, (self.name,)  # Parsing is cached, so a worker works out the symmetries once.

    def background(self, generation: int) -> int:
        """The state of the cells far from the pattern."""
        return generation & 1 if len(self.phases) == 2 else self.table & 1

    def check_cells(self, box: tuple[int, int, int, int] | None) -> None:
        """Refuses a bounding box that the grid does not contain."""
        if self.grid and box and self.grid.margin(box) < 0:
            x, y = self.grid.origin
            raise InputError(f"cells outside the grid of {self.name}, whose top-left cell is ({x}, {y})")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rule) and self._table == other._table and self._grid == other._grid

    def __hash__(self) -> int:
        return hash((self._table, self._grid))

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"Rule({self.name!r})"


@lru_cache(maxsize=1024)
def parse_rule(text: str) -> Rule:
    if len(text) > MAX_LENGTH:
        raise RuleError(f"cannot run rule {text[:40]!r}...: it is longer than {MAX_LENGTH} characters")
    # No rule is one digit, but a name may start like "9:43".
    transitions, suffix, *_ = *re.split(r"(?<!^[0-9]):", text.strip(), maxsplit=1), ""
    try:
        return Rule(_parse_table("".join(transitions.split())), parse_grid(suffix))
    except RuleError as cause:
        raise RuleError(f"cannot run rule {text.strip()!r}: {cause}") from None


def _parse_table(text: str) -> int:
    for parse in (counts.parse, bitwise.parse_map, bitwise.parse_wolfram):
        if (transitions := parse(text)) is not None:
            return transitions
    if family := family_of(text):
        raise RuleError(f"it is {family}, which lifestore does not run")
    if notation := aliases.meaning(text):
        return _parse_table(notation)
    if text.lower().startswith("map"):
        raise RuleError("a MAP string has 86, 22 or 6 base64 characters")
    raise RuleError("it is unknown or a rule table; write a rule like B36/S23, B2-a/S12, MAP... or HighLife")


LIFE = parse_rule("B3/S23")
