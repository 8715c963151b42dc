"""Kernel ridge regression as a classifier, for few samples with many features.

Its prediction for a sample that was left out has a closed form, so one fit also gives the held-out
probabilities that the fusion's weights are learned from.
"""

from dataclasses import dataclass

import numpy as np

from beliefmap.compiled import Floats, Integers
from beliefmap.sources.scores import balanced, softmax, standardise

RIDGE = 0.03
SHARPNESS = 8.0  # turns scores, which aim at 0 or 1, into log odds
MAX_LANDMARKS = 1000  # beyond this many samples the cost grows only linearly


@dataclass(frozen=True)
class KernelRidge:
    """Class scores that are weighted sums of exp(−d), d being the distance to each of some training samples."""

    mean: Floats
    spread: Floats
    landmarks: Floats
    coefficients: Floats
    reach: float  # 95 % of the landmarks have another within this distance

    def assess(self, rows: Floats) -> tuple[Floats, Floats]:
        """The (classes, samples) probabilities, and each sample's distance from the training data in `reach`es."""
        distances = _distances((rows - self.mean) / self.spread, self.landmarks)
        return softmax(SHARPNESS * (np.exp(-distances) @ self.coefficients).T), distances.min(axis=1) / self.reach


def fit_ridge(rows: Floats, classes: Integers, class_count: int, seed: int = 0) -> tuple[KernelRidge, Floats]:
    """Fit (samples, features) rows, classes counting equally. Also return the leave-one-out probabilities."""
    standard, mean, spread = standardise(rows)
    weights, targets = balanced(classes), np.eye(class_count)[classes] - 1 / class_count
    # The heaviest samples are the likeliest landmarks, so that a rare class keeps its share.
    lots = np.random.default_rng(seed).exponential(size=len(rows)) / weights
    chosen = np.sort(np.argsort(lots)[:MAX_LANDMARKS])
    distances = _distances(standard, standard[chosen])

    # Nyström's basis makes this a linear regression, and is exact when every sample is a landmark.
    strengths, axes = np.linalg.eigh(np.exp(-distances[chosen]))
    whitening = axes / np.sqrt(np.maximum(strengths, 1e-8))
    basis = np.exp(-distances) @ whitening
    weighted = basis.T * weights
    solver = np.linalg.solve(weighted @ basis + RIDGE * np.eye(len(chosen)), weighted)
    solution, leverage = solver @ targets, np.einsum("sl,ls->s", basis, solver)
    held_out = ((basis @ solution).T - leverage * targets.T) / (1 - leverage)

    reach = np.quantile(np.partition(distances[chosen], 1, axis=1)[:, 1], 0.95)
    model = KernelRidge(mean, spread, standard[chosen], whitening @ solution, max(float(reach), 1e-6))
    return model, softmax(SHARPNESS * held_out)


def _distances(rows: Floats, landmarks: Floats) -> Floats:
    """Half the mean squared difference of standardised features: 1 on average between two training samples."""
    squares = np.sum(rows**2, axis=1)[:, None] + np.sum(landmarks**2, axis=1) - 2 * rows @ landmarks.T
    return np.asarray(np.maximum(squares, 0) / (2 * rows.shape[1]))
