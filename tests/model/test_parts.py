import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, stats

from beliefmap.evidence import Mass, combine
from beliefmap.features.perceptron import Perceptron
from beliefmap.features.smoothing import double, halve, smooth
from beliefmap.model.folds import site_folds
from beliefmap.model.shares import Prior, ShareEstimator
from beliefmap.model.weights import Weights, fit_weights
from beliefmap.sources.components import Components
from beliefmap.sources.familiarity import temper
from beliefmap.sources.gaussian import fit_gaussians
from beliefmap.sources.network import Network, fit_network
from beliefmap.sources.samples import Samples
from beliefmap.sources.scores import softmax

seeds = st.integers(0, 10_000)


def blobs(counts, spread=1.0, seed=0):
    """Samples around 0, 2, 4... on one axis, each its own site, and their exact probabilities under equal shares."""
    classes = np.repeat(np.arange(len(counts)), counts)
    values = np.random.default_rng(seed).normal(2 * classes, spread)
    exact = softmax(-0.5 * ((values - 2 * np.arange(len(counts))[:, None]) / spread) ** 2)
    return values[None], Samples(classes, np.arange(len(classes)), len(counts)), exact


@given(seeds, st.integers(1, 9), st.integers(1, 600))
def test_a_perceptron_is_matrix_algebra_whatever_the_batch(seed, inputs, count):
    random = np.random.default_rng(seed)
    first, second, biases = random.normal(size=(inputs, 7)), random.normal(size=(7, 3)), random.normal(size=10)
    network, samples = Perceptron((first, second), (biases[:7], biases[7:])), random.normal(size=(inputs, count))
    samples[0, 0] = np.nan
    outputs = network.outputs(samples)
    assert_allclose(outputs.T, np.maximum(samples.T @ first + biases[:7], 0) @ second + biases[7:], atol=1e-4)
    assert_array_equal(network.outputs(samples[:, -1:]), outputs[:, -1:])


def test_halving_and_doubling_skip_gaps():
    assert_array_equal(halve(np.array([[[1, 3, np.nan, np.nan], [np.nan, 8, np.nan, np.nan]]])), [[[4, np.nan]]])
    assert_array_equal(double(np.array([[[0, 4, np.nan]]]))[0, 0], [0, 1, 3, 4, np.nan, np.nan])


def test_smoothing_without_guides_is_a_convolution():
    planes = np.random.default_rng(0).random((1, 20, 20))
    weights = np.convolve([1, 1, 1], [1, 0, 1, 0, 1]) / 9
    expected = ndimage.convolve(planes[0], np.outer(weights, weights))
    assert_allclose(smooth(planes, [1, 2])[0, 3:-3, 3:-3], expected[3:-3, 3:-3], atol=1e-6)


def test_guided_smoothing_stops_at_edges():
    step = np.repeat([0.0, 1.0], 16) * np.ones((32, 1))
    noisy = step + np.random.default_rng(0).normal(0, 0.2, step.shape)
    assert abs(smooth(np.stack([100 * step, noisy]), [1, 2, 4], 1, 1.0)[1] - step)[4:-4, 4:-4].max() < 0.1


@pytest.mark.parametrize("counts", [(4500, 500), (3000, 1500, 500)])
def test_a_network_learns_the_likelihoods_not_the_label_counts(counts):
    features, samples, exact = blobs(counts)
    assert abs(fit_network(features, samples).probabilities(features) - exact).mean() < 0.03


def test_the_average_network_has_the_mean_log_scores():
    features, samples, _ = blobs((50, 50, 50))
    networks = [fit_network(features, samples, decay) for decay in (0.1, 3)]
    expected = np.mean([network.layers.outputs(features) for network in networks], axis=0)
    assert_allclose(Network.average(networks).layers.outputs(features), expected, atol=1e-4)


def test_likelihoods_match_scipy():
    random, classes = np.random.default_rng(0), np.repeat([0, 1], 200)
    rows = random.normal(size=(400, 3)) @ random.normal(size=(3, 3)) * (1 + classes[:, None]) + 50 + classes[:, None]
    fitted = fit_gaussians(rows.T, Samples(classes, np.arange(400), 2), pooling=0, floor=0)
    shapes = [(own.mean(axis=0), np.cov(own.T, bias=True)) for own in np.split(rows, 2)]
    densities = np.array([stats.multivariate_t(*shape, df=5).pdf(rows) for shape in shapes])
    assert_allclose(fitted.probabilities(rows.T), densities / densities.sum(axis=0), atol=2e-3)


