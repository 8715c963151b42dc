"""The forward pass of a small layered network, from plain arrays."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from beliefmap.compiled import Floats, Integers, aligned, kernel

_BATCH = 256  # samples whose activations stay in the first-level cache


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
        if len(samples) != sizes[0]:
            raise ValueError(f"The network takes {sizes[0]} inputs, not {len(samples)}.")
        results = np.empty((sizes[-1], samples.shape[1]), np.float32)
        scratch = aligned(2 * sizes.max() * _BATCH, np.float32).reshape(2, -1, _BATCH)
        _forward(samples, units, sizes, scratch, results)
        return results.reshape(sizes[-1], *inputs.shape[1:])

    @cached_property
    def _packed(self) -> tuple[Floats, Integers]:
        """Each unit's weights and then its bias, layer after layer; and the sizes of the layers."""
        units = [np.vstack(layer).T.ravel() for layer in zip(self.weights, self.biases, strict=True)]
        return np.concatenate(units, dtype=np.float32), np.array(self.sizes)


@kernel
def _forward(samples: Floats, units: Floats, sizes: Integers, scratch: Floats, results: Floats) -> None:
    zero = np.float32(0)
    for start in range(0, samples.shape[1], _BATCH):
        count = min(_BATCH, samples.shape[1] - start)
        below, above = scratch[0], scratch[1]
        for i in range(sizes[0]):
            row = samples[i, start:]
            for p in range(count):
                below[i, p] = row[p]
        at = 0
        for layer in range(1, len(sizes)):
            fan_in = sizes[layer - 1]
            for unit in range(sizes[layer]):
                total, bias = above[unit], units[at + fan_in]
                for p in range(count):
                    total[p] = bias
                # Four inputs a pass, since loading and storing the total is most of the cost.
                for i in range(0, fan_in - 3, 4):
                    a, b, c, d = units[at + i], units[at + i + 1], units[at + i + 2], units[at + i + 3]
                    for p in range(count):
                        total[p] += (a * below[i, p] + b * below[i + 1, p]) + (
                            c * below[i + 2, p] + d * below[i + 3, p]
                        )
                for i in range(fan_in - fan_in % 4, fan_in):
                    a = units[at + i]
                    for p in range(count):
                        total[p] += a * below[i, p]
                if layer < len(sizes) - 1:
                    for p in range(count):
                        total[p] = zero if total[p] < zero else total[p]  # not max(), which would drop NaN
                at += fan_in + 1
            below, above = above, below
        for unit in range(sizes[-1]):
            row = results[unit, start:]
            for p in range(count):
                row[p] = below[unit, p]
