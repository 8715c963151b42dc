"""The model file: arrays in safetensors, and how they fit together as JSON. Loading one never runs its contents."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from beliefmap.errors import InputError

FORMAT = 1
_KEY = "beliefmap"

Arrays = dict[str, NDArray[Any]]


def write(path: Path, value: object, kinds: Iterable[type]) -> None:
    """Store a tree of plain values, arrays, and dataclasses of the given `kinds`."""
    arrays: Arrays = {}
    tree = _flatten(value, arrays, set(kinds))
    header = {"format": FORMAT, "checksum": _checksum(tree, arrays), "model": tree}
    path.write_bytes(save(arrays, {_KEY: json.dumps(header)}))


def read(path: Path, kinds: Iterable[type]) -> Any:
    if not path.is_file():
        raise InputError(f"There is no model file {path}.")
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})[_KEY])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (it is no dict)
        if header["format"] > FORMAT:
            raise InputError(
                f"{path} is from a newer beliefmap: it has format {header['format']}, and this version reads up to "
                f"{FORMAT}. Upgrade beliefmap."
            )
        if header["checksum"] != _checksum(header["model"], arrays):
            raise InputError(f"{path} is damaged: its contents do not match its checksum.")
        return _build(header["model"], arrays, {kind.__name__: kind for kind in kinds})
    except InputError:
        raise
    except (SafetensorError, AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not a beliefmap model.") from error


def _flatten(value: Any, arrays: Arrays, kinds: set[type]) -> Any:
    """As JSON, in which every container is tagged: {"array": name}, {"dict": {...}}, {"Legend": {...}}."""
    if isinstance(value, np.ndarray):
        arrays[name := str(len(arrays))] = np.array(value, order="C")
        return {"array": name}
    if isinstance(value, tuple | list):
        return {type(value).__name__: [_flatten(item, arrays, kinds) for item in value]}
    if type(value) in kinds or isinstance(value, dict):
        items = (
            value if isinstance(value, dict) else {field.name: getattr(value, field.name) for field in fields(value)}
        )
        return {type(value).__name__: {name: _flatten(item, arrays, kinds) for name, item in items.items()}}
    return value.item() if isinstance(value, np.generic) else value


def _build(tree: Any, arrays: Arrays, kinds: dict[str, type]) -> Any:
    if not isinstance(tree, dict):
        return tree
    ((tag, content),) = tree.items()
    if tag == "array":
        return arrays[content]
    if tag in ("tuple", "list"):
        items = [_build(item, arrays, kinds) for item in content]
        return tuple(items) if tag == "tuple" else items
    parts = {name: _build(item, arrays, kinds) for name, item in dict(content).items()}
    return parts if tag == "dict" else kinds[tag](**parts)


def _checksum(tree: Any, arrays: Arrays) -> str:
    digest = hashlib.sha256(json.dumps(tree).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()
