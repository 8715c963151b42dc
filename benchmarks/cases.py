"""A scene with training sites: a folder of real data, or a synthetic one written in the same form.

The folder holds `case.json`, with the keys images, labels, field and dem; and for scoring, `reference.tif`, in which
0 is not scored.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import shapely
from affine import Affine
from pyogrio import raw
from scipy.ndimage import zoom
from sklearn.ensemble import RandomForestClassifier

from beliefmap.geo.grid import Window
from beliefmap.geo.labels import read_labels
from beliefmap.geo.scene import open_scene

CRS, TRANSFORM = "EPSG:32633", Affine(10, 0, 500_000, 0, -10, 5_000_000)


@dataclass(frozen=True)
class Case:
    folder: Path
    images: list[Path]
    labels: Path
    field: str
    dem: Path | None

    @classmethod
    def read(cls, folder: Path) -> "Case":
        case = json.loads((folder / "case.json").read_text())
        images, dem = [folder / name for name in case["images"]], case["dem"] and folder / case["dem"]
        return cls(folder, images, folder / case["labels"], case["field"], dem)

    @classmethod
    def read_all(cls, folder: str) -> list["Case"]:
        return [cls.read(path.parent) for path in sorted(Path(folder).glob("*/case.json"))]

    @property
    def keywords(self) -> dict[str, Any]:
        return {"images": self.images, "labels": self.labels, "field": self.field, "dem": self.dem}

    @property
    def arguments(self) -> list[object]:
        return [
            *self.images,
            "--labels",
            self.labels,
            "--field",
            self.field,
            *(["--dem", self.dem] if self.dem else []),
        ]

    def bands(self) -> np.ndarray:
        scene = open_scene(self.images)
        return scene.read(scene.grid.window)

    def reference(self) -> np.ndarray:
        with rasterio.open(self.folder / "reference.tif") as file:
            return file.read(1)

    def forest(self, features: np.ndarray) -> RandomForestClassifier:
        """scikit-learn's, with 100 trees, on every labelled pixel. It predicts the labels' codes."""
        labels = read_labels(self.labels, open_scene(self.images).grid, field=self.field, pixels_per_class=None)
        rows, codes = features[:, labels.rows, labels.cols].T, np.take(labels.legend.codes, labels.classes)
        known = np.isfinite(rows).all(axis=1)
        return RandomForestClassifier(100, random_state=0).fit(rows[known], codes[known])


def field(side: int, scale: int, random: np.random.Generator) -> np.ndarray:
    """Smooth noise whose features are `scale` pixels across."""
    return zoom(random.standard_normal((side // scale + 2,) * 2, np.float32), scale, order=1)[:side, :side]


def synthetic(folder: Path, side: int = 1200, bands: int = 3, classes: int = 5, dtype: str = "uint8") -> Case:
    """Parcels whose classes overlap in colour and differ in grain, with about 100 sites."""
    random = np.random.default_rng(0)
    parcels = (np.floor(2 * field(side, 80, random)) * 16 + np.floor(2 * field(side, 80, random))).astype(int) % 256
    truth = random.permutation(256)[parcels] % classes
    light = 10 * field(side, 12, random) + random.uniform(2, 20, classes)[truth] * field(side, 2, random)
    colours = random.uniform(70, 170, (classes, 1)) + random.normal(0, 9, (classes, bands))
    image = np.empty((bands, side, side), dtype)
    for band, colour in zip(image, colours.T, strict=True):
        values = colour[truth] + random.normal(0, 5, 256)[parcels] + light + 3 * field(side, 1, random)
        band[:] = values.clip(1, 255) * (1 if dtype == "uint8" else 40)
    folder.mkdir(parents=True)
    write_mosaic(folder / "image.tif", image, side)

    squares, codes = [], []
    for code in np.unique(truth):
        for row, col in random.choice(np.argwhere(truth == code), max(4, 100 // classes)):
            squares.append(shapely.box(*TRANSFORM @ (col - 8, row + 9), *TRANSFORM @ (col + 9, row - 8)))
            codes.append(code + 1)
    raw.write(
        folder / "sites.gpkg", shapely.to_wkb(squares), [np.array(codes)], ["code"], crs=CRS, geometry_type="Polygon"
    )
    return Case(folder, [folder / "image.tif"], folder / "sites.gpkg", "code", None)


def write_mosaic(path: Path, image: np.ndarray, side: int, **profile: Any) -> Path:
    """The image, mirrored over and over to fill a square: tiled and compressed unless `profile` says otherwise."""
    layout = {} if "driver" in profile else {"driver": "GTiff", "tiled": True, "compress": "deflate", "zlevel": 1}
    shape = {"height": side, "width": side, "count": len(image), "dtype": image.dtype}
    rows, cols = (np.pad(np.arange(size), (0, max(0, side - size)), "symmetric")[:side] for size in image.shape[1:])
    with rasterio.open(path, "w", **{"crs": CRS, "transform": TRANSFORM} | layout | shape | profile) as file:
        for tile in Window(0, 0, side, side).tiles(2048):
            down, across = tile.within(Window(0, 0, side, side))
            file.write(
                image[:, rows[down]][:, :, cols[across]], window=((down.start, down.stop), (across.start, across.stop))
            )
    return path
