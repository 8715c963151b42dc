"""Labelled pixels, from features or from a label raster."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from beliefmap.errors import InputError
from beliefmap.geo.burning import Stencil, cover_no_centre, in_pixels, single_parts
from beliefmap.geo.fields import read_classes
from beliefmap.geo.files import bounded_cache
from beliefmap.geo.grid import Grid, Window
from beliefmap.geo.legend import ClassRaster, Legend, read_class_raster
from beliefmap.geo.rasters import is_raster
from beliefmap.geo.site_sample import Indices, SiteSample
from beliefmap.geo.tables import as_list, listed
from beliefmap.geo.vectors import Features, read_vectors
from beliefmap.notes import note

Booleans = NDArray[np.bool_]

TILE = 256  # small enough for `usable` to read hundreds of bands
BLOCKS = 16  # a label raster is cut into this many sites along its longer side
FULL_CLASSES = 25  # with more, each gets fewer pixels: training holds a score for every class at every pixel
LEAST_SHARE = 0.025  # of those pixels
BACKGROUNDS = "0", "255", "-1", "-9999", "-32768", "65535", "#000000", "#ffffff"
DISPUTED = -2


@dataclass(frozen=True)
class Labels:
    legend: Legend
    rows: Indices
    cols: Indices
    classes: Indices
    sites: Indices
    site_names: tuple[str, ...]
    site_pixels: Indices  # usable pixels of each site, before sampling
    pixel_counts: Indices  # and of each class
    paths: tuple[Path, ...] = ()


@dataclass(frozen=True)
class _Sites:
    title: str
    paths: tuple[Path, ...]
    legend: Legend
    classes: Indices
    name: Callable[[int], str]
    read: Callable[[Window], NDArray[Any]]  # each pixel's site, -1 for none, or DISPUTED
    are_features: bool


@bounded_cache()
def read_labels(
    source: Any,
    grid: Grid,
    *,
    field: str | None = None,
    layer: str | None = None,
    crs: Any = None,
    ignore: Iterable[object] = (),
    pixels_per_class: int | None = 4000,
    seed: int = 0,
    usable: Callable[[Window], Booleans] | None = None,
) -> Labels:
    """Find the labelled pixels of a grid, and keep up to `pixels_per_class`, spread evenly over each class's sites."""
    ignore = as_list(ignore)
    if is_raster(source, "labels"):
        if field or layer:
            note("The labels are a raster, whose values are the classes: --field and --labels-layer have no effect.")
        sites = _raster_sites(source, grid, crs, ignore)
    else:
        features = read_vectors(source, grid, layer=layer, crs=crs, must_overlap=True, option="--labels")
        sites = _feature_sites(features, grid, field, ignore)
    if pixels_per_class and len(sites.legend) > FULL_CLASSES:
        pixels_per_class = ceil(pixels_per_class * max((FULL_CLASSES / len(sites.legend)) ** 2, LEAST_SHARE))
    sample = SiteSample(sites.classes, pixels_per_class)
    disputed = unusable = 0
    for tile in grid.window.tiles(TILE):
        found = sites.read(tile)
        disputed += int((found == DISPUTED).sum())
        labelled = found >= 0
        if not labelled.any():
            continue
        if usable is not None:
            unusable += int(labelled.sum())
            labelled &= usable(tile)
            unusable -= int(labelled.sum())
        rows, cols = labelled.nonzero()
        tickets = np.random.default_rng([seed, tile.row, tile.col]).random(len(rows))
        sample.add((rows + tile.row) * grid.width + cols + tile.col, found[labelled].astype(np.intp), tickets)
    if disputed:
        note(f"Left out of {sites.title}: {disputed} pixels that two classes claim.")
    if unusable:
        note(f"Left out of {sites.title}: {unusable} labelled pixels where the image has no data or is masked.")
    if not sample.site_counts.any():
        raise InputError(
            f"No usable pixel is labelled by {sites.title}: {unusable} lie where the image has no data or is masked, "
            f"{disputed} are claimed by two classes, and the rest miss the image, which covers {grid.extent()}."
        )
    return _gather(sites, sample, grid)


