from collections import Counter

import numpy as np
import pyogrio.raw
import pytest
from affine import Affine
from scipy.spatial.distance import pdist

from beliefmap import InputError, assess, sample


def pixels_of(points, result):
    return tuple(np.array(result.grid.positions(points.x, points.y)).astype(int))


def test_a_stratified_sample_is_seeded_even_and_has_a_floor(make_result):
    classes = np.zeros((40, 1500))
    classes[:, :3], classes[0, 3:6], classes[30:] = 1, -1, -2
    result = make_result(classes)
    points = sample(result, stratified=600)
    rows, cols = pixels_of(points, result)
    assert Counter(points.fields["mapped_as"]) == {"forest": 547, "water": 50, "undecided": 3}
    assert Counter(classes[rows, cols]) == {0: 547, 1: 50, -1: 3}
    assert len(set(zip(rows, cols, strict=True))) == 600
    assert np.histogram(cols[classes[rows, cols] == 0], 3)[0] == pytest.approx([182] * 3, abs=35)
    assert np.array_equal(points.x, sample(result, stratified=600).x)
    assert not np.array_equal(points.x, sample(result, stratified=600, seed=1).x)


def test_a_grid_in_degrees_is_sampled_evenly_over_the_ground(make_result):
    result = make_result(np.zeros((900, 100)), crs=4326, transform=Affine(0.1, 0, 0, 0, -0.1, 90))
    assert (sample(result, stratified=2000).y < 30).mean() == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("answers", [{"forest": "Forest", "water": "water"}, {"forest": "1", "water": "2"}])
def test_a_filled_in_sample_goes_straight_back_to_assess(run, make_result, tmp_path, answers):
    result, path = make_result(np.arange(400).reshape(20, 20) // 300), tmp_path / "check.gpkg"
    assert run("sample", result.folder, "--stratified", 40, "-o", path).status == 0
    assert run("sample", result.folder, "--stratified", 40, "-o", path).status == 2
    with pytest.raises(InputError, match=r"true_class.* is empty"):
        assess(result, path)

    meta, _, shapes, (_, mapped) = pyogrio.raw.read(path)
    truth = np.array([answers[name] for name in mapped], object)
    truth[np.flatnonzero(mapped == "water")[0]] = answers["forest"]
    path.unlink()
    pyogrio.raw.write(str(path), shapes, [truth, mapped], meta["fields"], geometry_type="Point", crs=meta["crs"])
    found = assess(result, path, design="stratified")
    assert found.confusion.tolist() == [[30, 0], [1, 9]]
    assert found.classes[0].area_ha.value == pytest.approx(310 * 0.09)


def test_doubtful_points_are_doubtful_apart_and_of_several_classes(make_result):
    classes = np.tile(np.arange(600) // 200, (100, 1))
    confidence = np.full(classes.shape, 0.98)
    confidence[:50, :200], confidence[:50, 200:400] = 0.3, 0.5
    result = make_result(classes, ["forest", "water", "sand"], confidence=confidence)
    points = sample(result, doubtful=12)
    assert Counter(points.fields["mapped_as"]) == {"forest": 7, "water": 5}
    assert points.fields["confidence"] == pytest.approx(confidence[pixels_of(points, result)])
    assert points.fields["confidence"].max() == 0.5
    assert pdist(np.transpose(pixels_of(points, result))).min() >= np.sqrt(classes.size / 12) / 3


def test_a_small_map_gives_the_points_it_has(make_result):
    assert len(sample(make_result([[0, 1, -1, -2]]), doubtful=10)) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [({}, "either"), ({"stratified": 4, "doubtful": 4}, "either"), ({"stratified": 4, "output": "a.shp"}, "gpkg")],
)
def test_mistakes_are_refused(make_result, options, message):
    with pytest.raises(InputError, match=message):
        sample(make_result([[0, 1] * 4]), **options)


def test_doubtful_points_avoid_the_code_given_as_nodata(make_result):
    result = make_result([[0, 0, 1, 1]], confidence=[[0.9, 0.8, 0.3, 0.4]])
    assert sample(result, doubtful=1, nodata=2).fields["mapped_as"].tolist() == ["forest"]


@pytest.mark.parametrize("options", [{"stratified": 4.5}, {"stratified": 4, "seed": -1}])
def test_counts_and_seeds_are_whole_numbers(options):
    with pytest.raises(InputError, match="whole numbers"):
        sample(np.ones((4, 4)), **options)
