import itertools

import numpy as np
import pyogrio.raw
import pytest
import rasterio
import shapely
from affine import Affine
from rasterio.crs import CRS

from beliefmap.geo.grid import Grid
from beliefmap.geo.layers import open_layers
from beliefmap.geo.legend import Legend
from beliefmap.geo.terrain import open_terrain
from beliefmap.rules import parse_rules


class Land:
    """A scene under construction: a grid, and whatever bands, DEM and layers a test gives it."""

    def __init__(self, folder, size=64, pixel=30, crs="EPSG:32633", corner=(499_000, 5_000_000)):
        transform = Affine(pixel, 0, corner[0], 0, -pixel, corner[1])
        self.folder, self.grid = folder, Grid(size, size, transform, crs and CRS.from_user_input(crs))
        self.legend = Legend.of([1, 2, 312, 4], ["water", "Forêt", "dry pasture", "जंगल"])
        self.bands, self.band_names = np.zeros((2, size, size), np.float32), ("red", "B08")
        self.terrain, self.sources, self._files = None, {}, itertools.count()
        self.x, self.y = self.grid.centres(*np.indices((size, size)))

    def raster(self, values, transform=None, crs=None, unit=None):
        path = self.folder / f"raster{next(self._files)}.tif"
        height, width = values.shape
        place = {"transform": transform or self.grid.transform, "crs": crs or self.grid.crs}
        with rasterio.open(path, "w", "GTiff", width, height, 1, dtype="float32", nodata=np.nan, **place) as file:
            file.write(values.astype("float32"), 1)
            if unit:
                file.units = (unit,)
        return path

    def dem(self, *arguments, **options):
        self.terrain = open_terrain(self.raster(*arguments, **options), self.grid)
        return self.terrain.read(self.grid.window)

    def vector(self, name, *shapes):
        self.sources[name] = self.folder / "layers.gpkg"
        crs = self.grid.crs.to_wkt() if self.grid.crs else None
        options = {"layer": name, "geometry_type": "Unknown", "crs": crs}
        pyogrio.raw.write(self.sources[name], shapely.to_wkb(np.array(shapes)), [], [], **options)

    def bind(self, text):
        layers = open_layers(self.sources, self.grid)
        return parse_rules(text, "test.rules").bind(self.legend, self.band_names, self.terrain, layers, self.grid)

    def realise(self, rules, window=None, networks=None):
        window = window or self.grid.window
        bands = self.bands[(slice(None), *window.within(self.grid.window))]
        return rules.realisations(rules.measure(window, bands, self.terrain and self.terrain.read(window)), networks)

    def certainty(self, condition):
        return self.realise(self.bind(f"water: always {condition}"))[0]


@pytest.fixture
def make_land(tmp_path):
    return lambda **options: Land(tmp_path, **options)


@pytest.fixture
def land(make_land):
    return make_land()
