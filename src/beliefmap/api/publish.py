"""From judged tiles to a result folder: the last stage of `map`, `classify` and `fuse`."""

import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from beliefmap import __version__
from beliefmap.api.result import Result
from beliefmap.compiled import Floats
from beliefmap.evidence import Doubt, Judgement
from beliefmap.geo.attribute_table import Category
from beliefmap.geo.grid import Grid, Window
from beliefmap.geo.legend import UNDECIDED, Legend
from beliefmap.geo.staging import PathLike, check_staged_folder, staged_folder
from beliefmap.geo.writing import Layout, write_rasters
from beliefmap.notes import collect_notes
from beliefmap.report.page import PREVIEW, write_report
from beliefmap.report.record import FORMAT, MEASURES, PAGE_FILE, RECORD_FILE, Record
from beliefmap.report.style import DOUBTS, UNDECIDED_COLOUR
from beliefmap.tiling import Sweep

Arrays = dict[str, NDArray[Any]]
TileJudge = Callable[[Window], Iterable[tuple[Window, Judgement, Mapping[str, Any]]]]
Finish = Callable[[Path, Record, Arrays], None]

MODEL_FILE = "model.beliefmap"
FILES = (
    *(f"{name}.tif" for name in ("classes", *MEASURES, "doubt", "probabilities")),
    MODEL_FILE,
    PAGE_FILE,
    RECORD_FILE,
)
MEASURE_STEPS = 250
PROBABILITY_STEPS = 10_000


def quantise(values: Floats, steps: int = MEASURE_STEPS) -> NDArray[Any]:
    """Values from 0 to 1 as they are stored: the nearest of 0 to `steps`, with the type's largest number for NaN."""
    dtype = np.min_scalar_type(steps + 1)
    scaled = np.array(values, np.float32)
    np.clip(scaled, 0, 1, out=scaled)
    scaled *= steps
    return np.fmin(np.rint(scaled, out=scaled), np.iinfo(dtype).max, out=scaled).astype(dtype)


def check_folder(output: PathLike | None, overwrite: bool, inputs: Iterable[PathLike] = ()) -> None:
    """Recover the folder from a run that died, and refuse it now if `publish` would refuse it later."""
    if output is not None:
        check_staged_folder(Path(output), FILES, overwrite, _protected(inputs, Path(output)))


def publish(
    output: PathLike | None,
    grid: Grid,
    legend: Legend,
    judge: TileJudge,
    record: Record,
    *,
    sweep: Sweep,
    halo: int,
    bytes_per_pixel: float,
    probabilities: bool = False,
    overwrite: bool = False,
    finish: Finish | None = None,
) -> Result:
    """Judge every tile, then write the rasters and the report, and put them in place together.

    `judge` gives a tile in strips from top to bottom, or none if it has no data. Each comes with its judgement and
    with integer counts to be summed over the scene. Their `previews` entry is no count, but planes for the report to
    show: three of the scene, then one for each rule. `finish` gets the staging folder, the record and the sums, just
    before the report is written.
    Without `output`, the files are temporary and last as long as the result.
    """
    folder = Path(tempfile.mkdtemp(prefix="beliefmap-") if output is None else output)
    inputs = _protected((entry["path"] for entry in record.get("inputs", []) if entry["path"]), folder)
    remove = partial(shutil.rmtree, folder, ignore_errors=True)
    try:
        with collect_notes() as notes, staged_folder(folder, FILES, overwrite, inputs) as staging:
            _describe(record, grid, legend)
            encoder = _Encoder(judge, grid, legend, probabilities)
            totals = _Totals(grid)
            layouts = {staging / f"{name}.tif": layout for name, layout in _layouts(legend, probabilities)}
            with closing(sweep.run(encoder, sweep.windows(grid, halo, bytes_per_pixel), "Mapping")) as tiles:
                write_rasters(layouts, grid, totals.gather(tiles, staging), sweep.threads)
            _count(record, totals.sums, measured=grid.crs is not None)
            if finish:
                finish(staging, record, totals.sums)
            record["notes"] = list(dict.fromkeys([*record.get("notes", []), *notes]))
            previews = totals.previews
            write_report(staging, record, *((None, None) if previews is None else (previews[:3], list(previews[3:]))))
        result = Result(folder)
    except BaseException:
        if output is None:
            remove()
        raise
    if output is None:
        weakref.finalize(result, remove)
    return result


def _protected(inputs: Iterable[PathLike], folder: Path) -> list[PathLike]:
    """A folder's own model may be replaced: it is read before the work starts, and written again after it."""
    return [path for path in inputs if Path(path).resolve() != (folder / MODEL_FILE).resolve()]


def _layouts(legend: Legend, probabilities: bool) -> Iterator[tuple[str, Layout]]:
    classes = [*map(Category, legend.codes, legend.names, legend.colours)]
    classes.append(Category(legend.undecided, UNDECIDED, UNDECIDED_COLOUR))
    yield "classes", Layout(["classes"], np.dtype(legend.dtype).name, legend.nodata, categories=sorted(classes))
    verdicts = [Category(code, verdict.name, verdict.colour) for code, verdict in enumerate(DOUBTS, 1)]
    yield "doubt", Layout(["doubt"], "uint8", 0, categories=verdicts)
    for name in MEASURES:
        yield name, Layout([name], "uint8", 2**8 - 1, scale=1 / MEASURE_STEPS)
    if probabilities:
        yield "probabilities", Layout(legend.names, "uint16", 2**16 - 1, scale=1 / PROBABILITY_STEPS)


