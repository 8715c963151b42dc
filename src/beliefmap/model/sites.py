"""The labelled pixels of a scene, and measuring things under them without reading the rest."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from beliefmap.compiled import Booleans, Floats, Integers
from beliefmap.geo.grid import Window
from beliefmap.geo.labels import Labels
from beliefmap.model.folds import site_folds
from beliefmap.sources.block import HALO, Block, Reader
from beliefmap.sources.samples import Samples
from beliefmap.tiling import Sweep

FOLDS = 4
_OVERHEAD = 20_000  # opening a window costs about as much as this many pixels

Columns = dict[str, Floats]  # by name, (values, samples)


@dataclass(frozen=True)
class Sites:
    labels: Labels
    sweep: Sweep
    seed: int
    side: int  # of the largest window that fits in memory

    @cached_property
    def samples(self) -> Samples:
        labels = self.labels
        return Samples(labels.classes, labels.sites, len(labels.legend), self.seed, labels.site_pixels)

    @cached_property
    def _folds(self) -> Integers:
        return site_folds(self.labels.classes, self.labels.sites, FOLDS, self.seed)

    @property
    def assessable(self) -> Booleans:
        """The samples that can be held out: those whose class has another site."""
        return self._folds >= 0

    @property
    def folds(self) -> Integers:
        """For each sample, the fold whose models score it."""
        return np.maximum(self._folds, 0)

    def teaching(self, fold: int, known: Booleans | bool = True) -> Booleans:
        """The `known` samples that teach a fold's models: those of other folds, and of any class that has no others."""
        others: Booleans = known & (self._folds != fold)
        return np.asarray(known & (others | ~np.isin(self.labels.classes, self.labels.classes[others])))

    def held_out(self, score: Callable[[int, Booleans], Floats]) -> Floats:
        """Put together what `score(fold, its samples)` gives, (..., samples), for each fold."""
        parts = [(self.folds == fold, score(fold, self.folds == fold)) for fold in np.unique(self.folds).tolist()]
        result = np.empty((*parts[0][1].shape[:-1], len(self.folds)), np.float32)
        for own, values in parts:
            result[..., own] = values
        return result

    def within(self, window: Window, members: Integers) -> tuple[Integers, Integers]:
        """Some samples' rows and columns in a window."""
        return self.labels.rows[members] - window.row, self.labels.cols[members] - window.col

    def measure(self, reader: Reader, features: Callable[[Block], Columns], description: str) -> Columns:
        """The values, under each sample, of planes that cover a block."""

        def under_samples(window: Window, members: Integers) -> Columns:
            block, places = reader.block(window), (self.labels.rows[members], self.labels.cols[members])
            return {name: block.at(planes, *places) for name, planes in features(block).items()}

        return self.gather(under_samples, description)

    def gather(self, measure: Callable[[Window, Integers], Columns], description: str) -> Columns:
        """Call `measure` on windows around the sites, with the indices of the samples in each."""
        groups = dict(self._groups)
        found = list(self.sweep.run(lambda window: measure(window, groups[window]), list(groups), description))
        order = np.hstack(list(groups.values())).argsort()
        return {name: np.hstack([columns[name] for _, columns in found])[:, order] for name in found[0][1]}

    @cached_property
    def _groups(self) -> list[tuple[Window, Integers]]:
        return _cover(np.stack([self.labels.rows, self.labels.cols]), np.arange(len(self.labels.rows)), self.side)


def _cover(places: Integers, members: Integers, side: int) -> list[tuple[Window, Integers]]:
    """Windows that hold the members: one, or the covers of its two halves if those are cheaper to read."""
    (top, left), sizes = places[:, members].min(axis=1), np.ptp(places[:, members], axis=1) + 1
    whole = [(Window(int(top), int(left), *sizes.tolist()), members)]
    if sizes.max() <= HALO:
        return whole
    along = places[sizes.argmax(), members]
    first = along < along.min() + sizes.max() / 2
    halves = _cover(places, members[first], side) + _cover(places, members[~first], side)
    return whole if sizes.max() <= side and sum(_costs(whole)) <= sum(_costs(halves)) else halves


def _costs(cover: list[tuple[Window, Integers]]) -> Iterator[int]:
    return (_OVERHEAD + (window.height + 2 * HALO) * (window.width + 2 * HALO) for window, _ in cover)
