"""Imagery in its many forms, from the command to the map."""

import json
from dataclasses import replace

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import shapely
from affine import Affine
from geo.job import save_raster, setting, square
from inputs.job import (
    BANDS,
    CORNERS,
    GRID,
    IMAGE,
    TRUTH,
    accuracy,
    assert_same_map,
    changed,
    layer,
    notes,
    report,
    save_image,
    save_sites,
)
from numpy.testing import assert_array_equal
from rasterio.crs import CRS
from rasterio.enums import ColorInterp

import beliefmap
from beliefmap.geo.grid import Grid

BYTES = (IMAGE // 16).astype(np.uint8)
COLLAR = np.s_[:, :3]


def band_files(folder, suffix=".tif", order=(0, 1, 2, 3), **profile):
    return [save_raster(folder / f"T32_{BANDS[band]}{suffix}", IMAGE[band], GRID, **profile) for band in order]


def virtual(folder):
    rasterio.shutil.copy(save_image(folder / "stack.tif"), folder / "stack.vrt", driver="VRT")
    return [folder / "stack.vrt"]


def with_offset(folder):
    stored = setting(descriptions=BANDS, scales=[0.5] * 4, offsets=[-500] * 4)
    return [save_image(folder / "a.tif", IMAGE * 2 + 1000, edit=stored)]


def far_decimals(folder):
    nudged = replace(GRID, transform=Affine(10, 0, 500000.0001, 0, -10.0000001, 5700000))
    return [*band_files(folder, order=(0, 1, 2)), save_raster(folder / "T32_B08.tif", IMAGE[3], nudged)]


@pytest.mark.parametrize(
    "form",
    [
        pytest.param(lambda folder: band_files(folder, order=(3, 1, 0, 2)), id="shuffled files"),
        pytest.param(lambda folder: band_files(folder, ".jp2", reversible=True, quality=100), id="jp2"),
        pytest.param(lambda folder: [save_image(folder / "a.tif", IMAGE[::-1], names=BANDS[::-1])], id="reversed"),
        pytest.param(lambda folder: [save_image(folder / "a.tif", IMAGE.astype(float), names=None)], id="unnamed"),
        virtual,
        with_offset,
        far_decimals,
    ],
)
def test_every_form_of_the_scene_is_classified_alike(classified, clean, tmp_path, form):
    assert_same_map(classified(*form(tmp_path)), clean / "fusion")


@pytest.mark.parametrize(
    ("values", "names", "cause"),
    [
        (IMAGE[:3], BANDS[:3], "Expected 4 bands: B02, B03, B04, B08. Found 3 bands: B02, B03, B04."),
        (IMAGE[[2, 1, 0, 3]], None, "found in the bands 3, 2, 1, 4"),
        (IMAGE + 1000, BANDS, "offset of 1000"),
        (IMAGE / 10000, BANDS, "in training 224 to 1670"),
        (IMAGE * 2, BANDS, "about 2 times"),
        (IMAGE // 4, BANDS, "about 0.25 times"),
        (BYTES, BANDS, "8 bits against 16"),
        (IMAGE * np.nan, BANDS, "every pixel"),
    ],
    ids=["missing", "swapped", "offset", "reflectance", "doubled", "quartered", "bytes", "empty"],
)
def test_scenes_that_would_give_a_wrong_map_are_refused(classified, tmp_path, values, names, cause):
    assert cause in classified(save_image(tmp_path / "a.tif", values, names=names), refused=True)


def test_coarser_bands_and_a_crs_without_a_code(mapped, tmp_path):
    crs = CRS.from_proj4("+proj=tmerc +lon_0=9.1 +k=0.9997 +x_0=500000 +ellps=GRS80")
    files = [
        save_raster(
            tmp_path / f"{name}.tif",
            band[::step, ::step],
            Grid(60 // step, 72 // step, Affine(10 * step, 0, 500000, 0, -10 * step, 5700000), crs),
        )
        for name, band, step in zip(BANDS, IMAGE, (2, 1, 1, 3), strict=True)
    ]
    result = mapped(image=files, labels=save_sites(tmp_path / "a.gpkg", crs=crs.to_wkt()))
    assert accuracy(result) > 0.99
    assert beliefmap.Result(result).grid == replace(GRID, crs=crs)


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_a_photograph_is_mapped_in_pixel_space(mapped, tmp_path, suffix):
    plain = Grid(60, 72, Affine.identity(), None)
    sites = save_sites(tmp_path / "a.gpkg", [square(*corner, 6, plain) for corner in CORNERS], crs=None)
    result = beliefmap.Result(mapped(image=save_raster(tmp_path / f"a{suffix}", BYTES[:3], plain), labels=sites))
    assert (result.classes == TRUTH).mean() > 0.9
    assert result.grid == plain
    assert {entry["area_ha"] for entry in result.report["classes"]} == {None}


def with_mask_band(path):
    def edit(file):
        file.descriptions = BANDS
        file.write_mask(~np.isnan(changed(COLLAR, np.nan)[0]))

    return [save_image(path, edit=edit)]


@pytest.mark.parametrize(
    "form",
    [
        pytest.param(lambda path: [save_image(path, changed(COLLAR, 0).astype(np.uint16), nodata=0)], id="tag"),
        pytest.param(lambda path: [save_image(path, changed(COLLAR, np.inf))], id="infinity"),
        pytest.param(lambda path: [save_image(path, changed(COLLAR, -3.4e38))], id="least float"),
        pytest.param(lambda path: [save_image(path, changed(COLLAR, -9999)), "--nodata", -9999], id="declared"),
        with_mask_band,
    ],
)
def test_nodata_is_missing_in_every_layer_and_every_window(classified, tmp_path, form):
    result = classified(*form(tmp_path / "a.tif"))
    assert_same_map(result, classified(save_image(tmp_path / "nan.tif", changed(COLLAR, np.nan))))
    for name in "classes", "confidence", "belief", "plausibility", "ignorance", "conflict", "doubt":
        assert_array_equal(layer(result, name).mask, np.isnan(changed(COLLAR, np.nan)[0]))


def test_infrared_tagged_as_alpha_is_used(mapped, tmp_path):
    values = BYTES.copy()
    values[:3] = np.random.default_rng(0).integers(50, 60, values[:3].shape)  # only infrared tells the classes apart
    colours = ColorInterp.red, ColorInterp.green, ColorInterp.blue, ColorInterp.alpha
    assert accuracy(mapped(image=save_image(tmp_path / "a.tif", values, edit=setting(colorinterp=colours)))) > 0.99


def test_a_palette_is_read_as_its_colours(mapped, tmp_path):
    numbers = np.random.default_rng(0).permutation(256).astype(np.uint8)
    palette = {int(number): (grey, grey, grey, 255) for grey, number in enumerate(numbers)}
    paletted = save_image(tmp_path / "a.tif", numbers[BYTES[3]], edit=lambda file: file.write_colormap(1, palette))
    assert_same_map(mapped(image=paletted), mapped(image=save_image(tmp_path / "b.tif", BYTES[3], names=None)))


AWKWARD = {
    "grey": BYTES[0],
    "200 bands": IMAGE.repeat(50, axis=0) + np.random.default_rng(1).normal(0, 30, (200, 60, 72)),
    "a constant and an empty band": changed([1, 3], [[[7]], [[np.nan]]]),
    "class in a gap": changed(np.s_[3, :, 20:50], np.nan),
    "outliers": changed(([0, 2, 3], [6, 20, 52], [6, 40, 62]), [1e20, -1e25, 1e9]),
    "minute and negative": (IMAGE - 5000.0) * 1e-12,
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_bands_are_mapped_and_explained(mapped, run, tmp_path, kind):
    result = mapped(image=save_image(tmp_path / "a.tif", AWKWARD[kind], names=None), method="fusion")
    assert accuracy(result) > 0.98
    assert ("no data in band4" in notes(result)) == ("empty" in kind)
    explained = run("explain", result, "--at", *GRID.centres(30, 36), "--json").out
    assert json.loads(explained)["name"] == "water"
    assert "NaN" not in explained


@pytest.mark.parametrize("method", ["jia-li", "zheng"])
def test_the_published_methods_owe_nothing_to_the_value_scale(mapped, tmp_path, method):
    values = changed(np.s_[3, :, 20:50], np.nan)
    plain = mapped(image=save_image(tmp_path / "a.tif", values), method=method)
    scaled = mapped(image=save_image(tmp_path / "b.tif", values / 4096 - 2), method=method)
    assert accuracy(scaled, layer(plain)) > 0.99
    assert accuracy(plain) > 0.5


@pytest.mark.parametrize("part", [np.s_[:5, 22:27], np.s_[:1, :], np.s_[:1, 23:25]], ids=["5x5", "row", "two pixels"])
def test_an_image_smaller_than_the_window(mapped, classified, tmp_path, part):
    truth = TRUTH[part]
    grid = replace(GRID, height=truth.shape[0], width=truth.shape[1])
    image = save_image(tmp_path / "a.tif", IMAGE[:, *part], grid)
    rows, cols = np.indices(truth.shape).reshape(2, -1)
    sites = save_sites(tmp_path / "a.gpkg", shapely.points(*grid.centres(rows, cols)), {"code": truth.ravel()})
    assert accuracy(mapped(image=image, labels=sites, method="fusion"), truth) >= 0.8
    assert sum(report(classified(image))["doubt"].values()) == truth.size


def test_masks_of_either_kind_only_hide_pixels(classified, clean, tmp_path):
    inside = np.zeros_like(TRUTH)
    inside[10:40, 10:40] = 1
    raster = save_raster(tmp_path / "mask.tif", inside, GRID)
    polygon = save_sites(tmp_path / "mask.gpkg", [square(10, 10, 30, GRID)], {"id": [1]})
    for mask in raster, polygon:
        confidence = layer(classified(clean / "image.tif", "--mask", mask), "confidence")
        assert_array_equal(confidence.mask, inside == 0)
        assert_array_equal(confidence.compressed(), layer(clean / "fusion", "confidence")[inside == 1])


def test_arrays_are_classified_as_their_file_is(clean):
    expected = beliefmap.Result(clean / "fusion").confidence
    for image in IMAGE, IMAGE.transpose(1, 2, 0), list(IMAGE):
        assert_array_equal(beliefmap.classify(clean / "fusion/model.beliefmap", image, workers=1).confidence, expected)
