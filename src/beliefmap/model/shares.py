"""Allowing for how common each class is in a scene.

People draw about as many sites for rare classes as for common ones, so the sources are taught as if all were equally
common. Left at that, every rare class would be mapped far too often.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from beliefmap.compiled import Floats, Integers, kernel
from beliefmap.sources.samples import Samples

_HALF_TRUST = 8  # sites a class at which the scene's own estimate gets half its full exponent
_LEAST_SHARE, _LEAST_CLAIM = 0.03, 0.12  # of an equal share, added to every estimate
_EXAMPLES = 200  # held-out samples kept for each class
_KEPT = 0.25  # of a class's recognised sites stay recognised, however rare it is


@dataclass(frozen=True)
class Prior:
    """The classes' shares of a scene, and the raised shares by which a class may claim a pixel."""

    shares: Floats
    claims: Floats

    def decide(self, likelihoods: Floats) -> tuple[Floats, Integers]:
        """(classes, rows, columns) probabilities under the shares, and the classes chosen by their claims.

        Where a rare class claims a pixel from a likelier one, it is lifted just past that one. The pixel is then
        ambiguous, which is the truth.
        """
        if len(likelihoods) != len(self.shares):  # the kernel checks no index
            raise ValueError(f"There are {len(self.shares)} shares for {len(likelihoods)} classes.")
        chances, classes = np.empty(likelihoods.shape, np.float32), np.zeros(likelihoods.shape[1:], np.int16)
        shares, claims = np.array([self.shares, self.claims], np.float32)
        _claim(
            np.ascontiguousarray(likelihoods),
            shares,
            claims,
            np.empty((3, likelihoods.shape[-1]), np.float32),
            chances,
            classes,
        )
        return chances, classes


@dataclass(frozen=True)
class ShareEstimator:
    drawn: Floats  # the area labelled for each class, as a hint of how common it is
    trust: float
    held_out: Floats  # (true classes, classes, n): the probabilities of some held-out samples

    @classmethod
    def fit(cls, held_out: Floats, samples: Samples, pixel_counts: Floats) -> Self:
        sites_a_class = samples.site_count / samples.class_count
        examples = []
        for index in range(samples.class_count):
            own = np.flatnonzero(samples.classes == index)
            ends = samples.weights[own].cumsum()
            examples.append(held_out[:, own[ends.searchsorted((np.arange(_EXAMPLES) + 0.5) / _EXAMPLES * ends[-1])]])
        drawn = np.clip(pixel_counts / np.median(pixel_counts), 0.25, 4)
        return cls(drawn, sites_a_class / (sites_a_class + _HALF_TRUST), np.array(examples, np.float32))

    def estimate(self, probabilities: Floats, removed: Floats | float = 0) -> Prior:
        """Shares from the (classes, n) probabilities of a scene's pixels.

        That assumes the sites show each class's whole variety. The fewer they are, the less the estimate is trusted,
        and the more the drawn areas. Where rules have `removed` a part of a class's false area, it claims more boldly.
        """
        shares = np.full(len(self.drawn), 1 / len(self.drawn))
        if probabilities.size:
            flatter = probabilities ** max(self.trust, 0.7)  # or a rare class would take all that no site explains
            for _ in range(30):  # expectation-maximisation
                shares = posterior(flatter, shares).mean(axis=1)
            shares = shares**0.6 * self._unmixed(probabilities, shares) ** 0.4
            shares /= shares.sum()
        claims = self._tempered(shares, _LEAST_CLAIM) / np.maximum(1 - removed, 0.5)
        return Prior(self._tempered(shares, _LEAST_SHARE), self.raised(claims))

    def _unmixed(self, probabilities: Floats, first: Floats) -> Floats:
        """The shares in which the held-out classes mix to the scene's mean answer. It needs no calibration."""
        claims = self._tempered(first, _LEAST_CLAIM)
        confusion = np.array([posterior(examples, claims).mean(axis=1) for examples in self.held_out])
        mean, shares = posterior(probabilities, claims).mean(axis=1), first + 0.01
        for _ in range(200):
            shares *= confusion @ (mean / (shares @ confusion))
        return shares

    def _tempered(self, shares: Floats, least: float) -> Floats:
        shares = (shares + least / len(shares)) ** self.trust * self.drawn ** min(1, 2 * (1 - self.trust))
        return np.asarray(shares / shares.sum())

    def raised(self, claims: Floats) -> Floats:
        """A very rare class is never the likeliest, so raise each claim until its class keeps its surest sites."""
        claims = claims.copy()
        recognised = [examples[:, examples.argmax(axis=0) == index] for index, examples in enumerate(self.held_out)]
        for _ in range(3):
            for index, probabilities in enumerate(recognised):
                if probabilities.size:
                    rivals = np.delete(probabilities * claims[:, None], index, axis=0).max(axis=0)
                    claims[index] = max(claims[index], np.quantile(rivals / probabilities[index], _KEPT))
        return claims


def posterior(likelihoods: Floats, shares: Floats) -> Floats:
    joint = likelihoods * shares[:, None]
    return np.asarray(joint / joint.sum(axis=0))


@kernel
def _claim(
    likelihoods: Floats, shares: Floats, claims: Floats, rows: Floats, chances: Floats, classes: Integers
) -> None:
    strongest, likeliest, total = rows[0], rows[1], rows[2]
    for y in range(len(classes)):
        chosen = classes[y]
        for x in range(len(chosen)):
            strongest[x] = likeliest[x] = total[x] = 0
        for k in range(len(shares)):
            line, share, claim = likelihoods[k, y], shares[k], claims[k]
            for x in range(len(chosen)):
                chosen[x] = k if line[x] * claim > strongest[x] else chosen[x]
                strongest[x], likeliest[x] = max(strongest[x], line[x] * claim), max(likeliest[x], line[x] * share)
        for k in range(len(shares)):
            line, share, out = likelihoods[k, y], shares[k], chances[k, y]
            for x in range(len(chosen)):
                lifted = (chosen[x] == k) & (line[x] * share < likeliest[x])
                out[x] = np.float32(1.02) * likeliest[x] if lifted else line[x] * share
                total[x] += out[x]
        for k in range(len(shares)):
            for x in range(len(chosen)):
                chances[k, y, x] /= total[x]
