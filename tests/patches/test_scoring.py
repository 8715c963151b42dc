import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from beliefmap.evidence import UNDECIDED, combine, judge, yang_masses
from beliefmap.sources import ridge
from beliefmap.sources.matching import ModelBase
from beliefmap.sources.scores import softmax
from beliefmap.sources.signs import Standards


def test_coefficients_are_gaussian_in_the_distance_and_not_normalised():
    base = ModelBase.fit(np.array([0.0, 2, np.nan, 10, 12]), np.array([0, 0, 0, 1, 1]), 3)
    assert base.means[:2].tolist() == [1, 11]
    found = base.coefficients(np.array([1, 11 + base.deviations[1], 500, np.nan]))
    assert found[:, :3] == pytest.approx(np.array([[1, 0, 0], [0, np.exp(-0.5), 0], [0, 0, 0]]), abs=1e-9)
    assert np.isnan(found[:, 3]).all()


def test_a_class_seen_once_still_matches_nearby_values():
    base = ModelBase.fit(np.array([1.0, 5]), np.array([0, 1]), 2)
    assert base.coefficients(np.array([1.5, 4.5])).diagonal().min() > 0.9


def test_jia_li_from_feature_values_to_the_worked_example():
    """Each base puts its classes where the value 0 has the example's coefficients."""
    examples = (0.9, 0.3, 0.2, 0.1), (0.6, 0.7, 0.1, 0.1)
    bases = [ModelBase(np.sqrt(-2 * np.log(example)), np.ones(4)) for example in examples]
    first, second = yang_masses([base.coefficients(np.zeros(1)) for base in bases])
    fused, conflict = combine(first, second)
    assert first.values[:, 0] == pytest.approx([0.4873, 0.1624, 0.1083, 0.0541, 0.1878], abs=1e-4)
    assert second.values[:, 0] == pytest.approx([0.2565, 0.2993, 0.0428, 0.0428, 0.3587], abs=1e-4)
    assert fused.values[:, 0] == pytest.approx([0.5275, 0.2472, 0.0781, 0.0451, 0.1021], abs=1e-4)
    assert conflict == pytest.approx([0.3403], abs=1e-4)
    assert judge(fused, conflict, forced=False).classes.tolist() == [0]


def standards(literal=False):
    """Class 0 is (+, +, +, unstable); classes 1 and 2 share the signs (−, +, +, +)."""
    rows = [[0.5, 0.1, 0.1, 0.02], [0.5, 0.1, 0.1, -0.01], [-0.01, 0.1, 0.1, 0.1], [-0.4, 0.1, 0.1, 0.1]]
    return Standards.fit(np.array(rows), np.array([0, 0, 1, 2]), 4, literal)


def test_signs_outrank_distance_and_distance_breaks_ties():
    mass = standards().mass(np.array([[0.01, 0.1, 0.1, 0.1], [-0.27, 0.1, 0.1, 0.1]]).T)
    assert mass.values[:, 0] == pytest.approx([2 / 3, 0, 0, 0, 1 / 3])
    assert mass.values[:, 1] == pytest.approx([0, 2 / 15, 8 / 15, 0, 1 / 3], abs=1e-6)


def test_an_unstable_sign_counts_only_under_the_literal_rule():
    parameters = np.array([[0.5, 0.1, 0.1, -0.01]]).T
    assert judge(standards().mass(parameters)).classes.tolist() == [0]
    assert judge(standards(literal=True).mass(parameters)).classes.tolist() == [UNDECIDED]


def test_wrong_signs_add_ignorance_and_missing_parameters_abstain():
    mass = standards().mass(np.array([[0.5, -0.1, 0.1, 0.1], [np.nan] * 4]).T)
    assert mass.checked().ignorance == pytest.approx([2 / 3, 1])


def test_ridge_and_its_leave_one_out_match_refitting_with_scikit_learn():
    classes = np.arange(24) % 3
    rows = np.random.default_rng(0).normal(size=(24, 5)) + classes[:, None]
    model, held_out = ridge.fit_ridge(rows, classes, 3)
    standard, targets = (rows - rows.mean(axis=0)) / rows.std(axis=0), np.eye(3)[classes] - 1 / 3

    def expected(kept):
        peer = KernelRidge(alpha=ridge.RIDGE, kernel="rbf", gamma=1 / 10).fit(standard[kept], targets[kept])
        return softmax(ridge.SHARPNESS * peer.predict(standard).T)

    assert model.assess(rows)[0] == pytest.approx(expected(slice(None)), abs=1e-6)
    for left in range(24):
        assert held_out[:, left] == pytest.approx(expected(np.arange(24) != left)[:, left], abs=1e-6)


def test_a_rare_class_survives_the_limit_on_landmarks(monkeypatch):
    monkeypatch.setattr(ridge, "MAX_LANDMARKS", 20)
    classes = np.repeat([0, 1], [500, 5])
    rows = np.random.default_rng(0).normal(size=(505, 4)) + 6 * classes[:, None]
    model, held_out = ridge.fit_ridge(rows, classes, 2)
    assert len(model.landmarks) == 20
    assert (held_out.argmax(axis=0) == classes).all()
