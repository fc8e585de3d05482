"""What queries give: one answer, or many as columns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Literal, NamedTuple

from lifestore.errors import InputError
from lifestore.rules import Rule
from lifestore.tree.geometry import Box

Origin = Literal["stored", "derived", "computed"]


class Answer(NamedTuple):
    """What a query says of one generation, or of a window on it."""

    name: str
    rule: Rule
    generation: int
    population: int
    bbox: Box | None
    digest: str
    origin: Origin


FIELDS = Answer._fields


class Columns(NamedTuple):
    """Some answers for one pattern. Any of the last three may be empty if its field was not asked for."""

    name: str
    rule: Rule
    generations: Sequence[int]
    populations: Sequence[int]
    bboxes: Sequence[Box | None]
    digests: Sequence[str]
    origins: Sequence[Origin]

    @classmethod
    def of(cls, answers: Sequence[Answer]) -> Columns:
        names, rules, *columns = zip(*answers, strict=True)
        return cls(names[0], rules[0], *columns)

    def answers(self) -> Iterator[Answer]:
        """It needs all the fields."""
        return map(Answer._make, zip(repeat(self.name), repeat(self.rule), *self[2:], strict=False))


def checked_fields(fields: Sequence[str]) -> Sequence[str]:
    for field in fields:
        if field not in FIELDS:
            raise InputError(f"there is no field {field!r:.60}; the fields are {', '.join(FIELDS)}")
    return fields
