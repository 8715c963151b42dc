"""Three kinds of texture, each at three scales: one window on the grey image at full, half and quarter resolution."""

from collections.abc import Iterator

import numpy as np

from beliefmap.compiled import Floats
from beliefmap.features.cooccurrence import grey_levels, haralick
from beliefmap.features.fractal import fractal_dimension
from beliefmap.features.markov import markov_parameters
from beliefmap.sources.block import Block
from beliefmap.sources.source import Source

LEVELS = 32
_WINDOW = 9


def _scales(block: Block) -> Iterator[tuple[Floats, int]]:
    """Each level of the pyramid, with the stride that gives one window a cell."""
    full, half, quarter = block.pyramid
    yield full[0, 1:, 1:], 4  # shifted, so that windows lie near the middle of their cells
    yield half[0], 2
    yield quarter[0], 1


def cooccurrence(block: Block) -> Floats:
    planes = []
    for grey, stride in _scales(block):
        names = "entropy", "contrast", "idm"
        entropy, contrast, idm = haralick(grey_levels(grey, 0, 1, LEVELS), LEVELS, names, _WINDOW, stride)
        planes += [entropy, np.log(contrast + 0.05), idm]
    return np.stack(planes)


def fractal(block: Block) -> Floats:
    return np.stack([fractal_dimension(grey, _WINDOW, stride) for grey, stride in _scales(block)]).clip(1.5, 3.5)


def markov(block: Block) -> Floats:
    """The field's strength, its directedness and its noise, none of which changes as the land is turned."""
    planes = []
    for grey, stride in _scales(block):
        across, down, diagonal, antidiagonal, noise = markov_parameters(grey, _WINDOW, stride)
        directedness = np.sqrt(np.square(across - down) + np.square(diagonal - antidiagonal))
        planes += [(across + down).clip(-2, 2), directedness.clip(0, 2), np.log(noise + 1e-6)]
    return np.stack(planes)


COOCCURRENCE = Source("co-occurrence texture", cooccurrence)
FRACTAL = Source("fractal texture", fractal)
MARKOV = Source("Markov field texture", markov)
