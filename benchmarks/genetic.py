"""The compiled genetic algorithm beside the same algorithm in vectorised NumPy."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.ndimage import gaussian_filter

from beliefmap.compiled import Floats
from beliefmap.features.genetic import BITS, GENES, PAIRS, POPULATION, ROUND, STEP, rounds
from beliefmap.features.markov import normal_equations
from benchmarks.timing import Row, time_call

GENERATIONS = 10_000


def evolve_in_numpy(matrix: Floats, vector: Floats) -> Floats:
    """The same operators on the whole population at once, with random numbers drawn in bulk and a table to decode."""
    random = np.random.default_rng(0)
    steps = np.arange(2**BITS)
    decoded = np.empty(2**BITS)
    decoded[steps ^ (steps >> 1)] = steps * STEP - 1

    def costs_of(genes: np.ndarray) -> Floats:
        values = decoded.take(genes)
        return np.einsum("pg,pg->p", values @ matrix - 2 * vector, values)

    genes = random.integers(2**BITS, size=(POPULATION, GENES), dtype=np.uint16)
    costs = costs_of(genes)
    for _ in range(GENERATIONS // ROUND):
        rivals = random.integers(POPULATION, size=(ROUND, 2, POPULATION))
        points = 1 << random.integers(BITS, size=(ROUND, PAIRS, GENES), dtype=np.uint16)
        places = random.integers(POPULATION * GENES, size=(ROUND, POPULATION))
        flips = 1 << random.integers(BITS, size=(ROUND, POPULATION), dtype=np.uint16)
        for (one, other), point, place, flip in zip(rivals, points, places, flips, strict=True):
            children = genes.take(np.where(costs[one] <= costs[other], one, other), axis=0)
            difference = (children[:PAIRS] ^ children[PAIRS:]) & point
            children[:PAIRS] ^= difference
            children[PAIRS:] ^= difference
            children.ravel()[place] ^= flip
            children[0] = genes[costs.argmin()]
            genes, costs = children, costs_of(children)
    return decoded[genes[costs.argmin()]]


def evolve_compiled(matrix: Floats, vector: Floats) -> Floats:
    *_, best = islice(rounds(matrix, vector), GENERATIONS // ROUND)
    return best


def rows() -> Iterator[Row]:
    patch = gaussian_filter(np.random.default_rng(0).normal(size=(100, 100)), 0.6)
    matrix, vector, constant = normal_equations(patch)
    optimum = constant - vector @ np.linalg.solve(matrix, vector)
    seconds = []
    for solve in (evolve_compiled, evolve_in_numpy):
        best = solve(matrix, vector)
        if best @ matrix @ best - 2 * vector @ best + constant > 1.01 * optimum:
            raise RuntimeError(f"{solve.__name__} did not come within 1 % of the least-squares residual.")
        seconds.append(time_call(lambda solve=solve: solve(matrix, vector), repeats=5).cpu)
    ours, peer = seconds
    work = f"Genetic algorithm, one 100×100 patch, {GENERATIONS:,} generations"
    yield Row(work, "vectorised NumPy", peer / ours, 10, detail=f"{1000 * ours:.0f} / {1000 * peer:.0f} ms")
