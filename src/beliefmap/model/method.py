"""What every method gives: weighings that cover each tile, and its results on held-out sites."""

from collections.abc import Callable
from dataclasses import dataclass

from beliefmap.compiled import Floats, Integers
from beliefmap.evidence import Judgement, Mass
from beliefmap.geo.grid import Window
from beliefmap.model.weights import Weights


@dataclass(frozen=True)
class Weighing:
    """The judgement of a strip of a tile, with its grounds."""

    strip: Window
    judgement: Judgement
    realisations: Floats | None  # of the rules
    without_rules: Integers  # the classes had there been no rules
    masses: Callable[[], dict[str, Mass]]  # each source's, by name
    factor: Floats | float = 1.0  # on every source's weight


@dataclass(frozen=True)
class HeldOut:
    """(classes, samples) probabilities from models that never saw the sample's site."""

    fused: Floats
    sources: dict[str, Floats]
    weights: Weights | None = None
