"""Accuracy and area from a confusion matrix.

A matrix of counts has one column for each of the K reference classes. Its first K rows are the same classes on the
map, and its last row holds the samples that the map left undecided. Those count towards areas, and towards no accuracy.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_Z_95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Figure:
    """A value and the half-width of its 95 % interval. Each is None where the sample cannot give it."""

    value: float | None
    half_width: float | None = None

    @classmethod
    def of(cls, value: float, variance: float = np.nan) -> "Figure":
        if np.isnan(value):
            return cls(None)
        return cls(float(value), None if np.isnan(variance) else float(_Z_95 * np.sqrt(variance)))

    def over(self, whole: float) -> "Figure":
        return Figure(*(None if part is None else float(part / whole) for part in (self.value, self.half_width)))


@dataclass(frozen=True)
class Estimates:
    """Overall accuracy, and for each class its size, user's and producer's accuracy, and F1."""

    overall: Figure
    sizes: list[Figure]
    users: list[Figure]
    producers: list[Figure]
    f1: list[float | None]


@np.errstate(divide="ignore", invalid="ignore")
def count_estimates(counts: NDArray[np.int64], sizes: Floats) -> Estimates:
    """Every sample counts once and sizes are as mapped. With no sampling design, there are no intervals."""
    decided = counts[:-1]
    right = decided.diagonal()
    return Estimates(
        overall=Figure.of(right.sum() / decided.sum()),
        sizes=list(map(Figure.of, sizes[:-1])),
        users=list(map(Figure.of, right / decided.sum(axis=1))),
        producers=list(map(Figure.of, right / decided.sum(axis=0))),
        f1=_f1(decided.astype(float)),
    )


@np.errstate(divide="ignore", invalid="ignore")
def stratified_estimates(counts: NDArray[np.int64], sizes: Floats, pixels: NDArray[np.int64]) -> Estimates:
    """The estimators of Olofsson et al. (2014), for a random sample stratified by the map's classes.

    Stratum i has size Nᵢ, in any unit, and nᵢ samples, of which a share qᵢⱼ is truly class j. Its part that is class j
    has size Aᵢⱼ = Nᵢ qᵢⱼ, with variance Vᵢⱼ = Nᵢ² qᵢⱼ (1 − qᵢⱼ) / (nᵢ − 1). Then:

        size of class j   Aⱼ = Σᵢ Aᵢⱼ         variance Σᵢ Vᵢⱼ
        overall           Σⱼ Aⱼⱼ / Σᵢ Nᵢ      variance Σⱼ Vⱼⱼ / (Σᵢ Nᵢ)²
        user's            Aⱼⱼ / Nⱼ            variance Vⱼⱼ / Nⱼ²
        producer's        Pⱼ = Aⱼⱼ / Aⱼ       variance ((1 − Pⱼ)² Vⱼⱼ + Pⱼ² Σᵢ≠ⱼ Vᵢⱼ) / Aⱼ²

    Whatever depends on a stratum with no sample has no value, and on a stratum with one sample, no interval.
    """
    samples, size = counts.sum(axis=1, keepdims=True), sizes[:, None]
    shares = np.where(size > 0, counts / samples, 0)
    parts = size * shares
    variances = size**2 * shares * (1 - shares) / (samples - 1)
    variances[pixels <= 1] = 0  # One sample tells all about a stratum of one pixel.

    mapped, found = sizes[:-1], parts[:-1].sum(axis=0)
    right, right_variance = parts.diagonal(), variances.diagonal()
    missed_variance = variances[:-1].sum(axis=0) - right_variance
    producers = right / found
    producers_variance = ((1 - producers) ** 2 * right_variance + producers**2 * missed_variance) / found**2
    return Estimates(
        overall=Figure.of(right.sum() / mapped.sum(), right_variance.sum() / mapped.sum() ** 2),
        sizes=list(map(Figure.of, parts.sum(axis=0), variances.sum(axis=0))),
        users=list(map(Figure.of, right / mapped, right_variance / mapped**2)),
        producers=list(map(Figure.of, producers, producers_variance)),
        f1=_f1(parts[:-1]),
    )


def _f1(matrix: Floats) -> list[float | None]:
    return [Figure.of(score).value for score in 2 * matrix.diagonal() / (matrix.sum(axis=0) + matrix.sum(axis=1))]
