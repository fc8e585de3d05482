"""What the kernels share with Python. Cells are listed as x, y pairs, or held in patches of 32x32."""

from typing import Annotated

from lifestore.native.layout import U8, U32, Array, Struct, struct
from lifestore.tree.kernels.layout import Keys

SIDE_BITS = 5
SIDE = 1 << SIDE_BITS
RETURNED = 2
"""What `advance` says when it has met the watched cells."""
STRIP = 5
"""Rows in a strip of an apgcode."""
FAR = 1 << 62
CENTRE = 16
"""A cell's own bit in its neighbourhood."""
NEAR, TOUCHING, INHIBITING = range(3)
"""What unites the cells around a place: being there; a live cell in that place, now or next; or else that
some of them, with one label, would give birth there but for the others."""


@struct
class Patch(Struct):
    column: int
    row: int
    rows: Annotated[Array[U32], SIDE]


@struct
class Sheet(Struct):
    """Patches, numbered by place. Patch 0 stays blank, and stands for every absent one."""

    patches: Array[Patch]
    places: Keys
    capacity: int
    overflowed: int


@struct
class Encoding(Struct):
    columns: Array[U8]
    """A strip after a strip, five cells a byte. Blank between uses, as is `occupied`."""
    occupied: Array[int]
    digits: Array[U8]
    text: Array[U8]
    best: Array[U8]
    best_length: int
    max_side: int


@struct
class Descendant(Struct):
    y: int
    x: int
    label: int
    """The number of one of its ancestors."""


@struct
class Kinship(Struct):
    parents: Array[int]
    """Union-find over the labels."""
    groups: int
    ties: int
    """`NEAR`, `TOUCHING` or `INHIBITING`."""
    counted: int
    """The bits of a neighbourhood that the rule depends on, and the centre."""
    contested: int
    """Whether cells with different labels have had a neighbour in common that stayed dead."""


@struct
class Glide(Struct):
    """Boxes that move by (dx, dy) in a period, and are near what is within `reach`, from `since` on."""

    period: int
    dx: int
    dy: int
    reach: int
    since: int
    room: int
    """How many pairs of boxes to try at once."""
    done: int


@struct
class Trend(Struct):
    """What the last of some populations suggest."""

    steady: int
    """A period that they follow, or 0."""
    steady_from: int
    growing: int
    """A period by which they grow, or 0."""
