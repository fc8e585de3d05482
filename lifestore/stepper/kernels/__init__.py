"""The board's kernels, and the layout that they share with Python."""

from typing import TYPE_CHECKING

from lifestore.native.library import entries

if TYPE_CHECKING:
    from lifestore.stepper.kernels.strips import advance as advance
    from lifestore.stepper.kernels.strips import mark_grid_columns as mark_grid_columns
    from lifestore.stepper.kernels.strips import plan_moves as plan_moves
    from lifestore.stepper.kernels.strips import transfer_tiles as transfer_tiles
else:
    __getattr__ = entries(__name__)