@dataclass(frozen=True)
class _Tile:
    rasters: Arrays
    counts: Arrays
    previews: Floats | None


@dataclass(frozen=True)
class _Encoder:
    """The tile function. All work on pixels happens here, in the workers, so that the one writer only copies bytes."""

    judge: TileJudge
    grid: Grid
    legend: Legend
    probabilities: bool

    def __call__(self, window: Window) -> _Tile:
        strips: list[Arrays] = []
        counts: Arrays = {}
        for strip, judgement, extras in self.judge(window):
            strips.append(self._encode(strip, judgement, extras.get("previews")))
            _add(counts, {name: count for name, count in extras.items() if name != "previews"})
        if not strips:
            return _Tile({}, {}, None)
        rasters = {name: np.concatenate([strip[name] for strip in strips], axis=-2) for name in strips[0]}

        legend = self.legend
        places = np.add(rasters["classes"], 2, dtype=np.intp)  # no data, undecided, then the classes
        codes = np.array([legend.nodata, legend.undecided, *legend.codes], legend.dtype)
        rasters["classes"] = codes.take(places)
        counts["class_pixels"] = np.bincount(places.ravel(), minlength=len(codes))
        counts["doubt_pixels"] = np.array([np.count_nonzero(rasters["doubt"] == int(verdict)) for verdict in Doubt])
        if (areas := self.grid.pixel_areas(window)) is not None:
            counts["class_areas"] = (
                counts["class_pixels"] * np.ravel(areas)
                if np.size(areas) == 1
                else np.bincount(places.ravel(), np.broadcast_to(areas, window.shape).ravel(), len(codes))
            )
        previews = rasters.pop("previews", None)
        return _Tile(rasters, counts, previews)

    def _encode(self, strip: Window, judgement: Judgement, previews: Iterable[Floats] | None) -> Arrays:
        """Shrink a strip to what is kept of it, while it is still in the processor's cache."""
        planes: Arrays = {"classes": judgement.classes, "doubt": judgement.doubt}
        planes |= {name: quantise(getattr(judgement, name)) for name in MEASURES}
        if self.probabilities and judgement.probabilities is not None:
            planes["probabilities"] = np.stack([quantise(p, PROBABILITY_STEPS) for p in judgement.probabilities])
        if previews is not None:
            step = _preview_step(self.grid)
            lattice = np.s_[-strip.row % step :: step, -strip.col % step :: step]
            planes["previews"] = np.array([plane[lattice] for plane in previews], np.float32)
        return planes


@dataclass
class _Totals:
    grid: Grid
    sums: Arrays = field(default_factory=dict)
    previews: NDArray[np.float32] | None = None

    def gather(
        self, tiles: Iterable[tuple[Window, _Tile]], folder: Path
    ) -> Iterator[tuple[Window, dict[Path, NDArray[Any]]]]:
        """Keep each tile's counts and previews, and pass its rasters on."""
        step = _preview_step(self.grid)
        for window, tile in tiles:
            _add(self.sums, tile.counts)
            if tile.previews is not None:
                planes, height, width = tile.previews.shape
                if self.previews is None:
                    shape = planes, -(-self.grid.height // step), -(-self.grid.width // step)
                    self.previews = np.full(shape, np.nan, np.float32)
                top, left = -(-window.row // step), -(-window.col // step)
                self.previews[:, top : top + height, left : left + width] = tile.previews
            yield window, {folder / f"{name}.tif": values for name, values in tile.rasters.items()}


def _add(sums: Arrays, counts: Arrays) -> None:
    sums |= {name: sums.get(name, 0) + count for name, count in counts.items()}


def _preview_step(grid: Grid) -> int:
    return -(-max(grid.height, grid.width) // PREVIEW)


def _describe(record: Record, grid: Grid, legend: Legend) -> None:
    """Fill in the grid and the legend, keeping what the record already says of each class."""
    record["format"], record["version"] = FORMAT, __version__
    crs = grid.crs.to_string() if grid.crs else None
    record["grid"] = {"height": grid.height, "width": grid.width, "crs": crs, "transform": list(grid.transform[:6])}
    known: dict[int, Any] = {entry["code"]: entry for entry in record.get("classes", [])}
    record["classes"] = [
        known.get(code, {}) | {"code": int(code), "name": name, "colour": colour, "pixels": 0, "area_ha": None}
        for code, name, colour in zip(legend.codes, legend.names, legend.colours, strict=True)
    ]
    record["undecided"] = {"code": int(legend.undecided), "pixels": 0}


def _count(record: Record, sums: Arrays, measured: bool) -> None:
    nothing = np.zeros(len(record["classes"]) + len(Doubt), int)
    pixels, areas, verdicts = (sums.get(name, nothing) for name in ("class_pixels", "class_areas", "doubt_pixels"))
    record["undecided"]["pixels"] = int(pixels[1])
    record["doubt"] = {verdict.name.lower(): int(verdicts[verdict - 1]) for verdict in Doubt}
    for place, entry in enumerate(record["classes"], 2):
        entry["pixels"] = int(pixels[place])
        if measured:  # later digits depend on the order of the sum, and so on the tiling
            entry["area_ha"] = float(f"{areas[place] / 10_000:.9g}")
