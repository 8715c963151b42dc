"""Checking that a model's parts fit together. A checksum shows only that a file is as its author wrote it."""

from collections.abc import Iterator
from typing import Any

from beliefmap.features.perceptron import Perceptron
from beliefmap.geo.legend import Legend
from beliefmap.geo.scene import BandProfile
from beliefmap.model.fusion import SOURCES, UNTAUGHT, Fusion
from beliefmap.model.published import PUBLISHED, Icare, JiaLi, Published, Zheng
from beliefmap.model.record import TrainingRecord
from beliefmap.model.schema import faults
from beliefmap.sources.components import Components
from beliefmap.sources.expertise import Expertise
from beliefmap.sources.gaussian import Gaussians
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


def record_fault(record: Any, legend: Legend, method: Fusion | Published, expertise: Expertise | None) -> str | None:
    """What keeps a stored record from describing the training of this model, if anything."""
    if fault := next(faults(record, TrainingRecord, "record"), None):
        return fault
    rules, validation = record.get("rules", []), record.get("validation")
    names = {name for rule in rules for name in rule["classes"]}
    agreements = [
        type(method) is {"fusion": Fusion, **PUBLISHED}.get(record["method"]),
        tuple(entry["code"] for entry in record["classes"]) == legend.codes,
        len(rules) == (len(expertise.reliabilities) if expertise else 0),
    ]
    if validation:
        names.update(site[key] for site in validation["suspect_sites"] for key in ("label", "looks_like"))
        agreements.append([len(row) for row in validation["confusion"]] == [len(legend)] * len(legend))
    return None if all(agreements) and names <= set(legend.names) else "its record is of another model"


def _fusion_agrees(fusion: Fusion, classes: int, components: int) -> Iterator[bool]:
    weights, shares, familiarity = fusion.weights, fusion.shares, fusion.familiarity
    yield fusion.learners.keys() <= {source.name for source in SOURCES}
    yield from (_scores(learner, classes) for learner in (*fusion.learners.values(), familiarity.spectra))
    yield weights.exponents.shape == weights.discounts.shape == (len(fusion.learners) + len(UNTAUGHT),)
    yield weights.offsets.shape == shares.drawn.shape == (classes,)
    yield shares.held_out.shape[:-1] == (classes, classes)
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
