import pickle

import numpy as np
import pytest
import shapely
from affine import Affine
from pyproj import Geod, Transformer

from beliefmap.geo.grid import Window
from beliefmap.notes import collect_notes
from beliefmap.rules.proximity import Proximity


def ramp(values, threshold, width):
    return pytest.approx(np.clip((values - threshold) / width, -1, 1), abs=2e-3)


def test_thresholds_ranges_and_units(land):
    heights = land.x - 499_000
    land.dem(heights)
    assert land.certainty("elevation above 900") == ramp(heights, 900, 50)
    assert land.certainty("elevation above 0.9 km +- 0.2") == ramp(heights, 900, 200)
    assert land.certainty("not elevation below 3000 ft +- 100 m") == ramp(heights, 914.4, 100)
    assert land.certainty("elevation from 0.5 to 1.5 km +- 0.1") == ramp(-np.abs(heights - 1000), -500, 100)
    assert (land.certainty("elevation above 15 +- 0") == np.sign(heights - 15)).all()
    assert land.certainty("slope above 100 % +- 2 deg") == pytest.approx(0, abs=0.01)
    assert land.certainty("slope above 95 % +- 10") == pytest.approx(0.5, abs=0.02)


def test_degrees_and_or_and_several_lines(land):
    land.bands[0] = 2
    true, false = "red above 1", "red below 1"
    rules = land.bind(
        f"water: always {false} and always {true} or frequently {true} and often {true}\n"
        f"water, 2: seldom {false}\n2: uncommon {true}\n312: never not {true}"
    )
    realised = land.realise(rules)
    assert realised[:, 0, 0] == pytest.approx([0.5, 0.6, -0.6, 1])
    assert rules.by_class(realised)[:, 0, 0] == pytest.approx([0.5, -0.6, 1, 0])


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_lets_follow_arithmetic_and_missing_data_has_no_certainty(land):
    land.bands[:, 0, :3] = [[1, np.nan, 0], [3, 3, 0]]
    text = "let ndvi = (b08 - band1) / (B08 + red)\nlet x = 8 / 2 / 2 - 1 - -ndvi * 2\nwater: always x above 1 +- 2"
    assert land.realise(land.bind(text))[0, 0, :3] == pytest.approx([0.5, 0, 0])
    assert land.certainty("red is 1")[0, :3] == pytest.approx([1, 0, -1])


def test_categories_are_never_blended(land):
    land.sources["Soil"] = land.raster(np.array([[1, 5], [np.nan, 7]]), Affine(960, 0, 499_000, 0, -960, 5_000_000))
    assert (land.certainty("soil is 3, 5") == np.kron([[-1, 1], [0, -1]], np.ones((32, 32)))).all()
    assert land.bind("water: often soil above 2").layer_names == {"Soil"}


@pytest.mark.parametrize(("azimuth", "expected"), [(350, 1), (10, 1), (45, 0), (315, 0), (90, -1), (180, -1)])
def test_aspect_wraps_at_north(land, azimuth, expected):
    east, north = np.sin(np.radians(azimuth)), np.cos(np.radians(azimuth))
    land.dem(1000 - 0.2 * (east * (land.x - 500_000) + north * (land.y - 5_000_000)))
    assert land.certainty("facing north") == pytest.approx(expected, abs=0.01)


def test_flats_face_nowhere(land):
    land.dem(np.zeros((64, 64)))
    assert all((land.certainty(f"facing {way}") == -1).all() for way in ("north", "south", "south-west"))


def test_landforms(make_land):
    land = make_land(size=400)
    cols = [0, 100, 130, 170, 200, 260, 290, 320, 399]
    land.dem(np.tile(np.interp(np.arange(400), cols, [0, 0, 300, 300, 0, 0, 300, 0, 0]), (400, 1)))
    places = {40: {"flat"}, 100: {"valley"}, 115: {"hillside"}, 150: {"flat", "plateau"}, 230: {"flat"}, 289: {"ridge"}}
    rows = {kind: land.certainty(f"on {kind}")[200] for kind in ("valley", "ridge", "plateau", "flat", "hillside")}
    assert {col: {kind for kind, row in rows.items() if row[col] > 0} for col in places} == places


@pytest.mark.parametrize("reach", [100, 1e5])
def test_distances_agree_with_shapely_to_a_tenth_of_a_pixel(make_land, reach):
    land, random = make_land(size=150), np.random.default_rng(0)
    starts = random.uniform(-2000, 7000, (60, 1, 2)) * (1, -1) + (499_000, 5_000_000)
    lines = shapely.linestrings(starts[:40] + random.normal(0, 60, (40, 30, 2)).cumsum(axis=1))
    discs = shapely.buffer(shapely.points(starts[40:50, 0]), 700).tolist()
    shapes = np.array([*lines, *shapely.points(starts[50:, 0]), discs[0] - discs[0].buffer(-300), *discs[1:]])
    distance, east, north = Proximity(shapes, land.grid, reach).read(land.grid.window)
    _, exact = shapely.STRtree(shapes).query_nearest(
        shapely.points(land.x, land.y).ravel(), return_distance=True, all_matches=False
    )
    true_metres = exact.reshape(150, 150) / 0.9996
    assert np.maximum(distance, 0) == pytest.approx(np.minimum(true_metres, reach), abs=3)
    assert np.median(np.abs(np.maximum(distance, 0) - np.minimum(true_metres, reach))) < 0.02
    near = np.abs(distance) < reach
    np.testing.assert_allclose(np.hypot(east, north)[near], np.abs(distance[near]), atol=0.01)


