"""Choosing places to label."""

from dataclasses import dataclass
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rasterio.crs import CRS

from beliefmap.api.result import is_folder, open_classes
from beliefmap.errors import InputError
from beliefmap.geo.fields import ANSWER_FIELD, MAPPED_FIELD
from beliefmap.geo.legend import UNDECIDED
from beliefmap.geo.rasters import RasterLike, open_raster
from beliefmap.geo.staging import check_output, staged_file
from beliefmap.geo.vectors import write_points
from beliefmap.notes import note, silence
from beliefmap.report.text import Table, count
from beliefmap.validation.census import take_census
from beliefmap.validation.sampling import allocate, doubtful_pixels, stratified_pixels


@dataclass(frozen=True, repr=False, eq=False)
class Points:
    """Pixel centres in the map's CRS, with the columns of the GeoPackage."""

    x: NDArray[np.float64]
    y: NDArray[np.float64]
    crs: CRS | None
    fields: dict[str, NDArray[Any]]

    def __len__(self) -> int:
        return len(self.x)

    def __repr__(self) -> str:
        names, counts = np.unique(self.fields[MAPPED_FIELD], return_counts=True)
        return str(
            Table(
                f"{len(self):,} points",
                ("Class on the map", "Points"),
                list(zip(names, map(count, counts), strict=True)),
            )
        )


def sample(
    map: RasterLike,
    *,
    stratified: int | None = None,
    doubtful: int | None = None,
    output: str | PathLike[str] | None = None,
    nodata: float | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> Points:
    """Choose places to label, and write them to the GeoPackage `output` if there is one.

    `stratified` points in all are drawn at random within the classes of a result or of any class raster, for `assess`.
    `doubtful` points are a result's least confident places, spread over the map and its classes, to train on next.
    """
    total = stratified or doubtful or 0
    if total < 1 or None not in (stratified, doubtful):
        raise InputError("Give either --stratified N or --doubtful N, with N at least 1.")
    if not all(isinstance(number, Integral) and number >= 0 for number in (total, seed)):
        raise InputError(f"The number of points and the seed must be whole numbers from 0, not {total} and {seed}.")
    if doubtful and not is_folder(map):
        raise InputError("--doubtful needs a map's confidence. Give the folder that `map`, `classify` or `fuse` wrote.")
    raster = open_classes(map, nodata)
    if output is not None:
        if Path(output).suffix.lower() != ".gpkg":
            raise InputError(f"The points are written as a GeoPackage, so {output} must end in .gpkg.")
        check_output(output, overwrite, raster.paths)
    pixels = take_census(raster).pixels
    if not pixels.any():
        raise InputError("The map has no data to sample.")

    if stratified:
        chosen = stratified_pixels(raster, allocate(pixels, total), seed)
    else:
        with silence():  # how our own file stores its values is no news
            confidence = open_raster(raster.paths[0].with_name("confidence.tif"))
        chosen = doubtful_pixels(raster, lambda window: confidence.read(window)[0], total, int(pixels.sum()), seed)
        if len(chosen) < total:
            note(f"The map has room for only {len(chosen):,} of the {total:,} points.")

    fields: dict[str, NDArray[Any]] = {
        ANSWER_FIELD: np.full(len(chosen), None, object),
        MAPPED_FIELD: np.array([*raster.legend.names, UNDECIDED], object)[chosen["stratum"]],
    }
    if doubtful:
        fields["confidence"] = chosen["key"].round(3)
    x, y = raster.grid.centres(chosen["row"], chosen["col"])
    if output is not None:
        with staged_file(output, overwrite) as path:
            write_points(path, x, y, raster.grid.crs, fields)
    return Points(x, y, raster.grid.crs, fields)
