"""Neighbouring pixels as further sources: what their spectra say, averaged without crossing edges.

Features of a wide window mislead near boundaries, where they show a mixture that no site taught. An average of
evidence only ever points to the classes that are there.
"""

import numpy as np

from beliefmap.compiled import Floats
from beliefmap.evidence.mass import class_sum
from beliefmap.features.smoothing import halve, smooth
from beliefmap.features.strips import in_strips
from beliefmap.sources.block import Block

NEIGHBOURS = ("near neighbours", "middle neighbours", "far neighbours")
_DOUBT = 0.02  # so that neither spectral source can veto a class
_GUIDES = 4  # the components in which edges are sought
_SHARPNESS = 2.0  # for guides that differ by 1 between typical neighbours


def neighbours(block: Block, network: Floats, likelihood: Floats) -> list[Floats]:
    """The two spectral sources' probabilities, pooled within 1, 7 and 31 pixels; the last two at half resolution."""
    guides = block.components[:_GUIDES]
    count, sharpness = len(guides), _SHARPNESS / len(guides)

    def nearby(guides: Floats, network: Floats, likelihood: Floats) -> list[Floats]:
        own = (network + _DOUBT) * (likelihood + _DOUBT)
        own /= class_sum(own)
        return [smooth(np.concatenate([guides, own]), [1], count, sharpness / 4)]

    (near,) = in_strips(nearby, guides, network, likelihood, reach=1)
    middle = smooth(halve(near), [1, 2], count, sharpness / 2)
    far = smooth(middle, [4, 8], count, sharpness / 2)
    return [near[count:], middle[count:], far[count:]]
