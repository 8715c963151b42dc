"""Rasters in files, read through GDAL."""

import os
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.transform import from_gcps

from beliefmap.errors import InputError
from beliefmap.geo.bands import Pixels, Raster, decode
from beliefmap.geo.crs import parse_crs
from beliefmap.geo.grid import Grid, Window
from beliefmap.notes import note

_opening = threading.Lock()  # warning filters belong to the whole process


def existing(source: str | os.PathLike[str], role: str) -> Path:
    """The absolute path of an input."""
    path = Path(source).expanduser().absolute()
    if not path.exists():
        raise InputError(f"The {role} file {os.fspath(source)} does not exist.")
    return path


def open_dataset(path: Path) -> Any:
    with _opening, warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        return rasterio.open(path)


@contextmanager
def bounded_cache() -> Iterator[None]:
    """For passes over a whole raster, which would fill GDAL's default cache: a twentieth of the memory."""
    with rasterio.Env(**{} if "GDAL_CACHEMAX" in os.environ else {"GDAL_CACHEMAX": 192 * 2**20}):
        yield


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn GDAL's failures into a message with their first cause."""
    try:
        # GDAL's shortcut for whole PNGs does not notice that a file ends early.
        with rasterio.Env(GDAL_PNG_WHOLE_IMAGE_OPTIM=False):
            yield
    except RasterioError as error:
        if path.is_dir():
            raise InputError(f"{path} is a folder, not a raster. Give the files in it.") from error
        if path.suffix.lower() in (".zip", ".gz", ".tar", ".7z"):
            raise InputError(f"{path} is an archive, not a raster. Unpack it, and give the files in it.") from error
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        raise InputError(f"Cannot read {path}: it is damaged, truncated or not a raster. GDAL says: {cause}") from error


class _Handles(threading.local):
    """One open dataset for each thread. They end with their raster, so a later run never meets a stale one."""

    dataset: Any = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Handles, ()


class FileRaster(Raster):
    def __init__(self, path: Path, nodata: float | None) -> None:
        self.title, self.paths, self._handles = path.name, (path,), _Handles()
        with reading(path), open_dataset(path) as file:
            _check_bands(file, path)
            _check_complete(file, path)
            self.grid = _grid(file, path)
            self._alpha = _true_alpha(file, path)
            self._indexes = [index for index in file.indexes if index != self._alpha]
            self.names = tuple((file.descriptions[index - 1] or "").strip() for index in self._indexes)
            self.units: tuple[str | None, ...] = tuple(file.units[index - 1] for index in self._indexes)
            self.palette: dict[int, tuple[int, ...]] = _palette(file) if self.count == 1 else {}
            self.eight_bit = set(file.dtypes) == {"uint8"} and set(file.scales) == {1}
            self._one_type = len(set(file.dtypes)) == 1
            flags = set(file.mask_flag_enums[0])
            # A transparent colour is missing only where all its bands match, which GDAL's mask knows.
            one_colour = flags == {MaskFlags.per_dataset, MaskFlags.nodata}
            self._masked = flags == {MaskFlags.per_dataset} or (one_colour and nodata is None)
            fills = [nodata] * file.count if one_colour or nodata is not None else file.nodatavals
            self._coding = dict(zip(file.indexes, zip(fills, file.scales, file.offsets, strict=True), strict=True))
        if any(coding[1:] != (1, 0) for coding in self._coding.values()):
            note(f"The scale and offset stored in {self.title} are applied.")

    def _read(self, window: Window, bands: Sequence[int]) -> Pixels:
        indexes = [self._indexes[band] for band in bands]
        box = (window.row, window.row + window.height), (window.col, window.col + window.width)
        values = np.empty((len(indexes), *window.shape), np.float32)
        with reading(self.paths[0]):
            file = self._handles.dataset = self._handles.dataset or open_dataset(self.paths[0])
            stored = file.read(indexes, window=box) if self._one_type else [file.read(i, window=box) for i in indexes]
            for index, plane, out in zip(indexes, stored, values, strict=True):
                decode(plane, out, *self._coding[index])
            if self._alpha:
                np.copyto(values, np.nan, where=file.read(self._alpha, window=box) == 0)
            if self._masked:
                np.copyto(values, np.nan, where=file.read_masks(1, window=box) == 0)
        return values


