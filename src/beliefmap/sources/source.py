"""A learned source of evidence: some features of a block, and a way of learning classes from them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from beliefmap.compiled import Floats
from beliefmap.sources.block import Block
from beliefmap.sources.network import fit_network
from beliefmap.sources.samples import Samples


class Learner(Protocol):
    def probabilities(self, features: Floats) -> Floats:
        """(classes, ...) from (features, ...), as if the classes were equally common. NaN where a feature is."""


@dataclass(frozen=True)
class Source:
    """`features` turns a block into (features, rows, columns), at full, half or quarter resolution.

    Where they are NaN the source abstains. They may depend on pixels up to 32 away.
    """

    name: str
    features: Callable[[Block], Floats]
    fit: Callable[[Floats, Samples], Learner] = fit_network

    @classmethod
    def of_classifier(
        cls, classifier: Any, name: str | None = None, features: Callable[[Block], Floats] | None = None
    ) -> "Source":
        """Any scikit-learn classifier with `predict_proba`, on the bands unless other features are given."""
        return cls(name or type(classifier).__name__, features or _bands, partial(_Borrowed.fit, classifier))


def _bands(block: Block) -> Floats:
    return block.bands


@dataclass(frozen=True)
class _Borrowed:
    classifier: Any

    @classmethod
    def fit(cls, classifier: Any, features: Floats, samples: Samples) -> "_Borrowed":
        from sklearn.base import clone

        classifier = clone(classifier)
        unseeded = [name for name, value in classifier.get_params().items() if "random_state" in name and value is None]
        classifier.set_params(**dict.fromkeys(unseeded, samples.seed))
        # Not every classifier takes weights, so the classes are balanced by drawing. Each must appear.
        chosen = np.hstack([samples.draw(len(samples)), np.unique(samples.classes, return_index=True)[1]])
        return cls(classifier.fit(features.T[chosen], samples.classes[chosen]))

    def probabilities(self, features: Floats) -> Floats:
        known = np.isfinite(features).all(axis=0)
        result = np.full((len(self.classifier.classes_), *known.shape), np.nan, np.float32)
        if known.any():
            result[:, known] = self.classifier.predict_proba(features[:, known].T).T
        return result
