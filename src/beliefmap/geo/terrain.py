"""A DEM as seen from the image's grid: derived at its own resolution, then interpolated."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from affine import Affine

from beliefmap.compiled import Floats
from beliefmap.errors import InputError
from beliefmap.features.terrain import pixel_gradient, surroundings, warp
from beliefmap.geo.files import FileRaster
from beliefmap.geo.grid import Grid, Window
from beliefmap.geo.rasters import Raster, RasterLike, open_raster
from beliefmap.notes import note

FOOT = 0.3048
_UNITS = {"m": 1.0, "meter": 1.0, "metre": 1.0, "ft": FOOT, "foot": FOOT, "feet": FOOT, "us survey foot": 1200 / 3937}
_REAL_HEIGHTS = -9000, 30000  # in metres or feet; beyond are untagged fill values such as −9999 and 32767
_NEARBY, _MAX_HALO = 300.0, 150  # the surroundings of `position`: metres, and at most this many cells
_REGION = 5000.0  # metres
_KNOTS = 32  # pixels between exactly projected points
_READ = 2048  # the side of the largest piece of a DEM held at once


@dataclass(frozen=True)
class Relief:
    """The ground under a window, as float32 planes."""

    elevation: Floats  # m
    slope: Floats  # degrees
    east: Floats  # with `north`, the unit vector downhill; 0 on flats
    north: Floats
    position: Floats  # m above the surroundings


@dataclass(frozen=True)
class _Cells:
    """A DEM in metres, averaged over blocks of `rows` by `cols` pixels."""

    raster: Raster
    metres: float  # in one unit of height
    rows: int = 1
    cols: int = 1

    @property
    def grid(self) -> Grid:
        return _coarser(self.raster.grid, self.rows, self.cols)

    def read(self, window: Window) -> Floats:
        heights = np.full(window.shape, np.nan, np.float32)
        if inside := window.overlap(self.grid.window):
            for piece in inside.tiles(max(1, _READ // max(self.rows, self.cols))):
                heights[piece.within(window)] = self._means(piece) * np.float32(self.metres)
        return heights

    def _means(self, piece: Window) -> Floats:
        rows, cols = self.rows, self.cols
        z = self.raster.read(Window(piece.row * rows, piece.col * cols, piece.height * rows, piece.width * cols))[0]
        valid = (z > _REAL_HEIGHTS[0]) & (z < _REAL_HEIGHTS[1])
        if rows == cols == 1:
            return np.where(valid, z, np.nan)
        # Whole numbers add exactly, in whatever order NumPy takes them.
        totals, counts = (
            plane.reshape(piece.height, rows, -1).sum(axis=1, dtype=np.float64).reshape(*piece.shape, cols).sum(axis=2)
            for plane in (np.rint(np.where(valid, z, 0) * 4096), valid)
        )
        means: Floats = totals / np.where(counts > 0, counts * 4096, np.nan)
        return means.astype(np.float32)


def _coarser(grid: Grid, rows: int, cols: int) -> Grid:
    transform = Affine(*np.multiply(grid.transform[:6], (cols, rows, 1) * 2).tolist())
    return Grid(-(-grid.height // rows), -(-grid.width // cols), transform, grid.crs)


def _resample(derive: Callable[[Window], Floats], count: int, source: Grid, grid: Grid, window: Window) -> Floats:
    """The `count` planes that `derive` gives on `source`, under a window of `grid`.

    Only knots are projected exactly. They are fixed to the scene, so the window does not change a pixel's value.
    """
    cover = window.aligned(_KNOTS)
    rows, cols = np.mgrid[: cover.height + 1 : _KNOTS, : cover.width + 1 : _KNOTS] + 0.5
    knots = _places(grid, source, cover.row + rows, cover.col + cols)
    if needed := _needed(knots, source):
        return warp(derive(needed), needed.row, needed.col, knots, _KNOTS, window.within(cover))
    return np.full((count, *window.shape), np.nan, np.float32)


def _places(grid: Grid, onto: Grid, rows: Floats, cols: Floats) -> Floats:
    """Fractional rows and columns on another grid, whole at its pixel centres. Rounding keeps aligned grids exact."""
    return (np.array(grid.positions_on(onto, rows, cols)) - 0.5).round(6)


def _needed(places: Floats, grid: Grid, margin: int = 0) -> Window | None:
    """The cells that interpolation at `places` needs, or None if all lie off the grid."""
    flat = places.reshape(2, -1)
    corners = np.floor([np.fmin.reduce(flat, axis=1), np.fmax.reduce(flat, axis=1)])
    if np.isnan(corners).any():
        return None
    top, left, bottom, right = map(int, corners.ravel())
    return Window(top, left, bottom - top + 2, right - left + 2).grow(margin).overlap(grid.window.grow(1))


@dataclass(frozen=True)
class Region:
    """The mean height of the land for kilometres around, which tells a plateau from a plain."""

    grid: Grid  # the image's
    coarse: Grid
    window: Window  # the part of `coarse` that `means` covers
    means: Floats

    def read(self, window: Window) -> Floats:
        means: Floats = _resample(self._cut, 1, self.coarse, self.grid, window)[0]
        return means

    def _cut(self, window: Window) -> Floats:
        means = np.full((1, *window.shape), np.nan, np.float32)
        if known := window.overlap(self.window):
            means[0][known.within(window)] = self.means[known.within(self.window)]
        return means


@dataclass(frozen=True)
class Terrain:
    grid: Grid  # the image's
    cells: _Cells
    cell_size: tuple[float, float]  # metres down and across, at the scene

    @property
    def paths(self) -> tuple[Path, ...]:
        return self.cells.raster.paths

    @property
    def radius(self) -> float:
        """How far, in metres, the surroundings of `Relief.position` reach."""
        return min(max(_NEARBY, *self.cell_size), _MAX_HALO * min(self.cell_size))

    def read(self, window: Window) -> Relief:
        elevation, slope, east, north, position = _resample(self._derive, 5, self.cells.grid, self.grid, window)
        length = np.maximum(np.sqrt(east * east + north * north), np.float32(1e-18))
        east /= length
        north /= length
        return Relief(elevation, slope, east, north, position)

    def _derive(self, window: Window) -> Floats:
        """The planes of a Relief on the DEM's cells, the downhill vector not yet of unit length."""
        rows, cols = (max(1, round(self.radius / size)) for size in self.cell_size)
        outer = window.grow(max(rows, cols))
        heights, inner = self.cells.read(outer), window.within(outer)
        per_col, per_row = pixel_gradient(heights[window.grow(1).within(outer)])[:, 1:-1, 1:-1]
        planes = np.empty((5, *window.shape), np.float32)
        elevation, slope, east, north, position = planes
        for downhill, (by_col, by_row) in zip((east, north), self._steps_per_metre(window), strict=True):
            downhill[:] = -(per_col * by_col + per_row * by_row)
        elevation[:] = heights[inner]
        slope[:] = np.arctan(np.sqrt(east * east + north * north)) * np.float32(180 / np.pi)
        position[:] = elevation - surroundings(heights, rows, cols)[inner]
        return planes

    def _steps_per_metre(self, window: Window) -> Floats:
        """[columns, rows] crossed in a metre east, and in a metre north. A map's scale is constant over a kilometre."""
        side = int(np.clip(1000 / max(self.cell_size), 1, 32)) if self.grid.crs else 1
        cover = window.aligned(side)
        blocks = Window(cover.row // side, cover.col // side, cover.height // side, cover.width // side)
        (a, b), (c, d) = _coarser(self.cells.grid, side, side).ground_steps(blocks)
        inverse = (np.array([[d, -b], [-c, a]]) * side / np.where(a * d == b * c, np.nan, a * d - b * c)).astype(
            np.float32
        )
        rows, cols = window.within(cover)
        steps: Floats = inverse.repeat(side, axis=3)[..., cols].repeat(side, axis=2)[:, :, rows]
        return steps

    def region(self) -> Region:
        """Read the DEM once, coarsely, around the whole scene."""
        grid, (down, across) = self.grid, self.cell_size
        size = max(_REGION / 20, max(grid.height * down, grid.width * across) / 1000)
        rows, cols = max(1, round(size / down)), max(1, round(size / across))
        cells = replace(self.cells, rows=self.cells.rows * rows, cols=self.cells.cols * cols)
        reach = max(1, round(_REGION / (rows * down))), max(1, round(_REGION / (cols * across)))
        window = _needed(_places(grid, cells.grid, *grid.landmarks(65)), cells.grid, max(reach)) or cells.grid.window
        return Region(grid, cells.grid, window, surroundings(cells.read(window), *reach, samples=20))


def open_terrain(dem: RasterLike, grid: Grid, *, unit: str | None = None) -> Terrain:
    """Open a DEM on any grid. `unit`, "m" or "ft", overrides what the file says of its heights."""
    raster = open_raster(dem, role="DEM")
    if raster.count != 1:
        raise InputError(f"The DEM has {raster.count} bands. Give a raster with one band of heights.")
    raster.on(grid)  # refuses a DEM that lies elsewhere, and notes what is assumed below
    if not (raster.grid.georeferenced and grid.georeferenced):
        raster.grid = grid
    elif not (raster.grid.crs and grid.crs):
        raster.grid = replace(raster.grid, crs=grid.crs)
    if grid.crs is None:
        note("The image has no CRS, so the DEM's slopes are relative, not in true degrees.")
    places = _places(grid, raster.grid, *np.meshgrid(*(np.linspace(0.5, n - 0.5, 129) for n in grid.window.shape)))
    covered = ((places > -0.5) & (places < np.reshape(raster.grid.window.shape, (2, 1, 1)) - 0.5)).all(axis=0)
    if not covered.any():
        raise InputError(f"The DEM misses the image. It covers {raster.grid.extent()}; the image, {grid.extent()}.")
    if covered.mean() < 0.95:
        note(f"The DEM covers {covered.mean():.0%} of the image. Elsewhere the terrain gives no evidence.")

    row, col = map(round, np.median(places[:, covered], axis=1))
    pixel = min(pixel_size(grid))
    down, across = pixel_size(raster.grid, Window(row, col, 1, 1))
    # A DEM much finer than the image is averaged first: the slope of a pixel is not that of a boulder in it.
    rows, cols = (max(1, int(pixel / size + 0.05)) for size in (down, across))
    cells = _Cells(raster, _height_unit(raster, unit, Window(row, col, 1, 1).grow(256)), rows, cols)
    return Terrain(grid, cells, (down * rows, across * cols))


def _height_unit(raster: Raster, unit: str | None, sample: Window) -> float:
    """Metres in one unit of height: as the user says, as the file says, or as its CRS and values suggest."""
    if unit is not None:
        if unit.lower() not in _UNITS:
            raise InputError(f"The DEM's unit must be m or ft, not {unit!r}.")
        return _UNITS[unit.lower()]
    if isinstance(raster, FileRaster):  # GDAL reports the unit of a vertical CRS here too
        tagged = (raster.units[0] or "").lower().removesuffix("s")
        if tagged in _UNITS:
            return _UNITS[tagged]
    crs = raster.grid.crs
    if crs and crs.is_projected and abs(crs.linear_units_factor[1] - FOOT) < 1e-4:
        note("The DEM names no unit for its heights, so they are taken as feet, like its CRS. See --dem-unit.")
        return float(crs.linear_units_factor[1])
    if (_Cells(raster, 1).read(sample) > 8900).mean() > 0.01:
        note("The DEM's heights exceed Everest's in metres, so they are taken as feet. See --dem-unit.")
        return FOOT
    note("The DEM names no unit for its heights, so they are taken as metres. See --dem-unit.")
    return 1.0


def pixel_size(grid: Grid, pixel: Window | None = None) -> tuple[float, float]:
    """The height and width in metres of one pixel, by default the middle one."""
    steps = grid.ground_steps(pixel or Window(grid.height // 2, grid.width // 2, 1, 1))
    return np.hypot(*steps[1]).item(), np.hypot(*steps[0]).item()
