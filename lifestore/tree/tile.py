"""The layout of a tile, the leaf of every tree. All other modules, kernels too, take it from here.

A tile is a square bitmap: rows from the top, each a little-endian word whose bit x is column x.
Rules have a radius of one cell, so a tile fixes its centre for a quarter of its side in generations.
"""

TILE_LEVEL = 6
TILE_SIDE = 1 << TILE_LEVEL
PLANES = 1
"""The bits of a cell's state."""
TILE_WORDS = PLANES * TILE_SIDE
TILE_BYTES = TILE_WORDS * TILE_SIDE // 8
