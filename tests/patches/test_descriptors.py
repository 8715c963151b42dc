import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from beliefmap.features.descriptors import binary_patterns, halved, structure, without_gaps
from beliefmap.model.patches.sources import describe


@pytest.fixture
def bands():
    return 0.5 + gaussian_filter(np.random.default_rng(0).normal(size=(3, 36, 36)), (0, 0.7, 2)).astype(np.float32)


@pytest.mark.parametrize("turn", [np.rot90, np.flip], ids=["turned", "mirrored"])
def test_turning_or_mirroring_changes_no_source_that_sees_every_pixel(bands, turn):
    turned = np.ascontiguousarray(np.rot90(bands, axes=(1, 2)) if turn is np.rot90 else np.flip(bands, 2))
    before, after = describe(bands[0], bands), describe(turned[0], turned)
    for source in before.keys() - {"fractal", "markov"}:  # these two take every fourth window, from one corner
        assert after[source] == pytest.approx(before[source], abs=2e-3), source


@pytest.mark.parametrize("shape", [(12, 12), (13, 50), (31, 17)])
@pytest.mark.parametrize("contrast", [0, 1])
def test_any_size_even_flat_gives_finite_features_of_one_length(bands, shape, contrast):
    patch = contrast * np.random.default_rng(0).random((3, *shape), np.float32)
    usual, found = describe(bands[0], bands), describe(patch[0], patch)
    assert [len(row) for row in found.values()] == [len(row) for row in usual.values()]
    assert np.isfinite(np.concatenate(list(found.values()))).all()


def test_binary_patterns_of_a_lone_peak():
    peak = np.zeros((5, 5))
    peak[2, 2] = 1
    signs, sizes = np.split(25 * binary_patterns(peak, 1) ** 2, 2)
    assert signs[[2 * 0 + 1, 2 * 8]] == pytest.approx([1, 24])  # no neighbour is as light as the peak
    assert sizes[[2 * 8 + 1, 2 * 1, 2 * 0]] == pytest.approx([1, 8, 16])


def test_stripes_are_straight_and_noise_is_not():
    stripes = np.tile(np.sin(np.arange(64) / 2), (64, 1))
    assert structure(stripes)[3] > 0.99
    assert structure(np.random.default_rng(0).random((64, 64)))[3] < 0.1


def test_gaps_are_mirrored_and_odd_edges_repeated():
    assert without_gaps(np.array([[[1, 2, 3, np.nan, np.nan]]])).tolist() == [[[1, 2, 3, 2, 1]]]
    assert halved(np.array([[0.0, 2, 5]])).tolist() == [[1, 5]]
