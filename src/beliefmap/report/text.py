"""Figures and tables as plain text."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

BLANK = "–"


def percent(fraction: float | None) -> str:
    return BLANK if fraction is None else f"{100 * fraction:.1f} %"


def points(difference: float | None) -> str:
    """A difference between two fractions, in percentage points."""
    return BLANK if difference is None else f"{100 * difference:+z.1f}".replace("-", "−")


def decimal(value: float | None) -> str:
    return BLANK if value is None else f"{value:.2f}"


def count(number: int | None) -> str:
    return BLANK if number is None else f"{number:,}"


def hectares(area: float | None, whole: float | None) -> str:
    """An area, with decimals if the whole that it is part of is small."""
    return BLANK if area is None else f"{area:,.{0 if whole and whole >= 10_000 else 2}f}"


@dataclass(frozen=True)
class Table:
    """Titled rows. As text, columns of figures are set to the right, and nothing is wrapped or cut."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    @classmethod
    def of_confusion(
        cls, title: str, rows: Sequence[str], columns: Sequence[str], matrix: Iterable[Iterable[int]]
    ) -> "Table":
        return cls(title, ["", *columns], [[name, *map(count, row)] for name, row in zip(rows, matrix, strict=True)])

    def __str__(self) -> str:
        lines = [[printable(cell) for cell in row] for row in (self.header, *self.rows)]
        columns = [
            _padded(column, right=index > 0 and _holds_figures(column))
            for index, column in enumerate(zip(*lines, strict=True))
        ]
        return "\n".join(
            [printable(self.title), *("  " + "  ".join(row).rstrip() for row in zip(*columns, strict=True))]
        )


def printable(cell: object) -> str:
    """Users' text must not move the cursor or break a row."""
    return "".join(" " if unicodedata.category(letter) == "Cc" else letter for letter in str(cell))


def _holds_figures(column: Sequence[str]) -> bool:
    return all(cell.lstrip(f"+-−{BLANK}")[:1] in "0123456789" for cell in column[1:])


def _padded(column: Sequence[str], right: bool) -> list[str]:
    """The header, a rule and the cells, all of one width on a terminal."""
    from rich.cells import cell_len

    width = max(map(cell_len, column))
    gaps = (" " * (width - cell_len(cell)) for cell in column)
    header, *cells = (gap + cell if right else cell + gap for gap, cell in zip(gaps, column, strict=True))
    return [header, "-" * width, *cells]


def held_out_summary(record: Mapping[str, Any]) -> str:
    """A line on how the training went, or nothing if no site could be held out."""
    if not (validation := record.get("validation")):
        return ""
    ours, forest = percent(validation["accuracy"]), percent(validation["forest_accuracy"])
    return f"Accuracy on held-out training sites: {ours}; a plain random forest gets {forest}.\n"
