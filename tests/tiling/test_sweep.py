import threading

import numpy as np
import pytest
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

from beliefmap.errors import InputError
from beliefmap.geo.grid import Grid
from beliefmap.notes import collect_notes, note
from beliefmap.tiling import Sweep, sweep


def grid_of(height, width):
    return Grid(height, width, Affine.identity(), None)


@given(st.integers(1, 700), st.integers(1, 700), st.none() | st.integers(20, 800), st.integers(1, 8))
def test_tiles_cover_each_pixel_once(height, width, tile, workers):
    grid, visits = grid_of(height, width), np.zeros((height, width), int)
    for window in Sweep(workers, tile).windows(grid):
        assert window.overlap(grid.window) == window
        visits[window.within(grid.window)] += 1
    assert (visits == 1).all()


@pytest.mark.parametrize(
    ("size", "halo", "cost", "side"),
    [(10980, 0, 64, 1024), (10980, 40, 1000, 512), (10980, 16, 20000, 96), (489, 8, 64, 256)],
)
def test_default_tile_suits_the_memory_and_the_cores(size, halo, cost, side):
    first = Sweep(workers=2).windows(grid_of(size, size), halo, cost)[0]
    assert first.shape == (side, side)
    assert (side + 2 * halo) ** 2 * cost <= sweep.TILE_MEMORY


def test_tiles_run_side_by_side_and_return_in_order():
    meeting = threading.Barrier(2, timeout=20)

    def meet(window):
        meeting.wait()
        note("Said once.")
        return window.col, {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    windows = Sweep(tile=1).windows(grid_of(1, 10))
    with collect_notes() as notes, threadpool_limits(2):
        results = list(Sweep(workers=2).run(meet, windows, "Test"))
    assert [(window, col) for window, (col, _) in results] == list(zip(windows, range(10), strict=True))
    assert all(blas_threads <= {1} for _, (_, blas_threads) in results)
    assert notes == ["Said once."]


def test_work_in_flight_is_bounded_and_stops_with_its_reader():
    started = []
    tiles = Sweep(workers=2).run(started.append, Sweep(tile=1).windows(grid_of(1, 500)), "Test")
    next(tiles)
    tiles.close()
    assert 1 <= len(started) <= 5


def test_an_error_in_a_tile_stops_the_sweep():
    started = []

    def fail(window):
        started.append(window)
        raise InputError("Truncated.")

    with pytest.raises(InputError, match="Truncated"):
        list(Sweep(workers=2).run(fail, Sweep(tile=1).windows(grid_of(1, 500)), "Test"))
    assert len(started) <= 5


@pytest.mark.parametrize("option", ["workers", "tile"])
def test_zero_is_refused(option):
    with pytest.raises(InputError, match=f"--{option}"):
        Sweep(**{option: 0})


def test_missing_dask_names_the_extra(monkeypatch):
    monkeypatch.setattr(sweep, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"beliefmap\[dask\]"):
        Sweep(scheduler="tcp://127.0.0.1:1")
