"""What every verb costs, through the command and through Python, on inputs of many kinds. These have no target."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import beliefmap
from benchmarks.cases import TRANSFORM, Case, synthetic, write_mosaic
from benchmarks.mapping import forest_rate, write_context
from benchmarks.timing import BELIEFMAP, time_call, time_program

HEADER = "| Work | Command | Python, CPU | Command against the forest |\n|---|---|---|---|"


def lines(folder: Path) -> Iterator[str]:
    yield HEADER
    rgb = synthetic(folder / "rgb")
    image, model = rgb.bands().astype(np.uint8), folder / "rgb" / "model"
    yield from _train_and_classify("RGB", rgb, [512, 3072])
    yield from _train_and_classify("13 bands, 16-bit", synthetic(folder / "13", bands=13, dtype="uint16"), [3072])
    yield from _train_and_classify("200 bands, 16-bit", synthetic(folder / "200", 600, 200, dtype="uint16"), [1200])
    yield from _train_and_classify("50 classes", synthetic(folder / "50", classes=50), [2048])

    empty = np.zeros((3, 6000, 6000), np.uint8)
    empty[:, 2000:3200, 2000:3200] = image
    forms = {
        "3072², striped": write_mosaic(folder / "striped.tif", image, 3072, tiled=False),
        "3072², JPEG 2000": write_mosaic(folder / "scene.jp2", image, 3072, driver="JP2OpenJPEG"),
        "6000², 96 % empty": write_mosaic(folder / "empty.tif", empty, 6000, nodata=0),
    }
    for name, path in forms.items():
        yield _line(f"RGB, {name}", "classify", model, path, output=folder / "out")
    scene, dem = folder / "rgb" / "3072.tif", write_context(folder)[1]
    beliefmap.train(**rgb.keywords | {"dem": dem}, output=folder / "hilly")
    yield _line("RGB, 3072², a DEM to warp", "classify", folder / "hilly", scene, dem=dem, output=folder / "out")

    result = folder / "out"
    yield _line("one pixel", "explain", result, at=TRANSFORM @ (700, 700))
    yield _line("3072²", "sample", result, stratified=500, output=folder / "points.gpkg")
    yield _line("3072², against a raster", "assess", result, reference=result / "classes.tif")
    for method in ("jia-li", "zheng", "icare"):
        yield _line(f"1200², {method}", "map", *rgb.images, labels=rgb.labels, method=method, output=folder / "out")


def _train_and_classify(name: str, case: Case, sides: list[int]) -> Iterator[str]:
    model, bands, rate = case.folder / "model", case.bands(), forest_rate(case)
    yield _line(name, "train", *case.images, labels=case.labels, output=model)
    for side in sides:
        scene = write_mosaic(case.folder / f"{side}.tif", bands.astype(np.min_scalar_type(int(bands.max()))), side)
        yield _line(f"{name}, {side}²", "classify", model, scene, output=case.folder / "out", peer=side**2 / 1e6 / rate)


def _line(name: str, verb: str, *arguments: object, peer: float | None = None, **options: object) -> str:
    """Time one call both ways. The options of a command are the keywords of its function."""
    words = [word for key, value in options.items() for word in (f"--{key}", *np.atleast_1d(value))]
    overwrite = {"overwrite": True} if "output" in options else {}
    python = time_call(lambda: getattr(beliefmap, verb)(*arguments, **options, **overwrite), 1)
    command = time_program([*BELIEFMAP, verb, *arguments, *words, *(f"--{key}" for key in overwrite)])
    return f"| `{verb}`: {name} | {command} | {python.cpu:.1f} s | {f'{peer / command.cpu:.1f}×' if peer else ''} |"
