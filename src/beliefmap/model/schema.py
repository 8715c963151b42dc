"""Checking that values read from JSON have the types that the code expects."""

from collections.abc import Iterator
from types import UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints, is_typeddict


def faults(value: Any, kind: Any, place: str) -> Iterator[str]:
    """Where `value`, which is called `place`, departs from the type `kind`. Further keys are allowed.

    >>> list(faults({"a": [1, "2"]}, dict[str, list[int]], "counts"))
    ['counts.a[1] has a wrong value']
    """
    origin, parts = get_origin(kind), get_args(kind)
    if is_typeddict(kind) and isinstance(value, dict):
        for key, part in get_type_hints(kind).items():
            if key in value:
                yield from faults(value[key], part, f"{place}.{key}")
            elif key in kind.__required_keys__:
                yield f"{place}.{key} is missing"
    elif origin is dict and isinstance(value, dict):
        for key, item in value.items():
            yield from faults(item, parts[1], f"{place}.{key}")
    elif origin is list and isinstance(value, list):
        for index, item in enumerate(value):
            yield from faults(item, parts[0], f"{place}[{index}]")
    elif not _is_plain(value, kind):
        yield f"{place} has a wrong value"


def _is_plain(value: Any, kind: Any) -> bool:
    if isinstance(kind, UnionType):
        return any(_is_plain(value, part) for part in get_args(kind))
    if get_origin(kind) is Literal:
        return value in get_args(kind)
    return kind in (Any, type(value)) or (kind is float and type(value) is int)
