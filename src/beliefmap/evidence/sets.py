"""Mass functions with any focal sets."""

from collections.abc import Hashable, Iterable, Mapping
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from beliefmap.compiled import Floats
from beliefmap.evidence.mass import Mass, as_fractions

Subset = frozenset[Hashable]


class SetMass:
    """Masses on subsets of a `frame` of classes. Each mass is a number, or an array with one for each pixel.

    A subset is any iterable of classes, or one class alone. The cost grows with the number of focal sets,
    which combining can multiply: `Mass` and `ForAndAgainst` cover the common cases in O(K).

    >>> wet = SetMass(["lake", "marsh", "field"], {("lake", "marsh"): 0.8, "field": 0.2})
    >>> float(wet.belief("lake")), float(wet.plausibility("lake"))
    (0.0, 0.8)
    """

    def __init__(self, frame: Iterable[Hashable], masses: Mapping[Any, ArrayLike]) -> None:
        self.frame = tuple(frame)
        if len(set(self.frame)) != len(self.frame):
            raise ValueError("The frame names a class twice.")
        self.focal: dict[Subset, Floats] = {}
        arrays = np.broadcast_arrays(*(as_fractions(mass, "Masses") for mass in masses.values()))
        for key, mass in zip(masses, arrays, strict=True):
            subset = self._subset(key)
            self.focal[subset] = self.focal.get(subset, 0) + mass
        if frozenset() in self.focal or np.any(abs(sum(arrays) - 1) > 1e-4):
            raise ValueError("Masses must sum to 1, with none on the empty set.")

    @classmethod
    def of(cls, mass: Mass, frame: Iterable[Hashable]) -> "SetMass":
        """The same masses as `mass`, whose classes `frame` names in order."""
        names = tuple(frame)
        subsets = [*(frozenset([name]) for name in names), names]
        return cls(names, dict(zip(subsets, mass.values, strict=True)))

    def __repr__(self) -> str:
        masses = {tuple(name for name in self.frame if name in key): mass for key, mass in self.focal.items()}
        return f"SetMass({self.frame}, {masses})"

    def __getitem__(self, classes: Any) -> Floats:
        """m(A)."""
        subset = self._subset(classes)
        return self._weighted(focal == subset for focal in self.focal)

    @property
    def ignorance(self) -> Floats:
        """m(Θ)."""
        return self[self.frame]

    def belief(self, classes: Any) -> Floats:
        """Bel(A): the mass of the sets inside A."""
        subset = self._subset(classes)
        return self._weighted(focal <= subset for focal in self.focal)

    def plausibility(self, classes: Any) -> Floats:
        """Pl(A): the mass of the sets that meet A."""
        subset = self._subset(classes)
        return self._weighted(bool(focal & subset) for focal in self.focal)

    @property
    def pignistic(self) -> Floats:
        """BetP, (K, ...) in the frame's order: each set's mass shared equally among its classes."""
        return np.stack([self._weighted((name in focal) / len(focal) for focal in self.focal) for name in self.frame])

    def discount(self, rate: ArrayLike) -> "SetMass":
        """Move the share `rate` of every mass to Θ."""
        share = as_fractions(rate, "A discount rate")
        return self._with_ignorance({focal: mass * (1 - share) for focal, mass in self.focal.items()}, share)

    def combine(self, other: "SetMass") -> tuple["SetMass", Floats]:
        """Dempster's rule, m(A) = Σ_{B ∩ C = A} a(B) b(C) / (1 − κ), and the conflict κ. Vacuous where κ = 1."""
        if set(self.frame) != set(other.frame):
            raise ValueError(f"The frames differ: {self.frame} and {other.frame}.")
        joint: dict[Subset, Floats] = {}
        for (left, a), (right, b) in product(self.focal.items(), other.focal.items()):
            joint[left & right] = joint.get(left & right, 0) + a * b
        nothing = 0 * next(iter(joint.values()))
        conflict = joint.pop(frozenset(), nothing)
        agreement = sum(joint.values(), nothing)
        undefined = agreement == 0
        normalised = {focal: mass / (agreement + undefined) for focal, mass in joint.items()}
        return self._with_ignorance(normalised, nothing + undefined), conflict

    def _with_ignorance(self, masses: dict[Subset, Floats], extra: Floats) -> "SetMass":
        whole = frozenset(self.frame)
        return SetMass(self.frame, masses | {whole: masses.get(whole, 0) + extra} if extra.any() else masses)

    def _weighted(self, weights: Iterable[float]) -> Floats:
        return np.asarray(sum(weight * mass for weight, mass in zip(weights, self.focal.values(), strict=True)))

    def _subset(self, classes: Any) -> Subset:
        alone = classes in self.frame or not isinstance(classes, Iterable)
        subset = frozenset([classes] if alone else classes)
        if not subset <= set(self.frame):
            raise ValueError(f"{classes!r} is not within the frame {self.frame}.")
        return subset
