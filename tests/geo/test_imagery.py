import pickle
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import rasterio.shutil
from affine import Affine
from geo.job import GRID, IMAGE, PLAIN, pixels, save_raster, setting
from numpy.testing import assert_allclose, assert_array_equal
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.enums import ColorInterp

from beliefmap.errors import InputError
from beliefmap.geo.crs import reproject
from beliefmap.geo.grid import Grid, Window
from beliefmap.geo.rasters import open_raster
from beliefmap.geo.scene import BandProfile, open_scene

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

GAP = np.zeros((40, 48), bool)
GAP[:7] = True
WITH_GAP = np.where(GAP, np.nan, IMAGE)
RGBA = [ColorInterp.red, ColorInterp.green, ColorInterp.blue, ColorInterp.alpha]
LOSSLESS = {"jp2": {"QUALITY": 100, "REVERSIBLE": True}, "dat": {"driver": "ENVI"}}


@pytest.mark.parametrize("suffix", ["tif", "jp2", "png", "img", "dat"])
def test_stacks_and_band_files_give_the_same_pixels(tmp_path, suffix):
    options = LOSSLESS.get(suffix, {})
    bands = [save_raster(tmp_path / f"{n}.{suffix}", band, **options) for n, band in enumerate(IMAGE)]
    for images in save_raster(tmp_path / f"all.{suffix}", **options), bands:
        assert_array_equal(pixels(images), IMAGE)
        assert open_scene(images).grid.matches(GRID)


@pytest.mark.skipif(not shutil.which("gdalbuildvrt"), reason="needs gdalbuildvrt")
def test_a_vrt_may_mix_types(tmp_path):
    bands = [save_raster(tmp_path / f"{t}.tif", b.astype(t)) for b, t in zip(IMAGE, ["u1", "i2", "f4"], strict=True)]
    subprocess.run(["gdalbuildvrt", "-q", "-separate", tmp_path / "all.vrt", *bands], check=True)
    assert_array_equal(pixels(tmp_path / "all.vrt"), IMAGE)


def test_a_photograph_is_in_pixel_space_until_it_has_a_world_file(tmp_path):
    path = save_raster(tmp_path / "photo.jpg", grid=PLAIN)
    assert open_scene(path).grid == PLAIN
    with pytest.raises(InputError, match="world file"):
        open_scene(path, crs="EPSG:32632")
    (tmp_path / "photo.jgw").write_text("10\n0\n0\n-10\n500005\n5699995\n")
    assert open_scene(path).grid == replace(GRID, crs=None)
    assert open_scene(path, crs="32632").grid == GRID
    with pytest.raises(InputError, match="not a known CRS"):
        open_scene(path, crs="UTM please")


def test_bands_are_aligned_on_the_finest(tmp_path):
    crs = CRS.from_proj4("+proj=tmerc +lon_0=9.5 +x_0=500000 +ellps=GRS80")
    fine = replace(GRID, crs=crs)
    coarse = replace(fine, transform=fine.transform @ Affine.scale(2))
    nudged = replace(fine, transform=fine.transform @ Affine.translation(1e-4, -1e-4))
    forms = (IMAGE[0, ::2, ::2], coarse), (IMAGE[1], fine), (IMAGE[2], nudged)
    files = [save_raster(tmp_path / f"{n}.tif", *form) for n, form in enumerate(forms)]
    assert open_scene(files).grid.transform == GRID.transform
    assert_array_equal(pixels(files), [IMAGE[0, ::2, ::2].repeat(2, 0).repeat(2, 1), IMAGE[1], IMAGE[2]])


@pytest.mark.parametrize(
    ("values", "turn"),
    [(IMAGE[:, ::-1], Affine(1, 0, 0, 0, -1, 40)), (IMAGE.transpose(0, 2, 1), Affine(0, 1, 0, 1, 0, 0))],
    ids=["south up", "rotated"],
)
def test_turned_grids(tmp_path, values, turn):
    raster = open_raster(save_raster(tmp_path / "a.tif", values, replace(GRID, transform=GRID.transform @ turn)))
    assert_array_equal(raster.on(GRID).read(GRID.window), IMAGE)


