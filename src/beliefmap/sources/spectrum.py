"""A pixel's own spectrum, read by two learners. Neither wins everywhere."""

from functools import partial

from beliefmap.compiled import Floats
from beliefmap.sources.block import Block
from beliefmap.sources.gaussian import fit_gaussians
from beliefmap.sources.network import fit_network
from beliefmap.sources.source import Source


def spectrum(block: Block) -> Floats:
    return block.components


SPECTRUM = Source("spectrum", spectrum, partial(fit_network, decay=0.3, blend=True))
SPECTRAL_LIKELIHOOD = Source("spectrum, by likelihood", spectrum, fit_gaussians)
