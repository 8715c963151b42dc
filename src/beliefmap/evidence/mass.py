"""Mass functions whose focal sets are the single classes and Θ, the set of all classes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from beliefmap.compiled import Floats


def as_floats(values: ArrayLike) -> Floats:
    """Keep float32, which rasters use, and make anything else float64."""
    array = np.asarray(values)
    return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)


def as_fractions(values: ArrayLike, what: str) -> Floats:
    """Like `as_floats`, refusing values outside [0, 1]. NaN passes."""
    array = as_floats(values)
    if (array < 0).any() or (array > 1 + 1e-5).any():
        raise ValueError(f"{what} must lie between 0 and 1.")
    return array


def class_sum(values: Floats) -> Floats:
    """Sum over the first axis, in order. NumPy's sum takes another, and so rounds otherwise, along adjacent values."""
    is_one_pixel = values[0].size == 1
    return np.asarray(np.cumsum(values, axis=0)[-1] if is_one_pixel else np.ascontiguousarray(values).sum(axis=0))


@dataclass(frozen=True, eq=False, init=False)
class Mass:
    """One mass function for each pixel: `values` is (K + 1, ...), the K classes and then Θ.

    A pixel's masses sum to 1, or are NaN where there is no data. They are taken on trust, since this is
    the inner loop of a classification; `checked` tests them.

    >>> Mass([0.5, 0.1, 0.4]).pignistic
    array([0.7, 0.3])
    """

    values: Floats

    def __init__(self, values: ArrayLike) -> None:
        array = as_floats(values)
        if array.ndim == 0 or len(array) < 2:
            raise ValueError("Masses need a first axis with one entry for each class, then one for Θ.")
        object.__setattr__(self, "values", array)

    @classmethod
    def vacuous(cls, classes: int, shape: tuple[int, ...] = (), dtype: DTypeLike = np.float32) -> "Mass":
        """No evidence: m(Θ) = 1. Combining with it changes nothing."""
        values = np.zeros((classes + 1, *shape), dtype)
        values[-1] = 1
        return cls(values)

    @classmethod
    def from_scores(cls, scores: ArrayLike, uncertainty: ArrayLike = 0) -> "Mass":
        """m(j) = s_j / (Σ s + u) and m(Θ) = u / (Σ s + u). Vacuous where a score is NaN or all are 0."""
        scores = as_floats(scores)
        if (scores < 0).any() or np.less(uncertainty, 0).any():
            raise ValueError("Scores and their uncertainty must not be negative.")
        values = np.empty((len(scores) + 1, *scores.shape[1:]), scores.dtype)
        values[:-1], values[-1] = scores, np.asarray(uncertainty)
        total = class_sum(values)
        silent = ~(np.isfinite(total) & (total > 0))
        values /= np.where(silent, 1, total)
        if silent.any():
            np.copyto(values[:-1], 0, where=silent)
            np.copyto(values[-1:], 1, where=silent)
        return cls(values)

    def checked(self) -> "Mass":
        """This mass function, or ValueError if it is not one."""
        if (abs(class_sum(as_fractions(self.values, "Masses")) - 1) > 1e-4).any():
            raise ValueError("Masses must sum to 1 along the first axis, whose last entry is Θ.")
        return self

    @property
    def singletons(self) -> Floats:
        return self.values[:-1]

    @property
    def ignorance(self) -> Floats:
        """m(Θ)."""
        return self.values[-1, ...]

    @property
    def belief(self) -> Floats:
        """Bel(j) = m(j): the mass that must go to each class."""
        return self.singletons

    @property
    def plausibility(self) -> Floats:
        """Pl(j) = m(j) + m(Θ): the mass that could go to each class."""
        return self.singletons + self.ignorance

    @property
    def pignistic(self) -> Floats:
        """BetP(j) = m(j) + m(Θ) / K: the probability to bet on."""
        return self.singletons + self.ignorance / len(self.singletons)

    def discount(self, rate: ArrayLike) -> "Mass":
        """Move the share `rate` of every mass to Θ. The rate is one number, or one for each pixel."""
        share = as_fractions(rate, "A discount rate").astype(self.values.dtype, copy=False)
        values = self.values * (1 - share)
        values[-1] += share
        return Mass(values)
