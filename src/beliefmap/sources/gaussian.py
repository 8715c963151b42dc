"""Gaussian maximum likelihood: one normal distribution for each class."""

from dataclasses import dataclass

import numpy as np

from beliefmap.compiled import Floats, Integers
from beliefmap.features.perceptron import Perceptron
from beliefmap.sources.scores import softmax, standardise


@dataclass(frozen=True)
class Gaussians:
    whitening: tuple[Perceptron, ...]
    log_volumes: Floats

    def distances(self, features: Floats) -> Floats:
        """The squared Mahalanobis distance to each class."""
        return np.stack([np.square(whiten.outputs(features)).sum(axis=0) for whiten in self.whitening])

    def probabilities(self, features: Floats) -> Floats:
        return softmax((-0.5 * self.distances(features).T - self.log_volumes).T)


def fit_gaussians(rows: Floats, classes: Integers, class_count: int, pooling: float = 0.1, floor: float = 1e-3) -> Gaussians:
    standard, mean, spread = standardise(rows)
    members = [standard[classes == k] for k in range(class_count)]
    centres = np.array([rows.mean(axis=0) if len(rows) else np.zeros(len(mean)) for rows in members])
    pooled = np.atleast_2d(np.cov((standard - centres[classes]).T, bias=True))
    whitening, log_volumes = [], []
    for rows, centre in zip(members, centres, strict=True):
        own = (rows - centre).T @ (rows - centre) / max(len(rows), 1)
        variances, axes = np.linalg.eigh((1 - pooling) * own + pooling * pooled + floor * np.eye(len(mean)))
        axes = axes / np.sqrt(variances)
        whitening.append(Perceptron((axes / spread[:, None],), (-(centre + mean / spread) @ axes,)))
        log_volumes.append(np.log(variances).sum() / 2 if len(rows) else np.inf)
    return Gaussians(tuple(whitening), np.array(log_volumes, np.float32))
