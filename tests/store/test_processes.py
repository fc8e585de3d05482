"""Real processes on one store: side by side, killed, and out of disk."""

import json
import subprocess
import sys
import time

import numpy as np
import pytest

import lifestore as api
from benchmarks.kills import Job, kill_repeatedly
from lifestore.store import catalogue, runs, snapshots
from lifestore.store.database import Database
from lifestore.store.upkeep.backup import backup
from lifestore.store.upkeep.checking import check
from lifestore.store.upkeep.collecting import collect
from lifestore.tree.cells import cells
from tests.cli.running import COMMAND, answers, lifestore
from tests.store.building import BLINKER, GLIDER, add

TARGET = 20_000

WRITER = """
import sys
from pathlib import Path
from lifestore.store import catalogue
from lifestore.store.database import Database
from tests.store.building import add
me = int(sys.argv[2])
print(flush=True)
sys.stdin.read()
for i in range(15):
    with Database(Path(sys.argv[1])) as db:
        add(db, "shared", {(0, 0)})
        catalogue.tag(db, "shared", [f"{me}-{i}"])
        add(db, "clash", {(me, i)})
"""


@pytest.fixture(scope="module")
def chaos(tmp_path_factory):
    """A file that takes some tenths of a second to evolve, and the digest that it ends on."""
    file = tmp_path_factory.mktemp("chaos") / "chaos.rle"
    universe = api.Universe.from_numpy(
        np.random.default_rng(7).integers(2, size=(2500, 2500), dtype=np.uint8)
    )
    universe.save(file)
    return file, universe.advance(TARGET).state.root.digest.hex()


def evolving(file, target=TARGET):
    return ["evolve", str(file), "--to", str(target), "--checkpoint-every", "0.02"]


def start(arguments):
    return subprocess.Popen([*COMMAND, *arguments, "--json"], stdout=subprocess.PIPE, text=True)


def digest_from(process):
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0
    return json.loads(output)["digest"]


def test_four_processes_make_one_store_at_once_and_lose_no_update(db, request):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": request.config.rootpath}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, db.path, str(i)], **pipes) for i in range(4)]
    for writer in writers:
        with writer.stdout:
            writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait(timeout=300) for writer in writers] == [0] * 4
    assert len(catalogue.get(db, "shared").tags) == 60
    clashes = [catalogue.get(db, name) for name in catalogue.names(db, "clash")]
    assert {cell for first in snapshots.firsts(db, clashes) for cell in cells(first.root)} == {
        (me, i) for me in range(4) for i in range(15)
    }
    assert check(db).ok


def test_gc_backup_and_adding_during_two_runs_of_one_pattern(db, chaos, tmp_path):
    file, digest = chaos
    add(db, "glider", GLIDER)
    processes = [start(evolving(file)), start(evolving(file))]
    during = 0
    while any(process.poll() is None for process in processes):
        if runs.unfinished(db) and during < 3:
            during += 1
            backup(db, tmp_path / f"{during}.db")
            add(db, "blinker", BLINKER)
            collect(db, max_size=0)
        time.sleep(0.01)
    assert during
    assert [digest_from(process) for process in processes] == [digest, digest]
    assert answers("query", "chaos", "--stored-only")[0]["digest"] == digest
    assert (catalogue.names(db), runs.unfinished(db)) == (["blinker", "chaos", "glider"], [])
    with Database(tmp_path / "1.db") as copy:
        assert check(copy).ok
    assert check(db).ok


def test_a_disk_that_fills_stops_a_run_clearly_and_resume_finishes_it(db, chaos):
    pytest.importorskip("resource")
    file, digest = chaos
    assert lifestore("import", file).exit_code == 0
    room = db.path.stat().st_size + 100_000
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    script = [sys.executable, "-c", f"{limit}; from lifestore.cli import main; main()", *evolving(file)]
    full = subprocess.run(script, capture_output=True, text=True)
    assert full.returncode == 1
    assert "disk may be full" in full.stderr
    assert "Traceback" not in full.stderr
    assert check(db).ok
    assert answers("resume")[0]["digest"] == digest


@pytest.mark.parametrize("command", ["evolve", "import", "gc"])
def test_a_kill_leaves_a_sound_store_and_the_job_can_be_finished(command, chaos, tmp_path):
    file, _ = chaos
    many = tmp_path / "many"
    many.mkdir()
    for i in range(1500 if command == "import" else 0):
        (many / f"{i % 1000}.{i // 1000}.rle").write_text(f"x = 0, y = 0\no{i + 1}bo!\n")
    job = {
        "evolve": Job(evolving(file)),
        "import": Job(["import", many]),
        "gc": Job(["gc", "--max-size", "0"], preparation=[evolving(file, 2000)]),
    }[command]
    assert kill_repeatedly(job, 2, tmp_path).faults == []


def test_a_merged_future_is_stored_and_carrying_it_on_loads_the_other_store_s_results(chaos, tmp_path):
    file, digest = chaos
    other = tmp_path / "other.db"
    answers("--db", other, *evolving(file))
    answers("--db", other, "evolve", "gosper-gun", "--to", "2^100")
    [merged] = answers("merge", other)
    assert merged["results"] >= merged["results_recomputed"] > 0
    [future] = answers("query", "chaos", "--at", TARGET)
    assert (future["origin"], future["digest"]) == ("stored", digest)
    assert answers("evolve", "gosper-gun", "--to", "2^101")[0]["results_loaded"] > 0
