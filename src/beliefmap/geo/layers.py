"""The named rasters and vector layers that rules refer to."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from beliefmap.errors import InputError
from beliefmap.geo.files import existing
from beliefmap.geo.grid import Grid
from beliefmap.geo.rasters import Raster, is_raster, open_raster
from beliefmap.geo.tables import list_layers
from beliefmap.geo.vectors import read_vectors


@dataclass(frozen=True)
class RasterLayer:
    """One band on the image's grid, resampled as amounts or as category codes."""

    amounts: Raster
    codes: Raster
    paths: tuple[Path, ...]


@dataclass(frozen=True)
class VectorLayer:
    """Shapely geometries in the image's CRS, those outside the image included."""

    shapes: NDArray[Any]
    paths: tuple[Path, ...]


Layer = RasterLayer | VectorLayer


def open_layers(sources: Mapping[str, Any], grid: Grid) -> dict[str, Layer]:
    """Open files, arrays or GeoDataFrames. From a GeoPackage with several layers, a name takes its namesake."""
    return {name: _open(name, source, grid) for name, source in sources.items()}


def _open(name: str, source: Any, grid: Grid) -> Layer:
    role = f"layer {name}"
    if is_raster(source, role):
        raster = open_raster(source, role=role)
        if raster.count != 1:
            raise InputError(f"The {role} has {raster.count} bands. Give a raster with one.")
        return RasterLayer(raster.on(grid, "bilinear"), raster.on(grid, "nearest"), raster.paths)
    tables = list_layers(existing(source, role)) if str(source).lower().endswith(".gpkg") else []
    table = next((table for table in tables if table.casefold() == name.casefold()), None)
    features = read_vectors(source, grid, layer=table)
    return VectorLayer(features.shapes, features.paths)
