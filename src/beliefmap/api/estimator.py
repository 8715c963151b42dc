"""Patch classification as a scikit-learn estimator."""

from collections.abc import Iterable
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from beliefmap.compiled import Floats
from beliefmap.errors import InputError
from beliefmap.evidence import DecisionRules, Judgement, judge
from beliefmap.features.fractal import ESTIMATORS
from beliefmap.geo.patches import Patch, read_patch
from beliefmap.geo.rasters import RasterLike
from beliefmap.model.patches import Evidence
from beliefmap.model.patches.fusion import PatchFusion
from beliefmap.model.patches.published import SIGN_RULES, SOLVERS, PatchJiaLi, PatchZheng
from beliefmap.model.patches.scale import Scale
from beliefmap.notes import collect_notes

CHOICES = {"method": ("fusion", "jia-li", "zheng"), "fractal": ESTIMATORS, "solver": SOLVERS, "signs": SIGN_RULES}


class PatchClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Give one class to each patch, by fusing the evidence of several sources.

    A patch is an image file, or an array of (rows, cols), (bands, rows, cols) or (rows, cols, bands).
    Patches may differ in size.

    Parameters
    ----------
    method : "fusion", "jia-li" or "zheng"
    fractal : "brownian" or "boxes", the estimator of the fractal dimension in `jia-li`
    solver : "genetic" or "least-squares", for the Markov field in `zheng`
    signs : "stable" or "literal", the signs that `zheng` compares
    lead, ignorance : the decision rules' thresholds t1 and t2, which only `judge` applies
    seed : fixes every random choice
    """

    def __init__(
        self,
        method: str = "fusion",
        *,
        fractal: str = "brownian",
        solver: str = "genetic",
        signs: str = "stable",
        lead: float = DecisionRules.lead,
        ignorance: float = DecisionRules.ignorance,
        seed: int = 0,
    ) -> None:
        self.method = method
        self.fractal = fractal
        self.solver = solver
        self.signs = signs
        self.lead = lead
        self.ignorance = ignorance
        self.seed = seed

    @collect_notes()
    def fit(self, X: Iterable[RasterLike], y: ArrayLike) -> Self:
        """Learn from patches and their classes, which may be names or numbers."""
        self._check_settings()
        patches = _read(X)
        if np.shape(y) != (len(patches),):
            raise InputError(f"Give one class for each of the {len(patches)} patches, not an array of {np.shape(y)}.")
        names, classes = np.unique(np.asarray(y), return_inverse=True)
        if len(names) < 2:
            raise InputError(f"Every training patch is of the class {str(names[0])!r}. Give two classes or more.")
        scale = Scale.of(patches)
        examples = scale.apply(patches), classes, len(names)
        self.model_: PatchFusion | PatchJiaLi | PatchZheng
        match self.method:
            case "jia-li":
                self.model_ = PatchJiaLi.fit(*examples, self.fractal)
            case "zheng":
                self.model_ = PatchZheng.fit(*examples, self.solver, self.signs, self.seed)
            case _:
                self.model_ = PatchFusion.fit(*examples, self.seed)
        self.classes_, self.scale_ = names, scale
        return self

    @collect_notes()
    def evidence(self, X: Iterable[RasterLike]) -> Evidence:
        """Each source's masses and the fused ones, as (classes + 1, patches) with Θ last."""
        check_is_fitted(self)
        return self.model_.evidence(self.scale_.apply(_read(X)))

    def judge(self, X: Iterable[RasterLike]) -> Judgement:
        """Apply the decision rules. The result's `classes` index `classes_`, and are -1 for undecided patches."""
        evidence = self.evidence(X)
        return judge(evidence.fused, evidence.conflict, self.rules, forced=False)

    def predict_proba(self, X: Iterable[RasterLike]) -> Floats:
        """The pignistic probabilities, as (patches, classes)."""
        return self.evidence(X).fused.pignistic.T

    def predict(self, X: Iterable[RasterLike]) -> NDArray[Any]:
        """The likeliest class of each patch, however doubtful."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    @property
    def rules(self) -> DecisionRules:
        return DecisionRules(self.lead, self.ignorance)

    def _check_settings(self) -> None:
        for setting, choices in CHOICES.items():
            if (value := getattr(self, setting)) not in choices:
                raise InputError(f"For patches, {setting} must be one of {', '.join(choices)}, not {value!r}.")
        if not (0 <= self.lead <= 1 and 0 <= self.ignorance <= 1):
            raise InputError(f"lead and ignorance must lie between 0 and 1, not {self.lead} and {self.ignorance}.")


def _read(sources: Iterable[RasterLike]) -> list[Patch]:
    if isinstance(sources, str | PathLike):
        raise InputError(f"Give a list of patches, even of one: [{str(sources)!r}].")
    patches = [read_patch(source, position) for position, source in enumerate(sources)]
    if not patches:
        raise InputError("There are no patches. Give a list of image files or arrays.")
    return patches
