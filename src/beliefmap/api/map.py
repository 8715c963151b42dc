"""`map`: train on a scene, then classify it."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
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
    field: str | None = None,
    labels_layer: str | None = None,
    labels_crs: Any = None,
    ignore: Iterable[object] = (),
    legend: PathLike | None = None,
    rules: PathLike | None = None,
    method: str = "fusion",
    lead: float | None = None,
    ignorance: float | None = None,
    conflict: float | None = None,
    sources: Sequence[Any] = (),
    seed: int = 0,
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
) -> Result:
    """Train on a scene and map it. The keywords, and the pixels, are those of `train` and then `classify`."""
    lesson = Lesson(
        labels, field, labels_layer, labels_crs, ignore, legend, rules, method, lead, ignorance, conflict, sources, seed
    )
    order = Order(output, overwrite, shares, probabilities, Sweep(workers, tile, scheduler))
    check_folder(output, overwrite, given_paths(images, dem, mask, layers, labels, rules, legend))
    with collect_notes():
        inputs = Inputs.open(images, dem, layers, mask, nodata, crs, dem_unit)
        return order.fill(lesson.teach(inputs, order.sweep, partial(order.check, method)), inputs)
