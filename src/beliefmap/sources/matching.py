"""Jia and Li's model base: how well the value of one feature matches each class."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from beliefmap.compiled import Floats, Integers


@dataclass(frozen=True)
class ModelBase:
    """The mean and standard deviation of one feature in each class; NaN for a class where it was never measured."""

    means: Floats
    deviations: Floats

    @classmethod
    def fit(cls, values: Floats, classes: Integers, class_count: int) -> Self:
        """Learn from one value a sample. Missing values are left out."""
        known = np.isfinite(values)
        values, classes = values[known].astype(np.float64), classes[known]
        counts = np.bincount(classes, minlength=class_count)
        means = np.where(counts > 0, np.bincount(classes, values, class_count) / np.maximum(counts, 1), np.nan)
        squares = np.bincount(classes, (values - means[classes]) ** 2, class_count)
        # One more sample, of the pooled variance, gives a width to a class that is flat or was seen once.
        pooled = (squares.sum() or np.var(values)) / values.size if values.size else 0.0
        return cls(means, np.sqrt((squares + (pooled or 1.0)) / np.maximum(counts, 1)))

    def coefficients(self, values: Floats) -> Floats:
        """P(j) = exp(−z²/2), z being the distance from class j's mean in its standard deviations.

        The result has shape (classes, ...), and is NaN where the value is missing. It is not normalised:
        small coefficients everywhere say "like no class".
        """
        shape = (-1,) + (1,) * values.ndim
        distances = (values - self.means.reshape(shape)) / self.deviations.reshape(shape)
        coefficients: Floats = np.exp(-0.5 * distances**2).astype(values.dtype)
        coefficients[np.isnan(self.means)] = np.where(np.isnan(values), np.nan, 0)
        return coefficients
