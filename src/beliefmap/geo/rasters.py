"""The one door through which rasters come in."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from numpy.typing import NDArray
from rasterio.errors import RasterioError

from beliefmap.errors import InputError
from beliefmap.geo.arrays import ArrayRaster, is_array
from beliefmap.geo.bands import Raster
from beliefmap.geo.crs import crs_name, parse_crs
from beliefmap.geo.files import FileRaster, PaletteColours, existing, open_dataset
from beliefmap.notes import note

if TYPE_CHECKING:
    import xarray

__all__ = ["Raster", "RasterLike", "companions", "is_raster", "open_raster"]

RasterLike: TypeAlias = Union[str, os.PathLike[str], NDArray[Any], "xarray.DataArray", "xarray.Dataset"]

RASTER_SUFFIXES = ".tif", ".tiff", ".jp2", ".png", ".jpg", ".jpeg", ".img", ".asc"


def open_raster(source: RasterLike, *, nodata: float | None = None, crs: Any = None, role: str = "image") -> Raster:
    """Open a file or an array. `nodata` and `crs` replace its own.

    `role` names the input in messages. In the role "image" a palette gives colours; in any other, its numbers.
    """
    raster: Raster
    if isinstance(source, str | os.PathLike):
        raster = file = FileRaster(existing(source, role), nodata)
        if role == "image" and file.palette and file.eight_bit:
            raster = PaletteColours(file)
    elif is_array(source):
        raster = ArrayRaster(source, nodata, role)
    else:
        raise InputError(f"The {role} must be a path, a NumPy array or an xarray object, not {type(source).__name__}.")
    if crs is not None:
        if not raster.grid.georeferenced:
            raise InputError(f"{raster.title} has no coordinates, so a CRS cannot place it. Give it a world file.")
        raster.grid = replace(raster.grid, crs=parse_crs(crs))
        note(f"The CRS of the {role} is set to {crs_name(raster.grid.crs)}.")
    return raster


def is_raster(source: object, role: str = "input") -> bool:
    """Whether an input that may be either is a raster, not vectors."""
    if not isinstance(source, str | os.PathLike):
        return is_array(source)
    path = existing(source, role)
    try:
        with open_dataset(path) as file:
            return file.driver not in ("XYZ", "KMLSUPEROVERLAY")  # these two also claim CSV points and KML
    except RasterioError:
        return path.suffix.lower() in RASTER_SUFFIXES


def companions(path: Path) -> list[Path]:
    """The files that make up an input, such as a VRT's sources, but not the statistics or overviews a GIS adds."""
    if path.is_dir():
        files = list(path.rglob("*"))
    elif is_raster(path, "input"):
        with open_dataset(path) as dataset:
            files = [Path(name) for name in dataset.files if not name.endswith((".aux.xml", ".ovr"))]
    else:
        files = [path, *(path.with_suffix(suffix) for suffix in (".dbf", ".prj") if path.suffix == ".shp")]
    return sorted(file for file in files if file.is_file())
