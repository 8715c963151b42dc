"""Counting reference samples by their class on the map and in truth, a block at a time."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from beliefmap.geo.burning import Stencil, cover_no_centre, in_pixels, single_parts
from beliefmap.geo.fields import ANSWER_FIELD, CLASS_LIKE, MAPPED_FIELD, read_classes
from beliefmap.geo.grid import Window
from beliefmap.geo.legend import ClassRaster, Legend
from beliefmap.geo.tables import find_column, name_key, texts
from beliefmap.geo.vectors import Features
from beliefmap.notes import note
from beliefmap.validation.census import BLOCK, blocks, read_strata

# Columns that repeat the map's class must not be taken for the truth, nor lend it their names.
_FROM_THE_MAP = re.compile("map|strat|predict", re.IGNORECASE)


@dataclass(frozen=True)
class Tally:
    """`counts` has a row for each of the map's classes, for undecided and for no data; its columns are `legend`."""

    title: str
    legend: Legend
    counts: NDArray[np.int64]
    coded: bool  # the legend's codes are the user's, not a numbering of names or colours
    clustered: bool = False  # some feature gave several samples


def tally_raster(mapped: ClassRaster, reference: ClassRaster) -> Tally:
    """One sample for each pixel of the map that the reference labels."""
    counts = _count_pixels(mapped, len(reference.legend), reference.on(mapped.grid).read)
    return Tally(reference.raster.title, reference.legend, counts, coded=reference.raster.count == 1)


def tally_features(mapped: ClassRaster, features: Features, field: str | None, ignore: Sequence[object]) -> Tally:
    """One sample for each point, and for each pixel under a polygon or a line."""
    import shapely

    if field is None and ANSWER_FIELD in features.fields:
        field = ANSWER_FIELD
    chosen = find_column(features.fields, field) if field else None
    if chosen or not field:
        kept = {
            name: cells for name, cells in features.fields.items() if name == chosen or not _FROM_THE_MAP.match(name)
        }
        features = replace(features, fields=kept or features.fields)
    legend, classes = read_classes(features, field, ignore)
    labelled = classes >= 0
    code_columns = [chosen] if chosen else filter(CLASS_LIKE.search, features.fields)
    codes = [str(legend.codes[k]) for k in classes[labelled]]
    coded = any(list(map(name_key, texts(features.fields[name][labelled]))) == codes for name in code_columns)

    parts, owners = single_parts(in_pixels(features.shapes[labelled], mapped.grid))
    classes = classes[labelled][owners]
    small = cover_no_centre(parts)
    parts[small] = shapely.point_on_surface(parts[small])
    points = shapely.get_dimensions(parts) == 0
    counts = _count_points(mapped, len(legend), shapely.get_coordinates(parts[points]), classes[points])
    if not points.all():
        counts += _count_shapes(mapped, len(legend), Stencil(parts[~points], classes[~points]), features.title)
    return Tally(features.title, legend, counts, coded, clustered=counts.sum() > len(parts))


def drawn_from_another(mapped: ClassRaster, features: Features) -> bool:
    """Whether points from `sample` record other strata than the map has there, whatever the classes are called."""
    import shapely

    if MAPPED_FIELD not in features.fields:
        return False
    recorded = texts(features.fields[MAPPED_FIELD])
    drawn = (recorded != "") & (shapely.get_type_id(features.shapes) == shapely.GeometryType.POINT)
    names, strata = np.unique(recorded[drawn], return_inverse=True)
    places = shapely.get_coordinates(in_pixels(features.shapes[drawn], mapped.grid))
    meet = _count_points(mapped, len(names), places, strata)[:-1] > 0
    return bool((meet.sum(axis=0) > 1).any() or (meet.sum(axis=1) > 1).any())


def _count_points(
    mapped: ClassRaster, columns: int, places: NDArray[Any], classes: NDArray[np.intp]
) -> NDArray[np.int64]:
    counts = np.zeros((len(mapped.legend) + 2, columns), np.int64)
    corners, offsets = np.divmod(np.floor(places).astype(np.int64), BLOCK)
    corners, block_of = np.unique(corners * BLOCK, axis=0, return_inverse=True)
    for block, (left, top) in enumerate(corners.tolist()):
        here = block_of.ravel() == block
        cols, rows = offsets[here].T
        np.add.at(counts, (read_strata(mapped, Window(top, left, BLOCK, BLOCK))[rows, cols], classes[here]), 1)
    return counts


def _count_shapes(mapped: ClassRaster, columns: int, stencil: Stencil, title: str) -> NDArray[np.int64]:
    def read(window: Window) -> NDArray[np.int32]:
        highest = stencil.highest(window)
        return np.where(highest == stencil.lowest(window), highest, columns)

    counts = _count_pixels(mapped, columns + 1, read)
    if disputed := counts[:, -1].sum():
        note(f"Left out of {title}: {disputed} pixels that two classes claim.")
    return counts[:, :-1]


def _count_pixels(mapped: ClassRaster, columns: int, read: Callable[[Window], NDArray[Any]]) -> NDArray[np.int64]:
    counts = np.zeros((len(mapped.legend) + 2) * columns, np.int64)
    for window in blocks(mapped.grid, "Comparing"):
        truth = read(window)
        if (known := truth >= 0).any():
            pairs = read_strata(mapped, window)[known].astype(np.intp) * columns + truth[known]
            counts += np.bincount(pairs, minlength=counts.size)
    return counts.reshape(-1, columns)
