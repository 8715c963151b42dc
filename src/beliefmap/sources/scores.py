"""Steps that every learner shares. Classes lie along the first axis."""

import numpy as np

from beliefmap.compiled import Floats, Integers
from beliefmap.evidence.mass import class_sum


def softmax(logits: Floats) -> Floats:
    """Turn log scores into probabilities, in place."""
    logits -= logits.max(axis=0)
    np.maximum(logits, -60, out=logits)  # smaller values would be denormal, and slow
    np.exp(logits, out=logits)
    logits /= class_sum(logits)
    return logits


def by_class(values: Floats, like: Floats) -> Floats:
    """One value for each class, shaped and typed to combine with the (classes, ...) array `like`."""
    return np.asarray(values, like.dtype).reshape(-1, *[1] * (like.ndim - 1))


def balanced(classes: Integers, weights: Floats | None = None) -> Floats:
    """Sample weights with a mean of 1, under which every class counts equally."""
    weights = np.ones(len(classes)) if weights is None else weights
    weights = weights / np.bincount(classes, weights)[classes]
    return np.asarray(weights / weights.mean())


def standardise(rows: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the columns with zero mean and unit spread, then their means and spreads."""
    mean, spread = rows.mean(axis=0, dtype=float), rows.std(axis=0, dtype=float)
    spread[spread <= 1e-6 * np.abs(mean)] = np.inf  # a constant says nothing, whatever it later becomes
    return (rows - mean) / spread, mean, spread
