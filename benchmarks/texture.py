"""Texture beside GRASS r.texture (Debian's grass-core)."""

import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rasterio
from affine import Affine
from scipy.ndimage import gaussian_filter

from beliefmap.compiled import Floats, Integers
from beliefmap.features.cooccurrence import grey_levels, haralick
from beliefmap.features.fractal import fractal_dimension
from beliefmap.features.markov import markov_parameters
from benchmarks.timing import BELIEFMAP, Row, time_call, time_program

LEVELS = 32
WINDOWS = (7, 15, 31)
GRASS_NAMES = {
    "asm": "asm",
    "contrast": "contrast",
    "correlation": "corr",
    "variance": "var",
    "idm": "idm",
    "entropy": "entr",
    "sum_average": "sa",
    "sum_entropy": "se",
}
ARRAY_SIDE, FILE_SIDE, GRASS_SIDE = 1024, 4096, 320


def landscape(side: int) -> Integers:
    """An 8-bit band like an aerial photograph: parcels with sharp edges, each of its own tone and grain."""
    random = np.random.default_rng(0)

    def noise(scale: float) -> Floats:
        field = gaussian_filter(random.standard_normal((side, side), np.float32), scale, mode="wrap")
        return np.asarray(field / field.std())

    parcels = (np.floor(noise(24)) * 8 + np.floor(noise(24))).astype(int) % 64
    tone, grain = random.uniform(50, 200, 64)[parcels], random.uniform(2, 24, 64)[parcels]
    return np.asarray(np.clip(tone + 12 * noise(6) + grain * noise(0.8), 0, 255), np.uint8)


def write_band(path: Path, band: Integers) -> Path:
    place = {"crs": "EPSG:32633", "transform": Affine(10, 0, 500_000, 0, -10, 5_000_000)}
    with rasterio.open(path, "w", "GTiff", *band.shape[::-1], 1, dtype=band.dtype, tiled=True, **place) as file:
        file.write(band, 1)
    return path


def grass_session(raster: Path, folder: Path) -> dict[str, str]:
    """Import `raster` as "image", and give the environment in which modules run without GRASS's start-up time."""
    if not shutil.which("grass"):
        sys.exit("This benchmark needs GRASS: apt install grass-core")
    run = partial(subprocess.run, check=True, capture_output=True, text=True)
    run(["grass", "-c", str(raster), str(folder / "grass"), "--exec", "r.in.gdal", f"input={raster}", "output=image"])
    base = run(["grass", "--config", "path"]).stdout.strip()
    (folder / "gisrc").write_text(f"GISDBASE: {folder}\nLOCATION_NAME: grass\nMAPSET: PERMANENT\n")
    return {"GISBASE": base, "GISRC": str(folder / "gisrc"), "LD_LIBRARY_PATH": f"{base}/lib", "OMP_NUM_THREADS": "1"}


def grass_rate(session: dict[str, str], features: Sequence[str], window: int) -> float:
    """Megapixels a second, of those it computes: it leaves out a border of half a window."""
    methods = ",".join(GRASS_NAMES[name] for name in features)
    command = [
        f"{session['GISBASE']}/bin/r.texture",
        "input=image",
        "output=out",
        f"size={window}",
        f"method={methods}",
    ]
    return (GRASS_SIDE - window + 1) ** 2 / time_program([*command, "--overwrite"], 2, session).cpu / 1e6


def rows() -> Iterator[Row]:
    band = landscape(ARRAY_SIDE)
    image = band.astype(np.float32)
    grey = grey_levels(image, 0, 256, LEVELS)

    def rates(*calls: Callable[[], object]) -> list[float]:
        """Timed in turns, so that a busy moment slows them alike."""
        seconds = np.min([[time_call(call, 1).cpu for call in calls] for _ in range(5)], axis=0)
        return [image.size / cpu / 1e6 for cpu in seconds]

    def beside_grass(work: str, ours: float, theirs: float, target: float) -> Row:
        return Row(work, "GRASS r.texture", ours / theirs, target, detail=f"{ours:.1f} / {theirs:.3f} Mpx/s")

    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        session = grass_session(write_band(folder / "crop.tif", grey[:GRASS_SIDE, :GRASS_SIDE]), folder)
        scene = write_band(folder / "scene.tif", np.tile(band, (FILE_SIDE // ARRAY_SIDE,) * 2))
        command = [*BELIEFMAP, "texture", scene, "--features", "entropy", "--levels", LEVELS, "--range", 0, 256]
        command += ["-o", folder / "entropy.tif", "--overwrite"]

        for window, on_arrays, on_files in zip(WINDOWS, (40, 100, 150), (20, 50, 50), strict=True):
            theirs = grass_rate(session, ["entropy"], window)
            [ours] = rates(partial(haralick, grey, LEVELS, ["entropy"], window))
            yield beside_grass(f"Entropy, window {window}, on arrays", ours, theirs, on_arrays)
            ours = FILE_SIDE**2 / time_program([*command, "--window", window], 2).cpu / 1e6
            yield beside_grass(f"Entropy, window {window}, the command on {FILE_SIDE}²", ours, theirs, on_files)

        for window, target in zip(WINDOWS, (20, 40, 50), strict=True):
            [ours] = rates(partial(haralick, grey, LEVELS, list(GRASS_NAMES), window))
            theirs = grass_rate(session, list(GRASS_NAMES), window)
            yield beside_grass(f"Eight Haralick features, window {window}, on arrays", ours, theirs, target)

    entropy = partial(haralick, grey, LEVELS, ["entropy"], 15)
    for name, measure, target in (("Fractal dimension", fractal_dimension, 1), ("Markov field", markov_parameters, 4)):
        peer, narrow, wide = rates(entropy, partial(measure, image, 15), partial(measure, image, 63))
        detail = f"{narrow:.1f} / {peer:.1f} Mpx/s"
        yield Row(f"{name}, cost at window 15", "our entropy at window 15", peer / narrow, target, True, detail)
        # 18 times the pixels in a window: only the margins around the image and its strips grow.
        detail = f"{wide:.1f} / {narrow:.1f} Mpx/s"
        yield Row(f"{name}, cost at window 63", "itself at window 15", narrow / wide, 1.25, True, detail)
