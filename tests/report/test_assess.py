import json

import numpy as np
import pyogrio.raw
import pytest
import rasterio
import shapely
from affine import Affine
from pyproj import Geod

from beliefmap import InputError, assess

UTM = Affine(30, 0, 500_000, 0, -30, 4_000_000)
HALVES = np.repeat([[0, 1]], 4, axis=0).repeat(2, axis=1)  # forest on the left, water on the right


@pytest.fixture
def raster(tmp_path):
    def write(values, name="map.tif", transform=UTM, crs="EPSG:32617"):
        bands = np.array(values, np.uint8, ndmin=3)
        count, height, width = bands.shape
        with rasterio.open(tmp_path / name, "w", "GTiff", width, height, count, crs, transform, "uint8") as file:
            file.write(bands)
        return tmp_path / name

    return write


@pytest.fixture
def vectors(tmp_path):
    """Write shapes, or (column, row) pairs as points, given in pixels."""

    def write(shapes, **fields):
        if not isinstance(shapes[0], shapely.Geometry):
            shapes = shapely.points(np.add(shapes, 0.5))
        placed = shapely.to_wkb(shapely.transform(shapes, lambda xy: xy * (30, -30) + (UTM.c, UTM.f)))
        columns = [np.array(cells, object if isinstance(cells[0], str) else int) for cells in fields.values()]
        path = tmp_path / "truth.gpkg"
        pyogrio.raw.write(str(path), placed, columns, list(fields), geometry_type="Unknown", crs="EPSG:32617")
        return path

    return write


def test_olofssons_worked_example(run, raster, vectors):
    counts = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])
    rows = [200, 150, 3200, 6450]
    path = raster(np.repeat([1, 2, 3, 4], rows)[:, None].repeat(1000, axis=1))
    stratum, truth = np.divmod(np.repeat(np.arange(16), counts.ravel()), 4)
    places = [(0, row) for row in (np.cumsum(rows) - 1)[stratum]]  # All of a stratum's points share one pixel.
    reference = vectors(places, truth=truth + 1)
    arguments = "assess", path, "--reference", reference, "--design", "stratified"
    found = json.loads(run(*arguments, "--json").out)

    def figures(key):
        return np.array([[entry[key]["value"], entry[key]["half_width"]] for entry in found["classes"]])

    areas = [[21157.76, 6157.52], [11686.15, 3755.76], [285769.93, 15509.55], [581386.15, 16281.36]]
    users = [[0.88, 0.074], [0.7333, 0.1008], [0.9273, 0.0397], [0.9631, 0.0205]]
    producers = [[0.7487, 0.2133], [0.8472, 0.2544], [0.9345, 0.0343], [0.9616, 0.0184]]
    assert figures("area_ha") == pytest.approx(np.array(areas), abs=0.005)
    assert figures("users_accuracy") == pytest.approx(np.array(users), abs=5e-5)
    assert figures("producers_accuracy") == pytest.approx(np.array(producers), abs=5e-5)
    assert found["overall_accuracy"] == pytest.approx({"value": 0.9465, "half_width": 0.0185}, abs=5e-5)
    assert found["confusion"] == counts.tolist()
    assert list(found["classes"][0]) == ["code", "name", "area_ha", "users_accuracy", "producers_accuracy"]
    assert "21,158 ± 6,158" in run(*arguments).out


def test_without_a_design_there_are_no_intervals_and_undecided_is_apart(make_result, raster):
    result = make_result([[0, 0, 0, 1, -1, -2, 1]])
    found = assess(result, raster([[1, 1, 2, 2, 1, 1, 0]]))
    assert found.to_dict()["overall_accuracy"] == {"value": 0.75, "half_width": None}
    assert found.to_dict()["classes"][1]["area_ha"] == {"value": pytest.approx(0.18), "half_width": None}
    assert (found.confusion.tolist(), found.undecided.tolist()) == ([[2, 1], [0, 1]], [1, 0])
    assert "1 samples where the map has no data" in " ".join(found.notes)
    assert "(20.0 %) are undecided" in str(found)


def test_hectares_are_true_on_a_grid_in_degrees(raster):
    path = raster(np.ones((100, 100)), transform=Affine(0.01, 0, 10, 0, -0.01, 61), crs="EPSG:4326")
    square_metres, _ = Geod(ellps="WGS84").geometry_area_perimeter(shapely.box(10, 60, 11, 61).segmentize(0.01))
    assert assess(path, path).classes[0].area_ha.value == pytest.approx(square_metres / 1e4, rel=1e-5)


