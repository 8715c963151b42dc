import numpy as np
import pytest
from geo.job import save_raster
from model.landscape import GRID, TRUTH, image
from numpy.testing import assert_array_equal

import beliefmap

SHADOW = np.s_[10:38, 58:86]  # in a meadow, clear of its site


@pytest.fixture(scope="module")
def shaded(tmp_path_factory):
    """A scene with a shadow that looks like water, and a layer that marks it as steep."""
    folder, values, steep = tmp_path_factory.mktemp("shaded"), image(), np.zeros(TRUTH.shape, np.float32)
    values[:, *SHADOW] = np.random.default_rng(2).normal([[[68]], [[84]], [[80]]], 14, (3, 28, 28))
    steep[SHADOW] = 30
    return save_raster(folder / "scene.tif", values, GRID), {"steep": steep}


def train(files, tmp_path, text, **options):
    (tmp_path / "my.rules").write_text(text)
    return beliefmap.train(
        files / "scene.tif", files / "sites.gpkg", field="code", rules=tmp_path / "my.rules", **options
    )


def test_an_unconfirmed_rule_keeps_its_force_and_is_silent_where_it_holds(files, plain, shaded, tmp_path):
    scene, layers = shaded
    model = train(files, tmp_path, "water: never steep above 5 +- 1", layers={"steep": np.zeros(TRUTH.shape)})
    ruled, free = beliefmap.classify(model, scene, layers=layers), beliefmap.classify(plain, scene)
    (rule,) = ruled.report["rules"]
    assert (rule["reliability"], rule["contradicting_pixels"], rule["violated_pixels"]) == (0.95, 0, 28 * 28)
    assert (ruled.classes[SHADOW] == 10).sum() < (free.classes[SHADOW] == 10).sum() / 2
    assert rule["changed_pixels"] == (ruled.classes != free.classes).sum()
    assert ruled.conflict[SHADOW].mean() > free.conflict[SHADOW].mean() + 0.2
    assert_array_equal(ruled.confidence[layers["steep"] == 0], free.confidence[layers["steep"] == 0])


def test_a_contradicted_rule_is_discounted_and_reported(files, tmp_path):
    result = beliefmap.classify(train(files, tmp_path, "town: never band1 above 70"), files / "scene.tif")
    (rule,) = result.report["rules"]
    assert rule["reliability"] == 0
    assert rule["contradicting_pixels"] > 0.9 * rule["training_pixels"]
    assert any("contradict the rule on line 1" in note for note in result.report["notes"])
    assert (result.classes[TRUTH == 3] == 40).mean() > 0.9


def test_icare_follows_its_rule_networks(files, tmp_path):
    rows = (TRUTH == 2).astype(np.float32)
    text = "orchard: always rows above 0.5 +- 0.1\nmeadow: never rows above 0.5 +- 0.1"
    model = train(files, tmp_path, text, method="icare", layers={"rows": rows})
    ruled = beliefmap.classify(model, files / "scene.tif", layers={"rows": rows})
    alone = beliefmap.map(files / "scene.tif", files / "sites.gpkg", field="code", method="icare")
    assert len(model.expertise.networks) == 2
    assert (ruled.classes == 10 * TRUTH + 10).mean() > (alone.classes == 10 * TRUTH + 10).mean() + 0.1


def test_a_model_asks_for_the_context_it_needs(files, mapped, run, tmp_path):
    river = f"river={files / 'river.gpkg'}"
    without_dem = run("classify", mapped.folder, files / "scene.tif", "--layer", river, "-o", tmp_path / "out")
    without_layer = run(
        "classify", mapped.folder, files / "scene.tif", "--dem", files / "dem.tif", "-o", tmp_path / "out"
    )
    assert (without_dem.status, without_layer.status) == (2, 2)
    assert "--dem" in without_dem.err
    assert "river" in without_layer.err
    assert not (tmp_path / "out").exists()
