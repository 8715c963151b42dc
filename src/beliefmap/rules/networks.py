"""A rule as a small layered network, after Zahzah and Desachy (1992).

The network has one input a premise. It is taught, by backpropagation from random weights, to give the fuzzy AND
(the minimum) of one conjunction while the other inputs are switched off with 0.

Each layer merges the signals of a conjunction in pairs, and all the pairs share one cell of weights: a fully
connected network learns long conjunctions slowly and badly. There are no biases, so missing data gives exactly 0.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from beliefmap.compiled import Floats, Integers
from beliefmap.features.perceptron import Perceptron

TOLERANCE = 0.03  # the largest error allowed on fresh cases
_UNITS = 6  # in a cell
_CASES, _FRESH_CASES = 96, 4096
_STEPS, _ATTEMPTS = 400, 200

Pairing = tuple[Integers, Integers]


@lru_cache(maxsize=256)
def teach(lengths: tuple[int, ...], seed: int) -> Perceptron:
    """The network for a rule whose conjunctions have these numbers of premises."""
    random = np.random.default_rng(seed)
    pairings = _pairings(lengths)
    for _ in range(_ATTEMPTS):  # some starting weights lead to a poor minimum
        network = _spread(_backpropagate(lengths, pairings, random), sum(lengths), pairings)
        inputs, targets = _cases(lengths, _FRESH_CASES, random)
        if np.abs(network.outputs(inputs)[0] - targets).max() < TOLERANCE:
            return network
    raise RuntimeError(f"No network learned conjunctions of {lengths} premises.")


def realise(network: Perceptron, conjunctions: Sequence[Sequence[Floats]]) -> Floats:
    """Run the network once for each conjunction, the other inputs off, and take the largest output."""
    shape = conjunctions[0][0].shape
    inputs = np.zeros((sum(map(len, conjunctions)), *shape), np.float32)
    best, start = np.full(shape, -1, np.float32), 0
    for conjunction in conjunctions:
        switched_on = inputs[start : start + len(conjunction)]
        np.stack(conjunction, out=switched_on)
        np.maximum(best, network.outputs(inputs)[0], out=best)
        switched_on[:], start = 0, start + len(conjunction)
    return np.minimum(best, 1, out=best)


def _pairings(lengths: Sequence[int]) -> list[Pairing]:
    """For each layer, which signals meet in each cell. An odd one out meets itself."""
    pairings: list[Pairing] = []
    while not pairings or max(lengths) > 1:
        ends = np.cumsum(lengths).tolist()
        pairs = [(i, min(i + 1, end - 1)) for n, end in zip(lengths, ends, strict=True) for i in range(end - n, end, 2)]
        left, right = np.array(pairs).T
        pairings.append((left, right))
        lengths = [(n + 1) // 2 for n in lengths]
    return pairings


def _cases(lengths: Sequence[int], count: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    """Synthetic (premises, count) inputs and their targets. Half are extreme: every certainty is −1, 0 or 1."""
    # Draw the least certainty first: the minimum of many independent ones is nearly always −1.
    targets = random.uniform(-1, 1, count)
    inputs = random.uniform(targets, 1, (sum(lengths), count))
    for values in (targets, inputs):
        values[..., ::2] = np.round(1.499 * values[..., ::2])
    least = random.integers(sum(lengths), size=count)
    inputs[least, np.arange(count)] = targets
    conjunction = np.repeat(np.arange(len(lengths)), lengths)
    return inputs * (conjunction[:, None] == conjunction[least]), targets


def _backpropagate(lengths: Sequence[int], pairings: list[Pairing], random: np.random.Generator) -> Floats:
    """Fit the cell by Adam. Its rows are the weights from the left input, from the right, and to the output."""
    cell = random.normal(0, 0.5, (3, _UNITS))
    momentum, energy = np.zeros_like(cell), np.zeros_like(cell)
    for step in range(1, _STEPS + 1):
        gradient = _gradient(cell, pairings, *_cases(lengths, _CASES, random))
        momentum += 0.1 * (gradient - momentum)
        energy += 0.05 * (gradient**2 - energy)
        cell -= 0.05 * (1 - step / _STEPS) * momentum / (np.sqrt(energy) + 1e-6)
    return cell


def _gradient(cell: Floats, pairings: list[Pairing], signals: Floats, targets: Floats) -> Floats:
    """The gradient of the squared error. `einsum` keeps clear of BLAS, whose sums depend on its threads."""
    trace = []
    for pairing in pairings:
        pairs = signals[np.array(pairing)]
        hidden = np.maximum(np.einsum("su,spn->upn", cell[:2], pairs), 0)
        trace.append((pairing, pairs, hidden, signals.shape))
        signals = np.einsum("u,upn->pn", cell[2], hidden)
    errors = np.broadcast_to((signals.sum(axis=0) - targets) / len(targets), signals.shape)
    gradient = np.zeros_like(cell)
    for (left, right), pairs, hidden, shape in reversed(trace):
        hidden_errors = cell[2, :, None, None] * errors * (hidden > 0)
        gradient[2] += np.einsum("upn,pn->u", hidden, errors)
        gradient[:2] += np.einsum("spn,upn->su", pairs, hidden_errors)
        from_left, from_right = np.einsum("su,upn->spn", cell[:2], hidden_errors)
        errors = np.zeros(shape)
        errors[left] += from_left
        errors[right] += from_right
    return gradient


def _spread(cell: Floats, premises: int, pairings: list[Pairing]) -> Perceptron:
    """Write the shared cell out as plain layers. A cell's linear output is folded into the layer that follows."""
    weights = []
    signals: Floats = np.eye(premises)  # each signal, as a combination of the units below
    for left, right in pairings:
        weights.append(np.kron(signals[:, left], cell[0]) + np.kron(signals[:, right], cell[1]))
        signals = np.kron(np.eye(len(left)), cell[2, :, None])
    weights.append(signals.sum(axis=1, keepdims=True))
    return Perceptron(
        tuple(layer.astype(np.float32) for layer in weights),
        tuple(np.zeros(layer.shape[1], np.float32) for layer in weights),
    )