def test_control_points_place_an_image_if_a_grid_fits_them(tmp_path):
    def save(error):
        places = [(0, 0, 0), (0, 48, 0), (40, 0, 0), (40, 48, error)]
        points = [GroundControlPoint(r, c, 500000 + 10 * c + e, 5700000 - 10 * r) for r, c, e in places]
        return save_raster(tmp_path / "a.tif", grid=PLAIN, gcps=points, crs=GRID.crs)

    assert open_scene(save(0)).grid.matches(GRID)
    with pytest.raises(InputError, match="gdalwarp"):
        open_scene(save(200))


def test_reprojection_is_right_and_independent_of_the_tiling(tmp_path):
    degrees = Grid(200, 200, Affine(1e-4, 0, 8.99, 0, -1e-4, 51.46), CRS.from_epsg(4326))
    rows, cols = np.mgrid[:200, :200]
    eastings = reproject(*degrees.centres(rows, cols), degrees.crs, GRID.crs)[0] - 500000
    raster = open_raster(save_raster(tmp_path / "a.tif", eastings, degrees)).on(GRID, "bilinear")
    whole = raster.read(GRID.window)
    assert_allclose(whole[0], np.tile(np.arange(48) * 10 + 5, (40, 1)), atol=0.01)
    for tile in GRID.window.tiles(7):
        assert_array_equal(raster.read(tile), whole[:, *tile.within(GRID.window)])


def test_bands_from_elsewhere_are_refused(tmp_path):
    far = replace(GRID, transform=GRID.transform @ Affine.translation(1000, 0))
    with pytest.raises(InputError, match=r"misses the image.*510000.*500000"):
        open_scene([save_raster(tmp_path / "a.tif"), save_raster(tmp_path / "b.tif", grid=far)])
    with pytest.raises(InputError, match="same size"):
        open_scene([IMAGE[0], IMAGE[1, :30]])


def test_scale_and_offset_apply_once_and_after_nodata(tmp_path):
    stored = np.where(GAP, 0, IMAGE.astype(np.uint16) * 4 + 1000)
    path = save_raster(tmp_path / "a.tif", stored, nodata=0, edit=setting(scales=[0.25] * 3, offsets=[-250] * 3))
    assert_array_equal(pixels(path), WITH_GAP)


@pytest.mark.parametrize(
    ("fill", "dtype", "tag"),
    [
        (0, "u1", 0),
        (-9999.9, "f4", -9999.9),
        (2**31 - 1, "i4", 2**31 - 1),
        (np.nan, "f4", None),
        (-np.inf, "f4", None),
        (-3.4e38, "f4", None),
        (-1.7e308, "f8", None),
    ],
)
def test_fill_values_are_missing(tmp_path, fill, dtype, tag):
    path = save_raster(tmp_path / "a.tif", np.where(GAP, fill, IMAGE.astype(dtype)), nodata=tag)
    assert_array_equal(pixels(path), WITH_GAP)


def test_mask_bands_and_true_alpha_are_missing(tmp_path):
    assert_array_equal(pixels(save_raster(tmp_path / "a.tif", edit=lambda file: file.write_mask(~GAP))), WITH_GAP)
    rgba = np.concatenate([IMAGE, [~GAP * np.uint8(255)]])
    assert_array_equal(pixels(save_raster(tmp_path / "a.png", rgba)), WITH_GAP)


def test_infrared_tagged_as_alpha_is_data(tmp_path, said):
    four = np.concatenate([IMAGE, [np.where(GAP, 0, IMAGE[0])]])
    assert_array_equal(pixels(save_raster(tmp_path / "a.tif", four, edit=setting(colorinterp=RGBA))), four)
    assert "used as data" in said()


def test_a_collar_is_pointed_out_and_can_be_declared_over_a_wrong_tag(tmp_path, said):
    collared = np.where(GAP, 0, IMAGE)
    BandProfile.of(open_scene(collared))
    assert "--nodata 0" in said()
    assert_array_equal(pixels(save_raster(tmp_path / "a.tif", collared, nodata=17), nodata=0), WITH_GAP)
    assert_array_equal(pixels(save_raster(tmp_path / "b.tif", nodata=17), nodata=-9999), IMAGE)


