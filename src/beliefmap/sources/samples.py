"""Labelled samples, as learners see them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from beliefmap.compiled import Booleans, Floats, Integers
from beliefmap.sources.scores import balanced


@dataclass(frozen=True)
class Samples:
    """The class and the site of each sample. Their features travel beside them, as (features, samples)."""

    classes: Integers
    sites: Integers
    class_count: int
    seed: int = 0

    def __len__(self) -> int:
        return len(self.classes)

    def __getitem__(self, chosen: Booleans) -> "Samples":
        return replace(self, classes=self.classes[chosen], sites=self.sites[chosen])

    @cached_property
    def site_count(self) -> int:
        """Pixels of one site are near copies, so this, not their number, is the size of the evidence."""
        return len(np.unique(self.sites))

    @cached_property
    def weights(self) -> Floats:
        """Classes count equally, and within a class a site counts by the square root of its size."""
        return balanced(self.classes, np.bincount(self.sites)[self.sites] ** -0.5)

    def draw(self, count: int) -> Integers:
        """Random samples, by weight and with replacement."""
        return np.random.default_rng(self.seed).choice(len(self), count, p=self.weights / self.weights.sum())
