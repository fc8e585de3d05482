"""Work that never reaches the engine obeys the time limit and the stop event too."""

import threading

import pytest

import lifestore
from lifestore import Stopped, Universe
from lifestore.pictures import raster
from tests.cli.running import in_new_process


@pytest.mark.parametrize(
    "call",
    [
        lambda glider, _: glider.query(10**1000),
        lambda glider, _: glider.at(0, window=(0, 0, 2, 2)),
        lambda glider, _: glider.identify(),
        lambda glider, _: list(glider.series([0] * 9)),
        lambda glider, folder: glider.export(folder / "out.rle"),
        lambda glider, folder: glider.export(folder / "out.png"),
        lambda glider, folder: glider.export(folder / "out.gif"),
    ],
)
def test_stored_and_derived_answers(call, tmp_path):
    with lifestore.open(":memory:", stop=(stop := threading.Event())) as store:
        store["glider"].analyze()
        stop.set()
        with pytest.raises(Stopped):
            call(store["glider"], tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_an_animation_stops_between_the_frames_that_it_draws(tmp_path, monkeypatch):
    stop, drawn, real = threading.Event(), [], raster.image
    monkeypatch.setattr(raster, "image", lambda *args: drawn.append(stop.set()) or real(*args))
    with lifestore.open(":memory:", stop=stop) as store, pytest.raises(Stopped):
        store["acorn"].export(tmp_path / "acorn.gif", frames=20)
    assert len(drawn) == 1


def test_a_series_does_not_put_its_consumer_under_its_deadline():
    with lifestore.open(":memory:") as store:
        frames = store["glider"].frames([0, 1], time_limit=0)
        assert next(frames).shift(1, 1).advance(10**6).population == 5
        with pytest.raises(Stopped):
            next(frames)


def test_analyzing_gliders_far_apart(tmp_path):
    glider = Universe.from_apgcode("xq4_153")
    (glider | glider.flip().shift(10**5000 - 9, 0)).save(path := tmp_path / "far.mc")
    assert in_new_process("analyze", path, "--time-limit", 1, timeout=120).exit_code == 4
