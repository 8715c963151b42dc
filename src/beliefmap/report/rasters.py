"""Reading back the rasters of a result folder, whole or reduced for display."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from beliefmap.geo.files import open_dataset, reading
from beliefmap.geo.grid import Grid

Masked = np.ma.MaskedArray[Any, np.dtype[Any]]


def read_grid(folder: Path) -> Grid:
    path = folder / "classes.tif"
    with reading(path), open_dataset(path) as dataset:
        return Grid(dataset.height, dataset.width, dataset.transform, dataset.crs)


def read_layer(folder: Path, name: str, longest: int | None = None) -> Masked:
    """Codes as they are stored, or measures from 0 to 1. With `longest`, at most that many pixels a side."""
    path = folder / f"{name}.tif"
    with reading(path), open_dataset(path) as dataset:
        step = math.ceil(max(dataset.shape) / longest) if longest else 1
        shape = tuple(math.ceil(side / step) for side in dataset.shape)
        stored = dataset.read(None if name == "probabilities" else 1, out_shape=shape)
        scale, nodata = dataset.scales[0], int(dataset.nodata)
    missing = stored == nodata
    if scale == 1:
        return np.ma.MaskedArray(stored, missing, fill_value=nodata)
    values = stored / np.float32(1 / scale)
    values[missing] = np.nan
    return np.ma.MaskedArray(values, missing, fill_value=np.nan)
