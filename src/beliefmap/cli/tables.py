"""Printing tables to standard output."""

from collections.abc import Iterable, Sequence

from beliefmap.report.text import Table


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(Table(title, header, list(rows)), end="\n\n")


def print_confusion(names: Sequence[str], matrix: Iterable[Iterable[int]]) -> None:
    """Rows are the true classes and columns those given. One column more than there are names counts the undecided."""
    counts = [list(row) for row in matrix]
    columns = [*names, "undecided"][: len(counts[0])]
    print(Table.of_confusion("Confusion (rows: true class; columns: class given)", names, columns, counts), end="\n\n")
