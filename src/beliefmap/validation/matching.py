"""Which of a reference's classes is which of the map's."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from beliefmap.errors import InputError
from beliefmap.geo.labels import BACKGROUNDS
from beliefmap.geo.legend import ClassRaster, Legend
from beliefmap.geo.tables import listed, name_key
from beliefmap.notes import note
from beliefmap.validation.reference import Tally


@dataclass(frozen=True)
class Confusion:
    """The map's classes, then those that only the reference has. `counts` has one more row, for the undecided."""

    codes: list[int | None]
    names: list[str]
    counts: NDArray[np.int64]


def match_classes(mapped: ClassRaster, tally: Tally) -> Confusion:
    """Put the tally's columns in the order of its rows, and refuse legends that do not belong together."""
    ours, theirs, counts = mapped.legend, tally.legend, tally.counts[:-1]
    by_code, places = _places(mapped, tally)
    present = []
    for k in np.flatnonzero(counts.any(axis=0)):
        if places[k] is None and theirs.names[k] in BACKGROUNDS:
            note(f"{theirs.names[k]} is no class of the map, and is taken as unlabelled in {tally.title}.")
        else:
            present.append(k)
    if not present:
        raise InputError(f"Nothing that {tally.title} labels lies where the map has data.")
    if missed := tally.counts[-1, [k for k, place in enumerate(places) if place is not None or k in present]].sum():
        note(f"Left out of {tally.title}: {missed} samples where the map has no data.")

    lacking = [k for k in present if places[k] is None]
    uniform = len(ours) == 1 and len(lacking) < len(present)  # a map of one class must lack all the others
    legends = f"The map has: {_described(ours, True)}. {tally.title} has: {_described(theirs, by_code)}."
    if len(lacking) > len(present) / 2 and not uniform:
        remedy = "Recode one of them" if by_code else "Use the map's names, or give a field of its codes with --field"
        raise InputError(f"The legends do not match by {'code' if by_code else 'name'}. {legends} {remedy}.")
    if lacking:
        note(
            f"The map has no class {listed(theirs.names[k] for k in lacking)}: those samples count as errors. {legends}"
        )

    size = len(ours) + len(lacking)
    matrix = np.zeros((size + 1, size), np.int64)
    for k in present:
        column = len(ours) + lacking.index(k) if k in lacking else places[k]
        matrix[[*range(len(ours)), size], column] += counts[:, k]
    # A map that has only codes borrows the reference's names.
    names = dict(enumerate(ours.names))
    names |= {place: theirs.names[k] for k, place in enumerate(places) if place is not None and not _named(ours, place)}
    return Confusion(
        [*ours.codes, *(theirs.codes[k] if by_code else None for k in lacking)],
        [*names.values(), *(theirs.names[k] for k in lacking)],
        matrix,
    )


def _places(mapped: ClassRaster, tally: Tally) -> tuple[bool, list[int | None]]:
    """Whether classes are matched by code, and each reference class's index on the map."""
    ours, theirs = mapped.legend, tally.legend
    # A class with no name is called by its code, or in a colour mask by its colour.
    codes = [str(code) for code in ours.codes] if mapped.raster.count == 1 else []
    index = {name_key(key): k for keys in (ours.colours, codes, ours.names) for k, key in enumerate(keys)}
    by_name = [index.get(name_key(name)) for name in theirs.names]
    if not (tally.coded and codes):
        return False, by_name
    by_code = [ours.codes.index(code) if code in ours.codes else None for code in theirs.codes]
    if any(_named(theirs, k) and place not in (None, by_code[k]) for k, place in enumerate(by_name)):
        note(f"The map and {tally.title} give one name different codes, so classes are matched by name.")
        return False, by_name
    renamed = [
        f"{theirs.names[k]} = {ours.names[place]}"
        for k, place in enumerate(by_code)
        if place is not None and by_name[k] is None and _named(ours, place)
    ]
    if renamed:
        note(f"Matched by code, though {tally.title} and the map name them differently: {listed(renamed)}.")
    return True, by_code


def _named(legend: Legend, index: int) -> bool:
    return legend.names[index] != str(legend.codes[index])


def _described(legend: Legend, with_codes: bool) -> str:
    entries = enumerate(zip(legend.codes, legend.names, strict=True))
    return listed((f"{code} {name}" if with_codes and _named(legend, k) else name for k, (code, name) in entries), 20)
