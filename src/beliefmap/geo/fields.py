"""From the columns of labelled features to their classes."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from beliefmap.errors import InputError
from beliefmap.geo.colours import parse_colour
from beliefmap.geo.legend import MAX_CLASSES, Legend
from beliefmap.geo.tables import BLANKS, find_column, listed, name_key, number, texts
from beliefmap.geo.vectors import Features
from beliefmap.notes import note

CLASS_LIKE = re.compile(r"[ck]las|label|cover|lulc|land.?use|categor|code|type|^folder$|^lc", re.IGNORECASE)
NAME_LIKE = re.compile(rf"name|nom|{CLASS_LIKE.pattern}", re.IGNORECASE)
# The columns of a sample: an empty one for the true class, and the map's guess, which is never the truth.
ANSWER_FIELD, MAPPED_FIELD = "true_class", "mapped_as"


@dataclass(frozen=True)
class _Field:
    """A column as categories, numbered as they first appear so that their order owes nothing to their names."""

    name: str
    values: list[str]  # each category's commonest spelling
    index: NDArray[np.intp]  # each feature's category; -1 for none

    @classmethod
    def of(cls, name: str, column: Iterable[object]) -> "_Field":
        cells = texts(column)
        counts = Counter(cells)
        if all(number(cell) is not None for cell in counts.keys() - BLANKS):  # among names, NA may be one
            counts = Counter({cell: count for cell, count in counts.items() if cell not in BLANKS})
        spellings: dict[str, list[str]] = {}
        for cell in filter(None, counts):
            spellings.setdefault(name_key(cell), []).append(cell)
        category = {cell: index for index, group in enumerate(spellings.values()) for cell in group}
        values = [max(group, key=counts.__getitem__) for group in spellings.values()]
        return cls(name, values, np.array([category.get(cell, -1) for cell in cells], np.intp))

    @property
    def numeric(self) -> bool:
        return all(number(value) is not None for value in self.values)

    @property
    def codes(self) -> list[int] | None:
        numbers = [number(value) for value in self.values]
        whole = [int(value) for value in numbers if value is not None and not value % 1]
        return whole if len(whole) == len(numbers) else None

    @property
    def repeats(self) -> bool:
        return len(self.values) < int((self.index >= 0).sum())

    def pairs(self, other: "_Field") -> Counter[tuple[int, int]]:
        both = (self.index >= 0) & (other.index >= 0)
        return Counter(zip(self.index[both].tolist(), other.index[both].tolist(), strict=True))

    def translation(self, other: "_Field") -> list[str] | None:
        """The other field's value for each of ours, if they match one to one."""
        if len(other.values) < len(self.values):
            return None
        pairs = self.pairs(other)
        if not len(pairs) == len(dict(pairs.keys())) == len({theirs for _, theirs in pairs}) == len(self.values):
            return None
        return [other.values[theirs] for _, theirs in sorted(pairs)]


def read_classes(features: Features, field: str | None, ignore: Iterable[object]) -> tuple[Legend, NDArray[np.intp]]:
    """The legend, and each feature's index in it: -1 for a feature that has no class or is ignored."""
    if not features.fields:
        hint = " A shapefile keeps them in its .dbf file." if features.title.lower().endswith(".shp") else ""
        raise InputError(f"There are no fields in {features.title}, so its features have no class.{hint}")
    fields = {name: _Field.of(name, column) for name, column in features.fields.items()}
    if (field and find_column(features.fields, field)) != MAPPED_FIELD:
        fields.pop(MAPPED_FIELD, None)
    found = _obvious_field(fields.values(), features.title) if field is None else find_column(features.fields, field)
    if found is None:
        raise InputError(f"{features.title} has no field {field!r}. Its fields are: {listed(fields, 40) or 'none'}.")
    chosen = fields.pop(found)
    _check(chosen, features)
    codes, names, colours = _describe(chosen, list(fields.values()), features)
    unwanted = {name_key(item) for item in ignore}
    kept = [k for k in np.argsort(codes) if not unwanted & {name_key(part[k]) for part in (codes, names, colours)}]
    if unknown := sorted(unwanted - {"none", *map(name_key, (*codes, *names, *colours))}):
        note(f"--ignore {listed(unknown)} has no effect: {features.title} has no such class.")
    if not kept:
        raise InputError(f"Every class of {features.title} is ignored.")
    position = np.full(len(codes) + 1, -1)  # the last entry serves the features with no class
    position[kept] = range(len(kept))
    legend = Legend.of([codes[k] for k in kept], [names[k] for k in kept], [colours[k] for k in kept])
    return legend, position[chosen.index]


