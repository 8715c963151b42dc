"""A DEM as seen from the image's grid: derived at its own resolution, then interpolated."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine

from beliefmap.compiled import Floats
from beliefmap.errors import InputError
from beliefmap.features.terrain import interpolate, pixel_gradient, surroundings
from beliefmap.geo.grid import Grid, Window
from beliefmap.geo.rasters import Raster, RasterLike, open_raster
from beliefmap.notes import note

FOOT = 0.3048
_UNITS = {"m": 1.0, "meter": 1.0, "metre": 1.0, "ft": FOOT, "foot": FOOT, "feet": FOOT, "us survey foot": 1200 / 3937}
_REAL_HEIGHTS = -9000, 30000  # in metres or feet; beyond are untagged fill values such as −9999 and 32767
_NEARBY, _MAX_HALO = 300.0, 150  # the surroundings of `position`: metres, and at most this many cells
_REGION = 5000.0  # metres
_NODES = 32  # pixels between exactly projected points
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
        own = self.raster.grid
        transform = own.transform * Affine.scale(self.cols, self.rows)
        return Grid(-(-own.height // self.rows), -(-own.width // self.cols), transform, own.crs)

    def read(self, window: Window) -> Floats:
        heights = np.full(window.shape, np.nan, np.float32)
        if inside := window.overlap(self.grid.window):
            side = max(1, _READ // max(self.rows, self.cols))
            for row in range(inside.row, inside.row + inside.height, side):
                for col in range(inside.col, inside.col + inside.width, side):
                    if piece := Window(row, col, side, side).overlap(inside):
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


class _Placement:
    """Where the pixels of one grid lie on another."""

    def __init__(self, grid: Grid, onto: Grid) -> None:
        self.grid, self.onto, self.projection = grid, onto, None
        if grid.crs != onto.crs:
            from pyproj import Transformer

            self.projection = Transformer.from_crs(grid.crs, onto.crs, always_xy=True)

    def exact(self, rows: Floats, cols: Floats) -> Floats:
        """(2, rows, cols) fractional rows and columns, whole at pixel centres; NaN where the projection fails."""
        x, y = self.grid.transform * tuple(np.meshgrid(cols + 0.5, rows + 0.5))
        with np.errstate(invalid="ignore"):
            if self.projection:
                x, y = self.projection.transform(x, y)
            if self.onto.crs and self.onto.crs.is_geographic:  # one DEM counts longitudes to 180, another to 360
                middle = (self.onto.transform * (self.onto.width / 2, self.onto.height / 2))[0]
                x = x - 360 * np.round((x - middle) / 360)
            places = np.array((~self.onto.transform * (x, y))[::-1]) - 0.5
        return np.where(np.isfinite(places), places.round(6), np.nan)

    def lattice(self, count: int) -> Floats:
        """The places of `count` by `count` pixels spread over the whole grid."""
        return self.exact(np.linspace(0, self.grid.height - 1, count), np.linspace(0, self.grid.width - 1, count))

    def locate(self, window: Window) -> Floats:
        """Like `exact`, but interpolated between nodes that are fixed to the scene and not to the window."""
        rows, cols = window.row + np.arange(window.height), window.col + np.arange(window.width)
        places = self.exact(*(_NODES * np.arange(at[0] // _NODES, at[-1] // _NODES + 2.0) for at in (rows, cols)))
        for axis, at, shape in ((2, cols, (-1,)), (1, rows, (-1, 1))):
            node = at // _NODES - at[0] // _NODES
            rise = np.diff(places, axis=axis).take(node, axis)
            rise *= (at % _NODES / _NODES).reshape(shape)
            places = np.add(places.take(node, axis), rise, out=rise)
        return places

    def around(self, places: Floats, margin: int = 0) -> Window | None:
        """The cells that interpolation at `places` needs, or None if all lie off the grid."""
        flat = places.reshape(2, -1)
        corners = np.floor([np.fmin.reduce(flat, axis=1), np.fmax.reduce(flat, axis=1)])
        if np.isnan(corners).any():
            return None
        top, left, bottom, right = map(int, corners.ravel())
        return Window(top, left, bottom - top + 2, right - left + 2).grow(margin).overlap(self.onto.window.grow(1))


@dataclass(frozen=True)
class Region:
    """The mean height of the land for kilometres around, which tells a plateau from a plain."""

    placement: _Placement
    window: Window
    means: Floats

    def read(self, window: Window) -> Floats:
        return interpolate(self.means[None], self.window.row, self.window.col, *self.placement.locate(window))[0]


@dataclass(frozen=True)
class Terrain:
    cells: _Cells
    placement: _Placement
    cell_size: tuple[float, float]  # metres down and across, at the scene

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(self.cells.raster.paths)

    @property
    def radius(self) -> float:
        """How far, in metres, the surroundings of `Relief.position` reach."""
        return min(max(_NEARBY, *self.cell_size), _MAX_HALO * min(self.cell_size))

    def read(self, window: Window) -> Relief:
        places = self.placement.locate(window)
        needed = self.placement.around(places)
        if needed is None:
            return Relief(*np.full((5, *window.shape), np.nan, np.float32))
        elevation, slope, east, north, position = interpolate(self._derive(needed), needed.row, needed.col, *places)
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
        (col_east, col_north), (row_east, row_north) = steps(self.cells.grid, window)
        area = col_east * row_north - col_north * row_east
        east = (per_row * col_north - per_col * row_north) / area
        north = (per_col * row_east - per_row * col_east) / area
        slope = np.arctan(np.sqrt(east * east + north * north)) * np.float32(180 / np.pi)
        position = heights[inner] - surroundings(heights, rows, cols)[inner]
        return np.stack([heights[inner], slope, east, north, position])

    def region(self) -> Region:
        """Read the DEM once, coarsely, around the whole scene."""
        grid, (down, across) = self.placement.grid, self.cell_size
        size = max(_REGION / 20, max(grid.height * down, grid.width * across) / 1000)
        rows, cols = max(1, round(size / down)), max(1, round(size / across))
        cells = replace(self.cells, rows=self.cells.rows * rows, cols=self.cells.cols * cols)
        placement = _Placement(grid, cells.grid)
        reach = max(1, round(_REGION / (rows * down))), max(1, round(_REGION / (cols * across)))
        window = placement.around(placement.lattice(65), max(reach)) or cells.grid.window
        return Region(placement, window, surroundings(cells.read(window), *reach, samples=20))


def open_terrain(dem: RasterLike, grid: Grid, *, unit: str | None = None) -> Terrain:
    """Open a DEM on any grid. `unit`, "m" or "ft", overrides what the file says of its heights."""
    raster = open_raster(dem, role="DEM")
    if raster.count != 1:
        raise InputError(f"The DEM has {raster.count} bands. Give a raster with one band of heights.")
    if raster.grid.crs is None or grid.crs is None:
        raster = raster.on(grid, "bilinear")
    if grid.crs is None:
        note("The image has no CRS, so the DEM's slopes are relative, not in true degrees.")
    placement = _Placement(grid, raster.grid)
    places = placement.lattice(129).reshape(2, -1)
    covered = ((places > -0.5) & (places < np.array(raster.grid.window.shape)[:, None] - 0.5)).all(axis=0)
    if not covered.any():
        raise InputError(
            f"The DEM misses the image. The DEM is {raster.grid.describe()}; the image is {grid.describe()}."
        )
    if covered.mean() < 0.95:
        note(f"The DEM covers {covered.mean():.0%} of the image. Elsewhere the terrain gives no evidence.")

    row, col = map(round, np.median(places[:, covered], axis=1))
    pixel = min(pixel_size(grid, grid.height // 2, grid.width // 2))
    down, across = pixel_size(raster.grid, row, col)
    # A DEM much finer than the image is averaged first: the slope of a pixel is not that of a boulder in it.
    rows, cols = (max(1, int(pixel / size + 0.05)) for size in (down, across))
    cells = _Cells(raster, _height_unit(raster, unit, Window(row, col, 1, 1).grow(256)), rows, cols)
    return Terrain(cells, _Placement(grid, cells.grid), (down * rows, across * cols))


def _height_unit(raster: Raster, unit: str | None, sample: Window) -> float:
    """Metres in one unit of height: as the user says, as the file says, or as its CRS and values suggest."""
    if unit is not None:
        if unit.lower() not in _UNITS:
            raise InputError(f"The DEM's unit must be m or ft, not {unit!r}.")
        return _UNITS[unit.lower()]
    if raster.paths:
        with rasterio.open(raster.paths[0]) as dataset:  # GDAL gives a vertical CRS's unit here too
            tagged = (dataset.units[0] or "").lower().removesuffix("s")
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


def steps(grid: Grid, window: Window) -> list[list[Floats]]:
    """Metres east and north moved by one column, then by one row; map units where there is no CRS."""
    a, b, _, d, e, _ = grid.transform[:6]
    steps = grid.ground_steps(window) if grid.crs else ((a, d), (b, e))
    return [[np.asarray(metres, np.float32) for metres in step] for step in steps]


def pixel_size(grid: Grid, row: int, col: int) -> tuple[float, float]:
    across, down = (np.hypot(*step).item() for step in steps(grid, Window(row, col, 1, 1)))
    return down, across
