import json
import shutil
import subprocess

import numpy as np
import pytest
import rasterio
from affine import Affine
from numpy.testing import assert_array_equal
from rasterio.crs import CRS

from beliefmap.geo.attribute_table import Category
from beliefmap.geo.grid import Grid
from beliefmap.geo.writing import Layout, write_raster, write_rasters
from beliefmap.tiling import Sweep

GRID = Grid(700, 1100, Affine(10, 0, 5e5, 0, -10, 4e6), CRS.from_epsg(32633))
CODES = np.random.default_rng(0).choice(np.uint16([0, 111, 523]), (GRID.height, GRID.width))
CATEGORIES = [
    Category(0, "<script> & é", "#102030"),
    Category(111, "森林", "#00ff00"),
    Category(523, "=1\a", "#0000ff"),
]


def tiles_of(values, grid=GRID, tile=512):
    return [(window, values[..., *window.within(grid.window)]) for window in Sweep(tile=tile).windows(grid)]


def write_codes(path, tile=512):
    layout = Layout(["classes"], "uint16", 65535, categories=CATEGORIES)
    write_rasters({path: layout}, GRID, ((window, {path: part}) for window, part in tiles_of(CODES, tile=tile)))
    return path


def test_classes_make_a_cog_whose_overviews_hold_only_codes(tmp_path):
    path = write_codes(tmp_path / "classes.tif")
    with rasterio.open(path) as file:
        assert file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert (file.crs, file.transform, file.overviews(1)) == (GRID.crs, GRID.transform, [2, 4])
        assert file.colormap(1)[0] == (16, 32, 48, 255)
        assert_array_equal(file.read(1), CODES)
    with rasterio.open(path, overview_level=1) as file:
        assert set(np.unique(file.read())) == {0, 111, 523}
    assert sorted(file.name for file in tmp_path.iterdir()) == ["classes.tif", "classes.tif.aux.xml"]


@pytest.mark.skipif(not shutil.which("gdalinfo"), reason="needs gdalinfo")
def test_gdal_reads_the_legend(tmp_path):
    info = json.loads(subprocess.check_output(["gdalinfo", "-json", write_codes(tmp_path / "classes.tif")]))
    table = info.get("rat") or info["bands"][0]["rat"]
    rows = [row["f"] for row in table["row"]]
    assert rows == [[0, "<script> & é", 16, 32, 48], [111, "森林", 0, 255, 0], [523, "=1 ", 0, 0, 255]]
    assert info["bands"][0]["categories"][111] == "森林"


def test_tile_size_changes_no_byte(tmp_path):
    assert len({write_codes(tmp_path / f"{tile}.tif", tile).read_bytes() for tile in (37, 256, 5000)}) == 1


@pytest.mark.filterwarnings("error")
def test_floats_without_a_place(tmp_path):
    grid, path = Grid(30, 40, Affine.identity(), None), tmp_path / "texture.tif"
    values = np.random.default_rng(0).random((4, 30, 40), np.float32)
    write_raster(path, grid, list("abcd"), tiles_of(values, grid, 20)[1:])
    values[:, :20, :20] = np.nan
    with pytest.warns(rasterio.errors.NotGeoreferencedWarning), rasterio.open(path) as file:
        assert (file.crs, file.descriptions) == (None, tuple("abcd"))
        assert_array_equal(file.read(), values)


@pytest.mark.parametrize("share", [0.0001, 0.3, 0.6, 0.9, 0.999])
def test_a_write_that_fails_is_reported_with_its_cause(tmp_path, share):
    resource = pytest.importorskip("resource")
    tiles = tiles_of(CODES[None].astype(np.float32))
    write_raster(tmp_path / "whole.tif", GRID, ["a"], tiles)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(share * (tmp_path / "whole.tif").stat().st_size), limits[1]))
    try:
        with pytest.raises(OSError, match=r"Cannot write cut\.tif: File too large"):
            write_raster(tmp_path / "cut.tif", GRID, ["a"], tiles)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
