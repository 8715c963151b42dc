"""Evidence for and against single classes, combined without listing the 2^K sets it gives rise to (Barnett 1981)."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from beliefmap.compiled import Floats
from beliefmap.evidence.mass import as_fractions, class_sum


class ForAndAgainst:
    """Dempster's combination of K mass functions, of which the j-th speaks of class j alone.

    It puts f_j = `support[j]` on {j}, a_j = `against[j]` on all the other classes, and the rest, r_j, on Θ.
    Both arrays are (K, ...). With products over the classes i other than j, and before normalising,

        Bel(j) = f_j Π (1 − f_i) + r_j Π a_i              Pl(j) = (1 − a_j) Π (1 − f_i)

    As with `combine`, total conflict leaves a vacuous result and a conflict of 1.

    >>> ForAndAgainst(support=[0, 0, 0], against=[0.5, 0, 0]).plausibility
    array([0.5, 1. , 1. ])
    """

    def __init__(self, support: ArrayLike, against: ArrayLike) -> None:
        pro, self._con = np.broadcast_arrays(
            as_fractions(support, "Masses").astype(np.float64), as_fractions(against, "Masses").astype(np.float64)
        )
        self._rest = np.maximum(1 - as_fractions(pro + self._con, "A class's support plus the mass against it"), 0)
        self._unopposed = _product_of_others(self._con + self._rest)
        self._chosen = pro * self._unopposed
        # The mass on the sets that remain when no class is chosen outright, summed by their first member:
        # unlike Π (1 − f) − Π a, this does not cancel.
        remaining = self._rest * _product_before(self._con) * _product_before((self._con + self._rest)[::-1])[::-1]
        self._agreement = class_sum(self._chosen + remaining)

    @property
    def conflict(self) -> Floats:
        return np.maximum(1 - self._agreement, 0)

    @property
    def ignorance(self) -> Floats:
        """m(Θ) = Π r_j, normalised."""
        return self._normalised(self._rest.prod(axis=0), vacuous=1)

    @cached_property
    def belief(self) -> Floats:
        return self._normalised(self._chosen + self._rest * _product_of_others(self._con), vacuous=0)

    @cached_property
    def plausibility(self) -> Floats:
        return self._normalised(self._chosen + self._rest * self._unopposed, vacuous=1)

    @cached_property
    def pignistic(self) -> Floats:
        """BetP(j) = f_j Π (1 − f_i) + r_j ∫₀¹ Π (a_i + r_i t) dt, normalised, since 1 / |A| = ∫₀¹ t^(|A| − 1) dt.

        Gauss-Legendre quadrature is exact for this polynomial. It costs O(K²) a pixel; the rest is O(K).
        """
        count = len(self._rest)
        integral = np.zeros_like(self._rest)
        for node, weight in zip(*np.polynomial.legendre.leggauss((count + 1) // 2), strict=True):
            integral += weight / 2 * _product_of_others(self._con + self._rest * ((node + 1) / 2))
        return self._normalised(self._chosen + self._rest * integral, vacuous=1 / count)

    def _normalised(self, values: Floats, vacuous: float) -> Floats:
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.where(self._agreement == 0, vacuous, values / self._agreement)


def _product_before(factors: Floats) -> Floats:
    products = np.ones_like(factors)
    for index in range(1, len(factors)):
        products[index] = products[index - 1] * factors[index - 1]
    return products


def _product_of_others(factors: Floats) -> Floats:
    """Without dividing, since a factor may be 0."""
    return _product_before(factors) * _product_before(factors[::-1])[::-1]
