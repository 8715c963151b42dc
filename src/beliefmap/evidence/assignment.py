"""Two published ways of turning class scores into masses."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from beliefmap.evidence.mass import Mass, as_fractions, class_sum


def yang_masses(coefficients: Sequence[ArrayLike]) -> list[Mass]:
    """Masses for n features from their matching coefficients P_i, each (K, ...) in [0, 1], after Yang et al. 1994.

        α_i = max_j P_i(j)      β_i = α_i / Σ_j P_i(j)      γ_i = α_i β_i / Σ_k α_k β_k
        U_i = n (1 − γ_i)(1 − α_i β_i)
        m_i(j) = P_i(j) / (Σ_j P_i(j) + U_i)                m_i(Θ) = U_i / (Σ_j P_i(j) + U_i)

    A feature whose coefficients are NaN abstains and does not count in n. One whose coefficients are all 0
    is vacuous too, but counts.
    """
    matches = [as_fractions(values, "Matching coefficients") for values in coefficients]
    totals = np.stack([class_sum(match) for match in matches])
    peaks = np.stack([match.max(axis=0) for match in matches])
    present = (~np.isnan(totals)).sum(axis=0).astype(totals.dtype)
    with np.errstate(invalid="ignore"):
        strengths = np.where(totals > 0, peaks * (peaks / totals), 0)
        shares = np.where(strengths > 0, strengths / class_sum(strengths), 0)
    uncertainties = present * (1 - shares) * np.maximum(1 - strengths, 0)
    return [Mass.from_scores(match, u) for match, u in zip(matches, uncertainties, strict=True)]


def separability_mass(scores: ArrayLike) -> Mass:
    """Masses from scores s, (K, ...) in [0, 1], whose uncertainty falls as the best stands out (Zahzah and Desachy).

        u = 1 − (s_max − mean of the other s_j)        m(j) = s_j / (Σ s + u)        m(Θ) = u / (Σ s + u)

    NaN scores abstain.
    """
    values = as_fractions(scores, "Scores")
    best = values.max(axis=0)
    others = (class_sum(values) - best) / max(len(values) - 1, 1)
    return Mass.from_scores(values, np.maximum(1 - (best - others), 0))
