"""Maximum likelihood: one bell-shaped distribution for each class."""

from dataclasses import dataclass

import numpy as np

from beliefmap.compiled import Floats
from beliefmap.evidence.mass import class_sum
from beliefmap.features.perceptron import Perceptron
from beliefmap.sources.samples import Samples
from beliefmap.sources.scores import by_class, softmax, standardise

_FREEDOM = 5  # Student's tails: a Gaussian's would be absurdly sure of pixels far from every class
_CHUNK = 2**18  # values that stay in the cache


@dataclass(frozen=True)
class Gaussians:
    whitening: Perceptron  # outputs (features × classes): the offsets from each class's mean, in its own deviations
    log_volumes: Floats

    def distances(self, features: Floats) -> Floats:
        """(classes, ...): the squared Mahalanobis distance d² from each class."""
        rows, count = features.reshape(len(features), -1), len(self.log_volumes)
        squares = np.empty((count, rows.shape[1]), np.float32)
        size = max(256, _CHUNK // (count * len(rows)))
        for start in range(0, rows.shape[1], size):
            offsets = self.whitening.outputs(rows[:, start : start + size])
            squares[:, start : start + size] = class_sum(np.square(offsets, out=offsets).reshape(len(rows), count, -1))
        return squares.reshape(count, *features.shape[1:])

    def probabilities(self, features: Floats) -> Floats:
        """p ∝ (ν + d²)^(−(ν + F)/2) / volume, for F features."""
        scores = self.distances(features)
        scores += _FREEDOM
        np.log(scores, out=scores)
        scores *= -(_FREEDOM + len(features)) / 2
        scores -= by_class(self.log_volumes, scores)
        return softmax(scores)


def class_moments(rows: Floats, samples: Samples) -> tuple[Floats, Floats]:
    """Each class's mean, (K, F), and covariance, (K, F, F), from (samples, F) rows."""
    means, covariances = [], []
    for index in range(samples.class_count):
        own = samples.classes == index
        weights = samples.weights[own] / samples.weights[own].sum()
        means.append(weights @ rows[own])
        offsets = rows[own] - means[-1]
        covariances.append(offsets.T * weights @ offsets)
    return np.array(means), np.array(covariances)


def fit_gaussians(features: Floats, samples: Samples, pooling: float = 0.05, floor: float = 1e-4) -> Gaussians:
    """A few sites understate a class's spread, so each covariance borrows the share `pooling` from their mean."""
    rows, mean, spread = standardise(features.T)
    centres, covariances = class_moments(rows, samples)
    covariances += pooling * (covariances.mean(axis=0) - covariances) + floor * np.eye(len(mean))
    variances, axes = np.linalg.eigh(covariances)
    axes = axes / np.sqrt(variances)[:, None]
    weights = (axes / spread[:, None]).transpose(1, 2, 0).reshape(len(mean), -1)
    biases = -np.einsum("kf,kfa->ak", centres + mean / spread, axes).ravel()
    return Gaussians(Perceptron((weights,), (biases,)), np.log(variances).sum(axis=1) / 2)
