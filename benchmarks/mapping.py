"""`train` and `classify` beside a random forest, and how they scale."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import rasterio
import shapely
from affine import Affine
from pyogrio import raw

from beliefmap.features.cooccurrence import grey_levels, haralick
from benchmarks.cases import CRS, TRANSFORM, Case, field, write_mosaic
from benchmarks.texture import GRASS_NAMES, LEVELS, WINDOWS, grass_rate, grass_session, write_band
from benchmarks.timing import BELIEFMAP, Cost, Row, time_call, time_program


def forest_rate(case: Case) -> float:
    """Megapixels a second of `predict_proba` alone, on whole rows from all over the scene."""
    bands = case.bands()
    pixels = np.nan_to_num(bands[:, :: max(1, bands[0].size // 300_000)]).reshape(len(bands), -1).T.copy()
    forest = case.forest(bands)
    return len(pixels) / time_call(lambda: forest.predict_proba(pixels), 2).cpu / 1e6


def rows(case: Case, folder: Path) -> Iterator[Row]:
    model, bands = folder / "model", case.bands()
    with rasterio.open(case.images[0]) as file:
        image = bands.astype(file.dtypes[0])

    def classify(side: int, *options: object, model: Path = model) -> Cost:
        scene = folder / f"{side}.tif"
        scene = scene if scene.exists() else write_mosaic(scene, image, side)
        return time_program([*BELIEFMAP, "classify", model, scene, "-o", folder / "out", "--overwrite", *options])

    training = time_program([*BELIEFMAP, "train", *case.arguments, "-o", model, "--overwrite"], 2)
    peer = _grass_and_forest(case, bands, folder)
    work = f"`train`, {bands.shape[2]} × {bands.shape[1]}"
    yield Row(work, "GRASS textures, then the forest", peer / training.cpu, 5, detail=f"{training} / {peer:.0f} s")

    classify(512)  # compiles what training did not
    one, theirs = classify(6000, "--workers", 1), 36 / forest_rate(case)
    yield Row(
        "`classify`, 6000², all files",
        "the forest's `predict_proba`",
        theirs / one.cpu,
        10,
        detail=f"{one} / {theirs:.0f} s",
    )

    small, large = classify(3472, "--workers", 2), classify(10980, "--workers", 2)
    alone = classify(10980, "--workers", 1)
    detail = f"{large.wall:.1f} / {alone.wall:.1f} s wall"
    yield Row("`classify`, 10980² on two workers", "one worker", alone.wall / large.wall, 1.7, detail=detail)
    yield Row("`classify`, cost of 10980²", "3472²", large.cpu / small.cpu, 11, True, f"{large} / {small.cpu:.1f} s")
    yield Row(
        "`classify`, memory for 10980²", "1.5 GiB", large.memory / (1.5 * 2**30), 1, True, f"{large.memory >> 20} MiB"
    )

    context = write_context(folder)
    job = [*BELIEFMAP, "train", folder / "3472.tif", "--labels", _placed_sites(case, folder), *context]
    time_program([*job, "-o", folder / "free"])
    time_program([*job, "--rules", folder / "twenty.rules", "-o", folder / "ruled"])
    free, ruled = (min(classify(3472, *context, model=folder / name) for _ in range(2)) for name in ("free", "ruled"))
    yield Row(
        "`classify`, cost with 20 rules and a DEM",
        "no rules",
        ruled.cpu / free.cpu,
        1.25,
        True,
        f"{ruled} / {free.cpu:.1f} s",
    )


def start_up_rows(folder: Path) -> Iterator[Row]:
    ours, theirs = time_program([*BELIEFMAP, "--help"], 5), time_program([sys.executable, "-c", "import rasterio"], 5)
    yield Row(
        "`--help`, wall time",
        "`import rasterio`",
        ours.wall / theirs.wall,
        2,
        True,
        f"{ours.wall:.2f} / {theirs.wall:.2f} s",
    )
    demo, cache = (
        [*BELIEFMAP, "demo", "-o", folder / "demo", "--overwrite"],
        {"NUMBA_CACHE_DIR": os.fspath(folder / "cache")},
    )
    first, second = time_program(demo, env=cache), time_program(demo, env=cache)
    yield Row(
        "First `demo`, wall time",
        "the second",
        first.wall / second.wall,
        4,
        True,
        f"{first.wall:.1f} / {second.wall:.1f} s",
    )


def _grass_and_forest(case: Case, bands: np.ndarray, folder: Path) -> float:
    """Seconds for eight textures at three windows, scaled up from a crop, and to fit the forest on them."""
    grey = grey_levels(bands[0], np.nanmin(bands[0]), np.nanmax(bands[0]), LEVELS)
    session = grass_session(write_band(folder / "crop.tif", grey[:320, :320]), folder)
    measuring = sum(grey.size / 1e6 / grass_rate(session, list(GRASS_NAMES), window) for window in WINDOWS)
    features = np.concatenate([bands, *(haralick(grey, LEVELS, list(GRASS_NAMES), window) for window in WINDOWS)])
    return measuring + time_call(lambda: case.forest(features), 1).cpu


def _placed_sites(case: Case, folder: Path) -> Path:
    """The case's sites, moved to where the mosaics lie."""
    meta, _, shapes, fields = raw.read(case.labels)
    with rasterio.open(case.images[0]) as file:
        moved = shapely.transform(
            shapely.from_wkb(shapes), lambda xy: np.column_stack(TRANSFORM @ ~file.transform @ xy.T)
        )
    codes = fields[list(meta["fields"]).index(case.field)]
    raw.write(folder / "placed.gpkg", shapely.to_wkb(moved), [codes], ["code"], crs=CRS, geometry_type="Unknown")
    (folder / "twenty.rules").write_text(
        "".join(f"{code}: {rule}\n" for code, rule in zip(np.resize(np.unique(codes), 20), _RULES, strict=True))
    )
    return folder / "placed.gpkg"


_RULES = [
    *(f"often elevation {side} {height} m" for side, height in [("above", 300), ("below", 900), ("above", 200)]),
    *(f"seldom slope above {slope} deg" for slope in (10, 15, 20)),
    *(f"frequently facing {way} or often on flat" for way in ("north", "south", "east")),
    *(f"often within {reach} m of rivers" for reach in (300, 1000, 2000)),
    *(f"seldom on {form} and never band1 above 250" for form in ("valley", "ridge", "hillside")),
    *(f"often band{band} from 20 to 240" for band in (1, 2, 3)),
    "always elevation from 100 to 1200 m +- 100 and seldom slope above 25 deg",
    "frequently south of rivers or often band2 above 60",
]


def write_context(folder: Path) -> list[object]:
    """A DEM in degrees, which needs warping, and 2,000 short rivers."""
    random = np.random.default_rng(0)
    heights = 600 + 200 * field(2000, 100, random) + 10 * field(2000, 10, random)
    write_mosaic(
        folder / "dem.tif", heights[None], 2000, crs="EPSG:4326", transform=Affine(3e-4, 0, 14.95, 0, -3e-4, 45.2)
    )
    starts = random.uniform((500_000, 4_965_000), (535_000, 5_000_000), (2000, 1, 2))
    rivers = shapely.linestrings(starts + random.normal(0, 100, (2000, 12, 2)).cumsum(axis=1))
    raw.write(folder / "rivers.gpkg", shapely.to_wkb(rivers), [], [], crs=CRS, geometry_type="LineString")
    return ["--dem", folder / "dem.tif", "--layer", f"rivers={folder / 'rivers.gpkg'}"]
