"""Checking that a model's arrays fit together. A checksum shows only that a file is as its author wrote it."""

from collections.abc import Iterator

from beliefmap.features.perceptron import Perceptron
from beliefmap.geo.legend import Legend
from beliefmap.geo.scene import BandProfile
from beliefmap.model.fusion import SOURCES, Fusion
from beliefmap.model.published import Icare, JiaLi, Published, Zheng
from beliefmap.sources.components import Components
from beliefmap.sources.expertise import Expertise
from beliefmap.sources.gaussian import Gaussians
from beliefmap.sources.neighbours import NEIGHBOURS
from beliefmap.sources.network import Network
from beliefmap.sources.source import Learner


def check_shapes(
    legend: Legend, bands: BandProfile, components: Components, method: Fusion | Published, expertise: Expertise | None
) -> None:
    """Raise ValueError unless all parts agree on the numbers of bands, components, classes and sources."""
    count, classes, features = len(bands.names), len(legend), components.axes.shape[1] - 1
    agreements = [
        isinstance(method, Fusion | Published),
        len(legend.names) == len(legend.colours) == classes,
        bands.scale.quantiles.shape == (5, count) and len(bands.scale.examples) == count,
        components.low.shape == components.high.shape == components.mean.shape == components.spread.shape == (count,),
        components.correlation.shape == (count, count) and components.axes.shape == (count, features + 1),
    ]
    if expertise:
        agreements.append(expertise.reliabilities.shape[1:] == expertise.removed.shape == (classes,))
    match method:
        case Fusion():
            agreements += _fusion_agrees(method, classes, features)
        case JiaLi():
            agreements += [base.means.shape == base.deviations.shape == (classes,) for base in method.bases.values()]
        case Zheng():
            standards = method.standards
            agreements.append(
                standards.parameters.shape == standards.counted.shape and len(standards.counted) == classes
            )
        case Icare():
            agreements.append(_ends(method.network.layers) == (features, classes))
    if not all(agreements):
        raise ValueError("The model's arrays do not fit together.")


def _fusion_agrees(fusion: Fusion, classes: int, components: int) -> Iterator[bool]:
    weights, shares, familiarity = fusion.weights, fusion.shares, fusion.familiarity
    yield fusion.learners.keys() <= {source.name for source in SOURCES}
    yield from (_scores(learner, classes) for learner in (*fusion.learners.values(), familiarity.spectra))
    yield weights.exponents.shape == weights.discounts.shape == (len(fusion.learners) + len(NEIGHBOURS),)
    yield weights.offsets.shape == shares.drawn.shape == (classes,)
    yield [len(probabilities) for probabilities in shares.recognised] == [classes] * classes
    features = len(familiarity.examples)
    yield familiarity.examples.shape[1:-1] == (classes,)
    yield _ends(familiarity.whitening) == (features, features) and _ends(familiarity.scene_odds) == (features, 2)
    yield familiarity.spectra.whitening.sizes[0] == components


def _scores(learner: Learner, classes: int) -> bool:
    if isinstance(learner, Gaussians):
        features, offsets = _ends(learner.whitening)
        return learner.log_volumes.shape == (classes,) and offsets == features * classes
    return isinstance(learner, Network) and learner.layers.sizes[-1] == classes


def _ends(network: Perceptron) -> tuple[int, int]:
    return network.sizes[0], network.sizes[-1]
