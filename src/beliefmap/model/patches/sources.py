"""The sources of the default patch method. Each turns a patch into one row of numbers."""

from collections.abc import Callable

import numpy as np

from beliefmap.compiled import Floats
from beliefmap.features.cooccurrence import grey_levels, patch_haralick
from beliefmap.features.descriptors import (
    FAINT,
    LOW_MIDDLE_HIGH,
    QUANTILES,
    binary_patterns,
    by_roughness,
    covariance,
    distribution,
    halved,
    structure,
    without_gaps,
)
from beliefmap.features.fractal import fractal_dimension
from beliefmap.features.markov import markov_parameters

WINDOW, STRIDE = 9, 4
LEVELS = 64
HARALICK = ("asm", "contrast", "variance", "idm", "entropy", "sum_entropy", "difference_entropy")
MAX_BANDS = 12  # a covariance matrix grows with their square


def describe(grey: Floats, colour: Floats | None) -> dict[str, Floats]:
    """Each source's features of a patch whose values run from about 0 to 1. Without colour, two sources are absent."""
    grey = without_gaps(grey[None])[0]
    features = {
        "tone": np.concatenate([distribution(grey[None]), by_roughness(grey[None], grey)]),
        "co-occurrence": _on_pyramid(_cooccurrence, grey),
        "fractal": _on_pyramid(_fractal, grey),
        "markov": _on_pyramid(_markov, grey),
        "patterns": _on_pyramid(_patterns, grey),
        "structure": structure(grey),
        "covariance": _on_pyramid(covariance, grey[None]),
    }
    if colour is not None:
        groups = np.array_split(without_gaps(colour), min(len(colour), MAX_BANDS))
        bands = np.stack([group.mean(axis=0) for group in groups])
        logs = np.log(np.maximum(bands, 0) + 0.1)
        hues = logs - logs.mean(axis=0)
        features["colour"] = np.concatenate([distribution(hues), by_roughness(hues, grey)])
        features["colour covariance"] = _on_pyramid(covariance, bands)
    return features


def _on_pyramid(measure: Callable[[Floats], Floats], image: Floats) -> Floats:
    """Measure at full, half and quarter resolution."""
    half = halved(image)
    return np.concatenate([measure(level) for level in (image, half, halved(half))], axis=None)


def _cooccurrence(grey: Floats) -> Floats:
    *skewed, correlation = patch_haralick(grey_levels(grey, 0, 1, LEVELS), LEVELS, (*HARALICK, "correlation"))
    return np.array([*np.log1p(skewed), correlation])


def _fractal(grey: Floats) -> Floats:
    return np.quantile(fractal_dimension(_at_least_a_window(grey), WINDOW, STRIDE), QUANTILES)


def _markov(grey: Floats) -> Floats:
    """Opposite directions' parameters enter as their sum and the size of their difference, which turning keeps."""
    across, down, falling, rising, residual = markov_parameters(_at_least_a_window(grey), WINDOW, STRIDE)
    slant = np.hypot(across - down, falling - rising)
    planes = np.stack([across + down, falling + rising, slant, np.log(residual + (FAINT / 2) ** 2)])
    return np.quantile(planes[:, np.isfinite(residual)], LOW_MIDDLE_HIGH, axis=1)


def _patterns(grey: Floats) -> Floats:
    return np.concatenate([binary_patterns(grey, radius) for radius in (1, 2)])


def _at_least_a_window(grey: Floats) -> Floats:
    return np.pad(grey, [(0, max(WINDOW - side, 0)) for side in grey.shape], "symmetric")
