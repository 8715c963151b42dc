"""A trained model: all that is needed to classify another scene."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

from beliefmap.errors import InputError
from beliefmap.evidence import DecisionRules
from beliefmap.features.perceptron import Perceptron
from beliefmap.geo.legend import Legend
from beliefmap.geo.scales import ValueScale
from beliefmap.geo.scene import BandProfile
from beliefmap.geo.staging import staged_file
from beliefmap.model import storage
from beliefmap.model.fusion import Fusion
from beliefmap.model.published import PUBLISHED, Published
from beliefmap.model.shapes import check_shapes, record_fault
from beliefmap.model.shares import ShareEstimator
from beliefmap.model.weights import Weights
from beliefmap.sources.components import Components
from beliefmap.sources.expertise import Expertise
from beliefmap.sources.familiarity import Familiarity
from beliefmap.sources.gaussian import Gaussians
from beliefmap.sources.matching import ModelBase
from beliefmap.sources.network import Network
from beliefmap.sources.signs import Standards
from beliefmap.sources.terrain import TERRAIN


@dataclass(frozen=True, eq=False)
class Model:
    legend: Legend
    bands: BandProfile = field(repr=False)
    components: Components = field(repr=False)
    method: Fusion | Published = field(repr=False)
    expertise: Expertise | None = field(repr=False)
    record: dict[str, Any] = field(repr=False)  # a TrainingRecord

    def __post_init__(self) -> None:
        if self.storable:
            check_shapes(self.legend, self.bands, self.components, self.method, self.expertise)

    @property
    def learned_terrain(self) -> bool:
        return isinstance(self.method, Fusion) and TERRAIN.name in self.method.learners

    @property
    def storable(self) -> bool:
        return not (isinstance(self.method, Fusion) and self.method.own_sources)

    def restyled(self, legend: Legend) -> "Model":
        """The same model, with other codes, names and colours for its classes."""
        record, renamed = deepcopy(self.record), dict(zip(self.legend.names, legend.names, strict=True))
        for entry, code in zip(record["classes"], legend.codes, strict=True):
            entry["code"] = code
        for rule in record.get("rules", []):
            rule["classes"] = [renamed[name] for name in rule["classes"]]
        for site in record.get("validation", {}).get("suspect_sites", []):
            site["label"], site["looks_like"] = renamed[site["label"]], renamed[site["looks_like"]]
        return replace(self, legend=legend, record=record)

    def save(self, path: str | PathLike[str], overwrite: bool = False) -> None:
        if not self.storable:
            raise InputError(UNSTORABLE)
        with staged_file(path, overwrite) as staged:
            storage.write(staged, self, _KINDS)

    @staticmethod
    def load(path: str | PathLike[str]) -> "Model":
        model = storage.read(Path(path), _KINDS)
        if not (isinstance(model, Model) and model.storable):
            raise InputError(f"{path} is not a beliefmap model.")
        if fault := record_fault(model.record, model.legend, model.method, model.expertise):
            raise InputError(f"{path} is damaged: {fault}.")
        return model


UNSTORABLE = (
    "A model with your own sources cannot be saved. They are code, and a model file holds only data, "
    "so that opening one is always safe."
)

# The names of these classes and of their fields are the file format.
_KINDS = (
    *(Model, Legend, BandProfile, ValueScale, Components, Expertise, DecisionRules),
    *(Fusion, Weights, Familiarity, ShareEstimator, Network, Gaussians, Perceptron),
    *(*PUBLISHED.values(), ModelBase, Standards),
)
