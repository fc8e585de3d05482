"""The loops that read and write pattern text.

Kernels handle the usual case in 64-bit integers, and stop at anything else for Python to deal with.
Their input is untrusted, so each index is checked here against a length that the caller states.
"""

from typing import TYPE_CHECKING

from lifestore.native.library import entries

if TYPE_CHECKING:
    from lifestore.formats.kernels.life_output import write_points as write_points
    from lifestore.formats.kernels.macrocell_input import paint_nodes as paint_nodes
    from lifestore.formats.kernels.macrocell_input import read_nodes as read_nodes
    from lifestore.formats.kernels.macrocell_output import write_nodes as write_nodes
    from lifestore.formats.kernels.painting import paint_cell as paint_cell
    from lifestore.formats.kernels.painting import paint_points as paint_points
    from lifestore.formats.kernels.painting import paint_runs as paint_runs
    from lifestore.formats.kernels.rle_output import count_places as count_places
    from lifestore.formats.kernels.rle_output import write_runs as write_runs
else:
    __getattr__ = entries(__name__)
