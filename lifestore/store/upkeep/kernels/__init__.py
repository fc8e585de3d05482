"""The kernels of passes over all node rows."""

from typing import TYPE_CHECKING

from lifestore.native.library import entries

if TYPE_CHECKING:
    from lifestore.store.upkeep.kernels.links import keep_whole as keep_whole
    from lifestore.store.upkeep.kernels.links import mark_sound as mark_sound
    from lifestore.store.upkeep.kernels.links import recall as recall
    from lifestore.store.upkeep.kernels.links import remember as remember
    from lifestore.store.upkeep.kernels.links import spread_marks as spread_marks
    from lifestore.store.upkeep.kernels.links import tally as tally
    from lifestore.store.upkeep.kernels.unpacking import digest_rows as digest_rows
    from lifestore.store.upkeep.kernels.unpacking import read_numbers as read_numbers
else:
    __getattr__ = entries(__name__)
