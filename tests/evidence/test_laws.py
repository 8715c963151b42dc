from functools import reduce
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pybelief import MassFunction

from beliefmap.evidence import ForAndAgainst, Mass, SetMass, combine, judge, pairwise_conflict, yang_masses
from beliefmap.evidence.mass import class_sum

seeds = st.integers(0, 2**32 - 1)
class_counts = st.integers(2, 6)


def random_masses(seed, classes, count, shape=(5,), dtype=np.float64):
    """Sparse enough to hold exact zeros, with some mass left on Θ so that Dempster's rule is defined."""
    random = np.random.default_rng(seed)
    scores = random.random((count, classes, *shape)) * (random.random((count, classes, *shape)) < 0.7)
    return [Mass.from_scores(one.astype(dtype), 0.01 + random.random(shape)) for one in scores]


def oracle(mass):
    frame = list(mass.frame)
    return MassFunction(frame, named_focal_elements={key: float(value) for key, value in mass.focal.items()})


def assert_close(actual, expected):
    assert_allclose(actual, expected, atol=1e-10)


@given(seeds, class_counts)
def test_combination_is_commutative_and_associative(seed, classes):
    a, b, c = random_masses(seed, classes, 3)
    fused, conflict = combine(a, b, c)
    inner, inner_conflict = combine(c, b)
    outer, outer_conflict = combine(inner, a)
    assert_close(fused.checked().values, outer.values)
    assert_close(1 - conflict, (1 - inner_conflict) * (1 - outer_conflict))


@given(seeds, class_counts)
def test_a_fully_discounted_source_changes_nothing(seed, classes):
    a, b = random_masses(seed, classes, 2)
    for silent in (b.discount(1), Mass.vacuous(classes)):
        fused, conflict = combine(a, silent)
        assert_close(fused.values, a.values)
        assert_close(conflict, 0)


@given(seeds, class_counts, st.floats(0, 1), st.floats(0, 1))
def test_discounts_compose(seed, classes, first, second):
    (mass,) = random_masses(seed, classes, 1)
    assert_close(mass.discount(first).discount(second).values, mass.discount(1 - (1 - first) * (1 - second)).values)


@given(seeds, class_counts)
def test_the_judgement_is_that_of_the_best_class(seed, classes):
    (mass,) = random_masses(seed, classes, 1, (4, 9), np.float32)
    judgement = judge(mass)
    assert_array_equal(judgement.classes, np.where(mass.ignorance == 1, -1, mass.belief.argmax(axis=0)))
    assert_array_equal(judgement.probabilities, mass.pignistic)
    assert_array_equal(judgement.confidence, mass.pignistic.max(axis=0))
    assert (judgement.belief <= judgement.confidence).all() and (judgement.confidence <= judgement.plausibility).all()


@given(seeds, class_counts, st.integers(2, 5))
def test_pairwise_conflict_is_the_weighted_mean_over_pairs(seed, classes, count):
    masses = random_masses(seed, classes, count)
    weights = np.random.default_rng(seed).random(count)
    pairs = list(combinations(range(count), 2))
    conflicts = [combine(masses[i], masses[j])[1] for i, j in pairs]
    expected = np.average(conflicts, axis=0, weights=[weights[i] * weights[j] for i, j in pairs])
    assert_close(pairwise_conflict(masses, weights), expected)
    assert_array_equal(pairwise_conflict(masses[:1]), 0)


@given(seeds, class_counts)
def test_singletons_agree_with_pybelief(seed, classes):
    frame = "abcdef"[:classes]
    a, b = random_masses(seed, classes, 2, ())
    fused, conflict = combine(a, b)
    left, right = oracle(SetMass.of(a, frame)), oracle(SetMass.of(b, frame))
    expected = left.combine_dempster(right)
    assert_close(conflict, left.conflict(right))
    assert_close(fused.belief, [expected.belief({name}) for name in frame])
    assert_close(fused.plausibility, [expected.plausibility({name}) for name in frame])
    assert_close(fused.pignistic, [expected.pignistic()[name] for name in frame])


subsets = st.frozensets(st.sampled_from("abcde"), min_size=1)
set_masses = st.dictionaries(subsets, st.floats(0.01, 1), min_size=1, max_size=6).map(
    lambda weights: SetMass("abcde", {key: value / sum(weights.values()) for key, value in weights.items()})
)


@given(set_masses, set_masses, subsets)
def test_general_sets_agree_with_pybelief(a, b, subset):
    fused, conflict = a.discount(0.1).combine(b)
    discounted = oracle(a).discount(0.1)
    expected = discounted.combine_dempster(oracle(b))
    assert_close(conflict, discounted.conflict(oracle(b)))
    assert_close(fused[subset], expected[subset])
    assert_close(fused.belief(subset), expected.belief(subset))
    assert_close(fused.plausibility(subset), expected.plausibility(subset))
    assert_close(fused.pignistic, [expected.pignistic()[name] for name in "abcde"])


@given(seeds, class_counts)
def test_barnetts_formulas_agree_with_listing_every_set(seed, classes):
    frame = range(classes)
    support, against, rest = np.stack([mass.values for mass in random_masses(seed, 2, classes)], axis=1)
    parts = [SetMass(frame, {j: support[j], frozenset(frame) - {j}: against[j], tuple(frame): rest[j]}) for j in frame]
    expected, agreement = parts[0], 1
    for part in parts[1:]:
        expected, conflict = expected.combine(part)
        agreement *= 1 - conflict
    result = ForAndAgainst(support, against)
    assert_close(result.conflict, 1 - agreement)
    assert_close(result.ignorance, expected.ignorance)
    assert_close(result.belief, [expected.belief(j) for j in frame])
    assert_close(result.plausibility, [expected.plausibility(j) for j in frame])
    assert_close(result.pignistic, expected.pignistic)


def test_many_opposed_sources_do_not_underflow():
    sides = [Mass(np.float32(values)) for values in ([0.99, 0, 0.01], [0, 0.99, 0.01])]
    fused, _ = combine(*sides * 40, sides[1])
    assert_allclose(fused.values, reduce(lambda a, b: combine(a, b)[0], [*sides * 40, sides[1]]).values)
    assert judge(fused).classes == 1


@pytest.mark.parametrize("part", [np.s_[:1], np.s_[7:1100], np.s_[2049:]])
def test_a_pixel_does_not_depend_on_its_batch(part):
    def measures(scores):
        masses = yang_masses(list(scores))
        return np.vstack([combine(*masses)[0].values, combine(*masses)[1], pairwise_conflict(masses)])

    scores = np.random.default_rng(0).random((3, 20, 2500), np.float32)
    assert_array_equal(measures(scores[..., part]), measures(scores)[:, part])


@given(seeds, st.integers(2, 60), st.sampled_from([(), (1,), (1, 1), (2,), (3, 1), (1, 40)]), st.sampled_from("CF"))
def test_classes_are_summed_in_order_whatever_the_layout(seed, classes, shape, order):
    values = np.asarray(np.random.default_rng(seed).random((classes, *shape), np.float32), order=order)
    assert_array_equal(class_sum(values), reduce(np.add, values))


def test_a_negative_uncertainty_is_refused():
    with pytest.raises(ValueError, match="negative"):
        Mass.from_scores([1, 2], -1)
