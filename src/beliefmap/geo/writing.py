"""Writing Cloud Optimized GeoTIFFs tile by tile, in bounded memory.

GDAL can make a COG only from a finished raster, so tiles first go to an uncompressed draft, where a block
that several tiles share is rewritten in place.
"""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import rasterio.shutil
from numpy.typing import NDArray
from rasterio._err import CPLE_BaseError
from rasterio.enums import Resampling
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from beliefmap.geo.attribute_table import Category, colour_table, write_attribute_table
from beliefmap.geo.files import bounded_cache
from beliefmap.geo.grid import Grid, Window

BLOCK = 256
FLUSH_BYTES = 4 * 2**20


@dataclass(frozen=True)
class Layout:
    """What a raster holds: quantities, which are their stored values times `scale`, or else `categories`."""

    band_names: Sequence[str]
    dtype: str
    nodata: float
    scale: float = 1
    categories: Sequence[Category] = ()

    @property
    def compression(self) -> dict[str, str]:
        """Deflate, which every GIS reads. Floats are left alone: it saves a third at several times the cost."""
        if np.dtype(self.dtype).kind == "f":
            return {"compress": "none"}
        return {"compress": "deflate", "level": "1", "predictor": "no" if self.categories else "yes"}


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def write_raster(
    path: Path,
    grid: Grid,
    band_names: Sequence[str],
    tiles: Iterable[tuple[Window, NDArray[np.float32]]],
    threads: int | None = None,
) -> None:
    """Write float32 bands, with NaN as nodata, to a path from `staged_file`."""
    layout = Layout(band_names, "float32", np.nan)
    write_rasters({path: layout}, grid, ((window, {path: values}) for window, values in tiles), threads)


def write_rasters(
    layouts: Mapping[Path, Layout],
    grid: Grid,
    tiles: Iterable[tuple[Window, Mapping[Path, NDArray[Any]]]],
    threads: int | None = None,
) -> None:
    """Write several rasters in one pass over tiles that do not overlap. Whatever no tile covers is nodata."""
    threads = threads or usable_cores()
    drafts = {path: _Draft(path, grid, layout) for path, layout in layouts.items()}
    with bounded_cache(), warnings.catch_warnings():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        finishers = ThreadPoolExecutor(threads)
        try:
            for draft in drafts.values():
                draft.create()
            for window, arrays in tiles:
                for path, values in arrays.items():
                    drafts[path].write(window, values)
            # Each file gets the threads that its share of the bytes calls for, and the slowest start first.
            total = sum(draft.pixel_bytes for draft in drafts.values())
            queue = sorted(drafts.values(), key=lambda draft: (bool(draft.layout.categories), -draft.pixel_bytes))
            list(finishers.map(lambda draft: draft.finish(-(-threads * draft.pixel_bytes // total)), queue))
        finally:
            finishers.shutdown(cancel_futures=True)
            for draft in drafts.values():
                draft.discard()


class _Draft:
    def __init__(self, target: Path, grid: Grid, layout: Layout) -> None:
        self.target, self.grid, self.layout = target, grid, layout
        self.path = target.with_name(f"{target.name}.draft")
        self.pixel_bytes = len(layout.band_names) * np.dtype(layout.dtype).itemsize
        self._file: Any = None
        self._unflushed = self._values_written = 0

    def create(self) -> None:
        grid, layout = self.grid, self.layout
        place = {"crs": grid.crs, "transform": grid.transform} if grid.georeferenced else {}
        with self._explained():
            self._file = rasterio.open(
                self.path, "w", "GTiff", grid.width, grid.height, len(layout.band_names),
                dtype=layout.dtype, nodata=layout.nodata, **place,
                tiled=True, blockxsize=BLOCK, blockysize=BLOCK, interleave="band", sparse_ok=True, bigtiff="if_safer",
                photometric="minisblack",
            )  # fmt: skip
            self._file.descriptions = tuple(layout.band_names)
            if layout.scale != 1:
                self._file.scales = (layout.scale,) * len(layout.band_names)
            if layout.categories and layout.dtype in ("uint8", "uint16"):
                self._file.write_colormap(1, colour_table(layout.categories))

    def write(self, window: Window, values: NDArray[Any]) -> None:
        rows, cols = window.within(self.grid.window)
        with self._explained():
            self._file.write(
                values.reshape(-1, *window.shape), window=((rows.start, rows.stop), (cols.start, cols.stop))
            )
            self._values_written += self._count_values(values)
            self._unflushed += values.nbytes
            if self._unflushed >= FLUSH_BYTES:  # unwritten blocks would crowd the inputs out of GDAL's cache
                self._reopen()

    def finish(self, threads: int) -> None:
        levels = ((max(self.grid.height, self.grid.width) - 1) // (2 * BLOCK)).bit_length()
        with rasterio.Env(), self._explained():
            self._reopen()
            if levels:  # Nearest suits classes, shows the same pixels in every raster, and costs a tenth of averaging.
                self._file.build_overviews([2 << level for level in range(levels)], Resampling.nearest)
            self._file.close()
            rasterio.shutil.copy(
                self.path, self.target, driver="COG", overviews="force_use_existing", bigtiff="if_safer",
                num_threads=threads, **self.layout.compression,
            )  # fmt: skip
            self._verify()
        self.discard()
        if self.layout.categories:
            write_attribute_table(self.target, self.layout.categories)

    def discard(self) -> None:
        if self._file is not None:
            self._file.close()
        self.path.unlink(missing_ok=True)

    def _reopen(self) -> None:
        self._file.close()
        self._file, self._unflushed = rasterio.open(self.path, "r+", "GTiff"), 0

    def _verify(self) -> None:
        """GDAL does not report a write that fails while a file closes. The lost blocks then read as nodata."""
        with rasterio.open(self.target) as file:
            found = sum(self._count_values(file.read(window=block)) for _, block in file.block_windows())
        if found != self._values_written:
            raise RasterioError("some of its pixels were not stored")

    def _count_values(self, values: NDArray[Any]) -> int:
        missing = np.isnan(values) if np.isnan(self.layout.nodata) else values == self.layout.nodata
        return values.size - int(np.count_nonzero(missing))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """GDAL drops the system's reason for a failed write, so learn it by writing some more."""
        try:
            yield
        except (RasterioError, CPLE_BaseError) as error:
            cause = f"{error.__cause__ or error}. Is the disk full?"
            try:
                with self.path.open("ab") as file:
                    file.write(bytes(FLUSH_BYTES))
            except OSError as refusal:
                cause = f"{refusal.strerror}."
            raise OSError(f"Cannot write {self.target.name}: {cause}") from error
