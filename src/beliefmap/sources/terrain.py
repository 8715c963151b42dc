"""The lie of the land, as evidence learned from the sites."""

from functools import partial

import numpy as np

from beliefmap.compiled import Floats
from beliefmap.features.smoothing import halve
from beliefmap.sources.block import Block
from beliefmap.sources.network import fit_network
from beliefmap.sources.source import Source


def terrain(block: Block) -> Floats:
    relief = block.relief
    assert relief is not None, "a model with this source is only run with a DEM"
    return halve(halve(np.stack([relief.elevation, np.sqrt(relief.slope), relief.east, relief.north, relief.position])))


# Height all but names a site, so this network is held back the most.
TERRAIN = Source("terrain", terrain, partial(fit_network, decay=1.5))
