"""Local cores and a Dask cluster give the same fates, whatever happens to a worker."""

import os
import signal
import socket
import subprocess
import threading

import pytest

import lifestore
from lifestore import Universe
from lifestore.errors import LifestoreError, Stopped
from lifestore.evolution.settings import Settings
from lifestore.jobs import workers
from lifestore.queries.call import CallContext
from lifestore.store import results
from lifestore.tree import pickling
from lifestore.tree.cells import cells, from_cells
from tests.analysis.finding import GLIDER, bundled, moved, state_of
from tests.cli.running import COMMAND
from tests.support import soup

COUNT = 60


def filled(path):
    store = lifestore.open(path)
    with store.database.writing():
        for seed in range(COUNT):
            store.add(f"soup-{seed}", Universe(state_of(soup(seed, 6, 6))))
    return store


def stored_fates(store):
    return {name: store[name].fate for name in store}


@pytest.fixture(scope="module")
def expected():
    store = filled(":memory:")
    store.analyze(threads=1)
    return stored_fates(store)


def test_trees_of_any_depth_travel():
    deep = from_cells(GLIDER | moved(GLIDER, 10**1000, 0))
    sent = {"trees": [deep, from_cells([])], "state": state_of(GLIDER, "B36/S23:T9,9")}
    received = pickling.loads(pickling.dumps(sent))
    assert received == sent
    assert set(cells(received["trees"][0])) == set(cells(deep))


def _die_once(call, marker):
    if marker and not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return marker


def test_a_lost_local_worker_loses_no_job(tmp_path):
    jobs = [(number, tmp_path / "died" if number == 5 else None) for number in range(12)]
    with CallContext.in_memory(Settings(threads=2)) as call:
        finished = [pair for batch in workers.run_all(call, _die_once, jobs) for pair in batch]
    assert sorted(finished) == jobs and (tmp_path / "died").exists()


def test_workers_do_not_outlive_a_killed_caller(tmp_path):
    filled(tmp_path / "life.db").close()
    command = [*COMMAND, "--db", tmp_path / "life.db", "analyze", "--all", "--threads", "2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as caller:
        caller.stdout.readline()
        caller.kill()
        # The workers inherited the pipe, so it ends only when they have.
        caller.communicate(timeout=60)
    assert any(stored_fates(lifestore.open(tmp_path / "life.db")).values())


def _double(call, number):
    return 2 * number


def test_a_slow_batch_is_handed_in_by_parts(monkeypatch):
    monkeypatch.setattr(workers, "_BATCH_SECONDS", -1)
    with CallContext.in_memory(Settings(threads=1)) as call:
        finished = list(workers.run_all(call, _double, zip("abc", range(3), strict=True), batch=2))
    assert finished == [[("a", 0)], [("b", 2)], [("c", 4)]]


def test_a_stopped_analysis_keeps_its_fates_and_goes_on(expected, tmp_path):
    stop, seen = threading.Event(), []
    with filled(tmp_path / "life.db") as store:
        with pytest.raises(Stopped):
            for analysed in store.analyzing(threads=2, stop=stop):
                seen.append(analysed.name)
                stop.set()
        rest = store.analyze(threads=1)
        assert rest and sorted([*seen, *rest]) == store.names()
        assert stored_fates(store) == expected


def test_a_stopped_search_is_carried_on(tmp_path):
    stop = threading.Event()
    with lifestore.open(tmp_path / "life.db") as store:
        with pytest.raises(Stopped):
            store["blom"].analyze(stop=stop, progress=lambda _: stop.set())
        assert store["blom"].fate.kind == "unknown" and store["blom"].fate.checked_to > 0
        assert store.analyze()["blom"].lifespan == 23314


def test_a_cluster_gives_the_same_fates_when_a_worker_is_killed(expected, cluster):
    store, victim = filled(":memory:"), next(iter(cluster.workers.values())).pid
    for number, _ in enumerate(store.analyzing(scheduler=cluster.scheduler_address)):
        if number == COUNT // 2:
            os.kill(victim, signal.SIGKILL)
    assert stored_fates(store) == expected


def test_workers_send_back_results(cluster):
    store = lifestore.open(":memory:")
    pattern = store.add("ship", Universe(state_of(bundled("cordership"))))
    assert pattern.analyze(period=96 << 20, scheduler=cluster.scheduler_address).period == 96
    assert results.any_for(store.database, pattern.rule.key)


def test_a_scheduler_that_does_not_answer(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(LifestoreError, match="no Dask scheduler answers"):
            lifestore.open(":memory:").analyze(
                ["glider"], scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}"
            )
