"""What a model remembers of its training, to be repeated in the report of every map that it makes."""

from typing import Any, Literal, NotRequired, TypedDict

Role = Literal["image", "dem", "layer", "mask", "labels", "rules", "map", "confusion"]


class InputRecord(TypedDict):
    """A file that the run read. An array given in memory has no path, size or digest."""

    role: Role
    name: str
    path: str | None
    size: int | None
    digest: str | None


class TrainedClassRecord(TypedDict):
    """What a model knows of a class before any scene is mapped."""

    code: int
    sites: int
    training_pixels: int
    assessable: bool


class AcceptanceRecord(TypedDict):
    """The accuracy of the surest `share` of the held-out pixels."""

    share: float
    accuracy: float


class SourceRecord(TypedDict):
    """The held-out accuracy of one source alone, and of the fusion without it."""

    name: str
    alone: float
    without: float | None
    weight: float | None
    discount: float | None


class SuspectRecord(TypedDict):
    """A training site that, when held out, looks like another class."""

    site: str
    label: str
    looks_like: str
    probability: float
    x: float
    y: float


class ValidationRecord(TypedDict):
    """Figures from held-out sites, with classes weighed equally. The rows of `confusion` are the labels."""

    folds: int
    accuracy: float
    forest_accuracy: float | None
    confusion: list[list[int]]
    acceptance: list[AcceptanceRecord]
    sources: list[SourceRecord]
    suspect_sites: list[SuspectRecord]


class RuleRecord(TypedDict):
    line: int
    text: str
    classes: list[str]
    reliability: float | None
    holds_pixels: int
    violated_pixels: int
    changed_pixels: int
    training_pixels: int
    contradicting_pixels: int


class TrainingRecord(TypedDict):
    method: str
    inputs: list[InputRecord]
    settings: dict[str, Any]
    notes: list[str]
    classes: list[TrainedClassRecord]
    validation: NotRequired[ValidationRecord]
    rules: NotRequired[list[RuleRecord]]
