"""How much to trust each source: a discount and a weight, fitted on held-out sites.

Discounting a source's probabilities p at rate d moves that much mass to Θ, so a class has plausibility
(1 − d) p + d. Dempster's rule multiplies plausibilities, and a weight w counts a source w times:

    fused(class) ∝ exp(offset of the class) × Π ((1 − d) p(class) + d) ^ w

Sources from one image are far from independent, so their weights come out well below 1. The offsets undo what all
sources lean towards, which would otherwise pass for the scene's class shares.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from beliefmap.compiled import Floats
from beliefmap.sources.samples import Samples
from beliefmap.sources.scores import balanced, by_class, softmax

_USUAL_TOTAL, _USUAL_DISCOUNT = 1.5, 0.02
_SITES_FOR_OFFSETS = 50  # a lean is hard to tell from chance: it takes many times this number of sites


@dataclass(frozen=True)
class Weights:
    exponents: Floats
    discounts: Floats
    offsets: Floats

    def log_plausibility(self, source: int, probabilities: Floats) -> Floats:
        """One source's term in the fusion. Where it is NaN the term favours no class: the source abstains."""
        discount = float(self.discounts[source])
        terms = probabilities * (1 - discount)
        terms += discount
        np.log(np.fmax(terms, discount, out=terms), out=terms)
        terms *= float(self.exponents[source])
        return terms

    def normalise(self, total: Floats) -> Floats:
        """From the sum of the sources' terms to probabilities, in place."""
        total += by_class(self.offsets, total)
        return softmax(total)

    def combine(self, probabilities: Iterable[Floats]) -> Floats:
        """Fuse each source's (classes, ...) probabilities."""
        return self.normalise(np.sum([self.log_plausibility(*source) for source in enumerate(probabilities)], axis=0))


def fit_weights(probabilities: Floats, samples: Samples, pull: float, usual: Floats | None = None) -> Weights:
    """Minimise the log loss of (sources, classes, samples) held-out probabilities.

    Few sites cannot settle many numbers, so the weights are drawn towards their `usual` proportions, equal by default,
    with the force of `pull` sites. Their total, which sets how sure the fusion is, is left much freer.
    """
    from scipy.optimize import minimize

    count, class_count = probabilities.shape[:2]
    usual = np.full(count, 1 / count) if usual is None else usual / usual.sum()
    start = np.hstack([_USUAL_TOTAL * usual, np.full(count, np.log(_USUAL_DISCOUNT)), np.zeros(class_count)])

    def unpack(parameters: Floats) -> Weights:
        return Weights(parameters[:count], np.exp(parameters[count : 2 * count]), parameters[2 * count :])

    if not len(samples):
        return unpack(start)
    # A class counts by its sites, or a rare one's few would settle everything. The loss expects that imbalance.
    sites = np.bincount(samples.classes[np.unique(samples.sites, return_index=True)[1]], minlength=class_count)
    share = balanced(samples.classes, samples.weights) * sites[samples.classes]
    share, imbalance = share / share.sum(), np.log(np.maximum(sites, 1))
    probabilities, truth = np.nan_to_num(probabilities), (samples.classes, np.arange(len(samples)))

    force, out_of_proportion = pull / samples.site_count, np.eye(count) - usual[:, None]
    stiffness = np.diag(
        np.repeat([0.02 * force, (_SITES_FOR_OFFSETS / samples.site_count) ** 2], [2 * count, class_count])
    )
    stiffness[:count, :count] = force * (out_of_proportion.T @ out_of_proportion + 0.1)

    def loss(parameters: Floats) -> tuple[float, Floats]:
        weights, drift = unpack(parameters), parameters - start
        discounts = weights.discounts.astype(probabilities.dtype)[:, None, None]
        plausibility = probabilities * (1 - discounts) + discounts
        logs = np.log(plausibility)
        fused = weights.normalise(np.tensordot(weights.exponents, logs, 1) + imbalance[:, None])
        value = -share @ np.log(fused[truth])
        fused[truth] -= 1
        error = fused * share
        by_discount = np.tensordot((1 - probabilities) / plausibility, error, 2) * weights.exponents * weights.discounts
        gradient = np.hstack([np.tensordot(logs, error, 2), by_discount, error.sum(axis=1)])
        return float(value + drift @ stiffness @ drift), gradient + 2 * stiffness @ drift

    bounds = [(0, 4)] * count + [(np.log(1e-4), np.log(0.9))] * count + [(-3, 3)] * class_count
    return unpack(minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B", options={"ftol": 1e-6}).x)
