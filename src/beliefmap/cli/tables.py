"""Printing tables to standard output."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from beliefmap.report.text import Table, held_out_summary

if TYPE_CHECKING:
    from beliefmap.api.result import Result


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(Table(title, header, list(rows)), end="\n\n")


def print_confusion(names: Sequence[str], matrix: Iterable[Iterable[int]]) -> None:
    """Rows are the true classes and columns those given. One column more than there are names counts the undecided."""
    counts = [list(row) for row in matrix]
    columns = [*names, "undecided"][: len(counts[0])]
    print(Table.of_confusion("Confusion (rows: true class; columns: class given)", names, columns, counts), end="\n\n")


def print_result(result: "Result") -> None:
    print(f"{result}\n\n{held_out_summary(result.report)}Open {result.page} in a browser, or classes.tif in a GIS.")