class PaletteColours(Raster):
    """The colours of a paletted picture, whose stored numbers mean nothing: three bands, or one if all are grey."""

    def __init__(self, source: FileRaster) -> None:
        table = np.full((257, 4), np.nan, np.float32)  # the last row stands for missing pixels
        table[list(source.palette)] = list(source.palette.values())
        table[table[:, 3] == 0] = np.nan
        grey = not (np.ptp(table[:, :3], axis=1) > 0).any()
        self.title, self.grid, self.paths, self.eight_bit = source.title, source.grid, source.paths, True
        self.names = source.names if grey else ("", "", "")
        self._source, self._table = source, table.T
        note(f"{self.title} has a palette: its colours are used, not its numbers.")

    def _read(self, window: Window, bands: Sequence[int]) -> Pixels:
        entries = np.fmin(self._source.read(window)[0], 256).astype(np.intp)
        return np.asarray(self._table[list(bands)].take(entries, axis=1))


def _check_bands(file: Any, path: Path) -> None:
    if not file.count:
        raise InputError(
            f"{path.name} holds several rasters: {', '.join(file.subdatasets[:12])}. "
            "Choose the bands with `gdalbuildvrt -separate scene.vrt NAME...` and give the VRT."
        )
    if any(dtype.startswith("complex") for dtype in file.dtypes):
        raise InputError(f"{path.name} holds complex numbers. Convert them to amplitude or intensity first.")
    if 0 in file.scales:
        raise InputError(f"{path.name} has a scale of 0, which erases its values. Mend it with gdal_edit -scale.")


def _check_complete(file: Any, path: Path) -> None:
    """Refuse a truncated file in the formats whose missing end GDAL reads as zeros."""
    if file.driver in ("EHdr", "ERS"):
        with rasterio.Env(GDAL_ONE_BIG_READ=False):  # line by line, it does notice
            file.read(file.count, window=((file.height - 1, file.height), (0, file.width)))
    uncompressed = file.driver == "ENVI" and "file_compression" not in file.tags(ns="ENVI")
    if file.driver == "netCDF":
        with path.open("rb") as stream:
            uncompressed = stream.read(3) == b"CDF"  # the classic form; the newer one checks itself
    size = file.count * file.height * file.width * np.dtype(file.dtypes[0]).itemsize
    if uncompressed and path.stat().st_size < size:
        raise InputError(f"Cannot read {path}: it is truncated. Its header promises {size} bytes.")


def _grid(file: Any, path: Path) -> Grid:
    if file.transform.is_degenerate:
        raise InputError(f"{path.name} has pixels of size 0. Mend its georeferencing or its world file.")
    # GDAL reports a missing transform as the identity, and a CRS alone places nothing.
    grid = Grid(file.height, file.width, file.transform, None if file.transform.is_identity else parse_crs(file.crs))
    points, crs = file.gcps
    if not (points and file.transform.is_identity):
        return grid
    grid = Grid(file.height, file.width, from_gcps(points), parse_crs(crs))
    x, y, *places = np.array([(point.x, point.y, point.row, point.col) for point in points]).T
    if grid.transform.is_degenerate or not abs(np.subtract(grid.positions(x, y), places)).max() <= 1:
        raise InputError(f"No regular grid fits the ground control points of {path.name}. Rectify it with gdalwarp.")
    note(f"{path.name} is placed by its {len(points)} ground control points, which fit to within a pixel.")
    return grid


def _true_alpha(file: Any, path: Path) -> int | None:
    """The band that holds transparency. GDAL tags any fourth byte band as alpha, so its values must decide."""
    if file.count == 1 or ColorInterp.alpha not in file.colorinterp:
        return None
    index: int = file.colorinterp.index(ColorInterp.alpha) + 1
    sample: NDArray[Any] = file.read(index, out_shape=(min(file.height, 128), min(file.width, 128)))
    visible = sample[sample > 0]
    if not visible.size or (visible == visible.max()).mean() > 0.5:
        note(f"Band {index}, tagged as alpha, is taken as transparency.")  # no name: patches come by the thousand
        return index
    note(f"Band {index} of {path.name} is tagged as alpha but varies like a measurement: it is used as data.")
    return None


def _palette(file: Any) -> dict[int, tuple[int, ...]]:
    try:
        return dict(file.colormap(1))
    except ValueError:
        return {}
