"""An expert's rules as evidence against a class where its rule is violated, and silence elsewhere."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from beliefmap.compiled import Floats
from beliefmap.features.perceptron import Perceptron
from beliefmap.geo.terrain import Relief
from beliefmap.rules import BoundRules
from beliefmap.sources.block import Block
from beliefmap.sources.samples import Samples

MAX_RELIABILITY = 0.95  # below 1, so that overwhelming evidence can outvote any rule


@dataclass(frozen=True)
class Expertise:
    """A rule file as a model keeps it."""

    text: str
    filename: str
    reliabilities: Floats  # (rules, classes); 0 for a class that the rule does not speak of
    networks: tuple[Perceptron, ...] | None = None  # `icare` runs its rules through these


@dataclass(frozen=True)
class RuleEvidence:
    """What the rules say of one tile."""

    expertise: Expertise
    rules: BoundRules
    block: Block

    @cached_property
    def realisations(self) -> Floats:
        """How far each rule holds, from −1 to 1."""
        block = self.block
        return self.rules.realisations(block.tile, block.crop(block.bands), tile_relief(block), self.expertise.networks)

    @property
    def by_class(self) -> Floats:
        return self.rules.by_class(self.realisations)

    @cached_property
    def against(self) -> Floats:
        """m(not C) = reliability × max(0, −realisation), from the most violated of each class's rules."""
        reliabilities = self.expertise.reliabilities
        masses = np.zeros((reliabilities.shape[1], *self.block.tile.shape), np.float32)
        for rule, index in zip(*reliabilities.nonzero(), strict=True):
            against = self.realisations[rule] * np.float32(-reliabilities[rule, index])
            np.maximum(masses[index], against, out=masses[index])
        return masses


def tile_relief(block: Block) -> Relief | None:
    return block.relief and Relief(*map(block.crop, vars(block.relief).values()))


def fit_reliabilities(rules: BoundRules, realisations: Floats, samples: Samples) -> Floats:
    """Discount a rule by how far its own class's sites violate it, down to nothing at a mean violation of ½.

    Only contradiction counts. A rule that the sites cannot confirm keeps its force, since it is needed far from them.
    """
    reliabilities = np.zeros((len(rules.rules), samples.class_count))
    for number, rule in enumerate(rules.rules):
        for index in rule.classes:
            own = samples.classes == index
            violation = np.average(np.maximum(-realisations[number, own], 0), weights=samples.weights[own])
            reliabilities[number, index] = MAX_RELIABILITY * max(0, 1 - 2 * violation)
    return reliabilities
