"""Rasters in memory: NumPy arrays, and xarray objects with or without rioxarray."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from affine import Affine

from beliefmap.errors import InputError
from beliefmap.geo.bands import Pixels, Raster, decode
from beliefmap.geo.crs import LONLAT, parse_crs
from beliefmap.geo.grid import Grid, Window
from beliefmap.notes import note

X_NAMES = "x", "lon", "long", "longitude", "easting"
Y_NAMES = "y", "lat", "latitude", "northing"


class _Band(NamedTuple):
    name: str
    plane: Any  # anything two-dimensional that can be sliced, so that lazy arrays stay lazy
    nodata: float | None
    scale: float = 1
    offset: float = 0


class ArrayRaster(Raster):
    def __init__(self, source: Any, nodata: float | None, role: str) -> None:
        self.title = f"The {role} array"
        if isinstance(source, np.ndarray):
            bands = [_Band("", plane, None) for plane in _bands_first(source, self.title)]
            self.grid = Grid(bands[0].plane.shape[0], bands[0].plane.shape[1], Affine.identity(), None)
        else:
            bands, self.grid = _from_xarray(source, self.title)
        if odd := [band.plane.dtype for band in bands if band.plane.dtype.kind not in "buif"]:
            raise InputError(f"{self.title} must hold real numbers, not {odd[0]}.")
        self._bands = bands if nodata is None else [band._replace(nodata=nodata) for band in bands]
        self.names = tuple(band.name for band in bands)
        self.eight_bit = all(band.plane.dtype == np.uint8 and band.scale == 1 for band in bands)

    def _read(self, window: Window, bands: Sequence[int]) -> Pixels:
        values = np.empty((len(bands), *window.shape), np.float32)
        for index, out in zip(bands, values, strict=True):
            band = self._bands[index]
            stored = np.asanyarray(band.plane[window.within(self.grid.window)])
            decode(np.ma.getdata(stored), out, band.nodata, band.scale, band.offset)
            if np.ma.is_masked(stored):
                out[np.ma.getmaskarray(stored)] = np.nan
        return values


def is_array(source: object) -> bool:
    return isinstance(source, np.ndarray) or (hasattr(source, "dims") and hasattr(source, "coords"))


def _bands_first(array: Any, title: str) -> Any:
    if array.ndim not in (2, 3) or not array.size:
        raise InputError(f"{title} has the shape {array.shape}. It needs (rows, columns) or (bands, rows, columns).")
    if array.ndim == 2:
        return array[None]
    first, middle, last = array.shape
    if last < min(first, middle) or 16 < first == middle != last:
        note(f"{title} of shape {array.shape} is read as (rows, columns, bands).")
        return array.transpose(2, 0, 1)
    return array


def _from_xarray(source: Any, title: str) -> tuple[list[_Band], Grid]:
    is_dataset = hasattr(source, "data_vars")
    arrays = [array for array in (source.data_vars.values() if is_dataset else [source]) if array.ndim >= 2]
    if not arrays or not arrays[0].size:
        raise InputError(f"{title} holds nothing with rows and columns.")
    # A Dataset may start with a small table, such as the bounds of its cells.
    y, x = _axes(max(arrays, key=lambda array: array.size), title)
    arrays = [array for array in arrays if {y, x} <= set(array.dims)]
    bands = []
    for array in arrays:
        array = array.squeeze([dim for dim in array.dims if dim not in (y, x) and array.sizes[dim] == 1])
        if array.ndim > 3:
            raise InputError(f"{title} has the dimensions {array.dims}. Select one date, or stack dates into bands.")
        planes = [array.variable.transpose(y, x)] if array.ndim == 2 else list(array.variable.transpose(..., y, x))
        names = [str(array.name)] if is_dataset and array.ndim == 2 else _names(array, len(planes), (y, x))
        tags = array.attrs
        fill = next((tags[tag] for tag in ("_FillValue", "nodata", "missing_value") if tag in tags), None)
        coding = None if fill is None else float(fill), tags.get("scale_factor", 1), tags.get("add_offset", 0)
        bands += [_Band(name, plane, *coding) for name, plane in zip(names, planes, strict=True)]
    return bands, _grid(source, y, x, title)


def _axes(array: Any, title: str) -> tuple[Any, Any]:
    """The dimensions of the rows and of the columns."""
    y, x = (next((dim for dim in array.dims if str(dim).lower() in names), None) for names in (Y_NAMES, X_NAMES))
    if y is not None and x is not None:
        return y, x
    others = [dim for dim in array.dims if str(dim).lower() not in ("band", "bands", "channel", "variable", "time")]
    if len(others) < 2:
        raise InputError(f"{title} has the dimensions {array.dims}. Name two of them y and x.")
    return others[-2], others[-1]


def _names(array: Any, count: int, axes: tuple[Any, Any]) -> list[str]:
    labels = [array[dim].values for dim in array.dims if dim not in axes]
    for names in *labels, np.atleast_1d(array.attrs.get("long_name", [])):
        if len(names) == count and all(isinstance(name, str) for name in names):
            return [str(name) for name in names]
    return [""] * count


def _grid(source: Any, y: Any, x: Any, title: str) -> Grid:
    variables = getattr(source, "variables", source.coords).values()
    tagged = next((part.attrs["crs"] for part in (source, *variables) if "crs" in part.attrs), None)
    mapping: dict[str, Any] = next((v.attrs for v in variables if {"crs_wkt", "spatial_ref"} & set(v.attrs)), {})
    degrees = LONLAT if str(x).lower().startswith("lon") and x in source.coords else None
    crs = parse_crs(mapping.get("crs_wkt") or mapping.get("spatial_ref") or tagged or degrees)
    stated = Affine.from_gdal(*map(float, mapping.get("GeoTransform", "0 1 0 0 0 1").split()))
    grid = Grid(source.sizes[y], source.sizes[x], stated, crs)
    if stated.b or stated.d or x not in source.coords or y not in source.coords:
        return grid
    (left, across), (top, down) = _spacing(source[x], stated.a, title), _spacing(source[y], stated.e, title)
    if crs is None and (left, across, top, down) == (-0.5, 1, -0.5, 1):  # mere row and column numbers
        return grid
    measured = Grid(grid.height, grid.width, Affine(across, 0, left, 0, down, top), crs)
    # The stated transform is exact, but goes stale when an array is sliced.
    return grid if grid.matches(measured) else measured


def _spacing(coordinate: Any, default: float, title: str) -> tuple[float, float]:
    """The first pixel's outer edge, and the step, from the pixel centres along one axis."""
    centres = np.asarray(coordinate, np.float64)
    step = (centres[-1] - centres[0]) / (len(centres) - 1) if len(centres) > 1 else default
    if not abs(centres - centres[0] - step * np.arange(len(centres))).max() < abs(step) / 4:
        raise InputError(f"{title} has unevenly spaced {coordinate.name} coordinates. Put it on a regular grid.")
    return float(centres[0] - step / 2), float(step)
