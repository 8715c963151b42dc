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


@dataclass(frozen=True)
class Weights:
    exponents: Floats
    discounts: Floats

    def combine(self, probabilities: Iterable[Floats]) -> Floats:
        """Fuse each source's (classes, ...) probabilities. A source abstains where it is NaN."""
        terms = zip(probabilities, self.exponents, self.discounts, strict=True)
        return softmax(np.sum([w * np.log(np.nan_to_num(p) * (1 - d) + d) for p, w, d in terms], axis=0))


def fit_weights(probabilities: Floats, classes: Integers, weights: Floats | None = None, pull: float = 0.01) -> Weights:
    """Minimise the log loss of (sources, classes, samples) out-of-fold probabilities, classes counting equally."""
    from scipy.optimize import minimize

    count, samples = len(probabilities), np.arange(len(classes))
    probabilities = np.nan_to_num(probabilities)
    share = balanced(classes, weights) / len(classes)
    start = np.repeat([1.5 / count, np.log(0.02)], count)
    stiffness = pull * np.repeat([1, 0.05], count)

    def loss(parameters: Floats) -> tuple[float, Floats]:
        exponents, discounts = parameters[:count], np.exp(parameters[count:])
        plausibility = probabilities * (1 - discounts[:, None, None]) + discounts[:, None, None]
        logs = np.log(plausibility)
        fused = softmax(np.tensordot(exponents, logs, 1))
        value = -share @ np.log(fused[classes, samples])
        fused[classes, samples] -= 1
        error = fused * share
        by_discount = np.tensordot((1 - probabilities) / plausibility, error, 2) * exponents * discounts
        gradient, drift = np.concatenate([np.tensordot(logs, error, 2), by_discount]), parameters - start
        return value + stiffness @ drift**2, gradient + 2 * stiffness * drift

    bounds = [(0, 4)] * count + [(np.log(1e-4), np.log(0.9))] * count
    best = minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B", options={"ftol": 1e-6}).x
    return Weights(best[:count], np.exp(best[count:]))
