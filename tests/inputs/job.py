"""One small job that every method can solve: three classes in stripes, four named bands, a hillside."""

import json

import numpy as np
import rasterio
from affine import Affine
from geo.job import save_raster, save_vectors, setting, square
from numpy.testing import assert_allclose, assert_array_equal
from rasterio.crs import CRS

from beliefmap.geo.grid import Grid

GRID = Grid(60, 72, Affine(10, 0, 500000, 0, -10, 5700000), CRS.from_epsg(32632))
BANDS = "B02", "B03", "B04", "B08"
CLASSES = "forest", "water", "town"
TRUTH = np.tile(np.arange(72) // 24 + 1, (60, 1)).astype(np.uint8)

_random = np.random.default_rng(0)
_MEANS = np.array([[300, 550, 350, 3000], [700, 800, 550, 300], [1500, 1600, 1800, 2200]])
_SPREADS = np.array([40, 15, 90])
IMAGE = (_MEANS.T[:, TRUTH - 1] + _SPREADS[TRUTH - 1] * _random.normal(size=(4, 60, 72))).astype(np.uint16)
HEIGHTS = (100 + 2 * np.arange(72) + 3 * np.sin(np.arange(60) / 5)[:, None]).astype(np.float32)

CORNERS = [(row, 24 * stripe + col) for stripe in range(3) for row, col in [(4, 4), (18, 14), (34, 5), (50, 13)]]
POLYGONS = [square(row, col, 6, GRID) for row, col in CORNERS]
CODES = [int(TRUTH[corner]) for corner in CORNERS]
NAMES = [CLASSES[code - 1] for code in CODES]


def save_image(path, values=IMAGE, grid=GRID, names=BANDS, **profile):
    return save_raster(path, values, grid, **{"edit": setting(descriptions=names) if names else None} | profile)


def save_sites(path, shapes=POLYGONS, fields=None, **options):
    return save_vectors(path, shapes, fields or {"code": CODES, "name": NAMES}, **options)


def label_raster():
    labels = np.zeros_like(TRUTH)
    for (row, col), code in zip(CORNERS, CODES, strict=True):
        labels[row : row + 6, col : col + 6] = code
    return labels


def layer(folder, name="classes"):
    with rasterio.open(folder / f"{name}.tif") as file:
        return file.read(1, masked=True)


def report(folder):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads((folder / "report.json").read_text("utf-8"), parse_constant=refuse)


def accuracy(folder, truth=TRUTH):
    """Pixels left without data count as wrong."""
    return (layer(folder) == truth).filled(False).mean()


def notes(folder):
    return "\n".join(report(folder)["notes"])


def legend(folder):
    return {entry["code"]: entry["name"] for entry in report(folder)["classes"]}


def assert_same_map(folder, other):
    """Confidence is compared too, since the classes of so easy a job would hide a misreading."""
    assert_array_equal(layer(folder).filled(), layer(other).filled())
    assert_allclose(*(layer(one, "confidence").filled().astype(int) for one in (folder, other)), atol=1)


def changed(place, value):
    """The image as floats, with `value` at `place`."""
    values = IMAGE.astype(np.float32)
    values[place] = value
    return values
