"""Attribute tables: reading them through pyogrio, and the meaning of their cells."""

import unicodedata
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from beliefmap.errors import InputError

Column = NDArray[Any]
BLANKS = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "None"}  # as R, Excel, Python and QGIS write them
_CONTROLS = dict.fromkeys([*range(32), *range(127, 160)], " ")  # they would act in a terminal, and break XML
TEXT_SUFFIXES = ".csv", ".tsv", ".txt"
KML_SUFFIXES = ".kml", ".kmz"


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
    except InputError:
        raise
    except (errors.DataSourceError, errors.DataLayerError, zipfile.BadZipFile, ValueError) as error:
        cause = str(error).partition("; It might help")[0]
        raise InputError(
            f"Cannot read {path}: it is damaged, incomplete or of an unknown format. GDAL says: {cause}"
        ) from error


def _address(path: Path) -> str:
    """What GDAL must be given to open the file."""
    suffix = path.suffix.lower()
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path} is empty.")
    if suffix == ".zip":
        return f"/vsizip/{path}/{_zipped_dataset(path)}"
    if suffix == ".shp":
        if not any(path.with_suffix(index).exists() for index in (".shx", ".SHX")):
            raise InputError(f"{path.name} is incomplete. A shapefile needs its .shx, .dbf and .prj files beside it.")
        with path.open("rb") as file:  # GDAL reads the missing end as features with no geometry
            if 2 * int.from_bytes(file.read(28)[24:]) > path.stat().st_size:
                raise InputError(f"Cannot read {path}: it is damaged or truncated, being shorter than its header says.")
    # pyogrio takes "!" for the end of an archive's name, except in one of GDAL's own addresses.
    address = f"/vsisubfile/0,{path}" if "!" in str(path) else str(path)
    return f"CSV:{address}" if suffix in TEXT_SUFFIXES and address == str(path) else address


def _zipped_dataset(path: Path) -> str:
    """Where in an archive its features are, since GDAL looks in no folder and at no file among others."""
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if "__MACOSX" not in name]
    folders = {name.rpartition("/")[0] for name in names if name.lower().endswith((".shp", ".gdbtable", ".tab"))}
    files = {name for name in names if name.lower().endswith((".gpkg", ".geojson", ".fgb", ".gml", ".kml"))}
    found = sorted(folders or files or names)
    if len(found) != 1 or found[0].lower().endswith((".tif", ".tiff")):
        raise InputError(
            f"Unpack {path.name}, and give the file that you mean. It holds: {listed(found) or 'nothing'}."
        )
    return found[0]


def is_kml(path: Path) -> bool:
    with _reading(path):
        return _address(path).lower().endswith(KML_SUFFIXES)


def has_features(path: Path) -> bool:
    import pyogrio

    with suppress(InputError), _reading(path):  # a file with only a raster does not open
        return any(geometry for _, geometry in pyogrio.list_layers(_address(path)))
    return False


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
    if path.suffix.lower() in TEXT_SUFFIXES:
        _check_quotes(path, len(ids))
    return Table(named_columns(meta["fields"], columns), ids, shapes, meta["crs"])


def _check_quotes(path: Path, rows: int) -> None:
    """GDAL stops, without a word, at a quotation mark that is never closed."""
    text = path.read_bytes()
    if text.count(b'"') % 2 and sum(1 for line in text.splitlines() if line.strip()) > rows + 1:
        raise InputError(f"In {path.name}, row {rows + 1} opens a quotation mark that is never closed.")


def named_columns(headers: Iterable[object], columns: Iterable[Column]) -> dict[str, Column]:
    """The columns by name. Namesakes become class and class_2, so that neither hides the other."""
    return dict(zip(numbered([str(header).strip() for header in headers]), columns, strict=True))


def numbered(names: Sequence[str]) -> tuple[str, ...]:
    """The names, with _2, _3 and so on after those that repeat."""
    unique: dict[str, None] = {}
    for name in names:
        choices = (name if repeat == 1 else f"{name}_{repeat}" for repeat in range(1, len(names) + 1))
        unique[next(choice for choice in choices if choice not in unique)] = None
    return tuple(unique)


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
