"""What bands are called, and finding the trained bands in another scene."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from beliefmap.errors import InputError
from beliefmap.geo.bands import Raster
from beliefmap.geo.tables import numbered
from beliefmap.notes import note

_TOKEN = re.compile(
    r"(?<![a-z0-9])(?:(?:b|band)[ _-]?(?P<number>\d{1,3}a?)"
    r"|coastal|blue|green|red[ _-]?edge\d?|red|nir\d*|swir\d*|pan|vv|vh|hh|hv|ndvi)(?![a-z0-9])",
    re.IGNORECASE,
)


def name_bands(rasters: Sequence[Raster]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Each band's unique name, and its origin: the part of its file's name that the other files lack.

    The name is the description, else the band token of the file's name (B04, nir), else the position (band3).
    """
    stems = [raster.paths[0].stem if raster.paths and len(rasters) > 1 else "" for raster in rasters]
    parts = _own_parts(stems)
    tokens = [_token(stem) if raster.count == 1 else "" for raster, stem in zip(rasters, stems, strict=True)]
    described = Counter(name for raster in rasters for name in raster.names)
    names, origins = [], []
    for raster, part, token in zip(rasters, parts, tokens, strict=True):
        from_file = part if token and tokens.count(token) > 1 else token  # two dates share their tokens
        for number, name in enumerate(raster.names, 1):
            filler = re.fullmatch(rf"(band|layer|lyr)[ _.]?0*{number}", name, re.IGNORECASE)
            if filler or described[name] > 1:  # such a description does not tell the band from the others
                name = "" if filler or from_file else _token(name)
            names.append(name or from_file)
            origins.append(part if raster.count == 1 or not part else f"{part}:{number}")
    return numbered([name or f"band{number}" for number, name in enumerate(names, 1)]), tuple(origins)


def band_key(name: str) -> str:
    """What stays of a name from scene to scene: B04, b4 and LC08_20200101_SR_B4 are one band."""
    return re.sub(r"(?<=^b)0+(?=\d)|[ _-]", "", (_token(name) or name).casefold())


def find_bands(
    names: Sequence[str], origins: Sequence[str], found_names: Sequence[str], found_origins: Sequence[str]
) -> list[int]:
    """The index among the found bands of each expected band."""
    named = are_named(names) and are_named(found_names)
    if named:
        spellings = list(zip(_spellings(names), _spellings(found_names), strict=True))
    else:
        hints, found_hints = _hints(names, origins), _hints(found_names, found_origins)
        spellings = [(hints, found_hints)] if all(hints) and len(set(hints)) == len(hints) else []
    for expected, found in spellings:
        if set(expected) <= set(found):
            order = [found.index(key) for key in expected]
            if order != list(range(len(found))):
                used = _listed([found_names[band] if named else found[band] for band in order])
                note(f"Bands are matched to the model's by name, and used in this order: {used}.")
            return order
    if named or len(names) != len(found_names) or any(set(expected) & set(found) for expected, found in spellings):
        raise InputError(
            f"The image's bands are not the model's. Expected {_described(names, origins)}. "
            f"Found {_described(found_names, found_origins)}. Give the same bands, under the same names."
        )
    if len(names) > 1:
        note("Bands are matched to the model's by position, since there are no names to match.")
    return list(range(len(names)))


def display_bands(names: Sequence[str]) -> tuple[int, int, int]:
    """The bands to show as red, green and blue."""
    keys = [band_key(name) if are_named(names) else "" for name in names]
    for red, green, blue in ("red", "green", "blue"), ("b4", "b3", "b2"):
        if {red, green, blue} <= set(keys) and len(keys) < 20:
            return keys.index(red), keys.index(green), keys.index(blue)
    if len(keys) >= 20:  # a spectrometer: near infrared, red and green, roughly
        return len(keys) // 4, len(keys) // 7, len(keys) // 12
    return (0, 0, 0) if len(keys) < 3 else (0, 1, 2) if len(keys) < 5 else (2, 1, 0)


def _token(text: str) -> str:
    found = list(_TOKEN.finditer(text))
    last = next((match for match in reversed(found) if match["number"]), found[-1] if found else None)
    if last is None:
        return ""
    # "band4" is kept for the fourth band of a scene, which band 4 of a sensor need not be.
    return f"{last[0][0]}{last['number']}" if last["number"] else last[0]


def _own_parts(texts: Sequence[str]) -> list[str]:
    """Each text without the words that all start or end with."""
    words = [re.findall(r"[^\W_]+", text) for text in texts]
    for _ in "start", "end":
        shared = len(list(takewhile(lambda column: len(set(column)) == 1, zip(*words, strict=False))))
        words = [own[shared:][::-1] for own in words]
    return ["_".join(own) for own in words]


def _spellings(names: Sequence[str]) -> list[Sequence[str]]:
    """The names, from the strictest reading to the loosest."""
    keys = numbered([band_key(name) for name in names])
    return [names, keys, keys if any(map(_token, names)) else _own_parts(names)]


def _hints(names: Sequence[str], origins: Sequence[str]) -> Sequence[str]:
    """What tells the bands apart, short of a name. A stack's descriptions often repeat the names of its files."""
    return _own_parts(names) if are_named(names) and not all(origins) else origins


def are_named(names: Sequence[str]) -> bool:
    return any(name != f"band{number}" for number, name in enumerate(names, 1))


def _described(names: Sequence[str], origins: Sequence[str]) -> str:
    shown = origins if all(origins) and not are_named(names) else names
    return f"{len(names)} band{'s' * (len(names) > 1)}: {_listed(shown)}"


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names if len(names) <= 16 else [*names[:12], "...", names[-1]])
