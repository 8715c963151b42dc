"""The default method: many weighted sources, their neighbours' evidence, and a last discount for unfamiliarity."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from beliefmap.compiled import Floats, Integers
from beliefmap.evidence import DecisionRules, Mass, judge, pairwise_conflict
from beliefmap.evidence.mass import class_sum
from beliefmap.features.smoothing import double, halve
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
DECISION = DecisionRules(lead=0.58, ignorance=0.3, conflict=0.2)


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
        opinions = {name: each.probabilities(block.measure(features[name])) for name, each in self.learners.items()}
        spectral = [opinions[source.name] for source in SPECTRAL]
        return opinions | dict(zip(NEIGHBOURS, neighbours(block, *spectral), strict=True))

    def probabilities(self, block: Block, opinions: dict[str, Floats]) -> Floats:
        """The tile's fused probabilities, as if all classes were equally common."""
        sums: dict[int, Floats] = {}  # by resolution, so that each is interpolated only once
        for source, opinion in enumerate(opinions.values()):
            terms = self.weights.log_plausibility(source, opinion)
            terms -= terms[0].copy()  # makes an abstention 0, like the empty cells that interpolation may reach
            sums[terms.shape[1]] = np.add(terms, sums[terms.shape[1]], out=terms) if terms.shape[1] in sums else terms
        total = reduce(lambda coarse, fine: _resized(coarse, len(fine[0])) + fine, map(sums.pop, sorted(sums)))
        return self.weights.normalise(np.where(block.mapped, block.crop(total), np.float32(np.nan)))

    def survey(self, reader: Reader, sweep: Sweep, beside: Callable[[Block], Floats] | None = None) -> Floats:
        """(classes, n) probabilities at a fixed sample of the scene's pixels, with the rows that `beside` gives."""

        def measure(plot: Window, rows: Integers, cols: Integers) -> Floats:
            block, picked = replace(reader, mask=None).block(plot), (rows - plot.row, cols - plot.col)
            planes = np.full((len(self.weights.offsets), *plot.shape), np.nan, np.float32)
            planes = self.probabilities(block, self.opinions(block)) if block.mapped.any() else planes
            planes = np.concatenate([planes, np.where(block.mapped, beside(block), np.nan)]) if beside else planes
            return planes[:, *picked]

        return survey(reader.scene.grid, measure, 30_000, sweep, "Estimating the class shares")

    def weigh(self, block: Block, rules: RuleEvidence | None, prior: Prior) -> Weighing:
        opinions = self.opinions(block)
        likelihoods = self.probabilities(block, opinions)
        chances, classes = prior.decide(likelihoods)
        ignorance = self._unfamiliarity(block, chances, classes)
        conflict = self._conflict(block, opinions)
        if rules:
            against = rules.against
            conflict = 1 - (1 - conflict) * (1 - class_sum(chances * against))
            chances, _ = prior.decide(likelihoods * (1 - against))
        fused = np.empty((len(chances) + 1, *ignorance.shape), np.float32)
        np.multiply(chances, 1 - ignorance, out=fused[:-1])
        fused[-1] = ignorance
        return Weighing(judge(Mass(fused), conflict, self.decision), classes, lambda: self._masses(block, opinions))

    def _unfamiliarity(self, block: Block, chances: Floats, classes: Integers) -> Floats:
        log_odds = _resized(self.familiarity.log_odds(block.measure(surroundings)), block.window.height)
        expected = class_sum(block.crop(log_odds) * chances)
        return self.familiarity.unfamiliarity(expected, block.crop(block.components), classes)

    def _conflict(self, block: Block, opinions: dict[str, Floats]) -> Floats:
        """A source that wavers contradicts no one, so each backs its best class only by its lead over the next."""
        cells = [_lead(_resized(opinion, block.window.height // CELL)) for opinion in opinions.values()]
        conflict = pairwise_conflict(cells, self.weights.exponents)
        return block.crop(_resized(conflict[None], block.window.height)[0])

    def _masses(self, block: Block, opinions: dict[str, Floats]) -> dict[str, Mass]:
        return {
            name: Mass.from_scores(block.crop(_resized(opinion, block.window.height))).discount(discount)
            for (name, opinion), discount in zip(opinions.items(), self.weights.discounts, strict=True)
        }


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
