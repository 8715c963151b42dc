import numpy as np
import pytest
import rasterio
from affine import Affine

import beliefmap
from beliefmap.api.texture import FEATURES, MARKOV_BANDS
from beliefmap.cli.texture import FEATURES as HELP
from beliefmap.features.cooccurrence import grey_levels, haralick
from beliefmap.features.fractal import fractal_dimension
from beliefmap.features.markov import markov_parameters

TRANSFORM = Affine(10, 0, 500_000, 0, -10, 5_000_000)


def write(path, bands, names=None, **profile):
    count, height, width = bands.shape
    profile = {"crs": "EPSG:32633", "transform": TRANSFORM, "dtype": bands.dtype} | profile
    with rasterio.open(path, "w", "GTiff", width, height, count, **profile) as file:
        file.write(bands)
        if names:
            file.descriptions = names
    return path


def read(path):
    with rasterio.open(path) as file:
        return file.read()


@pytest.fixture
def bands():
    values = np.random.default_rng(0).integers(1, 60000, (2, 45, 60), dtype=np.uint16)
    values[:, 20:24, 30:35] = 0
    return values


@pytest.fixture
def band(bands):
    return np.where(bands[0] > 0, bands[0], np.nan).astype(np.float32)


@pytest.fixture
def scene(tmp_path, bands):
    return write(tmp_path / "scene.tif", bands, ("red", "nir"), nodata=0)


def test_the_command_writes_named_bands_in_the_order_asked(run, scene, band, tmp_path):
    output = tmp_path / "texture.tif"
    asked = ["--features", "idm,mrf,fractal,entropy", "--window", 9, "--levels", 16, "--range", -100, 50000]
    outcome = run("texture", scene, *asked, "-o", output)
    assert outcome.status == 0 and "red, the first of 2 bands" in outcome.err
    with rasterio.open(output) as file:
        assert file.descriptions == ("idm", *MARKOV_BANDS, "fractal", "entropy")
        assert (file.transform, file.crs, file.dtypes[0]) == (TRANSFORM, "EPSG:32633", "float32")
        assert np.isnan(file.nodata)
    idm, entropy = haralick(grey_levels(band, -100, 50000, 16), 16, ["idm", "entropy"], 9)
    expected = [idm, *markov_parameters(band, 9), fractal_dimension(band, 9), entropy]
    np.testing.assert_allclose(read(output), expected, rtol=1e-5, atol=1e-5)


def test_tiles_and_workers_change_no_pixel(scene):
    whole = beliefmap.texture(scene, features=FEATURES, window=11, workers=1)
    np.testing.assert_array_equal(beliefmap.texture(scene, features=FEATURES, window=11, workers=3, tile=13), whole)


def test_paths_arrays_and_xarray_agree(scene, bands):
    xarray = pytest.importorskip("xarray")
    settings = {"features": "contrast, Fractal", "window": 7, "nodata": 0}
    expected = beliefmap.texture(scene, band="NIR", **settings)
    assert expected.shape == (2, 45, 60)
    np.testing.assert_array_equal(beliefmap.texture(bands, band=2, **settings), expected)
    np.testing.assert_array_equal(beliefmap.texture(xarray.DataArray(bands[1], dims=("y", "x")), **settings), expected)


def test_the_default_range_ignores_outliers_and_can_be_typed_back(run, band, tmp_path):
    band[0, 0] = 1e12
    command = ["texture", write(tmp_path / "a.tif", band[None]), "--features", "entropy", "--window", 7]
    low, _, high = run(*command, "-o", tmp_path / "default.tif").err.split("span ")[1].split(". ")[0].split()
    assert float(low) < 5000 and 55000 < float(high) < 70000
    assert run(*command, "--range", low, high, "-o", tmp_path / "typed.tif").status == 0
    np.testing.assert_array_equal(read(tmp_path / "typed.tif"), read(tmp_path / "default.tif"))


@pytest.mark.parametrize("scale", [1e-12, 1 / 60000, 1e9])
def test_fractal_and_mrf_suit_any_unit(band, scale):
    expected = beliefmap.texture(band, features="fractal,mrf", window=9)
    found = beliefmap.texture(band * scale, features="fractal,mrf", window=9).astype(float)
    found[-1] /= scale**2
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


def test_a_wild_value_counts_as_missing(run, band, tmp_path):
    band[10, 10] = 1e20
    image = write(tmp_path / "a.tif", band[None])
    assert "as missing" in run("texture", image, "--features", "fractal", "--window", 7, "-o", tmp_path / "b.tif").err
    band[10, 10] = np.nan
    np.testing.assert_allclose(read(tmp_path / "b.tif")[0], fractal_dimension(band, 7), atol=1e-5)


def test_a_mask_hides_pixels_and_changes_none(scene, tmp_path):
    inside = np.zeros((1, 45, 60), np.uint8)
    inside[:, 5:15, 10:40] = 1
    settings = {"features": "asm,mrf", "window": 9, "tile": 16}
    masked = beliefmap.texture(scene, mask=write(tmp_path / "mask.tif", inside), **settings)
    np.testing.assert_array_equal(masked, np.where(inside, beliefmap.texture(scene, **settings), np.nan))


def test_a_flat_image_smaller_than_the_window_works():
    assert np.isfinite(beliefmap.texture(np.full((6, 7), 9), features=FEATURES, window=31)).all()


def test_the_help_lists_every_feature():
    assert all(name in HELP for name in FEATURES)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (["--features", "entropi"], "Did you mean entropy?"),
        (["--features", ","], "empty"),
        (["--features", "idm,idm"], "twice"),
        (["--window", 8], "odd"),
        (["--window", 100001], "255"),
        (["--window", 3, "--features", "mrf"], "mrf needs a window of 5"),
        (["--levels", 1], "2 to 256"),
        (["--range", 5, 5], "lower first"),
        (["--range", 0, "nan"], "finite"),
        (["--band", 3], "red, nir"),
        (["--band", 0], "from 1 to 2"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(run, scene, tmp_path, mistake, message):
    outcome = run("texture", scene, "--features", "entropy", "--window", 7, *mistake, "-o", tmp_path / "out.tif")
    assert outcome.status == 2 and message in outcome.err
    assert list(tmp_path.iterdir()) == [scene]


def test_files_are_replaced_only_on_request_and_never_the_input(run, scene, bands, tmp_path):
    command, output = ["texture", scene, "--features", "entropy", "--window", 7], tmp_path / "out.tif"
    output.write_text("earlier")
    assert run(*command, "-o", output).status == 2 and output.read_text() == "earlier"
    assert run(*command, "-o", output, "--overwrite").status == 0 and read(output).shape == (1, 45, 60)
    assert run(*command, "-o", scene, "--overwrite").status == 2 and np.array_equal(read(scene), bands)


@pytest.mark.parametrize("values", [(0, 1), (0, 255), (1, 2, 3, 4)])
def test_the_default_range_tells_all_the_values_of_a_mask_apart(values):
    mask = np.random.default_rng(0).choice(values, (20, 20)).astype(np.uint8)
    expected = beliefmap.texture(mask, features="contrast", window=5, range=(values[0], values[-1]))
    np.testing.assert_array_equal(beliefmap.texture(mask, features="contrast", window=5), expected)
