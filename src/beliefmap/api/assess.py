"""Measuring a map against reference data."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from beliefmap.api.result import class_file, is_folder, open_classes
from beliefmap.errors import InputError
from beliefmap.geo.fields import MAPPED_FIELD
from beliefmap.geo.legend import read_class_raster
from beliefmap.geo.rasters import RasterLike, is_raster
from beliefmap.geo.tables import as_list, listed
from beliefmap.geo.vectors import read_vectors
from beliefmap.notes import collect_notes, note
from beliefmap.report.assessment import Assessment, ClassAssessment
from beliefmap.validation.census import Census, take_census
from beliefmap.validation.estimates import Estimates, Figure, count_estimates, stratified_estimates
from beliefmap.validation.matching import Confusion, match_classes
from beliefmap.validation.reference import drawn_from_another, tally_features, tally_raster


def assess(
    map: RasterLike,
    reference: Any,
    *,
    field: str | None = None,
    design: str | None = None,
    reference_layer: str | None = None,
    reference_crs: Any = None,
    ignore: Iterable[object] = (),
    nodata: float | None = None,
) -> Assessment:
    """Compare a result, or any class raster, with points, polygons or a raster.

    `design="stratified"` states that the reference is a random sample within the map's classes. Figures are then
    weighted by area, areas are corrected for the map's errors, and both have 95 % intervals.
    `ignore` lists reference values that mean "no label"; `nodata` is a code of the map that means "no data".
    """
    if design not in (None, "stratified"):
        raise InputError(f"There is no design {design!r}. Give --design stratified, or leave it out.")
    ignore = as_list(ignore)
    with collect_notes() as notes:
        mapped = open_classes(map, nodata)
        if is_folder(reference) and Path(reference, "classes.tif").exists():  # other folders may hold vectors
            reference = class_file(reference)
        if is_raster(reference, "reference") and reference_layer is None:
            tally = tally_raster(mapped, read_class_raster(reference, ignore, crs=reference_crs))
        else:
            features = read_vectors(
                reference,
                mapped.grid,
                layer=reference_layer,
                crs=reference_crs,
                must_overlap=True,
                option="--reference",
            )
            tally = tally_features(mapped, features, field, ignore)
            if design and drawn_from_another(mapped, features):
                note(
                    f"The column {MAPPED_FIELD} of {tally.title} disagrees with this map. If the points were drawn "
                    "from another map, or moved, they are no random sample of its classes, and the figures are biased."
                )
        if design and tally.clustered:
            raise InputError(
                f"The shapes in {tally.title} span several pixels, which are not independent samples. "
                "Use points, such as those from `beliefmap sample --stratified`, or leave out --design."
            )
        confusion, census = match_classes(mapped, tally), take_census(mapped)
        found, whole = _estimate(confusion, census, stratified=design is not None)

    classes = [
        ClassAssessment(
            code, name, Figure(None) if census.hectares is None else size, size.over(whole), user, producer, f1
        )
        for code, name, size, user, producer, f1 in zip(
            confusion.codes, confusion.names, found.sizes, found.users, found.producers, found.f1, strict=True
        )
    ]
    return Assessment(design, found.overall, classes, confusion.counts[:-1], confusion.counts[-1], list(notes))


def _estimate(confusion: Confusion, census: Census, stratified: bool) -> tuple[Estimates, float]:
    """The estimates, and the size of the land that they describe: in hectares, or without a CRS in pixels."""
    unmapped = [-1] * (len(confusion.counts) - len(census.pixels))  # Classes that only the reference has.
    pixels = np.insert(census.pixels, unmapped, 0)
    sizes = pixels.astype(float) if census.hectares is None else np.insert(census.hectares, unmapped, 0)
    if not stratified:
        return count_estimates(confusion.counts, sizes), sizes.sum()

    samples, names = confusion.counts.sum(axis=1), np.array([*confusion.names, "undecided"])
    if pixels[-1] and not samples[-1]:
        note(f"No sample lies on the {pixels[-1]} undecided pixels, so the areas leave them out.")
        pixels[-1] = sizes[-1] = 0
    remedy = "Each class of the map needs two samples or more, which `beliefmap sample --stratified` ensures."
    if (empty := names[(samples == 0) & (pixels > 0)]).size:
        note(f"No sample lies in {listed(empty)}, so areas, overall and producer's accuracy are unknown. {remedy}")
    elif (single := names[(samples == 1) & (pixels > 1)]).size:
        note(f"Only one sample lies in {listed(single)}, so the figures that depend on it have no interval. {remedy}")
    return stratified_estimates(confusion.counts, sizes, pixels), sizes.sum()
