"""Neighbouring pixels as further sources: what their spectra say, averaged without crossing edges.

Features of a wide window mislead near boundaries, where they show a mixture that no site taught. An average of
evidence only ever points to the classes that are there.
"""

from collections.abc import Sequence

import numpy as np

from beliefmap.compiled import Floats
from beliefmap.features.smoothing import halve, smooth
from beliefmap.sources.block import Block
from beliefmap.sources.scores import softmax

NEIGHBOURS = ("near neighbours", "middle neighbours", "far neighbours")
_GUIDES = 4  # the components in which edges are sought
_SHARPNESS = 1.0  # for guides that differ by 1 between typical neighbours


def neighbours(block: Block, spectral: Sequence[Floats]) -> list[Floats]:
    """Class probabilities pooled within 1, 7 and 31 pixels; the last two at half resolution."""
    own = np.ones_like(spectral[0])
    for probabilities in spectral:
        own *= probabilities + np.float32(0.02)
    own = softmax(np.log(own, out=own) * np.float32(1.5 / len(spectral)))
    guides = block.components[:_GUIDES]
    count, sharpness = len(guides), _SHARPNESS / len(guides)
    near = smooth(np.concatenate([guides, own]), [1], count, sharpness / 4)
    middle = smooth(halve(near), [1, 2], count, sharpness / 2)
    far = smooth(middle, [4, 8], count, sharpness / 2)
    return [near[count:], middle[count:], far[count:]]