def test_a_gap_in_one_band_spares_the_others(tmp_path):
    values = IMAGE.copy()
    values[2, GAP] = 0
    assert_array_equal(pixels(save_raster(tmp_path / "a.tif", values, nodata=0)), [*IMAGE[:2], WITH_GAP[2]])


def test_a_palette_gives_colours_unless_it_styles_one_band_of_several(tmp_path):
    palette = np.random.default_rng(1).integers(0, 256, (256, 3))
    table = {index: (*colour, 255) for index, colour in enumerate(palette)}
    path = save_raster(tmp_path / "a.tif", IMAGE[0], edit=lambda file: file.write_colormap(1, table))
    assert_array_equal(pixels(path), palette[IMAGE[0]].transpose(2, 0, 1))
    assert_array_equal(pixels([path, save_raster(tmp_path / "b.tif", IMAGE[1])]), IMAGE[:2])


def test_limits_are_robust_and_never_empty():
    values = IMAGE.astype(np.float32) - 100
    values[0, 0, :3], values[1], values[2] = 1e20, 1e9, np.nan
    profile = BandProfile.of(open_scene(values))
    low, high = profile.limits
    assert -100 < low[0] < high[0] < 150
    assert (high.astype(np.float32) > low.astype(np.float32)).all()
    with pytest.raises(InputError, match="no data"):
        BandProfile.of(open_scene(values[2]))


def test_five_hundred_bands_work_and_the_limit_is_named(tmp_path):
    assert pixels(save_raster(tmp_path / "a.tif", np.ones((500, 2, 3), np.uint16))).shape == (500, 2, 3)
    with pytest.raises(InputError, match="limit is 1000"):
        open_scene(save_raster(tmp_path / "b.tif", np.ones((1001, 2, 3), np.uint16)))


def test_windows_may_reach_beyond_a_tiny_image():
    scene = open_scene(np.array([[7]]))
    assert_array_equal(scene.read(Window(0, -1, 1, 3)), [[[np.nan, 7, np.nan]]])
    assert np.isnan(scene.read(Window(5, 5, 2, 2))).all()
    assert_array_equal(scene.lattice(), [[7]])


def test_the_lattice_finds_a_speck_of_data_in_a_long_scene():
    values = np.full((8, 20000), np.nan, np.float32)
    values[:, :100] = 5
    assert set(open_scene(values).lattice().ravel()) == {5}


@pytest.mark.parametrize("suffix", ["tif", "jp2", "png", "jpg", "dat"])
def test_truncated_files_are_refused(tmp_path, suffix, capfd):
    path = save_raster(tmp_path / f"a.{suffix}", np.tile(IMAGE, (1, 4, 4)), **LOSSLESS.get(suffix, {}))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=rf"a\.{suffix}.*truncated"):
        ThreadPoolExecutor(1).submit(pixels, path).result()
    assert not capfd.readouterr().err


def test_what_is_no_image_is_refused(tmp_path):
    (tmp_path / "text.tif").write_text("hello")
    complex_file = save_raster(tmp_path / "radar.tif", IMAGE.astype(np.complex64))
    for source, cause in [
        (tmp_path / "none.tif", "does not exist"),
        (tmp_path / "text.tif", "not a raster"),
        (tmp_path, "not a raster"),
        (complex_file, "complex"),
        (np.zeros(5), "shape"),
        (np.array([["a"]]), "real numbers"),
        (42, "must be a path"),
        ([], "No image"),
    ]:
        with pytest.raises(InputError, match=cause):
            open_scene(source)


def test_scenes_survive_pickling_threads_and_rewritten_files(tmp_path):
    scene = open_scene(save_raster(tmp_path / "a.tif"))
    assert_array_equal(scene.read(GRID.window), IMAGE)
    with ThreadPoolExecutor(4) as pool:
        for values in pool.map(pickle.loads(pickle.dumps(scene)).read, [GRID.window] * 16):
            assert_array_equal(values, IMAGE)
    assert_array_equal(pixels(save_raster(tmp_path / "a.tif", IMAGE + 1)), IMAGE + 1)


