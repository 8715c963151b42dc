"""A finished map, as Python sees it."""

import html
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeGuard

import numpy as np

from beliefmap.errors import InputError
from beliefmap.geo.grid import Grid
from beliefmap.geo.legend import ClassRaster, Legend, read_class_raster
from beliefmap.geo.rasters import RasterLike
from beliefmap.report.rasters import Masked, read_grid, read_layer
from beliefmap.report.record import MEASURES, PAGE_FILE, read_record
from beliefmap.report.text import BLANK, Table, count, hectares

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from xarray import Dataset

    from beliefmap.model.mapper import Mapper

LAYERS = ("classes", *MEASURES, "doubt")


class Result(PathLike[str]):
    """A result folder. Each layer is read whole when asked for, as an array masked where the image has no data."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.report = read_record(folder)
        self.folder = Path(folder).absolute()
        self.page = self.folder / PAGE_FILE
        self.mapper: Mapper | None = None  # for `explain`, where the inputs or the model exist only in memory

    @property
    def grid(self) -> Grid:
        return read_grid(self.folder)

    @property
    def legend(self) -> Legend:
        codes, names, colours = zip(*((c["code"], c["name"], c["colour"]) for c in self.report["classes"]), strict=True)
        return Legend.of(codes, names, colours)

    @property
    def classes(self) -> Masked:
        """The best class, in the legend's codes."""
        return read_layer(self.folder, "classes")

    @property
    def confidence(self) -> Masked:
        """The probability that the class is right."""
        return read_layer(self.folder, "confidence")

    @property
    def belief(self) -> Masked:
        return read_layer(self.folder, "belief")

    @property
    def plausibility(self) -> Masked:
        return read_layer(self.folder, "plausibility")

    @property
    def ignorance(self) -> Masked:
        return read_layer(self.folder, "ignorance")

    @property
    def conflict(self) -> Masked:
        return read_layer(self.folder, "conflict")

    @property
    def doubt(self) -> Masked:
        """The verdict: 1 accepted, 2 ambiguous, 3 unfamiliar, 4 conflicting."""
        return read_layer(self.folder, "doubt")

    @property
    def probabilities(self) -> Masked:
        """Each class's probability, (classes, rows, columns)."""
        if not self._has_probabilities():
            raise InputError(f"{self.folder} has no probabilities. Make the map with probabilities=True.")
        return read_layer(self.folder, "probabilities")

    def to_xarray(self) -> "Dataset":
        """Every layer, georeferenced for rioxarray. Needs the `xarray` extra."""
        import xarray
        from rioxarray.rioxarray import affine_to_coords

        grid = self.grid
        dataset = xarray.Dataset()
        if grid.transform.b == grid.transform.d == 0:  # A rotated grid has no x and y axes.
            dataset.coords.update(affine_to_coords(grid.transform, grid.width, grid.height))
        for name in LAYERS:
            layer = read_layer(self.folder, name)
            dataset[name] = ("y", "x"), layer.data, {"_FillValue": layer.fill_value}
        if self._has_probabilities():
            dataset["probabilities"] = ("class", "y", "x"), self.probabilities.data, {"_FillValue": np.nan}
            dataset.coords["class"] = list(self.legend.names)
        if grid.crs:
            dataset.rio.write_crs(grid.crs, inplace=True)
        dataset.rio.write_transform(grid.transform, inplace=True)
        return dataset

    def plot(self, layer: str = "classes", ax: "Axes | None" = None) -> "Axes":
        """Draw a layer with its legend, in the map's coordinates."""
        from beliefmap.report.plot import plot_layer

        if layer not in LAYERS:
            raise InputError(f"There is no layer {layer!r} to plot. Choose from {', '.join(LAYERS)}.")
        return plot_layer(self.folder, self.report, layer, ax)

    def _has_probabilities(self) -> bool:
        return (self.folder / "probabilities.tif").exists()

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        classes, undecided = self.report["classes"], self.report["undecided"]
        whole = sum(c["area_ha"] or 0 for c in classes)
        rows = [(c["name"], c["code"], count(c["pixels"]), hectares(c["area_ha"], whole)) for c in classes]
        if undecided["pixels"]:
            rows.append(("(undecided)", undecided["code"], count(undecided["pixels"]), BLANK))
        return str(Table(f"Map in {self.folder}", ("Class", "Code", "Pixels", "Area, ha"), rows))

    def _repr_html_(self) -> str:
        """In a notebook, the report itself, in a frame that keeps its styles apart."""
        page = html.escape(self.page.read_text("utf-8"))
        return f'<iframe title="Land-cover map" srcdoc="{page}" style="width:100%;height:56rem;border:0"></iframe>'


def is_folder(source: object) -> TypeGuard[str | PathLike[str]]:
    return isinstance(source, str | PathLike) and Path(source).is_dir()


def class_file(source: RasterLike) -> RasterLike:
    """A folder must be a finished result, and stands for its classes."""
    return Result(source).folder / "classes.tif" if is_folder(source) else source


def open_classes(source: RasterLike, nodata: float | None = None) -> ClassRaster:
    """The classes of a finished result folder, or of any class raster."""
    return read_class_raster(class_file(source), () if nodata is None else [nodata])
