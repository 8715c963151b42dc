"""How much memory a block takes, which limits its size where there are very many bands, classes or rules."""

from beliefmap.rules import BoundRules
from beliefmap.sources.block import HALO
from beliefmap.sources.components import MAX_COMPONENTS
from beliefmap.tiling.sweep import affordable_side


def bytes_per_pixel(bands: int, classes: int, rules: BoundRules | None) -> int:
    planes = 3 * bands + 2 * min(bands, MAX_COMPONENTS) + 10 * classes + 20
    return 4 * planes + (rules.bytes_per_pixel if rules else 0)


def plot_side(bytes_per_pixel: int) -> int:
    """For surveys and sites. Unlike a tile's, it must not depend on the workers."""
    return min(512, affordable_side(HALO, bytes_per_pixel))
