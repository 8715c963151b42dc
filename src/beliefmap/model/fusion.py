"""The default method: many weighted sources, their neighbours' evidence, and a last discount for unfamiliarity."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from beliefmap.compiled import Floats
from beliefmap.evidence import DecisionRules, Mass, judge, pairwise_conflict
from beliefmap.evidence.mass import class_sum
from beliefmap.features.smoothing import double, halve
from beliefmap.features.strips import in_strips
from beliefmap.geo.grid import Window
from beliefmap.model.method import Weighing
from beliefmap.model.shares import Prior, ShareEstimator
from beliefmap.model.survey import survey
from beliefmap.model.weights import Weights
from beliefmap.sources.block import CELL, Block, Reader
from beliefmap.sources.collage import Collage
from beliefmap.sources.expertise import RuleEvidence
from beliefmap.sources.familiarity import LIKENESS, Familiarity, likeness, temper
from beliefmap.sources.neighbours import NEIGHBOURS, neighbours
from beliefmap.sources.source import Learner, Source
from beliefmap.sources.spectrum import SPECTRAL_LIKELIHOOD, SPECTRUM
from beliefmap.sources.surroundings import SURROUNDINGS, SURROUNDINGS_LIKELIHOOD, surroundings
from beliefmap.sources.terrain import TERRAIN
from beliefmap.sources.texture import COOCCURRENCE, FRACTAL, MARKOV
from beliefmap.tiling import Sweep

SPECTRAL = (SPECTRUM, SPECTRAL_LIKELIHOOD)  # the sources whose evidence neighbours pass on
SOURCES = (*SPECTRAL, SURROUNDINGS, SURROUNDINGS_LIKELIHOOD, COOCCURRENCE, FRACTAL, MARKOV, TERRAIN)
UNTAUGHT = (*NEIGHBOURS, LIKENESS)  # the sources that have no learner of their own
DECISION = DecisionRules(lead=0.6, ignorance=0.3, conflict=0.2)


class Fused(NamedTuple):
    likelihoods: Floats  # the probabilities, as if all classes were equally common
    log_odds: Floats  # that the place is unlike each class
    factor: Floats  # on every source's weight


@dataclass(frozen=True)
class Fusion:
    learners: dict[str, Learner]  # by the name of their source
    weights: Weights  # for the learners, then the untaught sources
    familiarity: Familiarity
    shares: ShareEstimator
    decision: DecisionRules
    own_sources: tuple[Source, ...] = ()

    def opinions(self, block: Block) -> dict[str, Floats]:
        """Each source's class probabilities over the block, at its own resolution."""
        features = {source.name: source.features for source in (*SOURCES, *self.own_sources)}
        opinions = {name: self._opinion(each, block.measure(features[name])) for name, each in self.learners.items()}
        spectral = [opinions[source.name] for source in SPECTRAL]
        untaught = *neighbours(block, *spectral), likeness(block.measure(self._log_odds))
        return opinions | dict(zip(UNTAUGHT, untaught, strict=True))

    def fuser(self, block: Block, opinions: dict[str, Floats]) -> Callable[[Window], Fused]:
        """A function that fuses the opinions in any part of the tile."""
        sums: dict[int, Floats] = {}  # by resolution, so that each is interpolated only once
        fine: dict[int, Floats] = {}
        for source, opinion in enumerate(opinions.values()):
            if (height := opinion.shape[1]) == block.window.height:
                fine[source] = opinion
            else:
                terms = self.weights.log_plausibility(source, opinion)
                sums[height] = terms + sums[height] if height in sums else terms
        coarse = reduce(lambda wider, terms: _resized(wider, terms.shape[1]) + terms, map(sums.pop, sorted(sums)))

        def fuse(part: Window) -> Fused:
            total = np.where(block.mapped[part.within(block.tile)], block.over(coarse, part), np.float32(np.nan))
            for source, opinion in fine.items():
                total += self.weights.log_plausibility(source, block.over(opinion, part))
            log_odds = block.over(block.measure(self._log_odds), part)
            likelihoods, factor = temper(self.weights.normalise(total), log_odds)
            return Fused(likelihoods, log_odds, factor)

        return fuse

    def survey(
        self, reader: Reader, side: int, sweep: Sweep, beside: Callable[[Block], Floats] | None = None
    ) -> Floats:
        """(classes, n) probabilities at a fixed sample of the scene's pixels, with the rows that `beside` gives."""
        unmasked = replace(reader, mask=None) if reader.mask else reader

        def measure(plots: Sequence[Window], step: int) -> Iterator[Floats]:
            blocks = [block for block in map(unmasked.block, plots) if block.mapped.any()]
            size = 1 if self.own_sources else len(plots)  # a user's source may ask where its block lies
            for group in (blocks[start : start + size] for start in range(0, len(blocks), size)):
                collage = Collage.of(group)
                fused = self.fuser(collage, self.opinions(collage))(collage.tile).likelihoods
                for block, planes in zip(group, collage.split(fused), strict=True):
                    more = [np.where(block.mapped, beside(block), np.nan)] if beside else []
                    yield np.concatenate([values[:, ::step, ::step] for values in (planes, *more)])

        return survey(reader.scene.grid, measure, 30_000, side, sweep, "Estimating the class shares")

    def weigh(self, block: Block, rules: RuleEvidence | None, prior: Prior) -> Iterator[Weighing]:
        opinions = self.opinions(block)
        fuse, conflicts = self.fuser(block, opinions), self._conflict(block, opinions)
        for strip in block.strips(len(prior.shares)):
            (likelihoods, log_odds, factor), (conflict,) = fuse(strip), block.over(conflicts, strip)
            chances, without_rules = prior.decide(likelihoods)
            spectra = block.over(block.components, strip)
            ignorance = self.familiarity.unfamiliarity(class_sum(log_odds * chances), spectra, without_rules)
            realisations = None
            if rules:
                realisations = rules.realisations_in(strip)
                against = rules.expertise.against(realisations)
                conflict = 1 - (1 - conflict) * (1 - class_sum(chances * against))
                chances, _ = prior.decide(likelihoods * (1 - against))
            fused = Mass(np.concatenate([chances * (1 - ignorance), ignorance[None]]))
            masses = partial(self._masses, block, opinions, strip)
            yield Weighing(strip, judge(fused, conflict, self.decision), realisations, without_rules, masses, factor)

    def _log_odds(self, block: Block) -> Floats:
        return self.familiarity.log_odds(block.measure(surroundings))

    def _opinion(self, learner: Learner, features: Floats) -> Floats:
        return in_strips(lambda part: [learner.probabilities(part)], features, depth=len(self.weights.offsets))[0]

    def _conflict(self, block: Block, opinions: dict[str, Floats]) -> Floats:
        """A source that wavers contradicts no one, so each backs its best class only by its lead over the next."""

        def between(*cells: Floats) -> list[Floats]:
            return [pairwise_conflict([*map(_lead, cells)], self.weights.exponents)[None]]

        return in_strips(between, *(_resized(p, block.window.height // CELL) for p in opinions.values()))[0]

    def _masses(self, block: Block, opinions: dict[str, Floats], strip: Window) -> dict[str, Mass]:
        return {
            name: Mass.from_scores(block.over(opinion, strip)).discount(discount)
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
