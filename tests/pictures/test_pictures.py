import io
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageSequence

from lifestore.errors import InputError, LimitError
from lifestore.pictures import animation, density, raster, terminal, view
from lifestore.rules import LIFE, parse_rule
from lifestore.state import State
from lifestore.tree.cells import from_cells
from lifestore.tree.geometry import Box
from lifestore.tree.node import Node, join, tile
from lifestore.tree.tile import TILE_BYTES
from lifestore.tree.transform import shift, union
from tests.support import naive_step, picture, soup

GLIDER = picture(".O. ..O OOO")
WHITE = 255, 255, 255


def state_of(live, generation=0, rule=LIFE):
    return State(rule, generation, from_cells(live))


def marked(mask):
    return {(x, y) for y, x in np.argwhere(mask).tolist()}


def white_pixels(image):
    return marked((np.asarray(image.convert("RGB")) == WHITE).all(axis=2))


def opened(data):
    return Image.open(io.BytesIO(data))


@pytest.mark.parametrize("origin", [0, -70, 2**100 - 50])
@pytest.mark.parametrize("zoom", [1, 3])
def test_a_png_is_its_cells_pixel_for_pixel(origin, zoom):
    live = soup(1, 120, 90)
    state = state_of((origin + x, origin + y) for x, y in live)
    image = opened(raster.png(state, 100 * zoom, Box(origin + 10, origin + 5, 100, 70)))
    assert image.size == (100 * zoom, 70 * zoom)
    everywhere = np.ndindex(*image.size)
    assert white_pixels(image) == {(x, y) for x, y in everywhere if (10 + x // zoom, 5 + y // zoom) in live}


def test_a_small_pattern_gets_a_margin_and_grid_lines():
    image = opened(raster.png(state_of(GLIDER), 70))
    assert image.size == (70, 70)
    inside = list(np.ndindex(13, 13))
    assert white_pixels(image) == {(14 + 14 * x + i, 14 + 14 * y + j) for x, y in GLIDER for i, j in inside}


@given(
    st.sets(st.tuples(st.integers(-300, 300), st.integers(-300, 300)), max_size=60),
    st.builds(view.View, st.integers(0, 11), *[st.integers(-40, 10)] * 2, *[st.integers(1, 90)] * 2),
)
def test_each_dot_counts_its_own_cells(live, seen):
    counts = Counter(((x >> seen.level) - seen.left, (y - 1 >> seen.level) - seen.top) for x, y in live)
    expected = [[counts[x, y] for x in range(seen.width)] for y in range(seen.height)]
    assert np.floor(np.exp2(density.log_populations(from_cells(live), seen)) + 0.01).tolist() == expected


@given(
    st.builds(Box, *[st.integers(-(10**9), 10**9)] * 2, *[st.integers(1, 10**9)] * 2), st.integers(16, 900)
)
def test_a_picture_holds_its_box_within_its_size(box, size):
    seen, zoom = raster.framing(box, size, with_margin=True)
    assert view.around([seen.box, box]) == seen.box
    assert zoom >= 1 and max(seen.width, seen.height) * zoom <= size


def test_denser_is_brighter():
    bands = {(x + 64 * band, y) for band in range(3) for x, y in soup(band, 64, 64, 0.05 + 0.3 * band)}
    shades = density.brightness(from_cells(bands), view.View(4, 0, 0, 12, 3))
    assert 0 < shades[:, :4].max() < shades[:, 4:8].min() < shades[:, 4:8].max() < shades[:, 8:].min()


@pytest.mark.parametrize("level", [20, 2000])
def test_a_lone_glider_shows_beside_a_solid_block(level):
    solid, lone = tile(b"\xff" * TILE_BYTES), from_cells(GLIDER)
    while solid.level < level:
        solid = join(solid, solid, solid, solid)
    state = State(LIFE, 0, union(solid, shift(lone, 1 << level, 1 << level)))
    pixels = np.asarray(opened(raster.png(state, 64)).convert("L"))
    assert pixels[-8:, -8:].max() > 200
    assert terminal.draw(state, 40, 22).splitlines()[-3].strip()


def test_nothing_finer_than_a_dot_or_out_of_view_is_loaded():
    class Counting:
        def __init__(self):
            self.levels = Counter()

        def load(self, stubs):
            for stub in stubs:
                self.levels[stub.level] += 1
                part = stub.population // 4
                children = (
                    Node(stub.level - 1, stub.digest + bytes([q]), part, None, self) for q in range(4)
                )
                stub.content = tuple(children)

    loader = Counting()
    dots = density.brightness(Node(40, b"root", 4**38, None, loader), view.View(20, 0, 0, 16, 16))
    assert dots.all()
    assert (min(loader.levels), loader.levels[21]) == (21, 64)


def test_an_empty_universe_has_a_picture():
    assert white_pixels(opened(raster.png(state_of([])))) == set()
    assert "population 0" in terminal.draw(state_of([]))


@pytest.mark.parametrize(("size", "error"), [(0, InputError), (10**6, LimitError)])
def test_impossible_sizes_are_refused(size, error):
    with pytest.raises(error, match="size"):
        raster.png(state_of(GLIDER), size)
    with pytest.raises(error, match="columns"):
        terminal.draw(state_of(GLIDER), size, size)


def test_the_terminal_shows_small_patterns_in_blocks():
    assert terminal.draw(state_of(GLIDER)).splitlines() == [
        " ·██ ·",
        " · ·██",
        "██████",
        "B3/S23, generation 0, population 5",
        "3 x 3 from (0, 0), every cell shown",
    ]
    assert terminal.draw(state_of(GLIDER), 3, 4).splitlines()[:2] == [" ▀▄", "▀▀▀"]


def test_braille_is_its_cells_dot_for_dot():
    live = soup(2, 41, 39)
    places = (0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)
    assert live == {
        (2 * column + x, 4 * row + y)
        for row, line in enumerate(terminal.draw(state_of(live), 21, 12).splitlines()[:-2])
        for column, character in enumerate(line.replace(" ", "\u2800"))
        for bit, (x, y) in enumerate(places)
        if ord(character) >> bit & 1
    }


def test_the_caption_gives_the_scale_and_the_background():
    text = terminal.draw(state_of({(0, 1), (600, 1)}, 10**4999 + 1, parse_rule("B03/S23")))
    assert "generation 1.0000e+4999, population 2, dead cells on a live background" in text
    assert text.endswith("604 x 4 from (0, 1), a dot is 4 x 4 cells")


def glider_states(count):
    return [state_of(naive_step(GLIDER, LIFE.table, generation), generation) for generation in range(count)]


def test_a_gif_is_its_cells_frame_by_frame():
    frames = ImageSequence.Iterator(opened(animation.gif(glider_states(9), 16, Box(0, 0, 16, 16))))
    assert list(map(white_pixels, frames)) == [naive_step(GLIDER, LIFE.table, time) for time in range(9)]


def test_a_gif_follows_a_spaceship():
    data = animation.gif(glider_states(9), 100, motion=animation.Motion(4, 1, 1))
    frames = [frame.convert("RGB").tobytes() for frame in ImageSequence.Iterator(opened(data))]
    assert frames[:5] == frames[4:]
    assert len(set(frames)) == 4


@pytest.mark.parametrize(
    ("frames", "step", "period", "expected"),
    [
        (None, None, 30, range(7, 37)),
        (None, 4, 30, range(7, 39, 4)),
        (5, None, 30, range(7, 12)),
        (None, None, 2**21, range(7, 7 + 2**21, 2**13)),
        (None, None, None, range(7, 107)),
    ],
)
def test_frames_default_to_one_period(frames, step, period, expected):
    assert animation.frame_generations(7, frames, step, period and animation.Motion(period)) == expected


def test_too_large_an_animation_is_refused():
    with pytest.raises(LimitError, match="frames"):
        animation.frame_generations(0, 10**9, 1, None)
    with pytest.raises(LimitError, match="pixels"):
        animation.gif(glider_states(1) * 100, 8192, Box(0, 0, 8192, 8192))


def test_the_camera_holds_still_until_the_cells_leave_it():
    camera = view.following(None, Box(0, 0, 3, 3))
    assert view.following(camera, Box(2, 2, 3, 3)) == view.following(camera, None) == camera
    assert view.following(camera, Box(20, 0, 3, 3)) == camera._replace(x=camera.x + 20)
