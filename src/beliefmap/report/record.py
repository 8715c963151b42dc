"""The contents of `report.json`: what a run read, assumed and found."""

import json
from os import PathLike
from pathlib import Path
from typing import Any, NotRequired, TypedDict, cast

from beliefmap.errors import InputError
from beliefmap.model.record import InputRecord, RuleRecord, ValidationRecord
from beliefmap.model.schema import faults

FORMAT = 1
RECORD_FILE = "report.json"
PAGE_FILE = "report.html"
MEASURES = ("confidence", "belief", "plausibility", "ignorance", "conflict")
_NEEDED = ("method", "grid", "classes", "undecided", "doubt")  # by every reader


class GridRecord(TypedDict):
    height: int
    width: int
    crs: str | None
    transform: list[float]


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
    if not isinstance(record, dict) or not isinstance(record.get("format"), int):
        raise InputError(f"{path} was not written by beliefmap.")
    if record["format"] != FORMAT:
        raise InputError(f"{path} has format {record['format']}, and this version reads {FORMAT}. Upgrade beliefmap.")
    missing = [f"report.{key} is missing" for key in _NEEDED if not record.get(key)]
    if found := missing or list(faults(record, Record, "report")):
        raise InputError(f"{path} is damaged ({found[0]}). Make the map again.")
    return cast(Record, record)


def write_record(folder: Path, record: Record) -> None:
    (folder / RECORD_FILE).write_text(json.dumps(record, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
