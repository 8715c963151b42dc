"""Rules tied to one scene, ready to be evaluated on its tiles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from beliefmap.compiled import Floats
from beliefmap.features.perceptron import Perceptron
from beliefmap.geo.grid import Window
from beliefmap.geo.terrain import Relief
from beliefmap.rules.measures import Key, Measure, Tile
from beliefmap.rules.networks import realise, teach
from beliefmap.rules.premises import BoundPremise


@dataclass(frozen=True)
class BoundRule:
    """One line of the file. `classes` are indices into the legend."""

    line: int
    text: str
    classes: tuple[int, ...]
    conjunctions: tuple[tuple[BoundPremise, ...], ...]

    @property
    def premises(self) -> list[BoundPremise]:
        return [premise for conjunction in self.conjunctions for premise in conjunction]


@dataclass(frozen=True)
class Finding:
    """What one premise finds at one pixel. `certainty` allows for a `not`; the rule uses certainty × degree."""

    text: str
    value: str
    certainty: float
    degree: float


@dataclass(frozen=True)
class BoundRules:
    rules: tuple[BoundRule, ...]
    measures: dict[Key, Measure]
    class_count: int
    layer_names: frozenset[str]  # those that the rules use, as the user gave them
    needs_terrain: bool

    @property
    def bytes_per_pixel(self) -> int:
        """About how much memory `measure` and `realisations` need."""
        longest = max((len(rule.premises) for rule in self.rules), default=0)
        return 4 * (2 * len(self.measures) + len(self.rules) + 2 * longest)

    @cached_property
    def subjects(self) -> Floats:
        """(rules, K + 1): 1 for each class that a rule speaks of. The last column, which is "undecided", is 0."""
        return np.array([np.isin(np.arange(self.class_count + 1), rule.classes) for rule in self.rules], np.float32)

    def measure(self, window: Window, bands: Floats, relief: Relief | None) -> dict[Key, Floats]:
        """The planes that the premises test."""
        tile = Tile(window, bands, relief)
        for key, measure in self.measures.items():
            tile.planes[key] = measure(tile)
        return tile.planes

    def realisations(self, planes: Mapping[Key, Floats], networks: Sequence[Perceptron] | None = None) -> Floats:
        """How far each rule holds, (rules, h, w), from −1 to 1: by fuzzy logic, or through the rules' networks.

        By fuzzy logic that is the maximum over conjunctions of the minimum over premises of certainty × degree.
        """
        realised = np.empty((len(self.rules), *next(iter(planes.values())).shape[-2:]), np.float32)
        for index, rule in enumerate(self.rules):
            inputs = [[premise.weighted(planes) for premise in premises] for premises in rule.conjunctions]
            if networks is None:
                realised[index] = reduce(np.maximum, (reduce(np.minimum, conjunction) for conjunction in inputs))
            else:
                realised[index] = realise(networks[index], inputs)
        return realised

    def by_class(self, realisations: Floats) -> Floats:
        """(K, ...): each class's lines joined by AND, and 0 for a class without a rule."""
        joined = np.zeros((self.class_count, *realisations.shape[1:]), np.float32)
        seen: set[int] = set()
        for rule, realised in zip(self.rules, realisations, strict=True):
            for index in rule.classes:
                joined[index] = np.minimum(joined[index], realised) if index in seen else realised
            seen.update(rule.classes)
        return joined

    def teach(self, seed: int = 0) -> tuple[Perceptron, ...]:
        """One network for each rule."""
        return tuple(teach(tuple(map(len, rule.conjunctions)), seed) for rule in self.rules)

    def findings(self, planes: Mapping[Key, Floats]) -> list[list[Finding]]:
        """For each rule, what its premises find in the planes of a single pixel."""

        def finding(premise: BoundPremise) -> Finding:
            values = dict.fromkeys(reading.describe(planes[reading.key].item()) for reading in premise.readings)
            return Finding(premise.text, ", ".join(values), premise.certainty(planes).item() + 0.0, premise.degree)

        return [[finding(premise) for premise in rule.premises] for rule in self.rules]
