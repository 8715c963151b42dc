"""On a real cluster of worker processes, over loopback."""

import os
import signal
import socket
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
from affine import Affine

import beliefmap
from beliefmap.errors import InputError
from beliefmap.geo.grid import Grid
from beliefmap.notes import collect_notes, note
from beliefmap.tiling import Sweep

distributed = pytest.importorskip("distributed")
WINDOWS = Sweep(tile=10).windows(Grid(60, 60, Affine.identity(), None))


def local_cluster(workers):
    return distributed.LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", scheduler_port=0, dashboard_address="127.0.0.1:0"
    )


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(2) as cluster:
        yield cluster


@pytest.fixture
def impatient(monkeypatch):
    for name in ("CONNECT_SECONDS", "WORKER_SECONDS", "POLL_SECONDS"):
        monkeypatch.setattr(f"beliefmap.tiling.cluster.{name}", 0.5)


def test_same_results_as_threads_when_a_worker_is_killed(cluster):
    def noise(window):
        note("From a worker.")
        return os.getpid(), np.random.default_rng([window.row, window.col]).random(window.shape)

    remote = []
    with collect_notes() as notes:
        for window, (process, values) in Sweep(scheduler=cluster.scheduler_address).run(noise, WINDOWS, "Test"):
            remote.append(values)
            assert process != os.getpid()
            if window == WINDOWS[5]:
                os.kill(process, signal.SIGKILL)
    np.testing.assert_array_equal(remote, [values for _, (_, values) in Sweep().run(noise, WINDOWS, "Test")])
    assert notes == ["From a worker."]
    assert not [name for name in cluster.scheduler.worker_plugins if name.startswith("beliefmap")]


def test_same_files_as_a_local_run(cluster):
    maps = list(np.random.default_rng(0).integers(1, 5, (3, 50, 70), np.uint8))
    local, remote = beliefmap.fuse(maps), beliefmap.fuse(maps, tile=16, scheduler=cluster.scheduler_address)
    files = [{path.name: path.read_bytes() for path in Path(result).glob("*.tif")} for result in (local, remote)]
    assert len(files[0]) == 7
    assert files[0] == files[1]


def test_the_function_is_sent_once(cluster):
    sent = []

    class Counted:
        def __reduce__(self):
            sent.append(1)
            return attrgetter, ("col",)

    results = list(Sweep(scheduler=cluster.scheduler_address).run(Counted(), WINDOWS, "Test"))
    assert results == [(window, window.col) for window in WINDOWS]
    assert len(sent) == 1


def test_a_workers_error_keeps_its_type(cluster):
    def fail(window):
        raise InputError("Truncated.")

    with pytest.raises(InputError, match="Truncated"):
        list(Sweep(scheduler=cluster.scheduler_address).run(fail, WINDOWS, "Test"))


def test_a_cluster_without_workers(impatient):
    with local_cluster(0) as empty, pytest.raises(InputError, match="no workers"):
        list(Sweep(scheduler=empty.scheduler_address).run(repr, WINDOWS, "Test"))


def test_an_unreachable_scheduler(impatient):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match=f"Cannot reach a Dask scheduler at {address}"):
            list(Sweep(scheduler=address).run(repr, WINDOWS, "Test"))


def test_a_malformed_address():
    with pytest.raises(InputError, match="unknown address scheme"):
        list(Sweep(scheduler="nonsense://127.0.0.1").run(repr, WINDOWS, "Test"))
