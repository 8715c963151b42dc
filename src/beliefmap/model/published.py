"""The three published methods on whole scenes. Each turns its own features into masses, and they share the rest."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from beliefmap.compiled import Booleans, Floats
from beliefmap.evidence import DecisionRules, Judgement, Mass, combine, judge, separability_mass, yang_masses
from beliefmap.features.cooccurrence import grey_levels, haralick
from beliefmap.features.fractal import fractal_dimension
from beliefmap.features.markov import markov_parameters
from beliefmap.model.method import HeldOut, Weighing
from beliefmap.model.sites import Columns, Sites
from beliefmap.sources.block import Block
from beliefmap.sources.expertise import RuleEvidence
from beliefmap.sources.matching import ModelBase
from beliefmap.sources.network import Network, fit_network
from beliefmap.sources.samples import Samples
from beliefmap.sources.signs import Standards
from beliefmap.sources.texture import LEVELS

_WINDOW = 21  # stands in for the papers' patches
_RULES = "rules"


@dataclass(frozen=True)
class Published(ABC):
    decision: DecisionRules

    forced = True  # whether a pixel that fails the decision rules still gets its best class

    @staticmethod
    @abstractmethod
    def features(block: Block, rules: RuleEvidence | None) -> Columns:
        """By source, (values, rows, columns) over the tile."""

    @classmethod
    @abstractmethod
    def learn(cls, features: Columns, samples: Samples, decision: DecisionRules) -> Self: ...

    @abstractmethod
    def masses(self, features: Columns) -> dict[str, Mass]: ...

    @classmethod
    def fit(cls, features: Columns, sites: Sites, decision: DecisionRules) -> tuple[Self, HeldOut]:
        def part(chosen: Booleans) -> Columns:
            return {name: values[:, chosen] for name, values in features.items()}

        def score(fold: int, own: Booleans) -> Floats:
            teaching = sites.teaching(fold)
            masses = cls.learn(part(teaching), sites.samples[teaching], decision).masses(part(own)).values()
            return np.stack([mass.pignistic for mass in (combine(*masses)[0], *masses)])

        fused, *alone = sites.held_out(score)
        return cls.learn(features, sites.samples, decision), HeldOut(fused, dict(zip(features, alone, strict=True)))

    def weigh(self, block: Block, rules: RuleEvidence | None) -> Iterator[Weighing]:
        masses = self.masses(self.features(block, rules))
        others = [mass for name, mass in masses.items() if name != _RULES]
        judgement = self._judge(block, list(masses.values()))
        without_rules = (self._judge(block, others) if rules else judgement).classes
        yield Weighing(block.tile, judgement, rules.realisations if rules else None, without_rules, lambda: masses)

    def _judge(self, block: Block, masses: list[Mass]) -> Judgement:
        fused, conflict = combine(*masses)
        fused = Mass(np.where(block.mapped, fused.values, np.float32(np.nan)))
        return judge(fused, conflict, self.decision, forced=self.forced)


@dataclass(frozen=True)
class JiaLi(Published):
    """Fractal dimension and co-occurrence entropy, matched against a model base."""

    bases: dict[str, ModelBase]

    forced = False

    @staticmethod
    def features(block: Block, rules: RuleEvidence | None) -> Columns:
        grey = block.pyramid[0][0]
        return {
            "fractal dimension": block.crop(fractal_dimension(grey, _WINDOW)[None]),
            "entropy": block.crop(haralick(grey_levels(grey, 0, 1, LEVELS), LEVELS, ["entropy"], _WINDOW)),
        }

    @classmethod
    def learn(cls, features: Columns, samples: Samples, decision: DecisionRules) -> Self:
        bases = {name: ModelBase.fit(row[0], samples.classes, samples.class_count) for name, row in features.items()}
        return cls(decision, bases)

    def masses(self, features: Columns) -> dict[str, Mass]:
        matches = [base.coefficients(features[name][0]) for name, base in self.bases.items()]
        return dict(zip(self.bases, yang_masses(matches), strict=True))


@dataclass(frozen=True)
class Zheng(Published):
    """The signs of a fifth-order Markov field, solved by least squares in each window."""

    standards: Standards

    @staticmethod
    def features(block: Block, rules: RuleEvidence | None) -> Columns:
        return {"Markov field signs": block.crop(markov_parameters(block.pyramid[0][0], _WINDOW, order=5)[:-1])}

    @classmethod
    def learn(cls, features: Columns, samples: Samples, decision: DecisionRules) -> Self:
        (parameters,) = features.values()
        return cls(decision, Standards.fit(parameters.T, samples.classes, samples.class_count))

    def masses(self, features: Columns) -> dict[str, Mass]:
        return {name: self.standards.mass(parameters) for name, parameters in features.items()}


@dataclass(frozen=True)
class Icare(Published):
    """A spectral network and the rules' networks, each as sure as its best score stands out."""

    network: Network

    @staticmethod
    def features(block: Block, rules: RuleEvidence | None) -> Columns:
        return {"spectrum": block.crop(block.components)} | ({_RULES: rules.by_class} if rules else {})

    @classmethod
    def learn(cls, features: Columns, samples: Samples, decision: DecisionRules) -> Self:
        network = fit_network(features["spectrum"], samples, decay=0.1)
        return cls(decision, network.expecting(np.bincount(samples.classes)))  # as if taught without weights

    def masses(self, features: Columns) -> dict[str, Mass]:
        scores = {"spectrum": self.network.probabilities(features["spectrum"])}
        if _RULES in features:
            scores[_RULES] = (features[_RULES].clip(-1, 1) + 1) / 2
        return {name: separability_mass(values) for name, values in scores.items()}


PUBLISHED: dict[str, type[Published]] = {"jia-li": JiaLi, "zheng": Zheng, "icare": Icare}
