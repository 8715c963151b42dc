"""How much to trust each source: a discount and a weight, fitted on held-out sites.

Discounting a source's probabilities p at rate d moves that much mass to Θ, so a class has plausibility
(1 − d) p + d. Dempster's rule multiplies plausibilities, and a weight w counts a source w times:

    fused(class) ∝ Π ((1 − d) p(class) + d) ^ w

Sources from one image are far from independent, so their weights come out well below 1.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from beliefmap.compiled import Floats, Integers
from beliefmap.sources.scores import balanced, softmax

USUAL_TOTAL, USUAL_DISCOUNT = 1.5, 0.02


@dataclass(frozen=True)
class Weights:
    exponents: Floats
    discounts: Floats

    def log_plausibility(self, source: int, probabilities: Floats) -> Floats:
        """One source's term in the fusion. Where it is NaN the term favours no class: the source abstains."""
        discount = float(self.discounts[source])
        terms = probabilities * (1 - discount)
        terms += discount
        np.log(np.fmax(terms, discount, out=terms), out=terms)
        terms *= float(self.exponents[source])
        return terms

    def combine(self, probabilities: Iterable[Floats]) -> Floats:
        """Fuse each source's (classes, ...) probabilities."""
        return softmax(np.sum([self.log_plausibility(*source) for source in enumerate(probabilities)], axis=0))


def fit_weights(
    probabilities: Floats,
    classes: Integers,
    weights: Floats | None = None,
    pull: float = 0.01,
    usual: Floats | None = None,
) -> Weights:
    """Minimise the log loss of (sources, classes, samples) out-of-fold probabilities, classes counting equally.

    Few sites cannot settle many numbers, so `pull` draws the weights towards their `usual` proportions, equal by
    default. Their total, which sets how sure the fusion is, is left much freer.
    """
    from scipy.optimize import minimize

    count, samples = len(probabilities), np.arange(len(classes))
    usual = np.full(count, 1 / count) if usual is None else usual / usual.sum()
    start = np.hstack([USUAL_TOTAL * usual, np.full(count, np.log(USUAL_DISCOUNT))])
    if not len(classes):
        return Weights(start[:count], np.exp(start[count:]))
    probabilities = np.nan_to_num(probabilities)
    share = balanced(classes, weights) / len(classes)
    out_of_proportion = np.eye(count) - usual[:, None]
    stiffness = pull * 0.02 * np.eye(2 * count)
    stiffness[:count, :count] = pull * (out_of_proportion.T @ out_of_proportion + 0.1)

    def loss(parameters: Floats) -> tuple[float, Floats]:
        exponents, discounts = parameters[:count], np.exp(parameters[count:])
        plausibility = probabilities * (1 - discounts[:, None, None]) + discounts[:, None, None]
        logs = np.log(plausibility)
        fused = softmax(np.tensordot(exponents, logs, 1))
        value = -share @ np.log(fused[classes, samples])
        fused[classes, samples] -= 1
        error = fused * share
        by_discount = np.tensordot((1 - probabilities) / plausibility, error, 2) * exponents * discounts
        gradient, drift = np.hstack([np.tensordot(logs, error, 2), by_discount]), parameters - start
        return float(value + drift @ stiffness @ drift), gradient + 2 * stiffness @ drift

    bounds = [(0, 4)] * count + [(np.log(1e-4), np.log(0.9))] * count
    best = minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B", options={"ftol": 1e-6}).x
    return Weights(best[:count], np.exp(best[count:]))
