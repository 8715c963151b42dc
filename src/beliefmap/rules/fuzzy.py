"""Soft thresholds: from a measured value to a certainty between −1 (false) and 1 (true)."""

from dataclasses import dataclass

import numpy as np

from beliefmap.compiled import Floats, kernel

_HUGE = 1e30


@dataclass(frozen=True)
class Ramp:
    """certainty = clip(min((x − low) / low_width, (high − x) / high_width), −1, 1), and 0 where x is missing."""

    low: float = -np.inf
    low_width: float = 1.0
    high: float = np.inf
    high_width: float = 1.0

    @classmethod
    def above(cls, threshold: float, width: float) -> "Ramp":
        return cls(low=threshold, low_width=width)

    @classmethod
    def below(cls, threshold: float, width: float) -> "Ramp":
        return cls(high=threshold, high_width=width)

    def lower(self, certainties: Floats, values: Floats) -> None:
        """Join this condition on `values` to `certainties` by AND, in place."""
        steepness = (1 / max(width, 1 / _HUGE) for width in (self.low_width, self.high_width))
        terms = np.array([self.low, self.high, *steepness], np.float32)
        _lower(certainties.reshape(-1), np.require(values, np.float32, ["C", "W"]).reshape(-1), terms)


@kernel
def _lower(certainties: Floats, values: Floats, terms: Floats) -> None:
    low, high, rise, fall = terms[0], terms[1], terms[2], terms[3]
    zero, false = np.float32(0), np.float32(-1)
    for n in range(len(values)):
        over, under = (values[n] - low) * rise, (high - values[n]) * fall
        certainty = over if over < under else under
        certainty = false if certainty < false else certainty
        certainty = certainty if values[n] - values[n] == zero else zero  # NaN and infinity are missing
        certainties[n] = certainty if certainty < certainties[n] else certainties[n]
