"""Writing `report.html` and `report.json`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from beliefmap.report.record import Record, write_record

PREVIEW = 1200


def write_report(
    folder: Path, record: Record, picture: NDArray[np.float32] | None, rule_maps: Sequence[NDArray[np.float32]] | None
) -> None:
    (folder / "report.html").write_text("<!doctype html><title>Land-cover map</title>", encoding="utf-8")
    write_record(folder, record)