def _obvious_field(fields: Iterable[_Field], title: str) -> str:
    fields = list(fields)
    possible = [field for field in fields if field.values and (field.codes or not field.numeric)]
    if ANSWER_FIELD in (field.name for field in fields) and not any(CLASS_LIKE.search(f.name) for f in possible):
        return ANSWER_FIELD  # still empty
    varied = [field for field in possible if len(field.values) > 1] or possible
    likely = [field for field in varied if CLASS_LIKE.search(field.name)]
    likely = likely or [field for field in varied if field.repeats] or varied
    # A code and its name are one candidate, not two.
    if not likely or not all(likely[0].translation(field) and field.translation(likely[0]) for field in likely):
        choices = listed((f"{field.name} ({listed(field.values, 3)})" for field in varied or fields), 20)
        raise InputError(f"Say with --field which field of {title} holds the class. It has: {choices or 'no fields'}.")
    name = min(likely, key=lambda field: ((field.index < 0).sum(), not field.numeric)).name
    note(f"Classes are read from the field {name!r} of {title}.")
    return name


def _check(field: _Field, features: Features) -> None:
    where = f"The field {field.name!r} of {features.title}"
    if not field.values:
        raise InputError(f"{where} is empty. Fill it in, or choose another with --field.")
    if field.numeric and not field.codes:
        raise InputError(
            f"{where} holds fractions ({listed(field.values, 4)}), not classes. Choose another with --field."
        )
    if len(field.values) > MAX_CLASSES + 1:  # one may yet be ignored
        raise InputError(f"{where} has {len(field.values)} different values; the limit is {MAX_CLASSES} classes.")
    if (empty := field.index < 0).any():
        ids = listed(features.ids[empty], 5)
        note(f"Left out of {features.title} for having no class: {empty.sum()} features ({ids}).")


def _describe(chosen: _Field, others: list[_Field], features: Features) -> tuple[list[int], list[str], list[str]]:
    """Each category's code, name and colour, from the chosen field and those that match it one to one."""
    codes, names, colours = chosen.codes, None if chosen.codes else chosen.values, None
    for other in sorted(others, key=lambda field: not NAME_LIKE.search(field.name)):
        if not (values := chosen.translation(other)):
            continue
        # With one feature a class, every column matches, so its name must speak for it.
        meant = (chosen.repeats and len(values) > 1) or NAME_LIKE.search(other.name)
        if all(map(parse_colour, values)):
            colours = colours or [value.lower() for value in values]
        elif meant and codes is None and other.codes:
            codes = [int(name_key(value)) for value in values]
            note(f"Class codes come from the field {other.name!r}.")
        elif meant and names is None and not other.numeric:
            names = values
            note(f"Class names come from the field {other.name!r}.")
    if codes is None:
        note(f"No field gives each class one code, so they are numbered as they appear: {listed(chosen.values)}.")
    blank = [""] * len(chosen.values)
    names = names or _partial_names(chosen, others, features) or blank
    return codes or list(range(1, len(names) + 1)), names, colours or blank


def _partial_names(codes: _Field, others: list[_Field], features: Features) -> list[str] | None:
    """Names from a column that has them for only some codes. One that gives a code two names is a slip: refuse it."""
    for other in others:
        if other.numeric or not NAME_LIKE.search(other.name):
            continue
        pairs = codes.pairs(other)
        usual = {code: name for (code, name), _ in reversed(pairs.most_common())}
        strays = [pair for pair in pairs if usual[pair[0]] != pair[1]]
        if not strays and len(set(usual.values())) == len(usual):
            return [other.values[usual[code]] if code in usual else "" for code in range(len(codes.values))]
        # Many strays mean names of sites or of subclasses, and shared names mean wider classes.
        few = len(strays) == 1 or sum(pairs[pair] for pair in strays) <= pairs.total() / 5
        if strays and few and len(other.values) >= len(usual):
            code = strays[0][0]
            coded = codes.index == code
            uses = " and ".join(
                f"{other.values[name]!r} (features {listed(features.ids[coded & (other.index == name)], 5)})"
                for name in (usual[code], strays[0][1])
            )
            raise InputError(
                f"In {features.title}, the code {codes.values[code]} has two names: {uses}. "
                f"Correct one, or give --field {other.name} to make each name a class."
            )
    return None
