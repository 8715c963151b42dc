"""Elevation and rules, from the command to the map."""

import json

import numpy as np
import pytest
from affine import Affine
from geo.job import save_raster, setting
from inputs.job import GRID, HEIGHTS, accuracy, notes, report
from pyproj import Transformer
from rasterio.crs import CRS

from beliefmap.geo.grid import Grid


def plane(path, grid, gradient=0.2, unit=1.0, **profile):
    """A hillside that faces north."""
    x, y = grid.centres(*np.indices(grid.window.shape))
    _, northing = Transformer.from_crs(grid.crs, GRID.crs, always_xy=True).transform(x, y)
    return save_raster(path, (500 - gradient * (northing - 5700000)) / unit, grid, **profile)


def degrees(step):
    size = round(0.04 / step)
    return Grid(size, size, Affine(step, 0, 8.985, 0, -step, 51.468), CRS.from_epsg(4326))


@pytest.mark.parametrize(
    "form",
    [
        pytest.param(lambda path: [plane(path, degrees(0.0002))], id="degrees"),
        pytest.param(lambda path: [plane(path, degrees(0.002))], id="coarse"),
        pytest.param(lambda path: [plane(path, GRID, unit=0.3048), "--dem-unit", "ft"], id="feet"),
        pytest.param(lambda path: [plane(path, GRID, unit=0.3048, edit=setting(units=["ft"]))], id="tagged feet"),
    ],
)
def test_rules_see_true_slope_and_aspect_at_every_pixel(mapped, run, tmp_path, form):
    (tmp_path / "a.rules").write_text("forest: always slope from 11.2 to 11.4 deg +- 0\ntown: always facing north\n")
    result = mapped("--rules", tmp_path / "a.rules", "--dem", *form(tmp_path / "dem.tif"))
    assert [rule["holds_pixels"] for rule in report(result)["rules"]] == [HEIGHTS.size] * 2
    assert "11.3" in run("explain", result, "--at", *GRID.centres(7, 9)).out  # atan 0.2


def test_flats_face_nowhere(mapped, tmp_path):
    (tmp_path / "a.rules").write_text("town: always facing north\nforest: always facing south\n")
    result = mapped("--rules", tmp_path / "a.rules", "--dem", plane(tmp_path / "dem.tif", GRID, 0), method="fusion")
    assert [rule["holds_pixels"] for rule in report(result)["rules"]] == [0, 0]
    assert accuracy(result) > 0.98


def test_in_a_gap_of_the_dem_the_image_decides(mapped, run, tmp_path):
    heights = HEIGHTS.copy()
    heights[:, 20:52] = -32768  # all the water
    (tmp_path / "a.rules").write_text("water: always elevation above 100 m\n")
    dem = save_raster(tmp_path / "dem.tif", heights, GRID, nodata=-32768)
    result = mapped("--rules", tmp_path / "a.rules", "--dem", dem, method="fusion")
    assert accuracy(result) > 0.98
    explained = json.loads(run("explain", result, "--at", *GRID.centres(30, 36), "--json").out)
    assert (explained["name"], explained["rules"][0]["realisation"]) == ("water", 0)


def test_a_rule_that_the_sites_contradict_erases_no_class(mapped, make, clean, tmp_path):
    (tmp_path / "a.rules").write_text("water: never elevation above 50 m\n")
    result = mapped("--rules", tmp_path / "a.rules", "--dem", clean / "dem.tif", method="fusion")
    (rule,) = report(result)["rules"]
    assert rule["contradicting_pixels"] == rule["training_pixels"] == 144
    assert rule["reliability"] < 0.2
    assert "contradict the rule on line 1" in notes(result)
    assert accuracy(result) > 0.98
    assert "--dem" in make("classify", result / "model.beliefmap", clean / "image.tif", refused=True)
