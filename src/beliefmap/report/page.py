"""Writing `report.html`, one page that needs no other file, and `report.json`."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from beliefmap.geo.grid import Grid, Window
from beliefmap.report import text
from beliefmap.report.layers import PREVIEW as PREVIEW
from beliefmap.report.layers import Layer, map_layers, rule_layers, scene_uri
from beliefmap.report.rasters import read_grid
from beliefmap.report.record import PAGE_FILE, Record, write_record
from beliefmap.report.style import DOUBTS, MEANINGS

_TEMPLATES = Path(__file__).with_name("templates")


def write_report(
    folder: Path, record: Record, picture: NDArray[np.float32] | None, rule_maps: Sequence[NDArray[np.float32]] | None
) -> None:
    """Describe the rasters in `folder`.

    `picture` is the scene as three bands, and `rule_maps` are the realisations of the record's first rules. Each covers
    the whole grid, at no more than `PREVIEW` pixels a side.
    """
    grid = read_grid(folder)
    layers = map_layers(folder, record)
    if picture is not None:
        layers.insert(0, Layer("image", "Image", MEANINGS["image"], scene_uri(picture)))
    areas = [entry["area_ha"] for entry in record["classes"] if entry["area_ha"] is not None]
    context = {
        "validation": {},
        "settings": {},
        **record,
        "grid": grid,
        "view": _view(grid),
        "layers": layers,
        "rule_layers": rule_layers(record["rules"], rule_maps) if rule_maps and "rules" in record else [],
        "verdicts": DOUBTS,
        "pixels": sum(record["doubt"].values()),
        "classified": sum(entry["pixels"] for entry in record["classes"]),
        "area": sum(areas) if areas else None,
        "held_out": _held_out(record),
    }
    (folder / PAGE_FILE).write_text(_render(context), encoding="utf-8", errors="replace")
    write_record(folder, record)


def _view(grid: Grid) -> dict[str, Any]:
    """What the viewer needs to draw the scene in its true shape, and to turn fractions of it into coordinates."""
    to_map = np.reshape(grid.transform, (3, 3)) * (grid.width, grid.height, 1)
    middle = Window(grid.height // 2, grid.width // 2, 1, 1)
    across, down = (math.hypot(*step.ravel()) for step in grid.ground_steps(middle))
    measured = grid.crs is not None and across * down > 0  # The middle of a map may lie off the globe.
    pixel = math.sqrt(abs(grid.transform.determinant))
    return {
        "aspect": grid.width / grid.height * (across / down if measured else 1),
        "metres": grid.width * across if measured else None,
        "preview": min(grid.width, PREVIEW * grid.width // max(grid.width, grid.height)),
        "toMap": to_map[:2].tolist(),
        "fromMap": np.linalg.inv(to_map)[:2].tolist(),
        "decimals": max(1, 1 - math.floor(math.log10(pixel))),
    }


def _held_out(record: Record) -> list[dict[str, Any]]:
    """For each class, its row of the confusion matrix, the share recognised, and its commonest mistake."""
    confusion = record.get("validation", {}).get("confusion")
    if not confusion:
        return []
    rows = []
    for own, (entry, counts) in enumerate(zip(record["classes"], confusion, strict=True)):
        mistakes = [*counts[:own], 0, *counts[own + 1 :]]
        worst, total = max(mistakes), sum(counts)
        rows.append(
            {
                **entry,
                "counts": counts,
                "assessable": entry.get("assessable", True) and total > 0,
                "recognised": _share_of(counts[own], total),
                "rival": record["classes"][mistakes.index(worst)]["name"] if worst else None,
                "rival_share": _share_of(worst, total),
            }
        )
    return rows


def _share_of(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _setting(value: object) -> str:
    match value:
        case None:
            return text.BLANK
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:g}"
        case dict():
            return "; ".join(f"{name}: {_setting(item)}" for name, item in value.items())
        case list() | tuple():
            return ", ".join(map(_setting, value))
    return str(value)


def _render(context: dict[str, Any]) -> str:
    from jinja2 import Environment, FileSystemLoader

    jinja = Environment(
        loader=FileSystemLoader(_TEMPLATES), autoescape=True, trim_blocks=True, lstrip_blocks=True, optimized=False
    )
    jinja.filters |= {
        figure.__name__: figure for figure in (text.count, text.decimal, text.hectares, text.percent, text.points)
    }
    jinja.filters |= {"share_of": _share_of, "setting": _setting}
    assets = {
        name: (_TEMPLATES / file).read_text("utf-8")
        for name, file in [("style", "report.css"), ("script", "viewer.js")]
    }
    return jinja.get_template("report.html").render(context | assets)
