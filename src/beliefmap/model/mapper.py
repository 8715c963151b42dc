"""A model at work on one scene: the function that every tile goes through, wherever it runs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from beliefmap.compiled import Booleans, Floats, Integers
from beliefmap.errors import InputError
from beliefmap.evidence import Judgement
from beliefmap.geo.grid import Window
from beliefmap.model.fusion import Fusion
from beliefmap.model.inputs import Inputs
from beliefmap.model.memory import bytes_per_pixel, plot_side
from beliefmap.model.method import Weighing
from beliefmap.model.model import Model
from beliefmap.model.shares import Prior
from beliefmap.notes import note
from beliefmap.rules import BoundRules
from beliefmap.sources.block import MANY_BANDS, Block, Reader
from beliefmap.sources.expertise import RuleEvidence
from beliefmap.tiling import Sweep

_PICTURED_RULES = 30  # each picture for the report takes memory


@dataclass(frozen=True)
class Mapper:
    model: Model
    inputs: Inputs  # with the bands in the model's order
    reader: Reader  # a field, so that the pieces decoded for the survey outlive a change of prior
    rules: BoundRules | None
    prior: Prior

    @classmethod
    def of(cls, model: Model, inputs: Inputs) -> Self:
        """Check that the inputs have the context that the model needs. The classes start out equally common."""
        expertise = model.expertise
        rules = inputs.bind(expertise.text, expertise.filename, expertise.legend) if expertise else None
        if model.learned_terrain and not inputs.terrain:
            raise InputError("The model was trained with a DEM. Give one for this scene with --dem.")
        if inputs.terrain and not (model.learned_terrain or (rules and rules.needs_terrain)):
            note("The DEM is not used: the model has no terrain source, and no rule needs one.")
            inputs = replace(inputs, terrain=None)
        equal = np.full(len(model.legend), 1 / len(model.legend))
        reader = Reader(inputs.scene, model.components, inputs.terrain, inputs.mask, model.bands.rgb)
        return cls(model, inputs.used_by(rules), reader, rules, Prior(equal, equal))

    def estimate_prior(self, fusion: Fusion, sweep: Sweep) -> Prior:
        removed = self.model.expertise.removed if self.model.expertise else 0
        return fusion.shares.estimate(fusion.survey(self.reader, plot_side(self.bytes_per_pixel), sweep), removed)

    @property
    def bytes_per_pixel(self) -> int:
        count, reads_bands = self.inputs.scene.count, self.rules or not self.model.storable
        return bytes_per_pixel(count if reads_bands else min(count, MANY_BANDS), len(self.model.legend), self.rules)

    def weigh(self, tile: Window) -> tuple[Block, RuleEvidence | None, Iterator[Weighing]]:
        """A tile's block and rules, and the weighings of its strips unless it has nothing to map."""
        block, method, expertise = self.reader.block(tile), self.model.method, self.model.expertise
        rules = RuleEvidence(expertise, self.rules, block) if expertise and self.rules else None
        if not block.mapped.any():
            return block, rules, iter(())
        weighings = method.weigh(block, rules, self.prior) if isinstance(method, Fusion) else method.weigh(block, rules)
        return block, rules, weighings

    def __call__(self, tile: Window) -> Iterator[tuple[Window, Judgement, dict[str, Any]]]:
        """Each strip of the tile, with its judgement and what the report shows of it."""
        block, _, weighings = self.weigh(tile)
        for weighing in weighings:
            strip, realisations = weighing.strip, weighing.realisations
            shown: dict[str, Any] = {"previews": list(block.over(block.picture, strip))}
            if self.rules and realisations is not None:
                shown["previews"] += list(realisations[:_PICTURED_RULES])
                shown["rules"] = _rule_counts(self.rules, realisations, weighing, block.mapped[strip.within(tile)])
            yield strip, weighing.judgement, shown


def _rule_counts(rules: BoundRules, realisations: Floats, weighing: Weighing, mapped: Booleans) -> Integers:
    """For each rule, the pixels where it holds, where it is violated, and whose change of class it did most for."""
    counts = [[np.count_nonzero(test & mapped) for test in (plane > 0, plane < 0)] for plane in realisations]
    classes, without_rules = weighing.judgement.classes.ravel(), weighing.without_rules.ravel()
    changed = np.flatnonzero((classes != without_rules) & mapped.ravel())
    # Under `icare` a rule can also win a pixel for its class, but a violation is the likelier cause.
    interest = 1e-3 * rules.subjects[:, classes[changed]] - rules.subjects[:, without_rules[changed]]
    pushes = realisations.reshape(len(counts), -1)[:, changed] * interest
    return np.column_stack([counts, np.bincount(pushes.argmax(axis=0), minlength=len(counts))])
