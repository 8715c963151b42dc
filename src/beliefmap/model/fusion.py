"""The default method: many weighted sources, their neighbours' evidence, and a last discount for unfamiliarity."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from beliefmap.compiled import Booleans, Floats, Integers
from beliefmap.evidence import DecisionRules, Judgement, Mass, judge, pairwise_conflict
from beliefmap.evidence.mass import class_sum
from beliefmap.features.smoothing import double, halve
from beliefmap.features.strips import in_strips
from beliefmap.geo.grid import Window
from beliefmap.model.method import Weighing
from beliefmap.model.shares import Prior, ShareEstimator
from beliefmap.model.survey import survey
from beliefmap.model.weights import Weights
from beliefmap.sources.block import CELL, Block, Reader
from beliefmap.sources.expertise import RuleEvidence
from beliefmap.sources.familiarity import Familiarity
from beliefmap.sources.neighbours import NEIGHBOURS, neighbours
from beliefmap.sources.source import Learner, Source
from beliefmap.sources.spectrum import SPECTRAL_LIKELIHOOD, SPECTRUM
from beliefmap.sources.surroundings import SURROUNDINGS, SURROUNDINGS_LIKELIHOOD, surroundings
from beliefmap.sources.terrain import TERRAIN
from beliefmap.sources.texture import COOCCURRENCE, FRACTAL, MARKOV
from beliefmap.tiling import Sweep

SPECTRAL = (SPECTRUM, SPECTRAL_LIKELIHOOD)  # the sources whose evidence neighbours pass on
SOURCES = (*SPECTRAL, SURROUNDINGS, SURROUNDINGS_LIKELIHOOD, COOCCURRENCE, FRACTAL, MARKOV, TERRAIN)
DECISION = DecisionRules(lead=0.6, ignorance=0.3, conflict=0.2)


@dataclass(frozen=True)
class Fusion:
    learners: dict[str, Learner]  # by the name of their source
    weights: Weights  # for the learners, then the neighbours
    familiarity: Familiarity
    shares: ShareEstimator
    decision: DecisionRules
    own_sources: tuple[Source, ...] = ()

    def opinions(self, block: Block) -> dict[str, Floats]:
        """Each source's class probabilities over the block, at its own resolution."""
        features = {source.name: source.features for source in (*SOURCES, *self.own_sources)}
        opinions = {name: self._opinion(each, block.measure(features[name])) for name, each in self.learners.items()}
        spectral = [opinions[source.name] for source in SPECTRAL]
        return opinions | dict(zip(NEIGHBOURS, neighbours(block, *spectral), strict=True))

    def probabilities(self, block: Block, opinions: dict[str, Floats]) -> Floats:
        """The tile's fused probabilities, as if all classes were equally common."""
        sums: dict[int, Floats] = {}  # by resolution, so that each is interpolated only once
        fine: dict[int, Floats] = {}
        for source, opinion in enumerate(opinions.values()):
            if (height := opinion.shape[1]) == block.window.height:
                fine[source] = block.crop(opinion)
            else:
                terms = self.weights.log_plausibility(source, opinion)
                sums[height] = terms + sums[height] if height in sums else terms
        coarse = reduce(lambda wider, terms: _resized(wider, terms.shape[1]) + terms, map(sums.pop, sorted(sums)))

        def fuse(mapped: Booleans, coarse: Floats, *opinions: Floats) -> list[Floats]:
            total = np.where(mapped, coarse, np.float32(np.nan))
            for source, opinion in zip(fine, opinions, strict=True):
                total += self.weights.log_plausibility(source, opinion)
            return [self.weights.normalise(total)]

        return in_strips(fuse, block.mapped, _over_tile(block, coarse), *fine.values())[0]

    def survey(
        self, reader: Reader, side: int, sweep: Sweep, beside: Callable[[Block], Floats] | None = None
    ) -> Floats:
        """(classes, n) probabilities at a fixed sample of the scene's pixels, with the rows that `beside` gives."""

        unmasked = replace(reader, mask=None) if reader.mask else reader

        def measure(plot: Window, rows: Integers, cols: Integers) -> Floats:
            block, picked = unmasked.block(plot), (rows - plot.row, cols - plot.col)
            if block.mapped.any():
                planes = self.probabilities(block, self.opinions(block))
            else:
                planes = np.full((len(self.weights.offsets), *plot.shape), np.nan, np.float32)
            planes = np.concatenate([planes, np.where(block.mapped, beside(block), np.nan)]) if beside else planes
            return planes[:, *picked]

        return survey(reader.scene.grid, measure, 30_000, side, sweep, "Estimating the class shares")

    def weigh(self, block: Block, rules: RuleEvidence | None, prior: Prior) -> Weighing:
        opinions = self.opinions(block)

        def decide(
            likelihoods: Floats, log_odds: Floats, spectra: Floats, conflict: Floats, *realisations: Floats
        ) -> list[NDArray[Any]]:
            chances, without_rules = prior.decide(likelihoods)
            ignorance = self.familiarity.unfamiliarity(class_sum(log_odds * chances), spectra, without_rules)
            if rules:
                against = rules.expertise.against(*realisations)
                conflict = 1 - (1 - conflict) * (1 - class_sum(chances * against))
                chances, _ = prior.decide(likelihoods * (1 - against))
            fused = Mass(np.concatenate([chances * (1 - ignorance), ignorance[None]]))
            return [without_rules, *vars(judge(fused, conflict, self.decision)).values()]

        without_rules, *judged = in_strips(
            decide,
            self.probabilities(block, opinions),
            _over_tile(block, self.familiarity.log_odds(block.measure(surroundings))),
            block.crop(block.components),
            self._conflict(block, opinions),
            *([rules.realisations] if rules else []),
        )
        return Weighing(Judgement(*judged), without_rules, lambda: self._masses(block, opinions))

    def _opinion(self, learner: Learner, features: Floats) -> Floats:
        return in_strips(lambda part: [learner.probabilities(part)], features, depth=len(self.weights.offsets))[0]

    def _conflict(self, block: Block, opinions: dict[str, Floats]) -> Floats:
        """A source that wavers contradicts no one, so each backs its best class only by its lead over the next."""

        def between(*cells: Floats) -> list[Floats]:
            return [pairwise_conflict([*map(_lead, cells)], self.weights.exponents)[None]]

        (conflict,) = in_strips(between, *(_resized(p, block.window.height // CELL) for p in opinions.values()))
        return _over_tile(block, conflict)[0, :, :]

    def _masses(self, block: Block, opinions: dict[str, Floats]) -> dict[str, Mass]:
        return {
            name: Mass.from_scores(_over_tile(block, opinion)).discount(discount)
            for (name, opinion), discount in zip(opinions.items(), self.weights.discounts, strict=True)
        }


def _over_tile(block: Block, planes: Floats) -> Floats:
    return block.crop(_resized(planes, block.window.height))


def _resized(planes: Floats, height: int) -> Floats:
    while planes.shape[1] < height:
        planes = double(planes)
    while planes.shape[1] > height:
        planes = halve(planes)
    return planes


def _lead(probabilities: Floats) -> Mass:
    first, second = np.zeros((2, *probabilities.shape[1:]), np.float32)
    for plane in probabilities:
        np.fmax(second, np.minimum(first, plane), out=second)
        np.fmax(first, plane, out=first)
    masses = np.empty((len(probabilities) + 1, *first.shape), np.float32)
    np.fmax(probabilities - second, 0, out=masses[:-1])
    masses[-1] = 1 - (first - second)
    return Mass(masses)