def test_a_missing_band_is_filled_from_the_others():
    random = np.random.default_rng(0)
    first, second = random.normal(size=(2, 1, 2000)) + random.normal(0, 0.2, (2, 2, 2000))
    pairs = np.stack([first, second, 3 * first - second + 7])
    components = Components.fit(pairs, pairs[:, 0, :10], Samples(np.arange(10) % 2, np.arange(10), 2))
    bands, gappy = pairs[:, 0, :50], pairs[:, 0, :50].copy()
    gappy[2, :20] = gappy[0, 20:40] = gappy[:, -1] = np.nan
    assert_allclose(components.project(gappy)[:, :-1], components.project(bands)[:, :-1], atol=0.05)
    assert np.isnan(components.project(gappy)[:, -1]).all()


@given(seeds)
def test_folds_keep_sites_whole_and_teach_every_class(seed):
    random = np.random.default_rng(seed)
    sites = random.integers(0, 15, 200)
    classes = random.integers(0, 5, 15)[sites]
    folds = site_folds(classes, sites, 4, seed)
    assert all(len(set(folds[sites == site])) == 1 for site in set(sites))
    assert all(set(classes[folds != fold]) == set(classes) for fold in range(4))
    assert_array_equal(site_folds(4 - classes, sites, 4, seed), folds)


@given(seeds)
def test_a_weight_is_how_often_dempsters_rule_counts_a_source(seed):
    first, second = np.random.default_rng(seed).dirichlet(np.ones(4), (2, 6)).transpose(0, 2, 1)
    fused = Weights(np.array([2.0, 1.0]), np.array([0.1, 0.3]), np.zeros(4)).combine([first, second])
    masses = [Mass.from_scores(first).discount(0.1)] * 2 + [Mass.from_scores(second).discount(0.3)]
    plausibility = combine(*masses)[0].plausibility
    assert_allclose(fused, plausibility / plausibility.sum(axis=0), atol=1e-6)


def test_copies_share_one_weight_and_noise_gets_none():
    _, samples, exact = blobs((1000, 1000, 1000))
    noise = np.random.default_rng(1).dirichlet(np.ones(3), len(samples)).T
    exponents = fit_weights(np.stack([exact, exact, noise]), samples, pull=1).exponents
    assert exponents[0] == pytest.approx(exponents[1], abs=0.01)
    assert exponents[:2].sum() == pytest.approx(1, abs=0.2)
    assert exponents[2] < 0.05


def test_shares_are_recovered_from_an_unlabelled_scene():
    _, samples, exact = blobs((2000, 2000, 2000))
    estimator = ShareEstimator.fit(exact, samples, np.ones(3))
    assert_allclose(estimator.estimate(blobs((7000, 2500, 500), seed=1)[2]).shares, [0.7, 0.25, 0.05], atol=0.05)


def test_shares_allow_for_probabilities_that_are_too_sure():
    _, samples, exact = blobs((2000, 2000))
    too_sure = [softmax(4 * np.log(p)) for p in (exact, blobs((9500, 500), seed=1)[2])]
    estimated = ShareEstimator.fit(too_sure[0], samples, np.ones(2)).estimate(too_sure[1]).shares[1]
    assert 0.05 < estimated < 0.7 * (too_sure[1].argmax(axis=0) == 1).mean()


@given(seeds)
def test_strange_places_weaken_the_evidence_but_keep_its_order(seed):
    probabilities = np.random.default_rng(seed).dirichlet(np.ones(4), 5).T
    usual, strange = (temper(probabilities, np.full((4, 5), log_odds)) for log_odds in (-4.3, 0))
    assert_allclose(strange[0], softmax(strange[1] * np.log(probabilities)))
    assert_array_equal(strange[0].argsort(axis=0), probabilities.argsort(axis=0))
    assert (strange[0].max(axis=0) < usual[0].max(axis=0)).all()
    assert_allclose(usual[1], 1, atol=0.1)


def test_no_class_is_erased_however_rare():
    _, samples, exact = blobs((500, 500))
    likelihoods, shares = exact.astype(np.float32)[:, None], np.array([1 - 1e-6, 1e-6])
    assert not Prior(shares, shares).decide(likelihoods)[1].any()
    chances, classes = Prior(shares, ShareEstimator.fit(exact, samples, np.ones(2)).raised(shares)).decide(likelihoods)
    assert classes[0, 500:].sum() / exact[:, 500:].argmax(axis=0).sum() == pytest.approx(0.25, abs=0.04)
    assert classes[0, :500].mean() < 0.01
    assert_array_equal(chances.argmax(axis=0), classes)
    assert chances[1].max() < 0.51


def test_sites_count_by_area_but_none_dominates():
    sites = np.repeat(np.arange(5), 2)
    samples = Samples(np.repeat([0, 0, 0, 0, 1], 2), sites, 2, site_pixels=np.array([10, 40, 50, 9000, 7]))
    assert_allclose(np.bincount(sites, samples.weights), np.array([10, 40, 50, 50, 150]) / 30)
