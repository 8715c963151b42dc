"""One small clean job, and the means to save it in other forms."""

import warnings

import numpy as np
import rasterio
import shapely
from affine import Affine
from pyogrio.raw import write
from pyproj import Transformer
from rasterio.crs import CRS

from beliefmap.geo.grid import Grid
from beliefmap.geo.labels import read_labels
from beliefmap.geo.scene import open_scene

GRID = Grid(40, 48, Affine(10, 0, 500000, 0, -10, 5700000), CRS.from_epsg(32632))
PLAIN = Grid(40, 48, Affine.identity(), None)
IMAGE = np.random.default_rng(0).integers(1, 250, (3, 40, 48)).astype(np.uint8)
SITES = [(2, 2, "forest"), (2, 20, "water"), (12, 30, "town"), (20, 4, "forest"), (30, 20, "water"), (30, 40, "town")]
NAMES = [name for *_, name in SITES]
CODES = [{"forest": 1, "water": 2, "town": 3}[name] for name in NAMES]
CORNERS = {(row, col): name for row, col, name in SITES}
SQUARES = {(row + i, col + j): name for row, col, name in SITES for i in range(4) for j in range(4)}


def square(row, col, side=4, grid=GRID):
    (left, right), (top, bottom) = grid.coordinates([row, row + side], [col, col + side])
    return shapely.box(left, bottom, right, top)


def point(row, col):
    return shapely.Point(*GRID.centres(row, col))


POLYGONS = [square(row, col) for row, col, _ in SITES]
POINTS = [point(row, col) for row, col, _ in SITES]


def projected(shapes, crs):
    return shapely.transform(shapes, Transformer.from_crs(GRID.crs, crs, always_xy=True).transform, interleaved=False)


def save_raster(path, values=IMAGE, grid=GRID, edit=None, **profile):
    values = values.reshape(-1, *values.shape[-2:])
    count, height, width = values.shape
    place = {"transform": grid.transform, "crs": grid.crs} if grid.georeferenced else {}
    shape = {"count": count, "height": height, "width": width, "dtype": values.dtype}
    with warnings.catch_warnings(action="ignore"), rasterio.open(path, "w", **shape, **place | profile) as file:
        file.write(values)
        if edit:
            edit(file)
    return path


def setting(**attributes):
    return lambda file: [setattr(file, name, value) for name, value in attributes.items()]


def save_vectors(path, shapes=POLYGONS, fields=None, crs="EPSG:32632", **options):
    fields = {"class": NAMES} if fields is None else fields
    columns = [np.array(cells, object if isinstance(cells[0], str) else None) for cells in fields.values()]
    with warnings.catch_warnings(action="ignore"):
        write(str(path), shapely.to_wkb(shapes), columns, list(fields), crs=crs, geometry_type="Unknown", **options)
    return path


def pixels(images, **options):
    scene = open_scene(images, **options)
    return scene.read(scene.grid.window)


def labelled(source, grid=GRID, **options):
    labels = read_labels(source, grid, **options)
    places = zip(labels.rows.tolist(), labels.cols.tolist(), strict=True)
    return {place: labels.legend.names[index] for place, index in zip(places, labels.classes, strict=True)}
