"""Zheng and Zheng's comparison of Markov field parameters by their signs, as a mass function."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from beliefmap.compiled import Booleans, Floats, Integers
from beliefmap.evidence import Mass

STABLE_SHARE = 0.95  # of a class's samples must have a sign for it to count


@dataclass(frozen=True)
class Standards:
    """Each class's standard parameters, (classes, P), and which of their signs count."""

    parameters: Floats
    counted: Booleans
    literal: bool

    @classmethod
    def fit(
        cls,
        parameters: Floats,
        classes: Integers,
        class_count: int,
        literal: bool = False,
        solved: Floats | None = None,
    ) -> Self:
        """Learn from (samples, P) parameters. A class's standard is its row of `solved`, or else its samples' mean.

        A parameter near zero has a random sign, so only the signs that are stable across a class count.
        The `literal` rule counts them all, and keeps a class only if every one matches.
        """
        standards = np.full((class_count, parameters.shape[1]), np.nan)
        counted = np.ones(standards.shape, bool)
        known = np.isfinite(parameters).all(axis=1)
        for index in np.unique(classes[known]):
            samples = parameters[known & (classes == index)]
            standards[index] = samples.mean(axis=0, dtype=np.float64) if solved is None else solved[index]
            counted[index] = literal or ((samples > 0) == (standards[index] > 0)).mean(axis=0) >= STABLE_SHARE
        return cls(standards, counted, literal)

    def mass(self, parameters: Floats) -> Mass:
        """Keep the classes with the fewest wrong signs, w, and favour the nearest. `parameters` is (P, ...).

        m(Θ) = (w + 1) / (P/2 + 1), which reaches 1 when the signs agree no better than chance. The classes
        that are kept share the rest in proportion to 1/d², d being the distance from their standard.
        """
        wrong = np.zeros((len(self.parameters), *parameters.shape[1:]), np.float32)
        squares = np.full_like(wrong, 1e-12)  # an exact match must not divide by zero
        for (index, position), standard in np.ndenumerate(self.parameters):
            squares[index] += (parameters[position] - np.float32(standard)) ** 2
            if self.counted[index, position]:
                wrong[index] += (parameters[position] > 0) != (standard > 0)
        wrong[np.isnan(squares)] = np.inf
        fewest = wrong.min(axis=0)
        nearness = np.where(np.isfinite(wrong) & (wrong == (0 if self.literal else fewest)), 1 / squares, 0)
        total = sum(nearness)  # class by class, so that the array's shape cannot change the rounding
        ignorance = np.where(total > 0, np.minimum((fewest + 1) / (len(parameters) / 2 + 1), 1), 1)
        singletons = (1 - ignorance) * nearness / np.where(total > 0, total, 1)
        return Mass(np.concatenate([singletons, ignorance[None]]))
