"""Kernels for small patterns, a generation at a time."""

from typing import TYPE_CHECKING

from lifestore.native.library import entries

if TYPE_CHECKING:
    from lifestore.analysis.kernels.gliding import near_spans as near_spans
    from lifestore.analysis.kernels.grouping import cut_pieces as cut_pieces
    from lifestore.analysis.kernels.grouping import descend as descend
    from lifestore.analysis.kernels.grouping import label_islands as label_islands
    from lifestore.analysis.kernels.grouping import unite_pairs as unite_pairs
    from lifestore.analysis.kernels.phases import find_trend as find_trend
    from lifestore.analysis.kernels.phases import fingerprints as fingerprints
    from lifestore.analysis.kernels.phases import least_code as least_code
    from lifestore.analysis.kernels.sheets import fill as fill
    from lifestore.analysis.kernels.sheets import fingerprint as fingerprint
    from lifestore.analysis.kernels.sheets import list_cells as list_cells
    from lifestore.analysis.kernels.stepping import advance as advance
    from lifestore.analysis.kernels.stepping import lay_cells as lay_cells
    from lifestore.analysis.kernels.stepping import list_board as list_board
    from lifestore.analysis.kernels.stepping import mark_envelope as mark_envelope
    from lifestore.analysis.kernels.stepping import record as record
else:
    __getattr__ = entries(__name__)
