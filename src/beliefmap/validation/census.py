"""How much of a map each class covers."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from beliefmap.geo.grid import Grid, Window
from beliefmap.geo.legend import ClassRaster
from beliefmap.notes import track

BLOCK = 512  # Fixed, so that a seed draws the same sample on every machine.


@dataclass(frozen=True)
class Census:
    """Pixels and true hectares in each stratum: the classes, then the undecided. Hectares need a CRS."""

    pixels: NDArray[np.int64]
    hectares: NDArray[np.float64] | None


def blocks(grid: Grid, description: str) -> Iterator[Window]:
    windows = list(grid.window.tiles(BLOCK))
    return track(windows, len(windows), description)


def read_strata(raster: ClassRaster, window: Window) -> NDArray[np.int16]:
    """Class indices, with K for undecided and K + 1 for no data."""
    indices, classes = raster.read(window), len(raster.legend)
    return np.where(indices < 0, classes - 1 - indices, indices)


def take_census(raster: ClassRaster) -> Census:
    bins = len(raster.legend) + 2
    pixels, square_metres = np.zeros(bins, np.int64), np.zeros(bins)
    for window in blocks(raster.grid, "Measuring the map"):
        strata = read_strata(raster, window).ravel()
        pixels += np.bincount(strata, minlength=bins)
        if (areas := raster.grid.pixel_areas(window)) is not None:
            square_metres += np.bincount(strata, np.broadcast_to(areas, window.shape).ravel(), bins)
    return Census(pixels[:-1], square_metres[:-1] / 10_000 if square_metres.any() else None)
