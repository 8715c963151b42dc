import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

from beliefmap import InputError, PatchClassifier
from beliefmap.evidence import UNDECIDED, Doubt

pytestmark = pytest.mark.filterwarnings("error")

SETTINGS = [
    {},
    {"method": "jia-li"},
    {"method": "jia-li", "fractal": "boxes"},
    {"method": "zheng"},
    {"method": "zheng", "solver": "least-squares"},
]


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_works_with_scikit_learn(textures, settings):
    classifier = PatchClassifier(**settings)
    assert clone(classifier).get_params() == classifier.get_params()
    assert cross_val_score(classifier, *textures(8, sides=(40, 50)), cv=2).mean() > 0.8


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_flat_and_holed_patches_have_probabilities(textures, settings):
    patches, names = textures(2)
    holed = patches[0].astype(np.float32)
    holed[:, :9, :9] = np.nan
    odd = [holed, np.full((12, 12), 120, np.uint8)]
    probabilities = PatchClassifier(**settings).fit(patches + odd, [*names, "coarse", "flat"]).predict_proba(odd)
    assert probabilities.shape == (2, 4)
    assert probabilities.sum(axis=1) == pytest.approx(1)


def test_learns_from_one_patch_a_class_and_survives_pickling(textures):
    classifier = pickle.loads(pickle.dumps(PatchClassifier().fit(*textures(1))))
    assert classifier.score(*textures(3, seed=1)) == 1


def test_a_patch_is_judged_the_same_alone_and_on_any_value_scale(textures):
    (patches, names), (tests, _) = textures(3), textures(1, seed=1)
    plain = PatchClassifier().fit(patches, names)
    rescaled = PatchClassifier().fit([patch / 64 - 7 for patch in patches], names)
    together = plain.predict_proba(tests)
    assert plain.predict_proba(tests[1:2]) == pytest.approx(together[1:2])
    assert rescaled.predict_proba([patch / 64 - 7 for patch in tests]) == pytest.approx(together, abs=0.01)


def test_a_texture_unlike_any_class_is_unfamiliar(textures):
    classifier = PatchClassifier().fit(*textures(8))
    chessboard = ((np.indices((32, 32)) // 4).sum(axis=0) % 2 * 255).astype(np.uint8)
    judgement = classifier.judge([chessboard, textures(1, seed=1)[0][1]])
    assert judgement.doubt.tolist() == [Doubt.UNFAMILIAR, Doubt.ACCEPTED]
    assert judgement.classes.tolist() == [UNDECIDED, 1]


def test_colour_tells_apart_what_grey_cannot_and_abstains_on_grey():
    noise = np.random.default_rng(0).normal(100, 10, (48, 20, 20, 1))
    classes = np.arange(48) % 2
    patches = noise + np.array([[19.6, -10, 0], [-19.6, 10, 0]])[classes, None, None]  # of equal luma
    classifier = PatchClassifier().fit(patches[:40], classes[:40])
    assert classifier.score(patches[40:], classes[40:]) == 1
    assert classifier.evidence(noise[:1, ..., 0]).sources["colour"].ignorance == pytest.approx(1)


def test_eight_and_sixteen_bits_mix(textures):
    patches, names = textures(3, bands=3)
    mixed = [patch * np.uint16(257) if index % 3 else patch for index, patch in enumerate(patches)]
    classifier = PatchClassifier().fit(mixed, names)
    assert classifier.predict_proba(mixed) == pytest.approx(classifier.predict_proba(patches), abs=0.01)
    assert classifier.score(*textures(2, seed=1, bands=3)) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda patch: patch / 255, "Patch 0 has values from 0"),
        (lambda patch: patch * 100.1, "one scale"),
        (lambda patch: patch * np.uint16(16), "one scale"),
        (lambda patch: patch[:2], "has 2 bands, but the training patches have 3"),
        (lambda patch: patch * np.nan, "0 of them with data"),
    ],
)
def test_refuses_patches_unlike_those_it_learned_from(textures, change, message):
    patches, names = textures(2, bands=3)
    with pytest.raises(InputError, match=message):
        PatchClassifier("jia-li").fit(patches, names).predict([change(patches[0])])


def test_refuses_misuse(textures):
    patches, names = textures(1)
    with pytest.raises(NotFittedError):
        PatchClassifier().predict(patches)
    with pytest.raises(InputError, match="one class for each of the 3"):
        PatchClassifier().fit(patches, names[1:])
    with pytest.raises(InputError, match="two classes or more"):
        PatchClassifier().fit(patches, [7, 7, 7])


def test_one_path_is_not_taken_for_a_list_of_patches():
    with pytest.raises(InputError, match="even of one"):
        PatchClassifier().fit("patch.png", ["water"])
