"""Zheng and Zheng's genetic algorithm for the 24 parameters of a Markov field.

A chromosome holds one 16-bit gene a parameter, spanning [−1, 1]. Genes are Gray coded, so that neighbouring
values differ by one bit: with plain binary genes the search stalls before it has found the signs.

A population is a flat array of 32-bit words, two genes each, with the chromosome as the fastest index. Its sizes
are constants, so that the loops unroll and run across the chromosomes in vector registers.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from beliefmap.compiled import Floats, aligned, kernel

Words = NDArray[np.uint32]

GENES = 24
REACH = GENES // 2
WORDS = GENES // 2
BITS = 16
POPULATION = 64
PAIRS = POPULATION // 2
STEP = 2 / (2**BITS - 1)
ROUND = 1000  # generations between two looks at the residual
MAX_ROUNDS = 1000


def evolve(matrix: Floats, vector: Floats, constant: float, seed: int = 0) -> Floats:
    """The θ in [−1, 1]²⁴ that minimises the residual θᵀAθ − 2bᵀθ + c, given (A, b, c) from `normal_equations`.

    Neighbours are near copies of each other in a smooth patch, which slows the search a hundredfold. So it has
    no fixed length: it stops once the last third of its generations has lowered the residual by less than 0.3 %.
    """
    if not constant > 0:
        return np.zeros(GENES) * constant  # 0 for a flat patch, NaN for one that could not be measured
    residuals = []
    for done, best in enumerate(rounds(matrix, vector, seed), 1):
        residuals.append(best @ matrix @ best - 2 * vector @ best + constant)
        gain = residuals[done * 2 // 3 - 1] - residuals[-1]
        if done == MAX_ROUNDS or (done > 2 and gain < 0.003 * residuals[-1] + STEP**2 * constant):
            break
    return best


def rounds(matrix: Floats, vector: Floats, seed: int = 0) -> Iterator[Floats]:
    """Evolve a random population without end, and yield its fittest parameters every `ROUND` generations."""
    if matrix.shape != (GENES, GENES) or vector.shape != (GENES,):
        raise ValueError(f"The genetic algorithm solves for {GENES} parameters, not {len(vector)}.")
    # A is symmetric, so each row needs only the half of its columns that lie ahead of it, wrapping round.
    rows = np.arange(GENES)[:, None]
    band = matrix[rows, (rows + np.arange(REACH + 1)) % GENES].astype(np.float64)
    band[:, 1:REACH] *= 2
    vector = np.array(vector, np.float64)
    random = np.random.default_rng(seed)
    genes, children = aligned(2 * WORDS * POPULATION, np.uint32).reshape(2, -1)
    genes[:] = random.integers(2**32, size=WORDS * POPULATION, dtype=np.uint32)
    values, costs = aligned((GENES + REACH) * POPULATION, np.float64), aligned(POPULATION, np.float64)
    streams = random.integers(1, 2**32, POPULATION, np.uint32)
    while True:
        yield _run_round(band, vector, genes, children, streams, values, costs).copy()


@kernel
def _run_round(
    band: Floats, vector: Floats, genes: Words, children: Words, streams: Words, values: Floats, costs: Floats
) -> Floats:
    parents = np.empty(POPULATION, np.uint32)
    elite = _evaluate(band, vector, genes, values, costs)
    for _ in range(ROUND):  # an even number of swaps leaves the last generation in the caller's array
        _reproduce(genes, costs, streams, parents, children)
        _cross(children, streams)
        _mutate(children, streams)
        for word in range(WORDS):
            children[word * POPULATION] = genes[word * POPULATION + elite]
        genes, children = children, genes
        elite = _evaluate(band, vector, genes, values, costs)
    return values[elite : GENES * POPULATION : POPULATION]


@kernel
def _draw(streams: Words) -> None:
    """Advance one 32-bit xorshift generator for each chromosome."""
    for i in range(POPULATION):
        state = np.uint32(streams[i] ^ (streams[i] << 13))
        state = np.uint32(state ^ (state >> 17))
        streams[i] = state ^ (state << 5)


@kernel
def _reproduce(genes: Words, costs: Floats, streams: Words, parents: Words, children: Words) -> None:
    """Each child is a copy of the fitter of two chromosomes drawn at random."""
    _draw(streams)
    for i in range(POPULATION):
        one, other = streams[i] % POPULATION, (streams[i] >> 16) % POPULATION
        parents[i] = one if costs[one] <= costs[other] else other
    for word in range(WORDS):
        for i in range(POPULATION):
            children[word * POPULATION + i] = genes[np.uint32(word * POPULATION + parents[i])]


@kernel
def _cross(genes: Words, streams: Words) -> None:
    """For each gene, each pair of parents draws a point from 0 to 15 and exchanges the bits there."""
    for word in range(WORDS):
        if word % 4 == 0:  # one draw holds the points of eight genes
            _draw(streams)
        for pair in range(PAIRS):
            one, draw = word * POPULATION + pair, streams[pair] >> (word % 4 * 8)
            points = np.uint32(1 << (draw % BITS)) | np.uint32(1 << ((draw >> 4) % BITS + BITS))
            difference = (genes[one] ^ genes[one + PAIRS]) & points
            genes[one] ^= difference
            genes[one + PAIRS] ^= difference


@kernel
def _mutate(genes: Words, streams: Words) -> None:
    """Pick a chromosome and flip one of its bits, as many times as there are chromosomes."""
    _draw(streams)
    for i in range(POPULATION):
        genes[(streams[i] >> 5) % (WORDS * POPULATION)] ^= 1 << (streams[i] % 32)


@kernel
def _evaluate(band: Floats, vector: Floats, genes: Words, values: Floats, costs: Floats) -> int:
    """Decode the genes into `values`, put θᵀAθ − 2bᵀθ in `costs`, and return the fittest chromosome."""
    for i in range(WORDS * POPULATION):
        code = np.uint32(genes[i] ^ ((genes[i] >> 8) & 0x00FF00FF))  # the masks keep the two genes apart
        code = np.uint32(code ^ ((code >> 4) & 0x0FFF0FFF))
        code = np.uint32(code ^ ((code >> 2) & 0x3FFF3FFF))
        code = np.uint32(code ^ ((code >> 1) & 0x7FFF7FFF))
        values[i] = np.int32(code & 0xFFFF) * STEP - 1
        values[WORDS * POPULATION + i] = np.int32(code >> BITS) * STEP - 1
    for i in range(REACH * POPULATION):  # wrapping round by a copy, since a remainder would stop the vectorising
        values[GENES * POPULATION + i] = values[i]
    for i in range(POPULATION):
        costs[i] = 0
    for row in range(GENES):
        for i in range(POPULATION):
            total = -2 * vector[row]
            for ahead in range(REACH + 1):
                total += band[row, ahead] * values[(row + ahead) * POPULATION + i]
            costs[i] += total * values[row * POPULATION + i]
    return int(np.argmin(costs))
