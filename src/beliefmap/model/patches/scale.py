"""Putting patches on the value scale of the training set."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mode
from typing import Self

import numpy as np

from beliefmap.compiled import Floats
from beliefmap.errors import InputError
from beliefmap.geo.patches import Patch
from beliefmap.notes import note

ROBUST = (0.005, 0.995)
FAR = 20  # times the range of the training patches: a cloud is nearer, 16 bits against 8 are farther


@dataclass(frozen=True)
class Scaled:
    """A patch with the training limits at 0 and 1. `colour` is None unless it and the training set have bands."""

    grey: Floats
    colour: Floats | None


@dataclass(frozen=True)
class Scale:
    """The usual depth of the training patches, and their robust limits: first in grey, then in each band."""

    bits: int
    dim: float  # the brightest pixel of a dark patch
    low: Floats
    high: Floats

    @classmethod
    def of(cls, patches: Sequence[Patch]) -> Self:
        bits = mode([patch.bits for patch in patches if patch.bits] or [0])
        usual = [patch for patch in patches if patch.bits in (0, bits)]
        dim = np.quantile([np.nanmax(patch.grey) for patch in usual], 0.05)
        samples = [np.concatenate([_sample(patch.grey[None]) for patch in usual], axis=None)]
        if colour := [patch.bands for patch in usual if len(patch.bands) > 1]:
            count = mode(map(len, colour))
            samples.extend(np.concatenate([_sample(bands) for bands in colour if len(bands) == count], axis=1))
        low, high = np.array([np.quantile(values, ROBUST) for values in samples], np.float32).T
        return cls(bits, float(dim), low, np.where(high > low, high, low + np.maximum(np.abs(low), 1)))

    def apply(self, patches: Sequence[Patch]) -> list[Scaled]:
        """Scale the patches, refusing those with other bands or with values that cannot mean the same."""
        for gain in sorted(set(map(self._gain, patches))):
            self._check_values([patch for patch in patches if self._gain(patch) == gain], gain)
        return [self._scaled(patch) for patch in patches]

    def _gain(self, patch: Patch) -> float:
        return float((2**self.bits - 1) / (2**patch.bits - 1)) if patch.bits and self.bits else 1.0

    def _check_values(self, patches: Sequence[Patch], gain: float) -> None:
        low, high = self.low[0], self.high[0]
        ranges = np.array([np.nanquantile(patch.grey, [0, 0.5, 1]) for patch in patches])
        middles, brightest = gain * ranges[:, 1], gain * ranges.max()
        wrong = np.maximum(low - middles, middles - high) > FAR * (high - low)
        if gain == 1:
            wrong |= 0 < brightest < self.dim / FAR
        else:
            wrong |= not high / 8 < brightest < high * 8  # 16 bits often hold only 12, or reflectance
        if wrong.any():
            index = wrong.argmax()
            raise InputError(
                f"{patches[index].name} has values from {ranges[index, 0]:g} to {ranges[index, 2]:g}, but the "
                f"training patches run from {low:g} to {high:g}. Put all the patches on one scale."
            )
        if gain != 1:
            note(f"Patches of {patches[0].bits} bits are scaled to the {self.bits} bits of the rest, white to white.")

    def _scaled(self, patch: Patch) -> Scaled:
        count, planes = len(self.low) - 1, patch.grey[None]
        if len(patch.bands) == count:
            planes = np.concatenate([planes, patch.bands])
        elif count and len(patch.bands) > 1:
            raise InputError(
                f"{patch.name} has {len(patch.bands)} bands, but the training patches have {count}. "
                "Give every patch the same bands, or one grey band."
            )
        elif count or len(patch.bands) > 1:
            note("Some patches are grey and some in colour. Colour counts only between those that have it.")
        low, high = self.low[: len(planes), None, None], self.high[: len(planes), None, None]
        # Clipped, so that a few wild pixels cannot swamp a statistic.
        planes = np.clip((planes * self._gain(patch) - low) / (high - low), -2, 3)
        return Scaled(planes[0], planes[1:] if len(planes) > 1 else None)


def _sample(bands: Floats) -> Floats:
    """About a thousand of the complete pixels, so that a large patch counts no more than a small one."""
    pixels = bands[:, ~np.isnan(bands).any(axis=0)]
    return pixels[:, :: pixels.shape[1] // 1000 | 1]