def test_arrays_have_shares_but_no_hectares():
    found = assess(np.array([[1, 1, 1, 2, 9]]), np.array([[1, 1, 2, 2, 2]]), nodata=9)
    assert [(entry.area_ha.value, entry.share.value) for entry in found.classes] == [(None, 0.75), (None, 0.25)]


def test_polygons_count_their_pixels_but_are_no_random_sample(make_result, vectors):
    shapes = [shapely.box(0, 0, 3, 2), shapely.box(2, 1, 4, 2), shapely.box(3.1, 3.1, 3.2, 3.2)]
    result, reference = make_result(HALVES), vectors(shapes, cover=["forest", "water", "water"])
    assert assess(result, reference).confusion.tolist() == [[4, 0], [1, 2]]  # One pixel is disputed.
    with pytest.raises(InputError, match="not independent"):
        assess(result, reference, design="stratified")


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"cover": ["Water ", "FOREST"]}, None),
        ({"cover": [2, 1]}, None),
        ({"cover": ["2", "forest"]}, None),
        ({"code": [1, 2], "name": ["water", "forest"]}, "code"),
        ({"code": [2, 1], "name": ["eau", "forêt"]}, "code"),
        ({"truth": [2, 1], "map_class": ["forest", "water"]}, "truth"),
    ],
)
def test_classes_are_matched_as_the_reference_gives_them(make_result, vectors, fields, field):
    found = assess(make_result(HALVES), vectors([(3, 0), (0, 0)], **fields), field=field)
    assert found.confusion.tolist() == [[1, 0], [0, 1]]


def test_a_colour_mask_is_matched_by_colour(make_result, raster):
    result = make_result(HALVES, ["#ff0000", "#0000ff"])
    assert assess(result, raster([255 * (1 - HALVES), 0 * HALVES, 255 * HALVES])).overall_accuracy.value == 1


def test_names_are_never_matched_by_their_order(run, raster, vectors):
    outcome = run("assess", raster(HALVES + 1), "--reference", vectors([(0, 0), (3, 0)], cover=["forest", "water"]))
    assert outcome.status == 2
    assert "The map has: 1, 2. truth.gpkg has: forest, water." in outcome.err


def test_a_class_that_the_map_lacks_is_an_error_with_an_area(make_result, vectors):
    reference = vectors([(0, 0), (1, 0), (2, 0), (3, 0)], cover=["forest", "marsh", "water", "water"])
    found = assess(make_result(HALVES), reference, design="stratified")
    marsh = found.classes[2]
    assert (marsh.code, marsh.name, marsh.area_ha.value) == (None, "marsh", pytest.approx(4 * 0.09))
    assert found.overall_accuracy.value == pytest.approx(0.75)
    assert any("no class marsh" in note for note in found.notes)


def test_an_unsampled_class_gives_null_and_is_named(run, make_result, vectors):
    reference = vectors([(0, 0), (1, 0)], cover=["forest", "water"])
    outcome = run("assess", make_result(HALVES).folder, "--reference", reference, "--design", "stratified", "--json")
    assert json.loads(outcome.out)["overall_accuracy"] == {"value": None, "half_width": None}
    assert "No sample lies in water" in outcome.err


def test_mistakes_are_refused(make_result, vectors):
    result, reference = make_result([[-2, 0]]), vectors([(0, 0)], cover=["forest"])
    with pytest.raises(InputError, match="where the map has data"):
        assess(result, reference)
    with pytest.raises(InputError, match="no design 'simple'"):
        assess(result, reference, design="simple")
    with pytest.raises(InputError, match="not a finished result"):
        assess(result.folder.parent, reference)


def test_a_sample_from_another_map_is_noticed(make_result, vectors):
    places, truth = [(0, 0), (1, 0), (2, 0), (3, 0)], ["forest", "forest", "water", "water"]
    result = make_result(HALVES)
    renamed = vectors(places, true_class=truth, mapped_as=["wood", "wood", "lake", "lake"])
    assert "another map" not in " ".join(assess(result, renamed, design="stratified").notes)
    remade = vectors(places, true_class=truth, mapped_as=["forest", "water", "water", "water"])
    assert "drawn from another map" in " ".join(assess(result, remade, design="stratified").notes)


def test_a_map_of_one_class_is_assessed_against_many(raster):
    found = assess(raster([[2, 2, 2, 2]]), raster([[1, 2, 2, 3]], "truth.tif"))
    assert found.overall_accuracy.value == 0.5


def test_a_result_may_be_the_reference(make_result, raster):
    assert assess(raster([[1, 1, 1, 2]]), make_result([[0, 0, 1, 1]])).overall_accuracy.value == 0.75
