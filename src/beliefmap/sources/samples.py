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
    site_pixels: Integers | None = None  # where the samples are only some of their sites' pixels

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
        """Classes count equally, and within a class a site counts by its area, but for no more than the second largest.

        So a few small sites in odd places, as added to mend a map, do not pass for what the class is usually like.
        """
        drawn = np.bincount(self.sites)
        sizes = drawn if self.site_pixels is None else self.site_pixels
        areas = sizes[self.sites]
        for index in np.unique(self.classes):
            own = self.classes == index
            areas[own] = np.minimum(areas[own], np.sort(sizes[np.unique(self.sites[own])])[-2:][0])
        return balanced(self.classes, areas / drawn[self.sites])

    def draw(self, count: int) -> Integers:
        """Random samples, by weight and with replacement."""
        return np.random.default_rng(self.seed).choice(len(self), count, p=self.weights / self.weights.sum())
