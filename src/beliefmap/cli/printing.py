"""What several commands print."""

import json
from typing import TYPE_CHECKING

from beliefmap.report.text import held_out_summary

if TYPE_CHECKING:
    from beliefmap.api.patches import PatchResult
    from beliefmap.api.result import Result
    from beliefmap.report.assessment import Assessment
    from beliefmap.report.explanation import Explanation


def print_result(result: "Result") -> None:
    print(f"{result}\n\n{held_out_summary(result.report)}Open {result.page} in a browser, or classes.tif in a GIS.")


def print_findings(findings: "Assessment | Explanation | PatchResult", as_json: bool) -> None:
    print(json.dumps(findings.to_dict(), indent=1, allow_nan=False) if as_json else findings)
