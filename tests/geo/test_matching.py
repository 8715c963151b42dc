import numpy as np
import pytest
from geo.job import GRID, IMAGE, save_raster, setting
from numpy.testing import assert_array_equal

from beliefmap.errors import InputError
from beliefmap.geo.scene import BandProfile, open_scene


def files(folder, stems, order=(0, 1, 2)):
    return open_scene([save_raster(folder / f"{s}.tif", IMAGE[b]) for s, b in zip(stems.split(), order, strict=False)])


def stack(folder, names, order=(0, 1, 2)):
    path = folder / f"{names}.tif"
    return open_scene(save_raster(path, IMAGE[list(order)], edit=setting(descriptions=names.split())))


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        ("T32_20200101_B02_10m T32_20200101_B8A_20m T32_20200101_B11_20m", "T33_2024_B11 T33_2024_B02 T33_2024_B8A"),
        ("LC08_SR_B2 LC08_SR_B3 LC08_SR_B4", "band4 band02 band3"),
        ("may_red may_green may_nir", "NIR Red Green"),
        ("lsat_2000_10 lsat_2000_20 lsat_2000_30", "lsat_2002_30 lsat_2002_10 lsat_2002_20"),
        ("may_B04 may_B08 july_B04", "july_B04 may_B04 may_B08"),
    ],
)
@pytest.mark.parametrize("form", [files, stack])
def test_bands_are_found_by_name(tmp_path, form, trained, given):
    profile = BandProfile.of(form(tmp_path, trained))
    assert_array_equal(profile.match(form(tmp_path, given, (2, 0, 1))).read(GRID.window), IMAGE)


def test_descriptions_match_file_names_and_spare_bands_are_dropped(tmp_path):
    profile = BandProfile.of(files(tmp_path, "x_B02 x_B03"))
    assert profile.names == ("B02", "B03")
    assert_array_equal(profile.match(stack(tmp_path, "B4 B3 B2", (2, 1, 0))).read(GRID.window), IMAGE[:2])


def test_bands_without_names_go_by_position(tmp_path, said):
    profile = BandProfile.of(files(tmp_path, "one two three"))
    assert profile.names == ("band1", "band2", "band3")
    for scene in files(tmp_path, "z y x"), open_scene(IMAGE):
        assert_array_equal(profile.match(scene).read(GRID.window), IMAGE)
    assert "by position" in said()


@pytest.mark.parametrize(
    ("trained", "given", "message"),
    [
        ("B2 B3 B4", "B2 B3 B8", "Expected 3 bands: B2, B3, B4. Found 3 bands: B2, B3, B8"),
        ("B2 B3 B4", "p q", "Expected 3 bands.*Found 2 bands"),
        ("tm_10 tm_20 tm_30", "tm_10 tm_20 tm_70", "10, 20, 30.*10, 20, 70"),
    ],
)
def test_other_bands_are_refused(tmp_path, trained, given, message):
    with pytest.raises(InputError, match=message):
        BandProfile.of(files(tmp_path, trained)).match(files(tmp_path, given))


def reflectance(seed, gain=1.0):
    """Stripes of water, forest and sand, in Sentinel-2's units."""
    covers = np.array([[220, 200, 110, 60], [300, 550, 350, 3500], [1400, 1700, 2100, 2800]])
    noise = np.random.default_rng(seed).normal(gain, 0.08, (4, 60, 60))
    return (covers.T.repeat(20, axis=1)[:, :, None] * noise).astype(np.uint16)


@pytest.mark.parametrize(
    ("convert", "cause"),
    [
        (lambda v: (v // 20).astype(np.uint8), "8 bits|far"),
        (lambda v: v / 10000, "far smaller|offset"),
        (lambda v: v + 1000, "offset of 1000"),
        (lambda v: v * np.array([1, 1, 1, 257])[:, None, None], "some bands"),
    ],
)
def test_another_scale_is_refused_either_way(convert, cause):
    plain, converted = open_scene(reflectance(0)), open_scene(convert(reflectance(1, 1.1)))
    with pytest.raises(InputError, match=rf"({cause}).*runs from .* to .*, in training .* to "):
        BandProfile.of(plain).match(converted)
    with pytest.raises(InputError, match="another scale"):
        BandProfile.of(converted).match(plain)


def test_other_scenes_and_crops_are_accepted():
    trained = reflectance(0)
    profile = BandProfile.of(open_scene(trained))
    for values in reflectance(1, 0.6), reflectance(2, 1.5), trained[:, :20], trained[:, 20:40], trained[:, 40:]:
        assert profile.match(open_scene(values)).names == profile.names


def test_a_stack_described_by_its_files_matches_them(tmp_path):
    profile = BandProfile.of(files(tmp_path, "tm_10 tm_20 tm_30"))
    assert_array_equal(profile.match(stack(tmp_path, "tm_30 tm_10 tm_20", (2, 0, 1))).read(GRID.window), IMAGE)
