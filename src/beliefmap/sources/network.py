"""A small neural network as a classifier: trained by scikit-learn, run from plain arrays."""

import warnings
from dataclasses import dataclass

import numpy as np

from beliefmap.compiled import Floats, Integers
from beliefmap.features.perceptron import Perceptron
from beliefmap.sources.scores import balanced, softmax, standardise


@dataclass(frozen=True)
class Network:
    layers: Perceptron

    def probabilities(self, features: Floats) -> Floats:
        return softmax(self.layers.outputs(features))


def fit_network(
    rows: Floats,
    classes: Integers,
    class_count: int,
    weights: Floats | None = None,
    hidden: int = 32,
    alpha: float = 1.0,
    seed: int = 0,
    steps: int = 60,
) -> Network:
    """Fit one hidden layer to (samples, features) rows, with every class counting equally."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    standard, mean, spread = standardise(rows)
    learner = MLPClassifier((hidden,), solver="lbfgs", alpha=alpha, max_iter=steps, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early is part of the regularisation
        learner.fit(standard.astype(np.float32), classes, sample_weight=balanced(classes, weights).astype(np.float32))
    (first, second), (first_bias, second_bias) = learner.coefs_, learner.intercepts_
    first = first / spread[:, None]
    if second.shape[1] == 1:  # two classes come as one log ratio
        second, second_bias = np.hstack([-second, second]) / 2, np.hstack([-second_bias, second_bias]) / 2
    known = np.eye(class_count)[learner.classes_]
    unseen = -30 * (1 - known.sum(axis=0))
    return Network(Perceptron((first, second @ known), (first_bias - mean @ first, second_bias @ known + unseen)))
