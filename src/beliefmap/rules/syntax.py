"""What a rule file says, before its names are tied to a scene."""

import difflib
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from beliefmap.errors import InputError

DEGREES = {
    "always": 1.0,
    "only": 1.0,
    "often": 0.8,
    "principally": 0.8,
    "frequently": 0.5,
    "uncommon": -0.6,
    "seldom": -0.6,
    "never": -1.0,
}
COMPASS = ("north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest")
LANDFORMS = ("valley", "ridge", "plateau", "flat", "hillside")
FROM_DEM = ("elevation", "slope")
_SHOWN = 100  # characters of a faulty line


def folded(name: str) -> str:
    """The form in which names are compared: case, spacing and the encoding of accents do not count."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of the known words, or nothing if none is near."""
    spellings = {folded(name): name for name in known}
    nearest = difflib.get_close_matches(folded(word), spellings, n=1)
    return f" Did you mean `{spellings[nearest[0]]}`?" if nearest else ""


@dataclass(frozen=True)
class Place:
    """A position in a rule file, counted from 1, with the text of its line."""

    filename: str
    line: int
    column: int
    text: str

    def error(self, message: str) -> InputError:
        start = max(0, self.column - _SHOWN * 4 // 5) if len(self.text) > _SHOWN else 0
        shown = "".join(char if char.isprintable() else " " for char in self.text[start : start + _SHOWN])
        indent = " " * sum(map(_cells, shown[: self.column - 1 - start]))
        message = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in message)
        return InputError(
            f"{self.filename}, line {self.line}, column {self.column}: {message}\n    {shown}\n    {indent}^"
        )


def _cells(char: str) -> int:
    """How wide a terminal draws a character."""
    return 0 if unicodedata.category(char) == "Mn" else 2 if unicodedata.east_asian_width(char) in "WF" else 1


@dataclass(frozen=True)
class Name:
    text: str
    place: Place

    @property
    def key(self) -> str:
        return folded(self.text)


@dataclass(frozen=True)
class Quantity:
    """A number and its unit: m, km, ft, deg, % or none."""

    value: float
    unit: str | None
    place: Place


@dataclass(frozen=True)
class Between:
    """`above`, `below` or `from ... to`."""

    name: Name
    low: Quantity | None
    high: Quantity | None
    ramp: Quantity | None


@dataclass(frozen=True)
class Category:
    name: Name
    codes: tuple[Quantity, ...]


@dataclass(frozen=True)
class Facing:
    azimuth: float
    ramp: Quantity | None


@dataclass(frozen=True)
class Landform:
    kind: str


@dataclass(frozen=True)
class Near:
    """`within ... of` a layer or, with an azimuth, a direction from it."""

    name: Name
    reach: Quantity | None
    ramp: Quantity | None
    azimuth: float | None = None


@dataclass(frozen=True)
class Inside:
    name: Name
    ramp: Quantity | None


Condition = Between | Category | Facing | Landform | Near | Inside


@dataclass(frozen=True)
class Premise:
    frequency: str
    negated: bool
    condition: Condition
    text: str
    place: Place


@dataclass(frozen=True)
class Rule:
    """Classes, and an OR of ANDs of premises."""

    labels: tuple[Name, ...]
    conjunctions: tuple[tuple[Premise, ...], ...]
    text: str

    @property
    def premises(self) -> list[Premise]:
        return [premise for conjunction in self.conjunctions for premise in conjunction]

    @property
    def names(self) -> list[Name]:
        conditions = (premise.condition for premise in self.premises)
        return [condition.name for condition in conditions if not isinstance(condition, Facing | Landform)]


@dataclass(frozen=True)
class Let:
    """A named formula in postfix order: numbers, names and the operators + - * /."""

    name: Name
    formula: tuple[float | Name | str, ...]

    @property
    def names(self) -> list[Name]:
        return [item for item in self.formula if isinstance(item, Name)]
