"""The forward pass of a small layered network, from plain arrays."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from beliefmap.compiled import Floats, Integers, aligned, fused_kernel, kernel

_BATCH = 320  # samples whose activations stay in the cache; rows a power of two apart would evict each other


@dataclass(frozen=True)
class Perceptron:
    """Rectified hidden layers and a linear output. Each of `weights` is (inputs, outputs)."""

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]

    def __post_init__(self) -> None:
        # The kernel checks no index, and the arrays may come from a file.
        shapes = [(weights.shape, biases.shape) for weights, biases in zip(self.weights, self.biases, strict=True)]
        if shapes != [((below, above), (above,)) for below, above in pairwise(self.sizes)]:
            raise ValueError("The network's weights and biases do not fit together.")

    @property
    def sizes(self) -> list[int]:
        """The number of inputs, then of each layer's units."""
        return [len(self.weights[0]), *map(len, self.biases)]

    def outputs(self, inputs: Floats) -> Floats:
        """Run (inputs, ...) values through the network. A missing input makes every output missing.

        Sums run in a fixed order. BLAS would change their low bits with the number of samples, and so with the tiling.
        """
        samples = np.ascontiguousarray(inputs, np.float32).reshape(len(inputs), -1)
        units, sizes = self._packed
        if len(samples) != len(self.weights[0]):
            raise ValueError(f"The network takes {len(self.weights[0])} inputs, not {len(samples)}.")
        results = np.empty((len(self.biases[-1]), samples.shape[1]), np.float32)
        _forward(samples, units, sizes, aligned(2 * sizes.max() * _BATCH, np.float32).reshape(2, -1), results)
        return results.reshape(len(results), *inputs.shape[1:])

    @cached_property
    def _packed(self) -> tuple[Floats, Integers]:
        """Rows of four units' biases, each followed by their weights; and the layers' sizes, padded to whole fours."""
        rows = []
        for weights, biases in zip(self.weights, self.biases, strict=True):
            layer = np.pad(np.vstack([biases, weights]), [(0, -size % 4) for size in weights.shape])
            rows += np.hsplit(layer, layer.shape[1] // 4)
        return np.vstack(rows, dtype=np.float32), -(-np.array(self.sizes) // 4) * 4


@kernel
def _forward(samples: Floats, units: Floats, sizes: Integers, scratch: Floats, results: Floats) -> None:
    for start in range(0, samples.shape[1], _BATCH):
        count = min(_BATCH, samples.shape[1] - start)
        below, above = scratch[0], scratch[1]
        for i in range(sizes[0]):
            known = count if i < len(samples) else 0
            source, target = samples[min(i, len(samples) - 1), start:], below[i * _BATCH :]
            for p in range(known):
                target[p] = source[p]
            for p in range(known, _BATCH):
                target[p] = 0
        at = 0
        for layer in range(1, len(sizes)):
            fan_in, is_hidden = sizes[layer - 1], layer < len(sizes) - 1
            for unit in range(0, sizes[layer], 4):
                for i in range(0, fan_in, 4):
                    floor = np.float32(0 if is_hidden and i + 4 == fan_in else -np.inf)
                    _add_four(units, at, i, below[i * _BATCH :], floor, above[unit * _BATCH :])
                at += 1 + fan_in
            below, above = above, below
        for unit in range(len(results)):
            source, target = below[unit * _BATCH :], results[unit, start:]
            for p in range(count):
                target[p] = source[p]


@fused_kernel
def _add_four(units: Floats, at: int, done: int, inputs: Floats, floor: np.float32, totals: Floats) -> None:
    """Add four more inputs to the four units at row `at`, so that each load and store serves four products."""
    biases, row = _four(units, at), at + 1 + done
    a, b, c, d = _four(units, row), _four(units, row + 1), _four(units, row + 2), _four(units, row + 3)
    for p in range(_BATCH):
        w, x, y, z = inputs[p], inputs[_BATCH + p], inputs[2 * _BATCH + p], inputs[3 * _BATCH + p]
        for unit in range(4):
            total = totals[unit * _BATCH + p] if done else biases[unit]
            total = total + a[unit] * w + b[unit] * x + c[unit] * y + d[unit] * z
            totals[unit * _BATCH + p] = floor if total < floor else total  # not max(), which would drop NaN


@kernel
def _four(units: Floats, row: int) -> tuple[float, float, float, float]:
    return units[row, 0], units[row, 1], units[row, 2], units[row, 3]
