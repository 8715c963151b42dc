"""How unlike the training sites a place is. Class probabilities cannot tell: they always add up to 1."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from beliefmap.compiled import Floats, Integers
from beliefmap.evidence.mass import class_sum
from beliefmap.features.perceptron import Perceptron
from beliefmap.sources.gaussian import Gaussians, class_moments, fit_gaussians
from beliefmap.sources.network import fit_network
from beliefmap.sources.samples import Samples
from beliefmap.sources.scores import softmax, standardise

LIKENESS = "likeness to the sites"
_EXAMPLES, _LEAST_EXAMPLES = 256, 8  # in all, and for a class
_USUAL_LOG_ODDS = -4.3  # of a typical held-out site: an unfamiliarity of just over 1 %
_KNEE = _USUAL_LOG_ODDS + 1
_CHUNK = 1600  # cells whose distances stay in the cache


@dataclass(frozen=True)
class Familiarity:
    """The log odds that a place is unlike a class grow with

        log d² − ½ log(1 + r²) + 0.3 log(density in the scene / density in the sites)

    d is the distance to the class's nearest example and r to the scene's mean, in within-class deviations. Examples
    thin out far from the mean, which r allows for. The last term finds cover that is common, but has no sites.
    """

    whitening: Perceptron
    examples: Floats  # (features, classes, examples), whitened
    scene_odds: Perceptron
    spectra: Gaussians
    usual_distance: float  # from `spectra`: nearly all training pixels are this close to their class
    offset: float = 0.0
    scale: float = 1.0

    @classmethod
    def fit(cls, features: Floats, spectra: Floats, samples: Samples, scene: Floats) -> Self:
        """Learn from the (features, n) and spectra of the samples, and the features of pixels all over the scene."""
        rows, _, spread = standardise(features.T)
        within = class_moments(rows, samples)[1].mean(axis=0)
        deviations = np.sqrt(np.diag(within) + 1e-4)
        variances, axes = np.linalg.eigh((within / np.outer(deviations, deviations) + np.eye(len(within))) / 2)
        axes = axes / np.sqrt(variances) / (deviations * spread)[:, None]
        whitening = Perceptron((axes,), (-scene.mean(axis=1) @ axes,))

        count = max(_EXAMPLES // samples.class_count, _LEAST_EXAMPLES)
        members = [np.flatnonzero(samples.classes == index) for index in range(samples.class_count)]
        by_site = [own[samples.sites[own].argsort(kind="stable")] for own in members]
        chosen = np.array([own[np.linspace(0, len(own) - 1, count).astype(int)] for own in by_site])

        drawn = samples.draw(scene.shape[1])
        groups = (
            np.arange(2 * len(drawn)) % samples.site_count
        )  # equal weights, and as much decay as the sites call for
        origins = Samples(np.repeat([0, 1], len(drawn)), groups, 2, samples.seed)
        scene_odds = fit_network(np.hstack([features[:, drawn], scene]), origins, decay=0.5).layers

        gaussians = fit_gaussians(spectra, samples, pooling=0.2, floor=1e-3)
        usual = np.quantile(gaussians.distances(spectra)[samples.classes, np.arange(len(samples))], 0.95)
        return cls(whitening, whitening.outputs(features[:, chosen]), scene_odds, gaussians, max(float(usual), 1))

    def calibrated(self, held_out: Floats) -> Self:
        """Set the scale by the log odds that held-out samples got for their own classes."""
        low, middle, high = np.quantile(held_out, [0.16, 0.5, 0.84])
        scale = 1 / float(np.clip((high - low) / 2, 0.3, 1.5))
        return replace(self, offset=_USUAL_LOG_ODDS - scale * float(middle), scale=scale)

    def log_odds(self, features: Floats) -> Floats:
        """(classes, ...) from (features, ...)."""
        points = self.whitening.outputs(features).reshape(len(features), -1)
        radii = class_sum(np.square(points))
        squares = np.empty((self.examples.shape[1], len(radii)), np.float32)
        for start in range(0, len(radii), _CHUNK):
            part = slice(start, start + _CHUNK)
            nearness = self._nearness.outputs(points[:, part])
            squares[:, part] = nearness.reshape(*self.examples.shape[1:], -1).min(axis=1)
        sites, scene = self.scene_odds.outputs(features).reshape(2, -1)
        odds = (
            np.log(np.maximum(squares + radii, 0) + 0.1) - 0.5 * np.log(1 + radii) + 0.3 * np.clip(scene - sites, -3, 3)
        )
        return np.asarray(self.offset + self.scale * odds).reshape(-1, *features.shape[1:])

    @cached_property
    def _nearness(self) -> Perceptron:
        """|x − e|² for each example e, less |x|²."""
        examples = self.examples.reshape(len(self.examples), -1)
        return Perceptron((-2 * examples,), (np.square(examples).sum(axis=0),))

    def unfamiliarity(self, log_odds: Floats, spectra: Floats, classes: Integers) -> Floats:
        """From 0 to just under 1, so that a best class always remains.

        Surroundings are also strange along every boundary that no site straddles. So far beyond the held-out sites the
        odds level off, unless the pixel's own spectrum is strange for its class too: then they climb steeply.
        """
        odds = np.minimum(log_odds, _KNEE)
        strange = log_odds > _KNEE
        excess = log_odds[strange] - _KNEE
        distances = np.take_along_axis(self.spectra.distances(spectra[:, strange]), classes[strange][None], axis=0)[0]
        spectral_excess = 2 * np.log(np.maximum(distances / self.usual_distance, 1))
        odds[strange] += excess / (1 + excess) + 2 * np.minimum(excess, spectral_excess)
        return np.asarray(1 / (1 + np.exp(-odds.clip(-20, 6))))


def likeness(log_odds: Floats) -> Floats:
    """Class probabilities from the nearest examples, which know the odd corners that a network smooths over."""
    return softmax(-2 * log_odds)


def temper(probabilities: Floats, log_odds: Floats) -> tuple[Floats, Floats]:
    """The fused probabilities with every source's weight multiplied by a factor, and that factor.

    It is below 1 in places unlike the sites, where the sources only guess. Those places then go to the common classes,
    whose variety the sites cover least.
    """
    strangeness = np.clip(class_sum(log_odds * probabilities) - _USUAL_LOG_ODDS, -3, 3)
    factor = np.exp(0.06 - 0.2 * strangeness)  # 0.06, since scenes are on the whole stranger than held-out sites
    return softmax(np.log(probabilities) * factor), factor
