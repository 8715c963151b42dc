import numpy as np
import pytest

from beliefmap.features.fractal import ESTIMATORS, fractal_dimension, patch_fractal_dimension


def brownian_surface(hurst, seed=0, side=128, waves=1500):
    """Random plane waves with the spectrum of fractional Brownian motion, well past the pixels' own frequency."""
    random = np.random.default_rng(seed)
    frequencies = np.geomspace(1e-4, 1e4, waves)
    angles, phases = np.arange(waves) * np.pi * (3 - np.sqrt(5)), random.uniform(0, 2 * np.pi, waves)
    down = np.exp(1j * np.outer(np.arange(side), frequencies * np.sin(angles)))
    across = np.exp(1j * np.outer(np.arange(side), frequencies * np.cos(angles)))
    surface = ((down * frequencies**-hurst * np.exp(1j * phases)) @ across.T).real
    return (surface - surface.min()) / np.ptp(surface)


@pytest.mark.parametrize("scale", [1, 65535])
@pytest.mark.parametrize("hurst", [0.2, 0.5, 0.8])
def test_the_dimension_of_a_brownian_surface_is_recovered(hurst, scale):
    surfaces = [brownian_surface(hurst, seed) * scale for seed in range(8)]  # one alone is swayed by its longest waves
    assert np.mean([patch_fractal_dimension(surface) for surface in surfaces]) == pytest.approx(3 - hurst, abs=0.03)
    assert np.mean([fractal_dimension(surface, 31) for surface in surfaces]) == pytest.approx(3 - hurst, abs=0.04)


def test_box_counting_ranks_surfaces_by_roughness():
    dimensions = [patch_fractal_dimension(brownian_surface(hurst), "boxes") for hurst in (0.8, 0.5, 0.2)]
    assert 2 < dimensions[0] < dimensions[1] < dimensions[2] < 3


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_planes_have_dimension_two(estimator):
    assert patch_fractal_dimension(np.full((20, 30), 0.3), estimator) == pytest.approx(2)
    assert patch_fractal_dimension(np.add.outer(np.arange(40.0), np.arange(40.0)), estimator) == pytest.approx(2)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_patch_with_too_little_data_has_no_dimension(estimator):
    assert np.isnan(patch_fractal_dimension(np.ones((2, 9)), estimator))
    assert np.isnan(patch_fractal_dimension(np.full((20, 20), np.nan), estimator))


def test_a_checkerboard_fills_space():
    board = np.indices((101, 101)).sum(axis=0) % 2
    assert fractal_dimension(board, 11) == pytest.approx(3)
    assert patch_fractal_dimension(board, "boxes") == pytest.approx(3, abs=0.03)


def direct_dimension(patch, lags):
    points = []
    for lag in range(1, lags + 1):
        a, b = slice(lag, None), slice(None, -lag)
        steps = [patch[a] - patch[b], patch[:, a] - patch[:, b], patch[a, a] - patch[b, b], patch[a, b] - patch[b, a]]
        if all(np.isfinite(step).any() for step in steps):
            points.append((lag, np.mean([np.nanmean(np.abs(step)) for step in steps])))
    return 3 - np.polyfit(*np.log(points).T, 1)[0] if len(points) > 1 else np.nan


@pytest.mark.parametrize(("window", "lags"), [(5, 2), (7, 3), (13, 5)])
def test_every_pixel_matches_the_definition(window, lags):
    random = np.random.default_rng(window)
    image = random.random((15, 18)).cumsum(axis=1)
    image[random.random(image.shape) < 0.3] = np.nan
    found, half = fractal_dimension(image, window), window // 2
    for row, col in np.ndindex(image.shape):
        around = image[max(row - half, 0) : row + half + 1, max(col - half, 0) : col + half + 1]
        expected = np.nan if np.isnan(image[row, col]) else direct_dimension(around, lags)
        np.testing.assert_allclose(found[row, col], expected, atol=1e-5)
