"""Coordinate reference systems: reading them, naming them, and moving points between them."""

from functools import lru_cache
from typing import Any

import numpy as np
import rasterio
from numpy.typing import ArrayLike, NDArray
from rasterio.crs import CRS

from beliefmap.errors import InputError

Coordinates = NDArray[np.float64]
LONLAT = "EPSG:4326"


def parse_crs(given: Any) -> CRS | None:
    """A CRS from an EPSG code, WKT, PROJ text or another library's object. None if not tied to the Earth."""
    if not given:
        return None
    try:
        with rasterio.Env():  # keeps GDAL's own complaint off standard error
            crs = CRS.from_user_input(int(given) if str(given).isdecimal() else given)
    except ValueError as error:
        raise InputError(f"{given!r} is not a known CRS. Give an EPSG code, such as EPSG:32632, or WKT.") from error
    return crs if crs.is_geographic or crs.is_projected else None


def crs_name(crs: CRS | None) -> str:
    if crs is None:
        return "no CRS"
    authority = crs.to_authority()
    return ":".join(authority) if authority else str(crs.to_wkt().split('"')[1])


def reproject(x: ArrayLike, y: ArrayLike, source: CRS | None, target: CRS | None) -> tuple[Coordinates, Coordinates]:
    """Points in `target`, easting or longitude first; NaN where it has no place for them. No CRS, no change."""
    x, y = np.asarray(x, np.float64), np.asarray(y, np.float64)
    if source is None or target is None or source == target:
        return x, y
    moved = np.array(_transformer(source.to_wkt(), target.to_wkt()).transform(x, y)).reshape(2, *x.shape)
    moved[np.isinf(moved)] = np.nan
    return moved[0], moved[1]


def full_turn(crs: CRS | None) -> float | None:
    """The longitude, in the CRS's unit, after which the globe repeats; None unless the CRS is geographic."""
    return round(2 * np.pi / float(crs.units_factor[1]), 6) if crs and crs.is_geographic else None


def turns_between(x: ArrayLike, goal: ArrayLike, turn: float) -> Coordinates:
    """What brings longitudes nearest to `goal`: a turn east, a turn west or 0."""
    return np.asarray(np.nan_to_num(np.subtract(goal, x) / turn).round().clip(-1, 1) * turn)


@lru_cache(maxsize=32)
def _transformer(source: str, target: str) -> Any:
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    try:
        return Transformer.from_crs(source, target, always_xy=True)
    except ProjError as error:
        names = " and ".join(crs_name(parse_crs(crs)) for crs in (source, target))
        raise InputError(f"There is no way between the coordinate systems {names}.") from error
