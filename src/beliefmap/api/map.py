"""`map`: train on a scene, then classify it."""

from collections.abc import Mapping
from typing import Any

from beliefmap.api.classify import Order, Shares
from beliefmap.api.publish import check_folder
from beliefmap.api.result import Result
from beliefmap.api.train import Lesson, given_paths
from beliefmap.geo.staging import PathLike
from beliefmap.model.inputs import Inputs
from beliefmap.notes import collect_notes
from beliefmap.tiling import Sweep


def map(
    images: Any,
    labels: Any,
    *,
    output: PathLike | None = None,
    overwrite: bool = False,
    dem: Any = None,
    layers: Mapping[str, Any] | None = None,
    mask: Any = None,
    nodata: float | None = None,
    crs: Any = None,
    dem_unit: str | None = None,
    shares: Shares = "estimate",
    probabilities: bool = False,
    workers: int | None = None,
    tile: int | None = None,
    scheduler: str | None = None,
    **teaching: Any,
) -> Result:
    """Takes the keywords of both `train` and `classify`, and gives the same pixels as one after the other."""
    lesson = Lesson(labels, **teaching)
    order = Order(output, overwrite, shares, probabilities, Sweep(workers, tile, scheduler))
    check_folder(output, overwrite, given_paths(images, dem, mask, layers, labels, lesson.rules, lesson.legend))
    with collect_notes():
        inputs = Inputs.open(images, dem, layers, mask, nodata, crs, dem_unit)
        return order.fill(lesson.teach(inputs, order.sweep), inputs)
