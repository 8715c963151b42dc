import numpy as np
import pytest

from beliefmap.features.markov import NEIGHBOURS, markov_parameters, neighbour_pairs, normal_equations, smallest_window


def simulate(weights, side=200):
    """A field on a torus whose pixels, given the rest, have mean Σ θ_r (x(s + r) + x(s − r)) and variance 1."""
    v, u = np.indices((side, side)) * 2 * np.pi / side
    precision = 1 - sum(2 * weight * np.cos(v * down + u * right) for (down, right), weight in weights.items())
    noise = np.random.default_rng(0).normal(size=(side, side))
    return np.fft.ifft2(np.fft.fft2(noise) / np.sqrt(precision)).real


@pytest.mark.parametrize(("offset", "scale"), [(0.5, 0.002), (30000, 2000), (60000, 2)])
@pytest.mark.parametrize("band", range(4))
def test_a_directional_field_shows_in_its_own_band(band, offset, scale):
    direction = [(0, 1), (1, 0), (1, 1), (1, -1)][band]
    found = markov_parameters(offset + scale * simulate({direction: 0.45}), 199)[:, 100, 100]
    np.testing.assert_allclose(found[:4], 0.45 * np.eye(4)[band], atol=0.02)
    assert found[4] == pytest.approx(scale**2, rel=0.05)


def test_a_fifth_order_field_is_recovered():
    weights = {(0, 1): 0.2, (1, -1): -0.1, (2, 0): 0.08, (1, 2): -0.06, (2, -2): 0.05}
    field = simulate(weights)
    found = markov_parameters(field, 199, stride=100, order=5)[:-1, 1, 1]
    np.testing.assert_allclose(found, [weights.get(pair, 0) for pair in neighbour_pairs(5)], atol=0.02)

    matrix, vector, constant = normal_equations(field + 10)
    solution = np.linalg.solve(matrix, vector)
    expected = [weights.get((down, right), weights.get((-down, -right), 0)) for down, right in NEIGHBOURS]
    np.testing.assert_allclose(solution, expected, atol=0.02)
    assert constant - vector @ solution == pytest.approx(1, rel=0.05)


def direct_fit(patch, order):
    pairs = neighbour_pairs(order)
    reach = np.max(pairs)
    padded = np.pad(patch.astype(float), reach, constant_values=np.nan)
    sums = [np.roll(padded, pair, (0, 1)) + np.roll(padded, np.negative(pair), (0, 1)) for pair in pairs]
    rows = np.stack([np.ones_like(padded), *sums, padded], axis=-1).reshape(-1, len(pairs) + 2)
    rows = rows[np.isfinite(rows).all(axis=1)]
    if len(rows) <= len(pairs) + 1:
        return np.nan
    solution = np.linalg.lstsq(rows[:, :-1], rows[:, -1])[0]
    return [*solution[1:], np.mean((rows[:, :-1] @ solution - rows[:, -1]) ** 2)]


@pytest.mark.parametrize(("order", "window"), [(1, 5), (2, 7), (3, 9), (4, 11), (5, 13)])
def test_every_pixel_matches_least_squares(order, window):
    image = np.random.default_rng(order).random((16, 19), np.float32)
    image[[3, 12], [4, 15]] = np.nan
    found, half = markov_parameters(image, window, order=order), window // 2
    for row, col in np.ndindex(image.shape):
        around = image[max(row - half, 0) : row + half + 1, max(col - half, 0) : col + half + 1]
        expected = np.nan if np.isnan(image[row, col]) else direct_fit(around, order)
        np.testing.assert_allclose(found[:, row, col], expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("value", [0, 1e-5, 0.3, 65535])
def test_a_flat_window_is_all_zeros(value):
    assert not markov_parameters(np.full((12, 12), value), 9).any()


def test_perfect_stripes_are_solvable():
    stripes = np.tile(np.random.default_rng(0).random(15), (15, 1))
    np.testing.assert_allclose(markov_parameters(stripes, 15)[:, 7, 7], [0, 0.5, 0, 0, 0], atol=1e-6)


@pytest.mark.parametrize("order", range(1, 6))
def test_the_smallest_window_can_be_fitted(order):
    image, window = np.random.default_rng(0).random((11, 11)), smallest_window(order)
    assert np.isfinite(markov_parameters(image, window, order=order)[:, 5, 5]).all()
    with pytest.raises(ValueError, match="window"):
        markov_parameters(image, window - 2, order=order)


def test_a_small_patch_has_no_normal_equations():
    assert all(np.isnan(part).all() for part in normal_equations(np.ones((4, 50))))
