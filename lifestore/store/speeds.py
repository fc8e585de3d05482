"""Speeds and directions as Life's community writes them: c/4, 2c/5, (2,1)c/6."""

import re
from math import gcd

from lifestore.errors import InputError
from lifestore.integers import from_text, to_text

DIRECTIONS = ("orthogonal", "diagonal", "oblique")

_SPEED = re.compile(r"(?:\((-?[0-9]+),(-?[0-9]+)\)|([0-9]*))c(?:/([0-9]+))?([od]?)")


def direction(dx: int, dy: int) -> str:
    return "orthogonal" if not dx or not dy else "diagonal" if abs(dx) == abs(dy) else "oblique"


def lowest_terms(dx: int, dy: int, period: int) -> tuple[int, int, int]:
    """The longer and the shorter displacement, and the generations that they take."""
    divisor = gcd(dx, dy, period)
    shorter, longer = sorted((abs(dx) // divisor, abs(dy) // divisor))
    return longer, shorter, period // divisor


def spell(dx: int, dy: int, period: int) -> str:
    longer, shorter, period = lowest_terms(dx, dy, period)
    if direction(dx, dy) == "oblique":
        cells = f"({to_text(longer)},{to_text(shorter)})"
    else:
        cells = "" if longer == 1 else to_text(longer)
    return f"{cells}c" if period == 1 else f"{cells}c/{to_text(period)}"


def key(dx: int, dy: int, period: int) -> str:
    """As the `speed` column holds it: `lowest_terms` in hexadecimal, which has no cap on digits."""
    return "/".join(f"{term:x}" for term in lowest_terms(dx, dy, period))


def compare_keys(left: str, right: str) -> int:
    """Orders keys by the speed along the faster axis."""
    (a, p), (b, q) = ([int(term, 16) for term in text.split("/")[::2]] for text in (left, right))
    return (a * q > b * p) - (a * q < b * p)


def matching_keys(text: str) -> list[str]:
    """`c/4` is orthogonal or diagonal, `c/4o` and `c/4d` are one of those, and `2c/4` is `c/2`."""
    match = _SPEED.fullmatch("".join(text.lower().split()))
    if match:
        dx, dy, cells, period = (from_text(digits or "1") for digits in match.groups()[:4])
        moves = [(dx, dy)] if match[1] else [(cells, 0), (cells, cells)]
        keys = [key(x, y, period) for x, y in moves if period and (x or y) and _suits(match[5], x, y)]
        if keys:
            return keys
    raise InputError(f"{text[:40]!r} is not a speed; write it like c/4, 2c/5 or (2,1)c/6")


def _suits(letter: str, dx: int, dy: int) -> bool:
    return letter in ("", {"orthogonal": "o", "diagonal": "d"}.get(direction(dx, dy)))
