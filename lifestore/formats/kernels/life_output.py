"""Writes cells as the body of a Life 1.06 file."""

from lifestore.formats.kernels.characters import BLANK, NEWLINE, put, put_number
from lifestore.formats.kernels.layout import Output
from lifestore.native.kernel import entry
from lifestore.native.layout import Array

MINUS = ord("-")


@entry
def write_points(output: Output, coordinates: Array[int], count: int) -> None:
    for place in range(2 * count):
        if coordinates[place] < 0:
            put(output, MINUS)
        put_number(output, abs(coordinates[place]))
        put(output, NEWLINE if place & 1 else BLANK)
