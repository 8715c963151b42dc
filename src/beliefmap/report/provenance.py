"""Which files a run read, so that they can be found again and known to be unchanged."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PureWindowsPath

from beliefmap.errors import InputError
from beliefmap.geo.rasters import companions
from beliefmap.model.record import InputRecord, Role


def describe_input(role: Role, paths: Sequence[Path], name: str | None = None) -> InputRecord:
    """The record of a file, or of an array if there are no `paths`."""
    if not paths:
        return {"role": role, "name": name or role, "path": None, "size": None, "digest": None}
    path = paths[0].absolute()
    files = companions(path)
    size = sum(file.stat().st_size for file in files)
    return {"role": role, "name": name or path.name, "path": str(path), "size": size, "digest": _digest(files)}


def unchanged_path(entry: InputRecord, folder: Path) -> Path:
    """An input of the result in `folder`: where it was read, or else where it went if it moved with the result."""
    if entry["path"] is None:
        raise InputError(
            f"The {entry['role']} was given in memory, so it cannot be read again. "
            "Pass `explain` the result that `map` or `classify` returned."
        )
    path = Path(entry["path"])
    for place in (path, *_places_around(folder, entry["path"])):
        if os.access(place, os.F_OK) and _digest(companions(place)) == entry["digest"]:
            return place
    if path.exists():
        raise InputError(f"The {entry['role']} {path} has changed since the map was made. Make the map again.")
    raise InputError(f"The {entry['role']} is no longer at {path}. Put it back, or make the map again.")


def _places_around(folder: Path, path: str) -> Iterator[Path]:
    """Each ending of `path`, under the folder and under each folder above it."""
    parts = PureWindowsPath(path).parts  # splits at either kind of slash
    return (base.joinpath(*parts[start:]) for base in (folder, *folder.parents) for start in range(1, len(parts)))


def _digest(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
