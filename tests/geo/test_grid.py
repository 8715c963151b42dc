import numpy as np
import pytest
from affine import Affine
from geo.job import GRID, PLAIN
from numpy.testing import assert_allclose, assert_array_equal
from rasterio.crs import CRS

from beliefmap.errors import InputError
from beliefmap.geo.grid import Grid, Window

ONE = Window(0, 0, 1, 1)
DEGREES = Grid(200, 200, Affine(1e-4, 0, 10, 0, -1e-4, 60), CRS.from_epsg(4326))


def test_points_find_their_pixels():
    assert GRID.locate(*GRID.centres(3, 7)) == (3, 7)
    assert GRID.locate(9.0001, 51.451, lonlat=True) == (2, 0)
    with pytest.raises(InputError, match=r"outside.*500000"):
        GRID.locate(9, 51)
    with pytest.raises(InputError, match="no CRS"):
        PLAIN.locate(9, 51, lonlat=True)


def test_ground_steps_are_true_metres():
    # At 60° north, a degree of longitude is 55.800 km and a degree of latitude 111.412 km.
    assert_allclose(DEGREES.ground_steps(ONE)[..., 0, 0], [[5.58, 0], [0, -11.1412]], atol=1e-3)
    feet = Grid(9, 9, Affine(100, 0, 2e6, 0, -100, 7e5), CRS.from_epsg(2264))
    assert_allclose(feet.ground_steps(ONE)[..., 0, 0], [[30.48, 0], [0, -30.48]], atol=0.01)
    assert_array_equal(
        DEGREES.ground_steps(Window(70, 90, 5, 5)), DEGREES.ground_steps(DEGREES.window)[..., 70:75, 90:95]
    )


def test_areas_are_nominal_only_where_the_projection_is_true():
    mercator = Grid(9, 9, Affine(10, 0, 0, 0, -10, 8399738), CRS.from_epsg(3857))
    assert GRID.pixel_areas(ONE) == 100
    assert_allclose(mercator.pixel_areas(ONE), 25, rtol=0.005)
    assert_allclose(DEGREES.pixel_areas(ONE), 5.58 * 11.1412, rtol=1e-4)
    assert PLAIN.pixel_areas(ONE) is None


def test_the_pixels_of_a_world_map_add_up_to_the_earth():
    world = Grid(180, 360, Affine(1, 0, -180, 0, -1, 90), CRS.from_epsg(4326))
    assert_allclose(np.sum(world.pixel_areas(world.window)), 5.10066e14, rtol=1e-3)


def test_descriptions():
    assert GRID.describe() == "48 × 40 pixels of 10 m, EPSG:32632"
    assert PLAIN.describe() == "48 × 40 pixels, not georeferenced"
