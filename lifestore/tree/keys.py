"""The hash table that kernels share, for digests, places and whatever else fits in two words."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lifestore.native.layout import bytes_of, pointer
from lifestore.tree import kernels
from lifestore.tree.kernels.layout import Keys

Numbers = NDArray[np.uint32]

GROWTH = 3


def grown(array: NDArray[Any], rows: int) -> NDArray[Any]:
    """The array if it has that many rows, and else a longer copy. Its zeros take no memory until used."""
    if rows <= len(array):
        return array
    larger = np.zeros((max(rows, GROWTH * len(array)), *array.shape[1:]), array.dtype)
    if len(array):
        bytes_of(larger)[: array.nbytes] = bytes_of(array)
    return larger


class KeyTable:
    """Numbers keys of two 64-bit words, from 1, in the order in which they come.

    A kernel takes `layout`, after `reserve` has made room for what it may add.
    """

    def __init__(self, room: int = 0, layout: Keys | None = None) -> None:
        self.layout = layout or Keys()
        self.layout.count = 1
        self.keys: NDArray[np.int64] = np.zeros((0, 2), np.int64)
        """By number, with room to spare."""
        self.reserve(room)

    @property
    def count(self) -> int:
        """One more than the highest number."""
        return self.layout.count

    def reserve(self, more: int) -> None:
        layout = self.layout
        if layout.count + more > len(self.keys):
            self.keys = grown(self.keys, layout.count + more)
            self._slots = np.zeros(2 << (len(self.keys) - 1).bit_length(), np.uint32)
            layout.keys, layout.slots = pointer(self.keys), pointer(self._slots)
            layout.mask = len(self._slots) - 1
            if layout.count > 1:
                kernels.fill_slots(layout)

    def number(self, keys: NDArray[np.int64]) -> Numbers:
        self.reserve(len(keys))
        numbers = np.empty(len(keys), np.uint32)
        kernels.number_keys(self.layout, keys, len(keys), numbers)
        return numbers

    def find(self, keys: NDArray[np.int64]) -> Numbers:
        """0 for a key that has no number."""
        numbers = np.empty(len(keys), np.uint32)
        kernels.find_keys(self.layout, keys, len(keys), numbers)
        return numbers
