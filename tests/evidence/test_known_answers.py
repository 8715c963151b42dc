import doctest

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from beliefmap import evidence
from beliefmap.evidence import (
    NO_DATA,
    UNDECIDED,
    DecisionRules,
    Doubt,
    ForAndAgainst,
    Mass,
    SetMass,
    combine,
    judge,
    pairwise_conflict,
    separability_mass,
    yang_masses,
)


def assert_rounds_to(actual, expected):
    assert_allclose(actual, expected, atol=5.1e-5)


def test_yang_masses_and_their_fusion():
    first, second = yang_masses([[0.9, 0.3, 0.2, 0.1], [0.6, 0.7, 0.1, 0.1]])
    assert_rounds_to(first.values, [0.4873, 0.1624, 0.1083, 0.0541, 0.1878])
    assert_rounds_to(second.values, [0.2565, 0.2993, 0.0428, 0.0428, 0.3587])
    fused, conflict = combine(first, second)
    assert_rounds_to(fused.values, [0.5275, 0.2472, 0.0781, 0.0451, 0.1021])
    assert_rounds_to(conflict, 0.3403)
    judgement = judge(fused, conflict, forced=False)
    assert (judgement.classes, judgement.doubt) == (0, Doubt.ACCEPTED)


def test_separability_masses_move_the_label():
    spectrum = separability_mass([0.7, 0.6, 0.1])
    rules = separability_mass((np.array([-0.6, 0.8, -1]) + 1) / 2)
    assert_rounds_to(spectrum.values, [0.3415, 0.2927, 0.0488, 0.3171])
    assert_rounds_to(rules.values, [0.1538, 0.6923, 0, 0.1538])
    fused, conflict = combine(spectrum, rules)
    assert_rounds_to(fused.values, [0.2271, 0.6898, 0.0111, 0.0720])
    assert_rounds_to(conflict, 0.3227)
    assert (judge(spectrum).classes, judge(fused).classes) == (0, 1)


def test_missing_scores_abstain():
    present = [[0.9, 0.3], [0.6, 0.7]]
    *others, missing = yang_masses([*present, [np.nan, np.nan]])
    assert_array_equal([mass.values for mass in others], [mass.values for mass in yang_masses(present)])
    for mass in (missing, separability_mass([np.nan, 0.4]), *yang_masses([[0, 0]])):
        assert_array_equal(mass.values, [0, 0, 1])


def test_zadeh():
    fused, conflict = combine(Mass([0.99, 0, 0.01, 0]), Mass([0, 0.99, 0.01, 0]))
    assert_allclose([conflict, *fused.values], [0.9999, 0, 0, 1, 0])


def test_general_sets():
    first = SetMass("abcd", {"a": 0.4, "b": 0.2, "ad": 0.1, "abcd": 0.3})
    fused, conflict = first.combine(SetMass("abcd", {"b": 0.5, "c": 0.2, "ac": 0.3}))
    assert_allclose(conflict, 0.45)
    assert_allclose([fused[subset] * 0.55 for subset in ("a", "b", "c", "ac")], [0.15, 0.25, 0.06, 0.09])
    assert_allclose(first.pignistic, [0.525, 0.275, 0.075, 0.125])


@pytest.mark.filterwarnings("error")
def test_total_conflict_is_undecided_whatever_follows():
    fused, conflict = combine(Mass([1, 0, 0]), Mass([0, 1, 0]), Mass([0.8, 0, 0.2]))
    assert_array_equal([conflict, *fused.values], [1, 0, 0, 1])
    judgement = judge(fused, conflict, DecisionRules(conflict=1))
    assert (judgement.classes, judgement.doubt, judgement.confidence) == (UNDECIDED, Doubt.CONFLICTING, 0.5)
    general, conflict = SetMass("ab", {"a": 1}).combine(SetMass("ab", {"b": 1}))
    assert (conflict, general.ignorance) == (1, 1)
    barnett = ForAndAgainst([0, 0], [1, 1])
    assert_array_equal([barnett.conflict, barnett.ignorance, *barnett.pignistic], [1, 1, 0.5, 0.5])


@pytest.mark.parametrize(
    ("values", "conflict", "forced", "strict", "doubt"),
    [
        ([0.1, 0.7, 0.1, 0.1], 0.1, 1, 1, Doubt.ACCEPTED),
        ([0.42, 0.48, 0, 0.1], 0.1, 1, UNDECIDED, Doubt.AMBIGUOUS),
        ([0.5, 0.5, 0, 0], 0.1, 0, UNDECIDED, Doubt.AMBIGUOUS),
        ([0, 0, 0.65, 0.35], 0.9, 2, UNDECIDED, Doubt.UNFAMILIAR),
        ([0.25, *[0.47 / 4] * 4, 0.28], 0.1, 0, UNDECIDED, Doubt.UNFAMILIAR),
        ([0.1, 0.7, 0.1, 0.1], 0.6, 1, 1, Doubt.CONFLICTING),
        ([0, 0, 1], 0, UNDECIDED, UNDECIDED, Doubt.UNFAMILIAR),
        ([np.nan, 0.5, 0.1], 0, NO_DATA, NO_DATA, 0),
    ],
)
def test_decision_rules(values, conflict, forced, strict, doubt):
    judgement = judge(Mass(values), conflict)
    assert (judgement.classes, judgement.doubt) == (forced, doubt)
    assert np.isnan(judgement.conflict) == np.isnan(judgement.ignorance) == (forced == NO_DATA)
    assert judge(Mass(values), conflict, forced=False).classes == strict


def test_evidence_against_each_of_255_classes():
    against = np.linspace(0.2, 0.95, 255)
    result = ForAndAgainst(0, against)
    assert_allclose(result.plausibility, 1 - against)
    assert_allclose(result.pignistic.sum(), 1)
    assert (np.diff(result.pignistic) < 0).all()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Mass([0.5, 0.2]).checked(), "sum to 1"),
        (lambda: Mass([1.0]), "first axis"),
        (lambda: Mass([0.5, 0.5]).discount(1.5), "between 0 and 1"),
        (lambda: combine(Mass.vacuous(2), Mass.vacuous(3)), "same number of classes"),
        (lambda: pairwise_conflict([Mass.vacuous(2)] * 2, [1]), "one weight"),
        (lambda: SetMass("ab", {"c": 1}), "frame"),
        (lambda: SetMass("ab", {"a": 0.5}), "sum to 1"),
        (lambda: ForAndAgainst([0.7, 0], [0.7, 0]), "between 0 and 1"),
        (lambda: DecisionRules(lead=2), "lead threshold"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


@pytest.mark.parametrize("module", [evidence, evidence.mass, evidence.sets, evidence.barnett])
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed
