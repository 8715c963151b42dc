"""The default patch method: one learner a source, fused with weights fitted on patches that were left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from beliefmap.compiled import Floats, Integers
from beliefmap.evidence import Mass, pairwise_conflict
from beliefmap.model.patches import Evidence
from beliefmap.model.patches.scale import Scaled
from beliefmap.model.patches.sources import describe
from beliefmap.model.weights import Weights, fit_weights
from beliefmap.notes import track
from beliefmap.sources.ridge import KernelRidge, fit_ridge
from beliefmap.sources.samples import Samples

Description = dict[str, Floats]

PULL = 50  # towards equal weights: a few hundred patches, nearly all of them right, say little about which to prefer


@dataclass(frozen=True)
class PatchFusion:
    learners: dict[str, KernelRidge]
    weights: Weights

    @classmethod
    def fit(cls, patches: Sequence[Scaled], classes: Integers, count: int, seed: int) -> Self:
        """A source that some class wholly lacks, as colour may be, is left out."""
        descriptions = _describe_all(patches)
        learners, held_out = {}, []
        for name in max(descriptions, key=len):
            present, rows = _rows(descriptions, name)
            if len(set(classes[present])) == count:
                held_out.append(np.full((count, len(classes)), np.nan))
                learners[name], held_out[-1][:, present] = fit_ridge(rows, classes[present], count, seed)
        probabilities = np.array(held_out)
        probabilities[..., np.bincount(classes)[classes] == 1] = np.nan  # a class's only patch cannot be left out
        return cls(learners, fit_weights(probabilities, Samples(classes, np.arange(len(classes)), count), PULL))

    def evidence(self, patches: Sequence[Scaled]) -> Evidence:
        descriptions = _describe_all(patches)
        count = next(iter(self.learners.values())).coefficients.shape[1]
        probabilities = np.full((len(self.learners), count, len(descriptions)), np.nan)
        remoteness = np.full((len(self.learners), len(descriptions)), np.nan)
        for index, (name, learner) in enumerate(self.learners.items()):
            present, rows = _rows(descriptions, name)
            if present:
                probabilities[index][:, present], remoteness[index, present] = learner.assess(rows)
        masses = [Mass.from_scores(p).discount(d) for p, d in zip(probabilities, self.weights.discounts, strict=True)]
        # One confident source would drive Dempster's own m(Θ) to 0, so distance from the training data sets it.
        unfamiliarity = 1 - 1 / np.maximum(np.nanmean(remoteness, axis=0), 1)
        fused = Mass.from_scores(self.weights.combine(probabilities)).discount(unfamiliarity)
        conflict = pairwise_conflict(masses, self.weights.exponents)
        return Evidence(dict(zip(self.learners, masses, strict=True)), fused, conflict)


def _describe_all(patches: Sequence[Scaled]) -> list[Description]:
    return [describe(patch.grey, patch.colour) for patch in track(patches, len(patches), "Measuring patches")]


def _rows(descriptions: Sequence[Description], source: str) -> tuple[list[int], Floats]:
    """Which patches have this source, and their features."""
    present = [index for index, description in enumerate(descriptions) if source in description]
    return present, np.array([descriptions[index][source] for index in present], np.float64)
