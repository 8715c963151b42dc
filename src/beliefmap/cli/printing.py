"""What the commands that make a map print."""

from typing import TYPE_CHECKING

from beliefmap.report.text import held_out_summary

if TYPE_CHECKING:
    from beliefmap.api.result import Result


def print_result(result: "Result") -> None:
    print(f"{result}\n\n{held_out_summary(result.report)}Open {result.page} in a browser, or classes.tif in a GIS.")
