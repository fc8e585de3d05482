"""Birth and survival notation: B3/S23, its V and H neighbourhoods, and Alan Hensel's letters."""

import re
from functools import cache

from lifestore.errors import RuleError
from lifestore.rules.table import (
    CENTRE,
    CONFIGURATIONS,
    HEXAGONAL,
    MATRICES,
    MOORE,
    NE,
    NW,
    SE,
    SW,
    VON_NEUMANN,
    E,
    N,
    S,
    W,
    transformed,
)

NEIGHBOURHOODS = {"": MOORE, "V": VON_NEUMANN, "H": HEXAGONAL}

# One arrangement of neighbours for each letter. With five to seven, a letter describes the dead ones.
_ARRANGEMENTS = {
    1: {"c": NE, "e": N},
    2: {"a": N | NE, "c": NE | SE, "e": N | E, "i": N | S, "k": N | SE, "n": NE | SW},
    3: {
        "a": N | NE | E,
        "c": NE | SE | SW,
        "e": N | E | S,
        "i": NW | N | NE,
        "j": W | N | NE,
        "k": N | E | SW,
        "n": N | NE | SE,
        "q": N | NE | SW,
        "r": N | NE | S,
        "y": N | SE | SW,
    },
    4: {
        "a": N | NE | E | SE,
        "c": NW | NE | SE | SW,
        "e": N | E | S | W,
        "i": N | NE | SE | S,
        "j": W | N | NE | S,
        "k": W | N | NE | SE,
        "n": NW | N | NE | SE,
        "q": N | NE | E | SW,
        "r": N | NE | E | S,
        "t": NW | N | NE | S,
        "w": SW | W | N | NE,
        "y": N | NE | SE | SW,
        "z": N | NE | S | SW,
    },
}

_LETTERS = "[ac-gi-km-rtuw-z]*"
_TERM = re.compile(rf"([0-9])(-?)({_LETTERS})")
_TERMS = rf"((?:[0-9]-?{_LETTERS})*)"
# Two halves, each labelled B or S or left to be the other one.
_HALVES = rf"([bs]?){_TERMS}(?:(?:[/_]|(?=[bs]))([bs]?){_TERMS})?([vh]?)"


@cache
def _by_count(neighbourhood: int) -> list[int]:
    """For each count, the table of birth on that many neighbours. Shifted by CENTRE, it is survival."""
    tables = [0] * (neighbourhood.bit_count() + 1)
    for configuration in range(CONFIGURATIONS):
        if not configuration & CENTRE:
            tables[(configuration & neighbourhood).bit_count()] |= 1 << configuration
    return tables


@cache
def _by_letter(count: int) -> dict[str, int]:
    """The same for each letter of a count, in alphabetical order."""
    inversion = MOORE if count > 4 else 0
    return {
        letter: sum({1 << transformed(arrangement ^ inversion, matrix) for matrix in MATRICES})
        for letter, arrangement in _ARRANGEMENTS.get(min(count, 8 - count), {}).items()
    }


def parse(text: str) -> int | None:
    """The table that `text` spells, or None if it is in another notation."""
    text = re.sub(r"^([^/]*/[^/]*)/[cg]?2(?=[vh]?$)", r"\1", text.lower())  # Generations, with two states.
    text = re.sub(r"^([^bs/]*)([bs])/([^bs/]*)([bs])(?=[vh]?$)", r"\2\1/\4\3", text)  # 3B/23S
    match = re.fullmatch(_HALVES, text)
    if not match or match.group(1, 3) in (("b", "b"), ("s", "s"), ("", None)):
        return None
    halves = match[2], match[4] or ""
    birth, survival = halves if match[1] == "b" or match[3] == "s" else halves[::-1]
    neighbourhood = NEIGHBOURHOODS[match[5].upper()]
    return _parse_terms(birth, neighbourhood) | _parse_terms(survival, neighbourhood) << CENTRE


def _parse_terms(terms: str, neighbourhood: int) -> int:
    """A repeated count pools its letters: 2-a2-e is 2-ae. Golly runs 22a as 2 but calls it 2a, so a
    count that comes in two forms is refused."""
    counts = _by_count(neighbourhood)
    includes: dict[int, bool | None] = {}
    included = excluded = 0
    for digit, minus, letters in _TERM.findall(terms):
        count, form = int(digit), not minus if letters else None
        if count >= len(counts):
            raise RuleError(f"a cell has only {len(counts) - 1} neighbours")
        if letters and neighbourhood != MOORE:
            raise RuleError("lifestore runs non-totalistic V and H rules only as MAP strings")
        if includes.setdefault(count, form) != form:
            raise RuleError(f"the count {count} comes twice, in forms that conflict; write it once")
        if unknown := set(letters).difference(_by_letter(count)):
            raise RuleError(f"Hensel notation has no {count}{min(unknown)}")
        named = sum(_by_letter(count)[letter] for letter in set(letters))
        included |= named if form else counts[count]
        excluded |= 0 if form else named
    return included & ~excluded


def spell(table: int) -> str | None:
    """The canonical spelling, or None if this notation cannot express the table."""
    spellings = []
    for suffix, neighbourhood in NEIGHBOURHOODS.items():
        birth, survival = (_spell_terms(half, neighbourhood) for half in (table, table >> CENTRE))
        if birth is not None and survival is not None:
            spellings.append(f"B{birth}/S{survival}{suffix}")
    # A von Neumann rule can be written with letters too, but reads better without.
    return min(spellings, key=lambda spelling: not spelling.isupper(), default=None)


def _spell_terms(table: int, neighbourhood: int) -> str | None:
    terms = ""
    for count, whole in enumerate(_by_count(neighbourhood)):
        part = table & whole
        if part == whole:
            terms += str(count)
        elif part:
            letters = _by_letter(count) if neighbourhood == MOORE else {}
            present = "".join(letter for letter in letters if part & letters[letter])
            if part != sum(letters[letter] for letter in present):
                return None
            absent = "".join(letter for letter in letters if letter not in present)
            terms += str(count) + min(present, "-" + absent, key=len)
    return terms