def test_numpy_forms():
    for form in IMAGE, IMAGE.transpose(1, 2, 0), list(IMAGE):
        assert_array_equal(pixels(form), IMAGE)
    assert_array_equal(pixels(np.ma.array(IMAGE, mask=[GAP] * 3)), WITH_GAP)


def test_xarray_forms(tmp_path):
    xarray, rioxarray = pytest.importorskip("xarray"), pytest.importorskip("rioxarray")
    names = "red", "green", "blue"
    path = save_raster(tmp_path / "a.tif", np.where(GAP, 0, IMAGE), nodata=0, edit=setting(descriptions=names))
    opened = rioxarray.open_rasterio(path)
    x, y = GRID.centres(0, np.arange(48))[0], GRID.centres(np.arange(40), 0)[1]
    bare = xarray.DataArray(WITH_GAP, {"band": list(names), "y": y, "x": x}, attrs={"crs": "EPSG:32632"})
    masked = rioxarray.open_rasterio(path, masked=True)
    for form in opened, masked, bare.transpose("x", "y", "band"), bare.expand_dims("time"), bare.to_dataset("band"):
        scene = open_scene(form)
        assert (scene.grid, scene.names) == (GRID, names)
        assert_array_equal(scene.read(GRID.window), WITH_GAP)
    assert open_scene(opened[:, 10:, 5:]).grid.shift_on(GRID) == (10, 5)
    assert open_scene(xarray.DataArray(IMAGE)).grid == PLAIN
    with pytest.raises(InputError, match="one date"):
        open_scene(bare.expand_dims(time=2))


def test_datasets_as_other_tools_make_them():
    xarray = pytest.importorskip("xarray")
    x, y = GRID.centres(0, np.arange(48))[0], GRID.centres(np.arange(40), 0)[1]
    band = ("y", "x"), np.where(GAP, 0, IMAGE)[0], {"crs": "EPSG:32632", "missing_value": 0}
    scene = open_scene(xarray.Dataset({"x_bounds": (("x", "side"), np.zeros((48, 2))), "red": band}, {"y": y, "x": x}))
    assert (scene.grid, scene.names) == (GRID, ("red",))
    assert_array_equal(scene.read(GRID.window), WITH_GAP[:1])


@pytest.mark.parametrize(("name", "driver"), [("a.bil", "EHdr"), ("a.ers", "ERS"), ("a.nc", "netCDF")])
def test_a_missing_end_is_not_read_as_zeros(tmp_path, name, driver):
    values = np.tile(IMAGE[:1], (1, 4, 4))
    rasterio.shutil.copy(save_raster(tmp_path / "a.tif", values), tmp_path / name, driver=driver)
    assert_array_equal(pixels(tmp_path / name), values)
    stored = tmp_path / name.removesuffix(".ers")
    stored.write_bytes(stored.read_bytes()[: values.size * 2 // 3])
    with pytest.raises(InputError, match="truncated"):
        pixels(tmp_path / name)


def test_impossible_tags_are_refused(tmp_path):
    mislabelled = save_raster(tmp_path / "a.tif", grid=replace(GRID, crs=CRS.from_epsg(4326)))
    with pytest.raises(InputError, match="cannot be longitude and latitude"):
        open_scene(mislabelled)
    assert open_scene(mislabelled, crs=32632).grid == GRID
    with pytest.raises(InputError, match="scale of 0"):
        open_scene(save_raster(tmp_path / "b.tif", edit=setting(scales=[1, 0, 1])))
    with pytest.raises(InputError, match="one number"):
        open_scene(IMAGE, nodata=[0, 255])


def test_a_crs_without_coordinates_places_nothing(tmp_path):
    assert open_scene(save_raster(tmp_path / "a.tif", grid=PLAIN, crs="EPSG:4326")).grid == PLAIN


def test_neighbouring_scenes_given_as_bands_are_pointed_out(tmp_path, said):
    east = replace(GRID, transform=GRID.transform @ Affine.translation(40, 0))
    open_scene([save_raster(tmp_path / "west.tif"), save_raster(tmp_path / "east.tif", grid=east)])
    assert "east.tif covers about 20% of the map" in said()
