"""Where to work: inside polygons, or on a raster's non-zero pixels."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from beliefmap.errors import InputError
from beliefmap.geo.burning import Stencil, in_pixels, single_parts
from beliefmap.geo.grid import Grid, Window
from beliefmap.geo.rasters import Raster, is_raster, open_raster
from beliefmap.geo.vectors import read_vectors


@dataclass(frozen=True)
class Mask:
    grid: Grid
    paths: tuple[Path, ...]
    area: Raster | Stencil

    def read(self, window: Window) -> NDArray[np.bool_]:
        """True where there is work to do."""
        wanted = np.zeros(window.shape, bool)
        if inside := window.overlap(self.grid.window):
            if isinstance(self.area, Stencil):
                wanted[inside.within(window)] = self.area.highest(inside) >= 0
            else:
                colours = range(3) if self.area.count == 4 and self.area.eight_bit else None  # RGBA: opaque is not "in"
                wanted[inside.within(window)] = (abs(self.area.read(inside, colours)) > 0).any(axis=0)
        return wanted


def open_mask(source: Any, grid: Grid) -> Mask:
    if is_raster(source, "mask"):
        raster = open_raster(source, role="mask")
        mask, title = Mask(grid, raster.paths, raster.on(grid)), raster.title
    else:
        import shapely

        features = read_vectors(source, grid, must_overlap=True)
        parts, _ = single_parts(in_pixels(features.shapes, grid))
        polygons, title = parts[shapely.get_dimensions(parts) == 2], features.title
        if not polygons.size:
            raise InputError(f"The mask {title} holds no polygons. Buffer its points or lines first.")
        mask = Mask(grid, features.paths, Stencil(polygons, np.zeros(len(polygons), np.intp)))
    if not any(mask.read(tile).any() for tile in grid.window.tiles(1024)):
        raise InputError(f"The mask leaves no pixel to work on. Work is done where {title} has a polygon, or is not 0.")
    return mask
