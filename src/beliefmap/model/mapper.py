"""A model at work on one scene: the function that every tile goes through, wherever it runs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from beliefmap.compiled import Booleans, Integers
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
from beliefmap.rules import BoundRules, parse_rules
from beliefmap.sources.block import MANY_BANDS, Block, Reader
from beliefmap.sources.expertise import RuleEvidence
from beliefmap.tiling import Sweep

_PICTURED_RULES = 30  # each picture for the report takes memory


@dataclass(frozen=True)
class Mapper:
    model: Model
    inputs: Inputs  # with the bands in the model's order
    rules: BoundRules | None
    prior: Prior

    @classmethod
    def of(cls, model: Model, inputs: Inputs) -> Self:
        """Check that the inputs have the context that the model needs. The classes start out equally common."""
        expertise = model.expertise
        rules = inputs.bind(expertise.text, expertise.filename, expertise.legend) if expertise else None
        if model.learned_terrain and not inputs.terrain:
            raise InputError("The model was trained with a DEM. Give one for this scene with --dem.")
        needed = model.learned_terrain or (expertise and parse_rules(expertise.text).needs_terrain)
        if inputs.terrain and not needed:
            note("The DEM is not used: the model has no terrain source, and no rule needs one.")
            inputs = replace(inputs, terrain=None)
        equal = np.full(len(model.legend), 1 / len(model.legend))
        return cls(model, inputs.used_by(rules), rules, Prior(equal, equal))

    def estimate_prior(self, fusion: Fusion, sweep: Sweep) -> Prior:
        removed = self.model.expertise.removed if self.model.expertise else 0
        return fusion.shares.estimate(fusion.survey(self._reader, plot_side(self.bytes_per_pixel), sweep), removed)

    @property
    def bytes_per_pixel(self) -> int:
        count, reads_bands = self.inputs.scene.count, self.rules or not self.model.storable
        return bytes_per_pixel(count if reads_bands else min(count, MANY_BANDS), len(self.model.legend), self.rules)

    def weigh(self, tile: Window) -> tuple[Block, RuleEvidence | None, Weighing | None]:
        """A tile's block and rules, and its weighing unless it has nothing to map."""
        block, method, expertise = self._reader.block(tile), self.model.method, self.model.expertise
        rules = RuleEvidence(expertise, self.rules, block) if expertise and self.rules else None
        if not block.mapped.any():
            return block, rules, None
        weighing = method.weigh(block, rules, self.prior) if isinstance(method, Fusion) else method.weigh(block, rules)
        return block, rules, weighing

    def __call__(self, tile: Window) -> tuple[Judgement | None, dict[str, Any]]:
        """The tile's judgement, and what the report shows of it."""
        block, rules, weighing = self.weigh(tile)
        if weighing is None:
            return None, {}
        previews = list(block.picture)
        if rules is None:
            return weighing.judgement, {"previews": previews}
        counts = _rule_counts(rules, weighing, block.mapped)
        return weighing.judgement, {"previews": [*previews, *rules.realisations[:_PICTURED_RULES]], "rules": counts}

    @cached_property
    def _reader(self) -> Reader:
        return Reader(
            self.inputs.scene, self.model.components, self.inputs.terrain, self.inputs.mask, self.model.bands.rgb
        )


def _rule_counts(rules: RuleEvidence, weighing: Weighing, mapped: Booleans) -> Integers:
    """For each rule, the pixels where it holds, where it is violated, and whose change of class it did most for."""
    changed = np.nonzero((weighing.judgement.classes != weighing.without_rules) & mapped)
    lost, won = weighing.without_rules[changed], weighing.judgement.classes[changed]
    counts, pushes = [], []
    for rule, realised in zip(rules.rules.rules, rules.realisations, strict=True):
        counts.append([np.count_nonzero((realised > 0) & mapped), np.count_nonzero((realised < 0) & mapped)])
        # Under `icare` a rule can also win a pixel for its class, but a violation is the likelier cause.
        pushes.append(realised[changed] * (1e-3 * np.isin(won, rule.classes) - np.isin(lost, rule.classes)))
    return np.column_stack([counts, np.bincount(np.argmax(pushes, axis=0), minlength=len(counts))])
