"""Random rules, and two independent ways to run them: cell by cell, and in bgolly."""

import random
import subprocess
from base64 import b64encode

import numpy as np

from lifestore.state import State
from lifestore.tree.cells import from_cells
from tests.support import NEIGHBOUR_BITS, soup

LETTERS = ["", "ce", "cekain", "cekainyqjr", "cekainyqjrtwz", "cekainyqjr", "cekain", "ce", ""]
FAMILIES = [
    *("totalistic", "isotropic", "V", "H", "MAP", "MAP-V", "MAP-H", "Wolfram"),
    *("B0", "B0-S8", "B0-isotropic", "B0-H", "B0-MAP"),
]
GRIDS = [
    *("P23,17", "P70,0", "P0,9", "T23,17", "T0,12", "T11,0", "T23+5,17", "T23-9,18", "T22,17+3", "T22,17-1"),
    *("K23*,17", "K22,17*", "K22*+1,17", "K23,18*+1", "C23,18", "S21", "S8", "T3,2", "C2,5", "T1,1"),
]


def random_rule(family, seed):
    chance = random.Random(f"{family} {seed}")
    has_b0 = family.startswith("B0")
    if family == "Wolfram":
        return f"W{2 * chance.randrange(1, 128)}"
    if "MAP" in family:
        length = {"MAP-V": 32, "MAP-H": 128}.get(family, 512)
        bits = (chance.getrandbits(length - 2) << 1) | has_b0 << length - 1
        return "MAP" + b64encode(bits.to_bytes(length // 8)).decode().rstrip("=")
    suffix = family[-1] if family[-1] in "VH" else ""
    most = {"V": 4, "H": 6, "": 8}[suffix]

    def terms(counts):
        return "".join(f"{count}{letters(count)}" for count in counts if chance.random() < 0.5)

    def letters(count):
        if "isotropic" not in family or not LETTERS[count]:
            return ""
        chosen = chance.sample(LETTERS[count], chance.randrange(1, len(LETTERS[count])))
        return chance.choice(["", "-"]) + "".join(chosen)

    birth, survival = terms(range(1, most + 1)), terms(range(most + (not has_b0)))
    return f"B{'0' * has_b0}{birth}/S{survival}{'8' * (family == 'B0-S8')}{suffix}"


def soup_on(rule, seed, generation=0):
    """Fills the grid, and 20 cells of an unbounded direction."""
    grid = rule.grid
    left, top = grid.origin if grid else (-7, -7)
    cells = soup(seed, (grid and grid.width) or 20, (grid and grid.height) or 20, density=0.4)
    return State(rule, generation, from_cells((left + x, top + y) for x, y in cells))


def naive_advance(rule, cells, start, target):
    """Runs the rule's own table on true cell states. Cells in and out are those unlike the background."""
    grid, reach = rule.grid, target - start
    xs, ys = zip(*cells or [(0, 0)], strict=True)
    left, width = min(xs) - reach, max(xs) - min(xs) + 1 + 2 * reach
    top, height = min(ys) - reach, max(ys) - min(ys) + 1 + 2 * reach
    if grid and grid.width:
        left, width = grid.origin[0], grid.width
    if grid and grid.height:
        top, height = grid.origin[1], grid.height
    background = rule.background(start)
    alive = np.full((height, width), background)
    for x, y in cells:
        alive[y - top, x - left] ^= 1
    table = np.array([rule.table >> index & 1 for index in range(512)])
    for _ in range(reach):
        framed = np.pad(alive, 1, constant_values=background)
        if grid and grid.topology != "P":
            _join_edges(framed, alive, grid)
        views = (
            framed[1 + dy :, 1 + dx :][:height, :width] * bit for (dx, dy), bit in NEIGHBOUR_BITS.items()
        )
        alive, background = table[sum(views)], table[511 * background]
    assert background == rule.background(target)
    return {(left + x, top + y) for y, x in np.argwhere(alive != background).tolist()}


def _join_edges(framed, alive, grid):
    if grid.topology == "S":
        framed[0, 1:-1], framed[1:-1, 0] = alive[:, 0], alive[0]
        framed[-1, 1:-1], framed[1:-1, -1] = alive[:, -1], alive[-1]
    elif grid.topology == "C":
        framed[0, 1:-1], framed[-1, 1:-1] = alive[-1, ::-1], alive[0, ::-1]
        framed[1:-1, 0], framed[1:-1, -1] = alive[::-1, -1], alive[::-1, 0]
    elif grid.vertical_twist or grid.vertical_shift:
        _join_top_and_bottom(framed.T, alive.T, grid.vertical_twist, grid.vertical_shift)
    else:
        _join_top_and_bottom(framed, alive, grid.horizontal_twist, grid.horizontal_shift)
    if grid.topology in "SC":
        corners = np.ix_([0, -1], [0, -1])
        framed[corners] = alive[corners]


def _join_top_and_bottom(framed, alive, twist, shift):
    if twist:
        above, below = np.roll(alive[-1, ::-1], -shift), np.roll(alive[0, ::-1], -shift)
    else:
        above, below = np.roll(alive[-1], shift), np.roll(alive[0], -shift)
    framed[:] = np.pad(np.vstack([above, alive, below]), ((0, 0), (1, 1)), mode="wrap")


def golly_advance(folder, spelling, cells, start, target, program=("bgolly",)):
    """The file that bgolly's QuickLife writes, which holds the cells' shape but not their place."""
    left, top = min(x for x, _ in cells), min(y for _, y in cells)
    width, height = max(x for x, _ in cells) - left + 1, max(y for _, y in cells) - top + 1
    rows = ("".join("bo"[(left + x, top + y) in cells] for x in range(width)) for y in range(height))
    body = "$\n".join(rows)
    header = f"#CXRLE Pos={left},{top} Gen={start}\nx = {width}, y = {height}, rule = {spelling}"
    (folder / "in.rle").write_text(f"{header}\n{body}!\n")
    command = [*program, "-q", "-q", "-m", str(target), "-o", folder / "out.rle", folder / "in.rle"]
    subprocess.run(command, check=True, capture_output=True, timeout=30)
    return (folder / "out.rle").read_text()