def _gather(sites: _Sites, sample: SiteSample, grid: Grid) -> Labels:
    """Number the classes and sites that have pixels, and say which have none."""
    counts = np.bincount(sites.classes, sample.site_counts, len(sites.legend)).astype(np.intp)
    if sites.are_features and (empty := np.flatnonzero(sample.site_counts == 0)).size:
        names = listed(map(sites.name, empty.tolist()), 5)
        note(f"Left out of {sites.title} for having no usable pixel of their own: {empty.size} features ({names}).")
    for lost in np.flatnonzero(counts == 0):
        note(f"The class {sites.legend.names[lost]} is left out: none of its labels lies on a usable pixel.")
    kept = np.flatnonzero(counts)
    pixels, drawn = sample.drawn()
    used, numbers = np.unique(drawn, return_inverse=True)
    rows, cols = np.divmod(pixels, grid.width)
    classes = np.searchsorted(kept, sites.classes[drawn])
    legend, site_names = sites.legend.select(kept.tolist()), tuple(map(sites.name, used))
    return Labels(legend, rows, cols, classes, numbers, site_names, sample.site_counts[used], counts[kept], sites.paths)


def _feature_sites(features: Features, grid: Grid, field: str | None, ignore: Sequence[object]) -> _Sites:
    import shapely

    legend, classes = read_classes(features, field, ignore)
    labelled = np.flatnonzero(classes >= 0)
    labelled = labelled[classes[labelled].argsort(kind="stable")]
    parts, owners = single_parts(in_pixels(features.shapes[labelled], grid))
    owners = labelled[owners]
    # A class that was dissolved into one feature gets a site for each part, or it could never be validated.
    dissolved = np.bincount(classes[labelled])[classes[owners]] == 1
    starts = dissolved | (np.diff(owners, prepend=-1) != 0)
    numbers, owners = starts.cumsum() - 1, owners[starts]
    site_classes = classes[owners]
    small = cover_no_centre(parts)
    small &= ~np.isin(numbers, numbers[~small])  # a sliver beside a larger part needs no pixel
    if small.any():
        parts[small] = shapely.point_on_surface(parts[small])
        note(f"In {features.title}, {small.sum()} polygons cover no pixel's centre: each gets the pixel it lies in.")
    stencil = Stencil(parts, numbers)

    def read(window: Window) -> NDArray[Any]:
        # Sites are in class order, so a pixel is disputed if its first and last sites differ in class.
        last = stencil.highest(window)
        if last.max() < 0:
            return last
        first = stencil.lowest(window)
        return np.where(site_classes[first] == site_classes[last], first, DISPUTED)

    return _Sites(
        features.title, features.paths, legend, site_classes, lambda site: str(features.ids[owners[site]]), read, True
    )


def _raster_sites(source: Any, grid: Grid, crs: Any, ignore: Sequence[object]) -> _Sites:
    raster = read_class_raster(source, ignore, crs=crs)
    if not ignore and (background := _background(raster)):
        raster = read_class_raster(source, [background], crs=crs)
    raster = raster.on(grid)
    side = max(8, ceil(max(grid.window.shape) / BLOCKS))
    across, count = ceil(grid.width / side), len(raster.legend)

    def read(window: Window) -> NDArray[Any]:
        classes = raster.read(window)
        rows, cols = np.ogrid[window.within(grid.window)]
        return np.where(classes >= 0, (rows // side * across + cols // side) * count + classes, -1)

    def name(site: int) -> str:
        row, col = divmod(site // count, across)
        return f"block at row {row * side}, column {col * side}"

    classes = np.tile(np.arange(count), across * ceil(grid.height / side))
    return _Sites(raster.raster.title, raster.paths, raster.legend, classes, name, read, False)


def _background(raster: ClassRaster) -> str | None:
    """The value that stands for "no label" in a raster that has no nodata: a blank one that fills most of it.

    Any other blank value is pointed out.
    """
    size, title = raster.grid.height * raster.grid.width, raster.raster.title
    no_nodata = sum(raster.counts) == size
    for name, count in zip(raster.legend.names, raster.counts, strict=False):  # our own maps are not counted
        if name in BACKGROUNDS and no_nodata and count > size / 2 and len(raster.legend) > 2:
            note(f"{name} fills {count / size:.0%} of {title} and is taken as unlabelled. --ignore none keeps it.")
            return name
        if name in BACKGROUNDS:
            note(f"{name} is taken as a class of {title}. If it means unlabelled, give --ignore {name}.")
    return None
