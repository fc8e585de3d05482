"""Steps a sheet, and takes a signature of every generation."""

from lifestore.analysis.kernels.layout import BURST, FULL, SIDE, SIDE_BITS, Patch, Sheet, Stepping
from lifestore.analysis.kernels.sheets import claim, clear, find, least, left_edge, top_edge
from lifestore.native.kernel import call_stepper, count_ones, entry, inline, kernel, offset, shift_right
from lifestore.native.layout import Array

HALO = 16
ROW_BITS = (1 << SIDE) - 1
ENVELOPE = 2


@kernel
def surround(sheet: Sheet, reach: int) -> None:
    """Adds the blank patches that live cells can reach."""
    west_edge = (1 << reach) - 1
    for index in range(1, sheet.places.count):
        patch = sheet.patches[index]
        for down in range(-1, 2):
            columns = 0
            for y in range(SIDE - reach if down > 0 else 0, reach if down < 0 else SIDE):
                columns |= patch.rows[y]
            for across in range(-1, 2):
                if columns & (west_edge if across < 0 else west_edge << SIDE - reach if across else ROW_BITS):
                    claim(sheet, patch.column + across, patch.row + down)


@kernel
def gather(sheet: Sheet, patch: Patch, reach: int, lane: Array[int], lanes: int) -> None:
    place = 0
    for down in range(-1, 2):
        west = sheet.patches[find(sheet, patch.column - 1, patch.row + down)]
        middle = sheet.patches[find(sheet, patch.column, patch.row + down)]
        east = sheet.patches[find(sheet, patch.column + 1, patch.row + down)]
        for y in range(SIDE - reach if down < 0 else 0, reach if down > 0 else SIDE):
            lane[place] = west.rows[y] >> SIDE - HALO | middle.rows[y] << HALO | east.rows[y] << SIDE + HALO
            place += lanes


@kernel
def scatter(sheet: Sheet, source: Patch, lane: Array[int], lanes: int) -> None:
    """Adds a lane's cells to the sheet, at the place of `source`."""
    columns = 0
    for y in range(SIDE):
        columns |= lane[y * lanes]
    if columns & ROW_BITS << HALO:
        patch = sheet.patches[claim(sheet, source.column, source.row)]
        for y in range(SIDE):
            patch.rows[y] |= lane[y * lanes] >> HALO


@inline
def signature(rows: Array[int], lanes: int) -> int:
    """Counts the live cells, and their live neighbours to the east and south-east: a sum over objects."""
    total = 0
    for word in range(SIDE * lanes):
        own = rows[word] & ROW_BITS << HALO
        east, south_east = own & shift_right(rows[word], 1), own & shift_right(rows[word + lanes], 1)
        total += count_ones(own) + (count_ones(east << HALO | shift_right(south_east, HALO)) << 32)
    return total


@kernel
def burst(run: Stepping, generations: int, signatures: Array[int]) -> None:
    """Fills the next sheet from the present one. Signatures and envelope cover the generations passed."""
    present, following, lanes = run.sheets[run.present], run.sheets[1 - run.present], run.lanes
    rows, seen = run.rows, run.seen
    surround(present, generations)
    clear(following)
    for generation in range(generations):
        signatures[generation] = 0
    for first in range(1, present.places.count, lanes):
        used = min(lanes, present.places.count - first)
        if used < lanes:
            for word in range((SIDE + 2 * generations) * lanes):
                rows[word] = 0
        for lane in range(used):
            gather(present, present.patches[first + lane], generations, offset(rows, lane), lanes)
        for generation in range(generations):
            margin = generations - generation
            centre = offset(rows, margin * lanes)
            signatures[generation] += signature(centre, lanes)
            if run.keeps_envelope:
                for word in range(SIDE * lanes):
                    seen[word] = centre[word] | (seen[word] if generation else 0)
            call_stepper(run.stepper, rows, SIDE + 2 * margin, 1, (run.parity + generation) & 1)
        for lane in range(used):
            scatter(following, present.patches[first + lane], offset(rows, lane), lanes)
            if run.keeps_envelope:
                scatter(run.sheets[ENVELOPE], present.patches[first + lane], offset(seen, lane), lanes)
    run.work += (present.places.count + BURST) * (generations + BURST) // 2


@kernel
def move_on(run: Stepping, generations: int) -> bool:
    """Makes the next sheet the present one. Returns whether all the sheets had room."""
    run.present, run.parity = 1 - run.present, (run.parity + generations) & 1
    return not (run.sheets[0].overflowed or run.sheets[1].overflowed or run.sheets[ENVELOPE].overflowed)


@kernel
def is_copy(sheet: Sheet, cells: Array[int], count: int) -> bool:
    """Whether the sheet holds exactly these cells, moved."""
    dx, dy = left_edge(sheet) - least(cells, count, 0), top_edge(sheet) - least(cells, count, 1)
    for cell in range(count):
        x, y = cells[2 * cell] + dx, cells[2 * cell + 1] + dy
        if (
            not sheet.patches[find(sheet, x >> SIDE_BITS, y >> SIDE_BITS)].rows[y & SIDE - 1]
            >> (x & SIDE - 1)
            & 1
        ):
            return False
    population = 0
    for index in range(1, sheet.places.count):
        for y in range(SIDE):
            population += count_ones(sheet.patches[index].rows[y])
    return population == count


@entry
def advance(run: Stepping, generations: int, signatures: Array[int], watched: Array[int]) -> int:
    """Steps on to the target, the work limit, death, or a copy of the watched cells. Returns how far it got.

    The limit lets at least one generation pass. A watched signature of 0 stands for that of the first.
    """
    generation, length = run.generation, BURST
    if not generation:
        clear(run.sheets[ENVELOPE])
    run.found = 0
    while generation < generations and run.sheets[run.present].places.count > 1:
        if generation > run.generation and run.work >= run.work_limit:
            break
        length = min(length, generations - generation)
        burst(run, length, offset(signatures, generation))
        run.watched_signature = run.watched_signature or signatures[0]
        suspect = 0
        for ahead in range(0 if generation else 1, length if run.watched_count else 0):
            if signatures[generation + ahead] == run.watched_signature and ahead % run.watched_stride == 0:
                suspect = ahead
                if ahead:
                    break
                if is_copy(run.sheets[run.present], watched, run.watched_count):
                    run.found = 1
                    return FULL if run.sheets[run.present].overflowed else generation
        if suspect:  # Repeat the burst, and end it on that generation.
            length = suspect
            continue
        if not move_on(run, length):
            return FULL
        generation, length = generation + length, BURST
    if generation and run.watched_count and generation % run.watched_stride == 0:
        run.found = is_copy(run.sheets[run.present], watched, run.watched_count)
    return generation


@entry
def record(run: Stepping, count: int, patches: Array[Patch], room: int, starts: Array[int]) -> int:
    """Copies out the patches of `count` generations. Returns how many generations had room."""
    end = starts[0] = 0
    for generation in range(count):
        present = run.sheets[run.present]
        if end + present.places.count - 1 > room:
            return generation
        for index in range(1, present.places.count):
            source, copy = present.patches[index], patches[end]
            copy.column, copy.row = source.column, source.row
            for y in range(SIDE):
                copy.rows[y] = source.rows[y]
            end += 1
        burst(run, 1, offset(starts, generation + 1))
        starts[generation + 1] = end
        if not move_on(run, 1):
            return FULL
    return count
