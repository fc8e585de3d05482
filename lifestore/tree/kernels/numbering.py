"""A hash table that numbers keys in the order in which they come. The caller leaves room for new ones."""

from lifestore.native.kernel import entry, folded_product, inline, prefetch
from lifestore.native.layout import U32, Array
from lifestore.tree.kernels.layout import Key, Keys

# Odd constants with well-mixed bits.
MIX_FIRST = 0x2D358DCCAA6C78A5
MIX_SECOND = 0x4B33A62ED433D4A3


@inline
def home_slot(table: Keys, first: int, second: int) -> int:
    return folded_product(folded_product(first, MIX_FIRST) ^ second, MIX_SECOND) & table.mask


@inline
def prefetch_slot(table: Keys, first: int, second: int) -> None:
    prefetch(table.slots, home_slot(table, first, second))


@inline
def slot_of(table: Keys, first: int, second: int) -> int:
    """The one that holds the key's number, or else the vacant one where that would go."""
    slot = home_slot(table, first, second)
    while table.slots[slot]:
        key = table.keys[table.slots[slot]]
        if key.first == first and key.second == second:
            break
        slot = slot + 1 & table.mask
    return slot


@inline
def find(table: Keys, first: int, second: int) -> int:
    """A key's number, or 0 if it has none."""
    return table.slots[slot_of(table, first, second)]


@inline
def number_of(table: Keys, first: int, second: int) -> int:
    """A key's number, which is the next one if it is new."""
    slot = slot_of(table, first, second)
    if not table.slots[slot]:
        table.slots[slot], key = table.count, table.keys[table.count]
        key.first, key.second = first, second
        table.count += 1
    return table.slots[slot]


@entry
def number_keys(table: Keys, keys: Array[Key], count: int, numbers: Array[U32]) -> None:
    for i in range(count):
        numbers[i] = number_of(table, keys[i].first, keys[i].second)


@entry
def find_keys(table: Keys, keys: Array[Key], count: int, numbers: Array[U32]) -> None:
    for i in range(count):
        numbers[i] = find(table, keys[i].first, keys[i].second)


@entry
def fill_slots(table: Keys) -> None:
    for number in range(1, table.count):
        slot = home_slot(table, table.keys[number].first, table.keys[number].second)
        while table.slots[slot]:
            slot = slot + 1 & table.mask
        table.slots[slot] = number
