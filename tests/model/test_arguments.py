import json
import shutil
from inspect import signature

import numpy as np
import pytest
from model.landscape import image
from sklearn.ensemble import ExtraTreesClassifier

import beliefmap
from beliefmap import InputError


def defaults(function):
    return {name: parameter.default for name, parameter in signature(function).parameters.items()}


def test_map_spells_out_the_keywords_of_train_and_classify():
    both = defaults(beliefmap.train) | defaults(beliefmap.classify)
    del both["model"]
    assert defaults(beliefmap.map) == both
    with pytest.raises(TypeError, match=r"^map\(\) .* 'feild'"):
        beliefmap.map("scene.tif", "sites.gpkg", feild="code")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"shares": {"swamp": 1}}, "no class"),
        ({"shares": {"water": 1, 10: 2}}, "water twice"),
        ({"shares": {"water": "much"}}, "a number above 0"),
        ({"shares": [1, 2, 3, 4]}, "estimate, equal or"),
        ({"shares": "equal", "method": "zheng"}, "Only the method fusion"),
        ({"layers": ["river=river.gpkg"]}, "takes a dict"),
        ({"seed": None}, "whole number"),
        ({"sources": ExtraTreesClassifier()}, "takes a list"),
    ],
)
def test_mistakes_are_refused_before_training(files, monkeypatch, mistake, message):
    monkeypatch.setattr("beliefmap.api.train.fit", lambda *_: pytest.fail("Training began."))
    with pytest.raises(InputError, match=message):
        beliefmap.map(files / "scene.tif", files / "sites.gpkg", field="code", **mistake)


def test_numpy_numbers_are_numbers(files):
    job = {"field": "code", "method": "jia-li", "seed": np.int64(3), "lead": np.float32(0.25)}
    result = beliefmap.map(files / "scene.tif", files / "sites.gpkg", **job)
    settings = json.loads((result.folder / "report.json").read_text("utf-8"))["settings"]
    assert (settings["seed"], settings["lead_threshold"]) == (3, 0.25)


def test_explain_does_not_need_inputs_that_went_unused(files, plain, tmp_path):
    dem, river = (shutil.copy(files / name, tmp_path / name) for name in ("dem.tif", "river.gpkg"))
    result = beliefmap.classify(plain, files / "scene.tif", dem=dem, layers={"river": river})
    assert "No rule uses the layer river." in result.report["notes"]
    dem.unlink()
    river.unlink()
    assert beliefmap.explain(result.folder, (500245, 5699755)).name == "water"


def test_a_source_can_be_written_from_public_names(files):
    class NearestMean:
        def __init__(self, features, samples: beliefmap.Samples):
            self.means = [features[:, samples.classes == index].mean() for index in range(samples.class_count)]

        def probabilities(self, features):
            nearness = np.stack([1 / (1 + abs(features[0] - mean)) for mean in self.means])
            return nearness / nearness.sum(axis=0)

    def first_band(block: beliefmap.Block):
        return block.bands[:1]

    source = beliefmap.Source("nearest mean", first_band, NearestMean)
    model = beliefmap.train(files / "scene.tif", files / "sites.gpkg", field="code", sources=[source])
    explanation = beliefmap.explain(beliefmap.classify(model, image()), (24, 24))
    assert next(each.best for each in explanation.sources if each.name == "nearest mean") == "water"
