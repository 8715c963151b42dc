"""Attribute tables: reading them through pyogrio, and the meaning of their cells."""

import unicodedata
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from beliefmap.errors import InputError

Column = NDArray[Any]
_CONTROLS = dict.fromkeys([*range(32), *range(127, 160)], " ")  # they would act in a terminal, and break XML
TEXT_SUFFIXES = ".csv", ".tsv", ".txt"


@dataclass(frozen=True)
class Table:
    fields: dict[str, Column]
    ids: Column
    shapes: Column | None = None  # Shapely geometries
    crs: Any = None


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    from pyogrio import errors

    try:
        with warnings.catch_warnings(action="ignore"):  # of dropped measures and of rings left open
            yield
    except UnicodeError as error:
        raise InputError(f"{path.name} is not UTF-8 text. Save it with the encoding UTF-8.") from error
    except (errors.DataSourceError, errors.DataLayerError, zipfile.BadZipFile) as error:
        cause = str(error).partition("; It might help")[0]
        raise InputError(
            f"Cannot read {path}: it is damaged, incomplete or of an unknown format. GDAL says: {cause}"
        ) from error


def _address(path: Path) -> str:
    """What GDAL must be given to open the file."""
    suffix = path.suffix.lower()
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path} is empty.")
    if suffix == ".zip":  # GDAL does not look inside a zipped folder
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name.lower().endswith(".shp") and "__MACOSX" not in name]
        if len(folders := {name.rpartition("/")[0] for name in names}) == 1:
            return f"/vsizip/{path}/{folders.pop()}"
    if suffix == ".shp":  # GDAL reads the missing end as features with no geometry
        with path.open("rb") as file:
            if 2 * int.from_bytes(file.read(28)[24:]) > path.stat().st_size:
                raise InputError(f"Cannot read {path}: it is damaged or truncated, being shorter than its header says.")
    # pyogrio takes "!" for the end of an archive's name, except in one of GDAL's own addresses.
    address = f"/vsisubfile/0,{path}" if "!" in str(path) else str(path)
    return f"CSV:{address}" if suffix in TEXT_SUFFIXES and address == str(path) else address


def list_layers(path: Path) -> list[str]:
    """The layers with geometry, or else the plain tables."""
    import pyogrio

    with _reading(path):
        layers = pyogrio.list_layers(_address(path))
    if not len(layers):
        raise InputError(f"{path.name} holds no features.")
    return [name for name, geometry in layers if geometry] or [name for name, _ in layers]


def read_table(path: Path, layer: str | None = None) -> Table:
    import shapely
    from pyogrio.raw import read

    with _reading(path):
        meta, ids, shapes, columns = read(
            _address(path),
            layer=layer,
            encoding="utf-8" if path.suffix.lower() in TEXT_SUFFIXES else None,
            force_2d=True,
            return_fids=True,
            datetime_as_string=True,
        )
        shapes = None if shapes is None else shapely.from_wkb(shapes, on_invalid="fix")
    return Table(
        {name.strip(): column for name, column in zip(meta["fields"], columns, strict=True)}, ids, shapes, meta["crs"]
    )


def find_column(fields: Mapping[str, Column], *names: str) -> str | None:
    """The first of `names` that is a column, in any case."""
    spelled = {name_key(field): field for field in fields}
    return next(
        (name if name in fields else spelled[name_key(name)] for name in names if name_key(name) in spelled), None
    )


def texts(column: Iterable[Any]) -> Column:
    """Each cell as tidy text: "" for a null, and "3" for 3.0."""
    cells = column.tolist() if isinstance(column, np.ndarray) else column
    return np.array([_text(cell) for cell in cells], object)


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return "" if np.isnan(cell) else f"{cell:.15g}"
    return "" if cell is None else unicodedata.normalize("NFC", " ".join(str(cell).translate(_CONTROLS).split()))


def number(text: str) -> float | None:
    """The number that a cell spells, with a decimal point or comma."""
    try:
        value = float(text.replace(",", ".").replace("−", "-").replace("_", " "))
    except ValueError:
        return None
    return value if isfinite(value) else None


def name_key(name: object) -> str:
    """What two spellings of one class share: "Forest" and "forest ", or "3" and "3.0"."""
    text = _text(name)
    value = number(text)
    return text.casefold() if value is None else f"{value + 0:.15g}"


def as_list(values: Any) -> list[object]:
    """No value, one or several, as a list."""
    return [] if values is None else [values] if np.isscalar(values) else list(values)


def listed(items: Iterable[object], most: int = 12) -> str:
    words = [str(item) for item in items]
    return ", ".join(words[:most]) + (f" and {len(words) - most} more" if len(words) > most else "")
