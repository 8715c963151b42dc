"""Cutting a grid into tiles, and running a function on each."""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TypeVar

from beliefmap.errors import InputError
from beliefmap.geo.grid import Grid, Window
from beliefmap.geo.writing import usable_cores
from beliefmap.notes import track
from beliefmap.tiling.threads import Pool, thread_pool

T = TypeVar("T")

TILE_MEMORY = 384 * 2**20  # bytes a worker: two of them, the libraries and GDAL's cache stay under 1.5 GiB
SIDES = (1024, 768, 512, 256, 192, 128, 96, 64, 32)  # the larger ones are whole blocks of the files we write
SHARED_SIDE = 256  # below this, halos cost more than another core gains


@dataclass(frozen=True)
class Sweep:
    """How to spread work over a raster: on `workers` threads or on the Dask cluster at `scheduler`."""

    workers: int | None = None
    tile: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        for name, value in (("workers", self.workers), ("tile", self.tile)):
            if value is not None and value < 1:
                raise InputError(f"--{name} must be 1 or more, not {value}.")
        if self.scheduler is not None and not find_spec("distributed"):
            raise InputError("--scheduler needs Dask. Install it with: pip install 'beliefmap[dask]'")

    @property
    def threads(self) -> int:
        return self.workers or usable_cores()

    def windows(self, grid: Grid, halo: int = 0, bytes_per_pixel: float = 64) -> list[Window]:
        """Tiles that cover the grid, row by row.

        They exclude the halo, which a tile function reads for itself. It only counts, with the function's
        peak `bytes_per_pixel`, towards the default size.
        """
        return list(grid.window.tiles(self.tile or self._side(grid, halo, bytes_per_pixel)))

    def run(
        self, function: Callable[[Window], T], windows: Sequence[Window], description: str
    ) -> Generator[tuple[Window, T], None, None]:
        """Yield each window with its result, in order. Closing the generator stops the work."""
        with self._pool(function) as pool:
            yield from track(zip(windows, _results(pool, windows), strict=True), len(windows), description)

    def _side(self, grid: Grid, halo: int, bytes_per_pixel: float) -> int:
        # Two whole tiles a worker, so that none is left alone with the last.
        shared = max(math.sqrt(grid.height * grid.width / (2 * self.threads)), SHARED_SIDE)
        return affordable_side(halo, bytes_per_pixel, shared if self.threads > 1 else math.inf)

    def _pool(self, function: Callable[[Window], T]) -> AbstractContextManager[Pool[T]]:
        if self.scheduler is None:
            return thread_pool(function, self.threads)
        from beliefmap.tiling.cluster import cluster_pool

        return cluster_pool(function, self.scheduler)


def affordable_side(halo: int, bytes_per_pixel: float, at_most: float = math.inf) -> int:
    """The largest tile that fits a worker's memory. One much narrower than its halo would only repeat work."""
    largest = min(math.sqrt(TILE_MEMORY / bytes_per_pixel) - 2 * halo, at_most)
    return next((side for side in SIDES if side <= max(largest, halo)), SIDES[-1])


def _results(pool: Pool[T], windows: Sequence[Window]) -> Iterator[T]:
    """Keep two tiles a thread in flight: enough that none idles, and a bound on the results that wait in memory."""
    pending: deque[Callable[[], T]] = deque()
    for window in windows:
        pending.append(pool.start(window))
        while len(pending) > 2 * pool.threads():
            yield pending.popleft()()
    while pending:
        yield pending.popleft()()
