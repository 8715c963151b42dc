"""The two texture papers on whole patches. docs/methods.md has the formulas and their standing."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self

import numpy as np

from beliefmap.compiled import Floats, Integers
from beliefmap.evidence import combine, yang_masses
from beliefmap.features.cooccurrence import grey_levels, patch_haralick
from beliefmap.features.fractal import patch_fractal_dimension
from beliefmap.features.genetic import evolve
from beliefmap.features.markov import normal_equations
from beliefmap.geo.writing import usable_cores
from beliefmap.model.patches import Evidence
from beliefmap.model.patches.scale import Scaled
from beliefmap.notes import track
from beliefmap.sources.matching import ModelBase
from beliefmap.sources.signs import Standards

Equations = tuple[Floats, Floats, float]

LEVELS = 16
SOLVERS = ("genetic", "least-squares")
SIGN_RULES = ("stable", "literal")


@dataclass(frozen=True)
class PatchJiaLi:
    """Fractal dimension and co-occurrence entropy, matched with a model base and fused by Dempster's rule."""

    estimator: str
    bases: dict[str, ModelBase]

    @classmethod
    def fit(cls, patches: Sequence[Scaled], classes: Integers, count: int, estimator: str) -> Self:
        features = _dimension_and_entropy(patches, estimator)
        return cls(estimator, {name: ModelBase.fit(values, classes, count) for name, values in features.items()})

    def evidence(self, patches: Sequence[Scaled]) -> Evidence:
        features = _dimension_and_entropy(patches, self.estimator)
        masses = yang_masses([base.coefficients(features[name]) for name, base in self.bases.items()])
        return Evidence(dict(zip(self.bases, masses, strict=True)), *combine(*masses))


@dataclass(frozen=True)
class PatchZheng:
    """The 24 parameters of a Markov field, compared by sign with each class's standard ones."""

    solver: str
    seed: int
    standards: Standards

    @classmethod
    def fit(cls, patches: Sequence[Scaled], classes: Integers, count: int, solver: str, signs: str, seed: int) -> Self:
        equations = [normal_equations(patch.grey) for patch in patches]
        pooled = [_pooled([equations[index] for index in np.flatnonzero(classes == k)]) for k in range(count)]
        samples, standards = np.split(_solve(equations + pooled, solver, seed), [len(patches)])
        return cls(solver, seed, Standards.fit(samples, classes, count, signs == "literal", standards))

    def evidence(self, patches: Sequence[Scaled]) -> Evidence:
        parameters = _solve([normal_equations(patch.grey) for patch in patches], self.solver, self.seed)
        return Evidence({}, self.standards.mass(parameters.T), np.zeros(len(patches)))


def _dimension_and_entropy(patches: Sequence[Scaled], estimator: str) -> dict[str, Floats]:
    levels = (grey_levels(patch.grey, 0, 1, LEVELS) for patch in patches)
    return {
        "fractal": np.array([patch_fractal_dimension(patch.grey, estimator) for patch in patches]),
        "entropy": np.array([patch_haralick(grey, LEVELS, ["entropy"])[0] for grey in levels]),
    }


def _pooled(members: Sequence[Equations]) -> Equations:
    """One field for a whole class. Each patch is scaled to unit variance, or the roughest would set the standard."""
    varied = [(matrix / variance, vector / variance) for matrix, vector, variance in members if variance > 0]
    if not varied:
        return members[0]
    matrices, vectors = zip(*varied, strict=True)
    return np.mean(matrices, axis=0), np.mean(vectors, axis=0), 1.0


def _solve(equations: Sequence[Equations], solver: str, seed: int) -> Floats:
    """One row of parameters for each field. All start from one seed, so no patch's result depends on the others."""

    def solve(field: Equations) -> Floats:
        matrix, vector, variance = field
        if solver == "genetic":
            return evolve(matrix, vector, variance, seed)
        return vector if np.isnan(variance) else np.linalg.lstsq(matrix, vector)[0]

    with ThreadPoolExecutor(usable_cores()) as pool:
        return np.array(list(track(pool.map(solve, equations), len(equations), "Solving fields")))
