"""Points, lines and polygons, brought into an image's coordinates."""

import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from rasterio.crs import CRS

from beliefmap.errors import InputError
from beliefmap.geo.antimeridian import wrap_shapes
from beliefmap.geo.crs import LONLAT, Coordinates, crs_name, parse_crs, reproject
from beliefmap.geo.feature_tables import from_frame, read_layer, with_shapes
from beliefmap.geo.files import existing
from beliefmap.geo.grid import Grid, describe_extent
from beliefmap.geo.tables import Column
from beliefmap.notes import note


@dataclass(frozen=True)
class Features:
    shapes: Column  # valid Shapely geometries, in the grid's CRS
    fields: dict[str, Column]
    ids: Column
    title: str = "the features"  # what messages call them
    paths: tuple[Path, ...] = ()


def read_vectors(
    source: Any,
    grid: Grid,
    *,
    layer: str | None = None,
    crs: Any = None,
    must_overlap: bool = False,
    option: str | None = None,
) -> Features:
    """Read a file, a GeoDataFrame or a DataFrame of points. `crs` replaces the source's own.

    `option`, such as "--labels", lets messages point to its companions --labels-layer and --labels-crs.
    """
    import shapely

    paths = (existing(source, "vector"),) if isinstance(source, str | os.PathLike) else ()
    title = paths[0].name if paths else "the table"
    table = read_layer(paths[0], layer, option) if paths else from_frame(source)
    if table.shapes is None:
        table = with_shapes(table, title, prefer_degrees=grid.crs is not None and crs is None)
    shapes = np.asarray(table.shapes)
    present = np.isfinite(shapely.bounds(shapes)).all(axis=1)
    if not present.any():
        raise InputError(f"There are no features with a geometry in {title}.")
    if not present.all():
        note(f"Left out of {title} for having no geometry: {(~present).sum()} of {len(present)} features.")
    shapes = shapes[present]
    own_crs = parse_crs(crs) if crs is not None else _likely_crs(shapes, parse_crs(table.crs), grid, title)
    placed = _place(shapes, own_crs, grid, title)
    if must_overlap and not _overlaps(placed, grid):
        extent = describe_extent(shapely.total_bounds(shapes), own_crs)
        raise InputError(
            f"The features of {title} do not overlap the image. They cover {extent}; "
            f"the image covers {grid.extent()}. {_remedy(shapes, own_crs, grid, option)}"
        )
    kept = np.isfinite(shapely.length(placed)) & np.isfinite(shapely.bounds(placed)).all(axis=1)
    if not kept.all():
        note(f"Left out of {title} for lying beyond the reach of the image's CRS: {(~kept).sum()} features.")
    placed, rows = placed[kept], np.flatnonzero(present)[kept]
    if (broken := ~shapely.is_valid(placed)).any():
        placed[broken] = shapely.make_valid(placed[broken], method="structure")
        note(f"Repaired in {title}: {broken.sum()} invalid geometries.")
    return Features(
        placed, {name: column[rows] for name, column in table.fields.items()}, table.ids[rows], title, paths
    )


def write_points(path: Path, x: ArrayLike, y: ArrayLike, crs: CRS | None, fields: Mapping[str, Column]) -> None:
    """Write a GeoPackage with one layer, "points"."""
    import shapely
    from pyogrio.raw import write

    points, package = shapely.to_wkb(shapely.points(x, y)), BytesIO()
    columns = [column.astype(object) if column.dtype.kind == "U" else column for column in fields.values()]
    options = {"driver": "GPKG", "layer": "points", "geometry_type": "Point", "crs": crs.to_wkt() if crs else None}
    with warnings.catch_warnings(action="ignore"):  # of a missing CRS
        # GIS programs on an older GDAL warn about later versions of the format.
        write(package, points, columns, list(fields), VERSION="1.2", **options)
    path.write_bytes(package.getvalue())


def move(shapes: Column, function: Callable[[Coordinates, Coordinates], tuple[Coordinates, Coordinates]]) -> Column:
    """The shapes with `function` applied to their x and y. A vertex that it cannot place goes to infinity."""
    import shapely

    def moved(points: Coordinates) -> Coordinates:
        return np.nan_to_num(np.column_stack(function(*points.T)), nan=np.inf)  # a ring of NaN would not close

    return np.asarray(shapely.transform(shapes, moved))


def _likely_crs(shapes: Column, stated: CRS | None, grid: Grid, title: str) -> CRS | None:
    """The stated CRS, unless the coordinates rule it out: GeoJSON passes for degrees, whatever it holds."""
    import shapely

    x, y = np.median(abs(shapely.bounds(shapes)[:, :2]), axis=0)
    could_be_degrees = x <= 360 and y <= 180
    if grid.crs is None or (stated and (could_be_degrees or not stated.is_geographic)):
        return stated
    lonlat = parse_crs(LONLAT)
    if could_be_degrees and not _overlaps(shapes, grid) and _overlaps(_reprojected(shapes, lonlat, grid), grid):
        note(
            f"{title} states no CRS. Its coordinates are taken as longitude and latitude, which puts them on the image."
        )
        return lonlat
    note(f"{title} states no CRS that fits its coordinates. They are taken to be in the image's, {crs_name(grid.crs)}.")
    return None


def _place(shapes: Column, crs: CRS | None, grid: Grid, title: str) -> Column:
    import shapely

    if grid.crs is not None:
        if crs is not None and crs != grid.crs:
            note(f"{title} is reprojected from {crs_name(crs)} to the image's CRS.")
        return _reprojected(shapes, crs, grid)
    west, south, east, north = shapely.total_bounds(shapes)
    if crs is not None:
        if not grid.georeferenced and len(shapes) > 1 and max(east - west, north - south) < 2:
            raise InputError(
                f"{title} is in {crs_name(crs)}, but the image is not georeferenced. Give it a world file."
            )
        note(f"The image has no CRS, so the coordinates of {title} are used as they are.")
    if not grid.georeferenced and -south > abs(north):
        note(f"{title} has negative y, as QGIS draws on a plain picture: −y is taken as the row.")
        return move(shapes, lambda x, y: (x, -y))
    return shapes


def _remedy(shapes: Column, crs: CRS | None, grid: Grid, option: str | None) -> str:
    """What to do about shapes that miss the image."""
    swapped = move(shapes, lambda x, y: (y, x))
    if any(_overlaps(_reprojected(swapped, guess, grid), grid) for guess in (crs, crs or parse_crs(LONLAT))):
        return "x and y seem to be swapped."
    if crs and grid.georeferenced and not grid.crs:
        return "The image has no CRS: set it with --crs or gdal_edit -a_srs."
    return f"If their CRS is wrong, give {option}-crs." if option else "Check the CRS of both."


def _reprojected(shapes: Column, crs: CRS | None, grid: Grid) -> Column:
    moved = move(shapes, lambda x, y: reproject(x, y, crs, grid.crs))
    return wrap_shapes(moved, grid, were_projected=bool(crs and crs.is_projected))


def _overlaps(shapes: Column, grid: Grid) -> bool:
    import shapely

    west, south, east, north = grid.bounds
    left, bottom, right, top = shapely.bounds(shapes).T
    return bool(((left <= east) & (right >= west) & (bottom <= north) & (top >= south)).any())
