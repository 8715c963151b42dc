"""A synthetic scene that needs both colour and texture: parcels of four classes, two of them alike in mean colour."""

import numpy as np
import shapely
from affine import Affine
from geo.job import save_raster, save_vectors, square
from rasterio.crs import CRS

from beliefmap.geo.grid import Grid

GRID = Grid(191, 238, Affine(10, 0, 500000, 0, -10, 5700000), CRS.from_epsg(32632))
NAMES = "water", "meadow", "orchard", "town"
PARCEL = 48
PARCELS = np.array([[0, 1, 2, 3, 1], [2, 3, 1, 0, 2], [1, 0, 3, 2, 1], [3, 2, 1, 0, 3]])
TRUTH = PARCELS.repeat(PARCEL, 0).repeat(PARCEL, 1)[: GRID.height, : GRID.width]
ROWS, COLS = np.indices(TRUTH.shape)
HEIGHTS = (200 + 2.0 * COLS + 0.5 * ROWS).astype(np.float32)


def image(seed=0):
    colours = np.array([[60, 70, 50], [80, 110, 130], [80, 110, 130], [130, 120, 110]], float)
    values = colours.T[:, TRUTH] + np.random.default_rng(seed).normal(0, 14, (3, *TRUTH.shape))
    return (values + (TRUTH == 2) * 22 * np.sin(COLS * np.pi / 2 + 0.8)).astype(np.float32)


def save(folder):
    """The scene, a DEM, a river, a rule file and one 9 × 9 site in each parcel."""
    random = np.random.default_rng(1)
    corners = [np.array(place) * PARCEL + random.integers(2, 35, 2) for place in np.ndindex(PARCELS.shape)]
    fields = {"code": [10 * int(k) + 10 for k in PARCELS.flat], "name": [NAMES[k] for k in PARCELS.flat]}
    save_raster(folder / "scene.tif", image(), GRID)
    save_raster(folder / "dem.tif", HEIGHTS[None], GRID)
    save_vectors(folder / "sites.gpkg", [square(*corner, 9, GRID) for corner in corners], fields)
    save_vectors(folder / "river.gpkg", [shapely.LineString([(500100, 5700000), (502000, 5698000)])], {"id": [1]})
    (folder / "land.rules").write_text(
        "let bright = band1 + band2\nwater: never bright above 260\ntown: often within 2 km of river\n"
        "meadow, orchard: seldom slope above 30 deg or often facing north\n"
    )
