"""The contents of `report.json`: what a run read, assumed and found."""

import json
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict, cast

from beliefmap.errors import InputError

FORMAT = 1
RECORD_FILE = "report.json"
PAGE_FILE = "report.html"
MEASURES = ("confidence", "belief", "plausibility", "ignorance", "conflict")

Role = Literal["image", "dem", "layer", "mask", "labels", "rules", "map", "confusion"]


class GridRecord(TypedDict):
    height: int
    width: int
    crs: str | None
    transform: list[float]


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


class ClassRecord(TypedDict):
    code: int
    name: str
    colour: str
    pixels: int
    area_ha: float | None
    sites: NotRequired[int]
    training_pixels: NotRequired[int]
    assessable: NotRequired[bool]
    share: NotRequired[float]
    claim: NotRequired[float]


class UndecidedRecord(TypedDict):
    code: int
    pixels: int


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


class ValidationRecord(TypedDict, total=False):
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


class Record(TypedDict, total=False):
    """Filled in as a run goes. A finished run has every key but `validation` and `rules`, which are optional."""

    format: int
    version: str
    method: str
    grid: GridRecord
    inputs: list[InputRecord]
    settings: dict[str, Any]
    notes: list[str]
    classes: list[ClassRecord]
    undecided: UndecidedRecord
    doubt: dict[str, int]
    validation: ValidationRecord
    rules: list[RuleRecord]


def read_record(folder: str | PathLike[str]) -> Record:
    """Read a result folder's record. It is written last, so a folder without one is incomplete."""
    folder = Path(folder)
    path = folder / RECORD_FILE
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that `map`, `classify` or `fuse` wrote.")
    if not path.is_file():
        raise InputError(f"{folder} has no {RECORD_FILE}, so it is not a finished result. Make the map again.")
    try:
        record = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}). Make the map again.") from error
    if not isinstance(record, dict) or not {"format", "grid", "classes"} <= record.keys():
        raise InputError(f"{path} was not written by beliefmap.")
    if record["format"] != FORMAT:
        raise InputError(f"{path} has format {record['format']}, and this version reads {FORMAT}. Upgrade beliefmap.")
    return cast(Record, record)


def write_record(folder: Path, record: Record) -> None:
    (folder / RECORD_FILE).write_text(json.dumps(record, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
