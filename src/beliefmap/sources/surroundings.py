"""The colour, contrast and grain of a pixel's surroundings, from 4 to about 50 pixels across."""

from functools import partial

import numpy as np

from beliefmap.compiled import Floats
from beliefmap.features.smoothing import halve, smooth
from beliefmap.sources.block import Block
from beliefmap.sources.gaussian import fit_gaussians
from beliefmap.sources.network import fit_network
from beliefmap.sources.source import Source

_QUIET = np.float32(1e-5)  # a variance of about one 8-bit grey level: below it, differences are noise


def surroundings(block: Block) -> Floats:
    """One value a cell, known wherever the cell has any data."""
    colour = halve(halve(block.components))
    near = smooth(colour, [1])
    return np.concatenate([colour, near, smooth(near[:3], [2, 4]), _contrast(*block.pyramid), _grain(block.pyramid[1])])


def _contrast(full: Floats, half: Floats, quarter: Floats) -> Floats:
    """The log variance that each octave of scale adds, averaged over widening windows."""
    finest = halve(halve(full * full) - half * half)
    fine = halve(half * half) - quarter * quarter
    near = smooth(quarter, [1])
    middle, coarse = np.square(quarter - near), np.square(near - smooth(near, [2]))
    close = smooth(np.concatenate([finest, fine, middle]), [1])
    variances = np.concatenate([finest, fine, close, smooth(close[::2], [2, 4]), smooth(coarse, [1, 2])])
    return np.asarray(np.log(np.maximum(variances, 0) + _QUIET))


def _grain(grey: Floats) -> Floats:
    """The coherence of the gradients: 1 along a road or a furrow, 0 where no direction prevails."""
    down, across = np.nan_to_num(np.gradient(grey[0]))
    close = smooth(halve(np.stack([across**2 + down**2, across**2 - down**2, 2 * across * down])), [1])
    total, upright, diagonal = np.stack([close, smooth(close, [2, 4])], axis=1)
    return np.asarray(np.sqrt(upright**2 + diagonal**2) / (total + _QUIET))


SURROUNDINGS = Source("surroundings", surroundings, partial(fit_network, decay=0.4, blend=True))
SURROUNDINGS_LIKELIHOOD = Source(
    "surroundings, by likelihood", surroundings, partial(fit_gaussians, pooling=0.25, floor=0.01)
)
