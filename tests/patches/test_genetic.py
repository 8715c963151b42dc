import numpy as np
import pytest

from beliefmap.features import genetic
from beliefmap.features.markov import NEIGHBOURS, normal_equations
from beliefmap.geo.patches import read_patch


def simulate(weights, seed, side=100):
    """A Gaussian Markov field on a torus, whose spectrum is 1 / (1 − Σ θ_r cos ω·r)."""
    down, right = np.meshgrid(*2 * [2 * np.pi * np.fft.fftfreq(side)], indexing="ij")
    precision = 1 - sum(2 * weight * np.cos(down * a + right * b) for (a, b), weight in weights.items())
    noise = np.fft.fft2(np.random.default_rng(seed).normal(size=(side, side)))
    return np.fft.ifft2(noise / np.sqrt(precision)).real


def excess(patch):
    matrix, vector, constant = normal_equations(patch)
    best = genetic.evolve(matrix, vector, constant)
    return (best @ matrix @ best - 2 * vector @ best + constant) / (constant - vector @ np.linalg.solve(matrix, vector))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "weights", [{(0, 1): 0.2, (1, 0): -0.15, (2, 1): 0.1}, {(1, 1): -0.2, (0, 2): 0.12, (2, -2): -0.1}]
)
def test_recovers_the_significant_parameters_of_a_simulated_field(weights, seed):
    truth = np.array([weights.get((a, b), weights.get((-a, -b), 0)) for a, b in NEIGHBOURS])
    found = genetic.evolve(*normal_equations(simulate(weights, seed)), seed)
    assert (np.sign(found) == np.sign(truth))[truth != 0].all()
    assert found == pytest.approx(truth, abs=0.04)


@pytest.mark.parametrize("name", ["merced", "eurosat"])
def test_ends_within_one_percent_of_least_squares_on_real_patches(real_data, name):
    files = sorted((real_data / "patches" / name / "train").glob("*/*"))[::20]
    ratios = [excess(read_patch(file, 0).grey) for file in files]
    assert 1 - 1e-9 <= min(ratios) <= max(ratios) < 1.01


def test_the_seed_fixes_the_result():
    field = normal_equations(simulate({(0, 1): 0.3}, 0))
    first, again, other = (next(genetic.rounds(*field[:2], seed)) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_a_flat_patch_has_no_parameters_and_a_tiny_one_is_not_measured():
    assert not genetic.evolve(*normal_equations(np.ones((20, 20)))).any()
    assert np.isnan(genetic.evolve(*normal_equations(np.eye(6)))).all()


def test_crossover_exchanges_one_bit_of_every_gene():
    genes = np.zeros((genetic.WORDS, 2, genetic.PAIRS), np.uint32)
    genes[:, 1] = 2**32 - 1
    genetic._cross(genes.ravel(), np.random.default_rng(0).integers(1, 2**32, genetic.POPULATION, np.uint32))
    assert (genes[:, 0] == ~genes[:, 1]).all()
    assert set(genes[:, 0].copy().view(np.uint16).ravel()) == {1 << point for point in range(16)}
