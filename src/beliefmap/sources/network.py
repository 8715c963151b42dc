"""A small neural network as a classifier: trained by scikit-learn, run from plain arrays."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from beliefmap.compiled import Floats, Integers
from beliefmap.features.perceptron import Perceptron
from beliefmap.sources.samples import Samples
from beliefmap.sources.scores import softmax, standardise

_STEPS = 30
_LEAST_BLENDS = 1500


@dataclass(frozen=True)
class Network:
    layers: Perceptron

    def probabilities(self, features: Floats) -> Floats:
        return softmax(self.layers.outputs(features))

    def expecting(self, shares: Floats | Integers) -> "Network":
        """The network for classes that occur in these proportions, not equally."""
        hidden, output = self.layers.biases
        return Network(Perceptron(self.layers.weights, (hidden, output + np.log(shares))))

    @classmethod
    def average(cls, networks: Sequence["Network"]) -> "Network":
        """One network whose log scores are the mean of theirs: their hidden layers, side by side."""
        first, second = zip(*(network.layers.weights for network in networks), strict=True)
        first_biases, second_biases = zip(*(network.layers.biases for network in networks), strict=True)
        weights = np.hstack(first), np.vstack(second) / len(networks)
        return cls(Perceptron(weights, (np.hstack(first_biases), np.mean(second_biases, axis=0))))


def fit_network(features: Floats, samples: Samples, decay: float = 0.7, blend: bool = False) -> Network:
    """Fit one hidden layer. The weight decay fades as sites are added.

    Sites are drawn in pure areas, but scenes are full of mixed pixels. With `blend`, half the teaching is on mixtures
    of two samples, labelled by the larger part, so that no third class claims what lies between two.
    """
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    rows, mean, spread = standardise(features.T)
    classes, weights = samples.classes, samples.weights
    if blend:
        count = max(len(samples), _LEAST_BLENDS)
        major, minor = samples.draw(2 * count).reshape(2, count)
        parts = np.random.default_rng(samples.seed + 1).uniform(0, 0.5, (count, 1))
        rows = np.vstack([rows, rows[major] + parts * (rows[minor] - rows[major])])
        classes = np.hstack([classes, classes[major]])
        weights = np.hstack([weights, np.full(count, len(samples) / count)])

    hidden, penalty = min(max(16, samples.class_count), 48), decay * weights.sum() / samples.site_count
    learner = MLPClassifier((hidden,), solver="lbfgs", alpha=penalty, max_iter=_STEPS, random_state=samples.seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early is part of the regularisation
        learner.fit(rows.astype(np.float32), classes, sample_weight=weights.astype(np.float32))

    (first, second), (first_bias, second_bias) = learner.coefs_, learner.intercepts_
    first = first / spread[:, None]
    if second.shape[1] == 1:  # two classes come as one log ratio
        second, second_bias = np.hstack([-second, second]) / 2, np.hstack([-second_bias, second_bias]) / 2
    return Network(Perceptron((first, second), (first_bias - mean @ first, second_bias)))
