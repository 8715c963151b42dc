import pickle
import shutil
import subprocess
import tracemalloc
from dataclasses import astuple

import numpy as np
import pytest
import rasterio
from affine import Affine
from pyproj import Proj, Transformer
from scipy.ndimage import gaussian_filter

from beliefmap.errors import InputError
from beliefmap.geo.grid import Grid, Window
from beliefmap.geo.terrain import open_terrain
from beliefmap.notes import collect_notes


def hills(size, seed=0):
    return 1000 + 1500 * gaussian_filter(np.random.default_rng(seed).normal(size=(size, size)), 4)


def aspect(relief):
    return np.degrees(np.arctan2(relief.east, relief.north)) % 360


def centres(transform, size):
    return Grid(size, size, transform, None).centres(*np.indices((size, size)))


def plane(x, y, crs, centre):
    """Ground that rises 0.3 m a metre eastwards and 0.4 northwards: slope 26.565°, aspect 216.87°."""
    lon, lat = Transformer.from_crs(crs, 4326, always_xy=True).transform(x, y)
    east, north = Proj(proj="aeqd", lon_0=centre[0], lat_0=centre[1], ellps="WGS84")(lon, lat)
    return 3000 + 0.3 * east + 0.4 * north


@pytest.mark.skipif(not shutil.which("gdaldem"), reason="needs gdaldem")
def test_slope_and_aspect_agree_with_gdaldem(land, tmp_path):
    path = land.raster(hills(64))
    relief = open_terrain(path, land.grid).read(land.grid.window)
    for measure, ours in (("slope", relief.slope), ("aspect", aspect(relief))):
        subprocess.run(["gdaldem", measure, "-q", path, tmp_path / "theirs.tif"], check=True)
        with rasterio.open(tmp_path / "theirs.tif") as file:
            difference = (ours - file.read(1) + 180) % 360 - 180
        assert np.abs(difference[1:-1, 1:-1]).max() < 0.05


@pytest.mark.parametrize(
    ("crs", "pixel", "centre"),
    [
        ("EPSG:4326", 0.0003, (10, 60)),
        ("EPSG:3857", 60, (10, 60)),
        ("EPSG:2264", 100, (-78, 35)),
        ("EPSG:3413", 30, (10, 75)),
    ],
)
def test_a_known_plane_is_right_on_any_crs_up_to_edges_and_gaps(make_land, crs, pixel, centre):
    land = make_land(crs=crs, pixel=pixel, corner=Transformer.from_crs(4326, crs, always_xy=True).transform(*centre))
    heights = plane(land.x, land.y, crs, centre)
    heights[20:25, 30:33] = np.nan
    relief, known = land.dem(heights, unit="m"), np.isfinite(heights)
    assert all((np.isfinite(values) == known).all() for values in astuple(relief))
    assert relief.slope[known] == pytest.approx(26.565, abs=0.03)
    assert aspect(relief)[known] == pytest.approx(216.87, abs=0.1)
    assert relief.position[known] == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize(("pixel", "size"), [(0.004, 24), (0.00004, 1000)])
def test_a_much_coarser_or_finer_dem_in_degrees_gives_the_same_plane(make_land, pixel, size):
    land = make_land(size=32, corner=(499_500, 6_652_000))
    transform = Affine(pixel, 0, 15 - pixel * size / 2, 0, -pixel, 60 + pixel * size / 2)
    relief = land.dem(plane(*centres(transform, size), 4326, (15, 60)), transform, "EPSG:4326")
    assert relief.elevation == pytest.approx(plane(land.x, land.y, land.grid.crs, (15, 60)), abs=0.1)
    assert relief.slope == pytest.approx(26.565, abs=0.03)


def test_a_coarse_dem_leaves_no_terraces(land):
    transform = Affine(300, 0, 498_000, 0, -300, 5_001_000)
    x, _ = centres(transform, 16)
    slope = land.dem((x - 497_000) ** 2 / 20_000, transform).slope
    assert slope == pytest.approx(np.degrees(np.arctan((land.x - 497_000) / 10_000)), abs=0.03)


def test_a_fine_dem_is_read_in_bounded_memory(land):
    path = land.raster(np.zeros((4, 4)), Affine(480, 0, 499_000, 0, -480, 5_000_000))
    fine = land.folder / "fine.vrt"
    fine.write_text(
        f"""<VRTDataset rasterXSize="6400" rasterYSize="6400"><SRS>EPSG:32633</SRS>
        <GeoTransform>499000, 0.3, 0, 5000000, 0, -0.3</GeoTransform><VRTRasterBand dataType="Float32" band="1">
        <SimpleSource><SourceFilename>{path}</SourceFilename><SrcRect xOff="0" yOff="0" xSize="4" ySize="4"/>
        <DstRect xOff="0" yOff="0" xSize="6400" ySize="6400"/></SimpleSource></VRTRasterBand></VRTDataset>"""
    )
    terrain = open_terrain(fine, land.grid)
    terrain.read(Window(0, 0, 1, 1))
    tracemalloc.start()
    relief = terrain.read(land.grid.window)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (relief.elevation == 0).all()
    assert peak < 6400 * 6400 * 4 / 2


def test_heights_in_feet(make_land):
    land = make_land()
    heights = np.full((64, 64), 1000.0)
    assert land.dem(heights, unit="ft").elevation == pytest.approx(304.8)
    assert open_terrain(land.raster(heights), land.grid, unit="ft").read(land.grid.window).elevation.max() < 305
    with pytest.raises(InputError, match="m or ft"):
        open_terrain(land.raster(heights), land.grid, unit="yards")
    in_feet = make_land(crs="EPSG:2264", corner=(2e6, 7e5))
    with collect_notes() as notes:
        assert in_feet.dem(heights).elevation == pytest.approx(304.8, abs=0.01)
    assert any("feet" in text for text in notes)


def test_flats_face_nowhere_and_untagged_fill_is_missing(land):
    heights = np.full((64, 64), 123.4)
    heights[5, 5] = -9999
    relief = land.dem(heights)
    assert np.isnan(relief.elevation).sum() == 1
    assert all(np.nanmax(np.abs(values)) == 0 for values in astuple(relief)[1:])


def test_the_top_of_a_plain_picture_is_north():
    grid = Grid(50, 60, Affine.identity(), None)
    relief = open_terrain(np.indices((50, 60))[0] * 1.0, grid).read(Window(3, 3, 20, 40))
    assert relief.slope == pytest.approx(45)
    assert relief.north == pytest.approx(1)


def test_a_dem_that_misses_the_image_is_refused(land):
    with pytest.raises(InputError, match="misses the image"):
        land.dem(hills(64), Affine(30, 0, 600_000, 0, -30, 5_000_000))


@pytest.mark.parametrize("pixel", [0.0009, 0.00012])
def test_tiling_changes_no_bit(make_land, pixel):
    land = make_land(size=90, corner=(499_500, 6_652_000))
    heights = hills(200)
    heights[10:14, 10:30] = np.nan
    whole = np.array(astuple(land.dem(heights, Affine(pixel, 0, 14.995, 0, -pixel, 60.004), "EPSG:4326")))
    assert 0 < np.isnan(whole).mean() < 1
    terrain = pickle.loads(pickle.dumps(land.terrain))
    for window in (*land.grid.window.tiles(23), Window(40, 17, 1, 1)):
        np.testing.assert_array_equal(astuple(terrain.read(window)), whole[:, *window.within(land.grid.window)])
    assert np.isnan(terrain.read(Window(-9000, 0, 3, 3)).slope).all()
