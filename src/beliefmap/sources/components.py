"""From a scene's bands, however many and on whatever scale, to a grey image and a few clean components."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from beliefmap.compiled import Booleans, Floats
from beliefmap.features.perceptron import Perceptron
from beliefmap.sources.samples import Samples

MAX_COMPONENTS = 12
_RIDGE = 1e-4


@dataclass(frozen=True)
class Components:
    """The grey image is the first principal component, from 0 to 1 over its usual range.

    The others are minimum noise fractions: the mixtures of bands that differ least between neighbours for how much
    they vary over the scene. Unlike principal components, they do not spend themselves on noisy bands.
    Their unit is the typical difference between neighbouring pixels.
    """

    low: Floats  # outliers are clipped to these limits
    high: Floats
    mean: Floats
    spread: Floats
    correlation: Floats
    axes: Floats  # (bands, 1 + components), on standardised bands
    grey_offset: float

    @classmethod
    def fit(cls, pairs: Floats, labelled: Floats, samples: Samples) -> Self:
        """Learn from (bands, 2, n) pairs of neighbours across the scene, and the (bands, samples) labelled pixels."""
        from scipy.linalg import eigh

        groups = [pairs[:, 0], *(labelled[:, samples.classes == index] for index in range(samples.class_count))]
        low, high = _usual_range(groups)
        low, high = low - (high - low), high + (high - low)
        pairs = np.clip(pairs.astype(float), low[:, None, None], high[:, None, None])
        values = np.hstack([pairs[:, 0], np.clip(labelled, low[:, None], high[:, None])])
        known = np.ma.masked_invalid(values)
        mean, spread = known.mean(axis=1).filled(0), known.std(axis=1).filled(0)
        spread[spread <= 1e-7 * np.abs(mean)] = np.inf  # a constant band says nothing
        standard = ((values.T - mean) / spread).T
        correlation = _moments(standard)
        noise = _moments((pairs[:, 0] - pairs[:, 1]) / spread[:, None]) + _RIDGE * np.eye(len(mean))

        ratios, axes = eigh(correlation, noise)
        axes = axes[:, ::-1][:, : np.clip((ratios > 1e-3).sum(), 1, MAX_COMPONENTS)]
        axes = np.column_stack([eigh(correlation)[1][:, -1], axes])
        axes *= np.where(axes.sum(axis=0) < 0, -1, 1)
        grey = axes[:, :1].T @ np.nan_to_num(standard)
        scene, sites = np.split(grey, [pairs.shape[2]], axis=1)
        (dark,), (bright,) = _usual_range([scene, sites])
        contrast = (bright - dark) or 1.0
        axes[:, 0] /= contrast
        return cls(low, high, mean, spread, correlation, axes, float(-dark / contrast))

    def project(self, bands: Floats) -> Floats:
        """(1 + components, ...), NaN only where every band is missing."""
        values = bands.reshape(len(bands), -1)
        values = np.clip(values, *np.array([self.low, self.high], np.float32)[..., None])
        values -= self.mean.astype(np.float32)[:, None]
        planes = self._complete.outputs(values)
        gaps = np.flatnonzero(np.isnan(planes[0]) & ~np.isnan(np.fmax.reduce(values)))
        if gaps.size:
            present = ~np.isnan(values[:, gaps])
            keys = np.ascontiguousarray(np.packbits(present, axis=0).T)
            patterns = np.unique(keys.view(f"V{keys.shape[1]}").ravel(), return_inverse=True)[1]
            for members in np.split(patterns.argsort(), np.bincount(patterns).cumsum()[:-1]):
                known, pixels = present[:, members[0]], gaps[members]
                planes[:, pixels] = self._projection(known).outputs(values[np.ix_(known, pixels)])
        return planes.reshape(-1, *bands.shape[1:])

    @cached_property
    def _complete(self) -> Perceptron:
        return self._projection(np.ones(len(self.mean), bool))

    def _projection(self, known: Booleans) -> Perceptron:
        """From the known bands, less their means. A missing band counts as its regression on the known ones."""
        axes = self.axes[known]
        if not known.all():
            among = self.correlation[np.ix_(known, known)] + _RIDGE * np.eye(known.sum())
            axes = axes + np.linalg.solve(among, self.correlation[np.ix_(known, ~known)] @ self.axes[~known])
        return Perceptron((axes / self.spread[known, None],), (self.grey_offset * np.eye(axes.shape[1])[0],))


def _usual_range(groups: list[Floats]) -> tuple[Floats, Floats]:
    """For each row, limits that leave out the outliers of the first group, but not the bulk of any other."""
    limits = np.full((len(groups), len(groups[0]), 2), np.nan)
    for index, group in enumerate(groups):
        tail = 0.1 if index else 0.005
        for row, values in enumerate(group):
            if (known := values[~np.isnan(values)]).size:
                limits[index, row] = np.quantile(known, [tail, 1 - tail])
    return np.nan_to_num(np.fmin.reduce(limits[..., 0])), np.nan_to_num(np.fmax.reduce(limits[..., 1]))


def _moments(values: Floats) -> Floats:
    """The mean products of (bands, n) values, over the columns that lack no band if there are enough of those."""
    missing = np.isnan(values)
    complete = ~missing[~missing.all(axis=1)].any(axis=0)
    values = np.nan_to_num(values[:, complete] if complete.mean() > 0.1 else values)
    return values @ values.T / max(values.shape[1], 1)
