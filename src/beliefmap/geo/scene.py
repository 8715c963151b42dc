"""A scene: the bands of one or more rasters on one grid. And what a model remembers of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import ceil, sqrt
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from beliefmap.errors import InputError
from beliefmap.geo.band_names import are_named, display_bands, find_bands, name_bands
from beliefmap.geo.bands import Pixels, Raster
from beliefmap.geo.crs import Coordinates
from beliefmap.geo.files import bounded_cache
from beliefmap.geo.grid import Grid, Window
from beliefmap.geo.rasters import RasterLike, open_raster
from beliefmap.geo.scales import ValueScale
from beliefmap.notes import note

MAX_BANDS = 1000
CELL = 256  # the lattice is read in cells of this side, the usual block of a tiled file
MAX_CELLS = 16  # along each axis


@dataclass(frozen=True)
class Scene:
    grid: Grid
    names: tuple[str, ...]
    origins: tuple[str, ...]  # for each band, the part of its file's name that the other files lack
    rasters: tuple[Raster, ...]
    bands: tuple[tuple[int, int], ...]  # for each band, its raster and its index there

    @property
    def count(self) -> int:
        return len(self.names)

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(path for raster in self.rasters for path in raster.paths)

    @property
    def eight_bit(self) -> bool:
        return all(self.rasters[raster].eight_bit for raster, _ in self.bands)

    def read(self, window: Window) -> Pixels:
        if len(self.rasters) == 1:
            return self.rasters[0].read(window, [band for _, band in self.bands])
        values = np.empty((self.count, *window.shape), np.float32)
        for number, raster in enumerate(self.rasters):
            if places := [place for place, (owner, _) in enumerate(self.bands) if owner == number]:
                values[places] = raster.read(window, [self.bands[place][1] for place in places])
        return values

    def select(self, bands: Sequence[int]) -> "Scene":
        return replace(
            self,
            names=tuple(self.names[band] for band in bands),
            origins=tuple(self.origins[band] for band in bands),
            bands=tuple(self.bands[band] for band in bands),
        )

    def lattice(self, count: int = 65536) -> Pixels:
        """(bands, n) values of up to about `count` pixels on a fixed lattice, without wholly missing pixels.

        On a huge scene the lattice keeps to 16 × 16 evenly spread cells, so that most of the file is never decoded.
        """
        values = self._lattice(count, MAX_CELLS)
        if values.shape[1] < count / 100 and max(self.grid.window.shape) > CELL * MAX_CELLS:
            return self._lattice(count, max(self.grid.window.shape))  # the data may lie between the cells
        return values

    @bounded_cache()
    def _lattice(self, count: int, max_cells: int) -> Pixels:
        height, width = (min(size, CELL * max_cells) for size in self.grid.window.shape)
        step = max(1, ceil(sqrt(height * width / count)))
        found = []
        for rows, cols in product(*(_lines(size, step, max_cells) for size in self.grid.window.shape)):
            cell = Window(int(rows[0]), int(cols[0]), int(rows[-1] - rows[0]) + 1, int(cols[-1] - cols[0]) + 1)
            values = self.read(cell)[:, ::step, ::step].reshape(self.count, -1)
            found.append(values[:, ~np.isnan(values).all(axis=0)])
        return np.ascontiguousarray(np.concatenate(found, axis=1))


def _lines(size: int, step: int, max_cells: int) -> list[NDArray[Any]]:
    """The lattice's rows, or columns, grouped by cell."""
    lines = np.arange(min(step, size) // 2, size, step)
    cells = np.split(lines, np.flatnonzero(np.diff(lines // CELL)) + 1)
    kept = min(len(cells), max_cells)
    return [cells[int((index + 0.5) * len(cells) / kept)] for index in range(kept)]


def open_scene(images: RasterLike | Sequence[RasterLike], *, nodata: float | None = None, crs: Any = None) -> Scene:
    """Stack the images' bands on the grid of the finest, the first on a tie."""
    sources: list[Any] = list(images) if isinstance(images, list | tuple) else [images]
    if not sources:
        raise InputError("No image is given.")
    _check_count(len(sources))
    role = "image" if len(sources) == 1 else "band"  # a palette on one band of several is only a style
    rasters = [open_raster(source, nodata=nodata, crs=crs, role=role) for source in sources]
    _check_count(sum(raster.count for raster in rasters))
    paths = [path for raster in rasters for path in raster.paths]
    if twice := [path for path in paths if paths.count(path) > 1]:
        note(f"{twice[0].name} is given more than once.")
    grid = _finest([raster.grid for raster in rasters])
    if not grid.georeferenced:
        note("The image is not georeferenced: coordinates are columns and rows, and areas are pixel counts.")
    elif grid.crs is None:
        note("The image has no CRS, so the map has none, and areas are pixel counts.")
    placed = tuple(raster.on(grid) for raster in rasters)
    if others := [raster.title for raster in rasters if raster.grid.georeferenced and not raster.grid.matches(grid)]:
        note(f"Put on the finest band's grid by nearest neighbour: {', '.join(others)}.")
    for raster in rasters:
        _note_partial(raster, grid)
    bands = tuple((number, band) for number, raster in enumerate(rasters) for band in range(raster.count))
    return Scene(grid, *name_bands(rasters), placed, bands)


def _note_partial(raster: Raster, grid: Grid) -> None:
    """Point out a band that covers only part of the map, as when neighbouring scenes are given for bands."""
    if not raster.grid.georeferenced or raster.grid == grid:
        return
    rows, cols = grid.positions_on(raster.grid, *grid.landmarks(41))
    cols = raster.grid.wrap_columns(cols)
    share = ((rows > -1) & (rows < raster.grid.height + 1) & (cols > -1) & (cols < raster.grid.width + 1)).mean()
    if share < 0.8:
        note(
            f"{raster.title} covers about {share:.0%} of the map. Several images are the bands of one scene: "
            "if they are its parts, join them first with gdalbuildvrt."
        )


def _check_count(bands: int) -> None:
    if bands > MAX_BANDS:
        raise InputError(f"The image has {bands} bands; the limit is {MAX_BANDS}.")


def _finest(grids: Sequence[Grid]) -> Grid:
    grids = [grid for grid in grids if grid.georeferenced] or grids
    finest = grids[0]
    for grid in grids[1:]:
        (r0, r1, r2), (c0, c1, c2) = grid.positions_on(finest, [0, 0, 1], [0, 1, 0])
        if abs((c1 - c0) * (r2 - r0) - (c2 - c0) * (r1 - r0)) < 0.99:  # one pixel's area, in pixels of the finest
            finest = grid
    return replace(finest, crs=finest.crs or next((grid.crs for grid in grids if grid.crs), None))


@dataclass(frozen=True)
class BandProfile:
    """The training scene's bands: their names, and where their values lie."""

    names: tuple[str, ...]
    origins: tuple[str, ...]
    rgb: tuple[int, int, int]
    scale: ValueScale

    @classmethod
    def of(cls, scene: Scene) -> "BandProfile":
        values = scene.lattice()
        if not values.size:
            raise InputError(
                "The image holds no data: every pixel is missing. If its nodata value is wrong, give --nodata."
            )
        scale = ValueScale.of(values, scene.eight_bit)
        scale.note_empty(scene.names)
        return cls(scene.names, scene.origins, display_bands(scene.names), scale)

    @property
    def limits(self) -> tuple[Coordinates, Coordinates]:
        """Each band's low and high without its outliers. High is above low even for a constant band."""
        least, low, _, high, greatest = np.nan_to_num(self.scale.quantiles)
        low, high = np.where(high > low, [low, high], [least, greatest])
        return low, np.where(high > low, high, low + np.maximum(1, abs(low)))

    def match(self, scene: Scene) -> Scene:
        """The scene as `arrange` gives it, unless its values are on another scale or its unnamed bands are shuffled."""
        named, scene = are_named(self.names) and are_named(scene.names), self.arrange(scene)
        if (values := scene.lattice()).size:
            found = ValueScale.of(values, scene.eight_bit)
            if not named:
                self.scale.check_order(found, self.names)
            self.scale.check(found, self.names)
        return scene

    def arrange(self, scene: Scene) -> Scene:
        """The scene with the trained bands, in their order and under their names."""
        return replace(scene.select(find_bands(self.names, self.origins, scene.names, scene.origins)), names=self.names)
