import numpy as np
import pytest
import shapely
from affine import Affine
from geo.job import IMAGE, SITES, SQUARES, labelled, save_raster, save_vectors, square
from numpy.testing import assert_allclose, assert_array_equal
from pyproj import Transformer
from rasterio.crs import CRS

from beliefmap.geo.grid import Grid
from beliefmap.geo.mask import open_mask
from beliefmap.geo.rasters import open_raster
from beliefmap.geo.terrain import open_terrain

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def degrees(west, north=-16, step=0.01, shape=(40, 48)):
    return Grid(*shape, Affine(step, 0, west, 0, -step, north), CRS.from_epsg(4326))


ACROSS = degrees(179.78)  # 180° runs through two of the sites
UTM = Grid(40, 48, Affine(1000, 0, 800000, 0, -1000, 8200000), CRS.from_epsg(32760))
POLE = Grid(40, 48, Affine(1e4, 0, -2.3e5, 0, -1e4, 1.5e5), CRS.from_epsg(3413))


def masked(tmp_path, shape, grid):
    return open_mask(save_vectors(tmp_path / "a.gpkg", [shape], {"id": [1]}, "EPSG:4326"), grid).read(grid.window)


@pytest.mark.parametrize("grid", [ACROSS, degrees(-180.22), degrees(185)])
@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:32760"])
def test_labels_find_a_scene_past_180(tmp_path, grid, crs):
    move = Transformer.from_crs(4326, crs, always_xy=True).transform
    sites = [square(row, col, grid=grid) for row, col, _ in SITES]
    sites = shapely.transform(sites, lambda x, y: move((x + 180) % 360 - 180, y), interleaved=False)
    assert labelled(save_vectors(tmp_path / "a.gpkg", sites, crs=crs), grid) == SQUARES


def test_shapes_that_are_split_or_span_the_world(tmp_path):
    split = shapely.MultiPolygon([shapely.box(179.9, -17, 180, -15), shapely.box(-180, -17, -179.9, -15)])
    assert np.flatnonzero(masked(tmp_path, split, ACROSS).all(axis=0)).tolist() == list(range(12, 32))
    assert masked(tmp_path, shapely.box(-180, -90, 180, 90), ACROSS).all()
    assert masked(tmp_path, shapely.box(-179, -80, 179, 80), degrees(10)).all()


def test_a_shape_across_greenwich_is_at_both_ends_of_a_0_to_360_grid(tmp_path):
    inside = masked(tmp_path, shapely.box(-20, 0, 10, 10), degrees(0, 90, 10, (18, 36)))
    assert np.argwhere(inside).tolist() == [[8, 0], [8, 34], [8, 35]]


def test_a_raster_a_turn_away_is_the_same_raster(tmp_path):
    grid, path = degrees(190), save_raster(tmp_path / "a.tif", IMAGE[0], degrees(-170))
    assert_array_equal(open_raster(path).on(grid).read(grid.window)[0], IMAGE[0])
    assert_allclose(open_terrain(path, grid).read(grid.window).elevation[1:-1, 1:-1], IMAGE[0, 1:-1, 1:-1])
    assert grid.locate(-169.985, -16.005, lonlat=True) == (0, 1)


@pytest.mark.parametrize("grid", [ACROSS, UTM, POLE, degrees(0, 0, 1, (20, 360)), degrees(-5, 0, 1, (9, 9))])
@pytest.mark.parametrize("west", [-180, 0])
def test_a_world_raster_is_read_across_its_seam(tmp_path, grid, west):
    meridians = np.tile(np.arange(west, west + 360, dtype=np.int16) % 360, (180, 1))
    world = open_raster(save_raster(tmp_path / "a.tif", meridians, degrees(west, 90, 1, (180, 360))))
    lon, _ = Transformer.from_crs(grid.crs, 4326, always_xy=True).transform(
        *grid.centres(*np.indices(grid.window.shape))
    )
    clear = abs(lon - lon.round()) > 1e-4
    assert_array_equal(world.on(grid).read(grid.window)[0][clear], np.floor(lon[clear]) % 360)