@pytest.mark.parametrize(("crs", "pixel"), [("EPSG:4326", 0.001), ("EPSG:3857", 150), ("EPSG:2264", 300)])
def test_distance_to_a_feature_outside_the_scene_is_in_true_metres(make_land, crs, pixel):
    lon, lat = (-78, 35) if crs == "EPSG:2264" else (10, 60)
    project = Transformer.from_crs(4326, crs, always_xy=True)
    land = make_land(crs=crs, pixel=pixel, corner=project.transform(lon, lat))
    land.vector("well", shapely.Point(project.transform(lon - 0.05, lat + 0.01)))
    lons, lats = project.transform(land.x, land.y, direction="INVERSE")
    metres = Geod(ellps="WGS84").inv(lons, lats, lons * 0 + lon - 0.05, lats * 0 + lat + 0.01)[2]
    np.testing.assert_allclose(10_000 - 10_000 * land.certainty("within 10 km of well +- 10"), metres, rtol=2e-3)


def test_direction_has_a_reach(land):
    land.vector("village", shapely.Point(land.x[20, 32], land.y[20, 32]))
    south = land.certainty("south of village within 600 m +- 30")
    assert [south[30, 32], south[10, 32], south[20, 42], south[50, 32]] == [1, -1, -1, -1]
    assert south[25, 37] == pytest.approx(0, abs=0.01)
    assert land.certainty("south of village")[50, 32] == 1
    assert land.certainty("northeast of village")[10, 42] == 1


def test_containment_has_holes_and_no_inner_borders(land):
    left, right = shapely.box(490_000, 4e6, 499_915, 6e6), shapely.box(499_915, 4e6, 500_500, 6e6)
    hole = shapely.box(499_300, 4_999_100, 499_600, 4_999_400)
    land.vector("reserve", left - hole, right, shapely.Point(land.x[5, 60], land.y[5, 60]))
    inside = shapely.contains_xy((left | right) - hole, land.x, land.y)
    assert land.certainty("in reserve") == pytest.approx(np.where(inside, 1, -1), abs=1e-4)
    assert land.certainty("in reserve +- 200 m")[0] == ramp(-land.x[0], -500_500, 200)
    assert (land.certainty("within 60 m of reserve")[inside] == 1).all()
    assert land.certainty("east of reserve")[inside] == pytest.approx(-1, abs=1e-4)


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
def test_containment_needs_no_crs_and_a_far_layer_is_noted(make_land):
    land = make_land(crs=None, pixel=1, corner=(0, 64))
    land.vector("field", shapely.box(10, 10, 20, 30))
    land.vector("far", shapely.box(1000, 10, 2000, 30))
    assert (land.certainty("in field") > 0).sum() == 200
    with collect_notes() as notes:
        assert (land.certainty("in far") == -1).all()
    assert any("No feature of the layer far" in text for text in notes)


@pytest.fixture
def busy(make_land):
    land, random = make_land(size=80, crs="EPSG:4326", pixel=0.002, corner=(10, 60)), np.random.default_rng(1)
    land.bands = random.random((2, 80, 80), np.float32)
    land.dem(random.normal(500, 40, (80, 80)))
    land.sources["rain"] = land.raster(random.random((9, 9)), Affine(2300, 0, 1_113_000, 0, -4500, 8_400_000), 3857)
    wells = shapely.points(random.uniform(-0.02, 0.18, (30, 2)) * (1, -1) + (10, 60))
    land.vector("wells", *wells)
    land.vector("parks", *shapely.buffer(wells, 0.01))
    conditions = (
        "v above 1,rain below 0.5,facing west,on plateau,on hillside,in parks,within 1 km of wells,east of wells"
    )
    lines = [f"water: often {condition}" for condition in conditions.split(",")]
    lines.append("2: often v below 2 and seldom in parks and never on ridge or always within 500 m of wells")
    return land, land.bind("\n".join(["let v = red / b08", *lines]))


def test_tiling_and_pickling_change_no_bit(busy):
    land, rules = busy
    for networks in (None, rules.teach(0)):
        whole, copy = land.realise(rules, networks=networks), pickle.loads(pickle.dumps(rules))
        assert (whole.std(axis=(1, 2)) > 0).all()
        for window in (*land.grid.window.tiles(27), Window(33, 7, 1, 1)):
            np.testing.assert_array_equal(
                land.realise(copy, window, networks), whole[:, *window.within(land.grid.window)]
            )


def test_the_networks_run_and_follow_the_fuzzy_logic(busy):
    land, rules = busy
    assert 0 < np.abs(land.realise(rules, networks=rules.teach(0)) - land.realise(rules)).max() < 0.1


def test_premises_explain_themselves(land):
    land.dem(np.full((64, 64), 1650.0))
    land.vector("wells", shapely.Point(land.x[0, 0], land.y[0, 0]))
    rules = land.bind("2: often elevation above 1600 m +- 100 and seldom red is 1 or never within 100 m of wells")
    pixel = Window(0, 30, 1, 1)
    [findings] = rules.findings(rules.measure(pixel, np.full((2, 1, 1), np.nan), land.terrain.read(pixel)))
    assert [(f.text, f.value, f.certainty, f.degree) for f in findings] == [
        ("often elevation above 1600 m +- 100", "1650 m", 0.5, 0.8),
        ("seldom red is 1", "no data", 0, -0.6),
        ("never within 100 m of wells", "distance 140 m or more", -1, -1),
    ]
