import numpy as np
import pytest
from sklearn import metrics

from beliefmap.errors import InputError
from beliefmap.validation.estimates import Figure, count_estimates, stratified_estimates
from beliefmap.validation.sampling import allocate


def stratified(counts, pixels):
    return stratified_estimates(np.array(counts), np.array(pixels, float), np.array(pixels))


def test_counted_figures_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    truth = random.integers(4, size=500)
    mapped = np.where(random.random(500) < 0.6, truth, random.integers(4, size=500))
    found = count_estimates(np.vstack([metrics.confusion_matrix(mapped, truth), [9, 9, 9, 9]]), np.ones(5))
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(truth, mapped)
    assert found.overall == Figure(metrics.accuracy_score(truth, mapped), None)
    assert [figure.value for figure in found.users] == pytest.approx(precision)
    assert [figure.value for figure in found.producers] == pytest.approx(recall)
    assert found.f1 == pytest.approx(f1)


def test_areas_are_unbiased_and_their_intervals_cover_the_truth():
    pixels = np.array([5_000, 90_000, 5_000])  # The last stratum is undecided.
    truth = np.array([[0.7, 0.3], [0.15, 0.85], [0.5, 0.5]])
    random = np.random.default_rng(0)
    areas = [stratified(random.multinomial(200, truth), pixels).sizes[0] for _ in range(1000)]
    true_area = pixels @ truth[:, 0]
    assert np.mean([area.value for area in areas]) == pytest.approx(true_area, rel=0.01)
    assert np.mean([abs(area.value - true_area) <= area.half_width for area in areas]) == pytest.approx(0.95, abs=0.02)


def test_a_stratum_with_no_sample_leaves_unknown_what_depends_on_it():
    found = stratified([[8, 2], [0, 0], [0, 0]], [100, 100, 0])
    assert {found.overall, found.users[1], *found.sizes, *found.producers} == {Figure(None, None)}
    assert found.users[0].value == 0.8


def test_a_stratum_with_one_sample_has_no_interval_unless_it_is_one_pixel():
    counts = [[8, 2], [0, 1], [0, 0]]
    assert stratified(counts, [100, 100, 0]).overall == Figure(0.9, None)
    assert stratified(counts, [100, 1, 0]).overall.half_width > 0


@pytest.mark.parametrize(
    ("pixels", "total", "expected"),
    [
        ([600_000, 400_000, 0], 500, [300, 200, 0]),
        ([999_000, 1_000], 500, [450, 50]),
        ([999_000, 997, 3], 60, [47, 10, 3]),
        ([5, 1], 6, [5, 1]),
    ],
)
def test_allocation_is_proportional_above_a_floor(pixels, total, expected):
    assert allocate(np.array(pixels), total).tolist() == expected


@pytest.mark.parametrize("total", [5, 301])
def test_allocation_refuses_too_few_and_too_many(total):
    with pytest.raises(InputError, match="6 to 300"):
        allocate(np.array([100, 100, 100]), total)
