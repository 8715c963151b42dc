"""What every raster offers, whatever holds its pixels, and the same raster seen from another grid."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from beliefmap.errors import InputError
from beliefmap.geo.crs import Coordinates, full_turn
from beliefmap.geo.grid import Grid, Window, interpolate
from beliefmap.notes import note

Pixels = NDArray[np.float32]
Resampling = Literal["nearest", "bilinear"]

HUGE = np.float32(1e30)  # no measurement is this large; fill values such as −3.4e38 and 9.97e36 are
MAX_SOURCE_PIXELS = 2**22  # read at once for resampling


class Raster(ABC):
    """Bands on a grid, read as float32 with NaN for missing data."""

    title: str  # what messages call it
    grid: Grid
    names: tuple[str, ...]  # "" for a band with none
    paths: tuple[Path, ...] = ()
    eight_bit = False  # stored as unscaled bytes

    @property
    def count(self) -> int:
        return len(self.names)

    def read(self, window: Window, bands: Sequence[int] | None = None) -> Pixels:
        """(bands, rows, cols), NaN beyond the grid. Bands count from 0."""
        bands = range(self.count) if bands is None else bands
        inside = window.overlap(self.grid.window)
        if inside == window:
            return self._read(window, bands)
        values = np.full((len(bands), *window.shape), np.nan, np.float32)
        if inside:
            values[:, *inside.within(window)] = self._read(inside, bands)
        return values

    def on(self, grid: Grid, resampling: Resampling = "nearest") -> "Raster":
        """This raster on another grid. A pixel's value does not depend on the window that it is read in."""
        return self if grid == self.grid else _Regridded(self, grid, resampling)

    @abstractmethod
    def _read(self, window: Window, bands: Sequence[int]) -> Pixels:
        """A new array for a window that lies inside the grid."""


def decode(stored: NDArray[Any], out: Pixels, nodata: float | None, scale: float, offset: float) -> None:
    """Write one band's stored numbers to `out` as measurements: stored × scale + offset, or NaN."""
    with np.errstate(over="ignore", invalid="ignore"):
        out[...] = stored if (scale, offset) == (1, 0) else stored * np.float64(scale) + offset
        if stored.dtype.kind == "f":
            np.copyto(out, np.nan, where=abs(stored) > HUGE)
        if nodata is not None and not np.isnan(nodata):
            np.copyto(out, np.nan, where=stored == float(nodata))


class _Regridded(Raster):
    def __init__(self, source: Raster, grid: Grid, resampling: Resampling) -> None:
        self.title, self.names, self.paths, self.eight_bit = source.title, source.names, source.paths, source.eight_bit
        self.grid, self._source, self._resampling = grid, source, resampling
        self._origin = _placed(source, grid)
        rows, cols = self._project(*grid.landmarks(21))
        # Round a pole, or at the edge of a world map, longitudes jump, and so cannot be interpolated.
        longitudes, turn = self._origin.coordinates(rows, cols)[0], full_turn(self._origin.crs)
        self._knot_step = 1 if turn and np.fmax.reduce(longitudes) - np.fmin.reduce(longitudes) > turn / 2 else 16
        self._wraps = bool((abs(self._origin.wrap_columns(cols) - cols) > 0).any())
        self._shift = None if self._wraps else grid.shift_on(self._origin)
        self._affine = grid.crs is None or self._origin.crs in (None, grid.crs)
        self._upright = self._affine and not any(g.transform.b or g.transform.d for g in (grid, self._origin))

    def _read(self, window: Window, bands: Sequence[int]) -> Pixels:
        if self._shift:
            return self._source.read(
                Window(window.row + self._shift[0], window.col + self._shift[1], *window.shape), bands
            )
        rows, cols = self._positions(window)
        top, left = int(np.floor(rows.min())) - 1, int(np.floor(cols.min())) - 1
        needed = Window(top, left, int(rows.max()) + 2 - top, int(cols.max()) + 2 - left)
        if needed.height * needed.width > MAX_SOURCE_PIXELS:
            values = np.empty((len(bands), *window.shape), np.float32)
            for part in window.tiles((max(window.shape) + 1) // 2):
                values[:, *part.within(window)] = self._read(part, bands)
            return values
        block = self._source.read(needed, bands).reshape(len(bands), -1)

        def at(rows: Coordinates, cols: Coordinates) -> Pixels:
            return block.take((rows.astype(np.intp) - top) * needed.width + (cols.astype(np.intp) - left), axis=1)

        # The nudge settles centres that fall on an edge the same way, whatever the rounding.
        nearest = at(np.floor(rows + 1e-6), np.floor(cols + 1e-6))
        if self._resampling == "nearest":
            return nearest
        above, before = np.floor(rows - 0.5), np.floor(cols - 0.5)
        down, across = (rows - 0.5 - above).astype(np.float32), (cols - 0.5 - before).astype(np.float32)
        values = nearest.copy()
        for row, row_weight in (above, 1 - down), (above + 1, down):
            for col, col_weight in (before, 1 - across), (before + 1, across):
                # A missing neighbour counts as the nearest pixel, so that gaps do not grow.
                change = at(row, col) - nearest
                values += np.where(np.isnan(change), 0, change) * (row_weight * col_weight)
        return values

    def _positions(self, window: Window) -> tuple[Coordinates, Coordinates]:
        """Where the window's pixel centres fall in the source; just beyond its edge for all that miss it."""
        rows = np.arange(window.row, window.row + window.height, dtype=np.float64)[:, None] + 0.5
        cols = np.arange(window.col, window.col + window.width, dtype=np.float64)[None] + 0.5
        if self._upright:
            rows, cols = self._project(rows, np.zeros(1))[0], self._project(np.zeros(1), cols)[1]
        elif self._affine:
            rows, cols = self._project(rows, cols)
        else:
            rows, cols = interpolate(self._project, window, self._knot_step)
        if self._wraps:
            cols = self._origin.wrap_columns(cols)
        return np.fmin(np.fmax(rows, -1), self._origin.height + 1), np.fmin(np.fmax(cols, -1), self._origin.width + 1)

    def _project(self, rows: Coordinates, cols: Coordinates) -> tuple[Coordinates, Coordinates]:
        return self.grid.positions_on(self._origin, rows, cols)


def _placed(source: Raster, grid: Grid) -> Grid:
    """The source's grid, with what it lacks taken from the target. Refuses one that is somewhere else."""
    own = source.grid
    if not (own.georeferenced and grid.georeferenced):
        if own.window != grid.window:
            raise InputError(
                f"{source.title} ({own.describe()}) cannot be placed on the image ({grid.describe()}). "
                "Without georeferencing, both need the same size."
            )
        note(f"{source.title} is laid on the image pixel for pixel, since only one of them is georeferenced.")
        return grid
    if not (_reaches(own, grid) or _reaches(grid, own)):
        raise InputError(
            f"{source.title} misses the image. It covers {own.extent()}; the image covers {grid.extent()}."
        )
    if (own.crs is None) != (grid.crs is None):
        note(f"Only one of {source.title} and the image has a CRS: they are taken to share it.")
        return replace(own, crs=grid.crs)
    return own


def _reaches(grid: Grid, other: Grid) -> bool:
    rows, cols = grid.positions_on(other, *grid.landmarks(21))
    return bool((rows > 0).any() and (rows < other.height).any() and (cols > 0).any() and (cols < other.width).any())
