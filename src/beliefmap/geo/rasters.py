"""The one door through which rasters come in."""

import os
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from numpy.typing import NDArray
from rasterio.errors import RasterioError

from beliefmap.errors import InputError
from beliefmap.geo.arrays import ArrayRaster, is_array
from beliefmap.geo.bands import Raster
from beliefmap.geo.crs import crs_name, full_turn, parse_crs
from beliefmap.geo.files import FileRaster, PaletteColours, existing, open_dataset
from beliefmap.geo.tables import KML_SUFFIXES, has_features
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
    if nodata is not None and not isinstance(nodata, Real):
        raise InputError(f"The nodata value must be one number, not {nodata!r}.")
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
    if (turn := full_turn(raster.grid.crs)) and abs(raster.grid.middle[1]) > turn / 4:
        raise InputError(
            f"{raster.title} covers {raster.grid.extent()}, which cannot be longitude and latitude. "
            "Set its true CRS with gdal_edit -a_srs or, for the image, with --crs."
        )
    return raster


def is_raster(source: object, role: str = "input") -> bool:
    """Whether an input that may be either is a raster, not vectors."""
    if not isinstance(source, str | os.PathLike):
        return is_array(source)
    path = existing(source, role)
    if not _opens_as_raster(path):
        return path.suffix.lower() in RASTER_SUFFIXES  # a damaged one, which opening it will explain
    if path.suffix.lower() == ".gpkg" and has_features(path):
        note(f"{path.name} holds both a raster and features. Its features are read as the {role}.")
        return False
    return True


def _opens_as_raster(path: Path) -> bool:
    if path.suffix.lower() in KML_SUFFIXES:  # GDAL would take a picture that lies under the features
        return False
    try:
        with open_dataset(path) as file:
            return file.driver != "XYZ" or path.suffix.lower() == ".xyz"  # that driver also claims CSV points
    except RasterioError:
        return False


def companions(path: Path) -> list[Path]:
    """The files that make up an input, such as a VRT's sources, but not the statistics or overviews a GIS adds."""
    if path.is_dir():
        files = list(path.rglob("*"))
    elif _opens_as_raster(path):
        with open_dataset(path) as dataset:
            files = [Path(name) for name in dataset.files if not name.endswith((".aux.xml", ".ovr"))]
    else:
        files = [path, *(path.with_suffix(suffix) for suffix in (".dbf", ".prj") if path.suffix == ".shp")]
    return sorted(file for file in files if file.is_file())
