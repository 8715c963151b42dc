"""An expert's rules as evidence against a class where its rule is violated, and silence elsewhere."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from beliefmap.compiled import Floats
from beliefmap.features.perceptron import Perceptron
from beliefmap.geo.grid import Window
from beliefmap.geo.legend import Legend
from beliefmap.geo.terrain import Relief
from beliefmap.rules import BoundRules
from beliefmap.rules.measures import Key
from beliefmap.sources.block import Block


@dataclass(frozen=True)
class Expertise:
    """A rule file as a model keeps it."""

    text: str
    filename: str
    legend: Legend  # the names and codes that the text uses
    reliabilities: Floats  # (rules, classes); 0 for a class that the rule does not speak of
    removed: Floats  # the part of each class that the rules took away in the training scene
    networks: tuple[Perceptron, ...] | None = None  # `icare` runs its rules through these

    def against(self, realisations: Floats) -> Floats:
        """m(not C) = reliability × max(0, −realisation), from the most violated of each class's rules."""
        masses = np.zeros((self.reliabilities.shape[1], *realisations.shape[1:]), np.float32)
        for rule, index in zip(*self.reliabilities.nonzero(), strict=True):
            np.maximum(masses[index], realisations[rule] * -float(self.reliabilities[rule, index]), out=masses[index])
        return masses


@dataclass(frozen=True)
class RuleEvidence:
    """What the rules say of one tile."""

    expertise: Expertise
    rules: BoundRules
    block: Block

    @cached_property
    def planes(self) -> dict[Key, Floats]:
        block = self.block
        relief = block.relief and Relief(*map(block.crop, vars(block.relief).values()))
        return self.rules.measure(block.tile, block.crop(block.bands), relief)

    @cached_property
    def realisations(self) -> Floats:
        """How far each rule holds, from −1 to 1."""
        return self.realisations_in(self.block.tile)

    def realisations_in(self, part: Window) -> Floats:
        planes = {key: plane[..., *part.within(self.block.tile)] for key, plane in self.planes.items()}
        return self.rules.realisations(planes, self.expertise.networks)

    @property
    def by_class(self) -> Floats:
        return self.rules.by_class(self.realisations)
