"""Points, lines and polygons, brought into an image's coordinates."""

import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from rasterio.crs import CRS

from beliefmap.errors import InputError
from beliefmap.geo.antimeridian import wrap_shapes
from beliefmap.geo.crs import LONLAT, Coordinates, crs_name, parse_crs, reproject
from beliefmap.geo.files import existing
from beliefmap.geo.grid import Grid, describe_extent
from beliefmap.geo.tables import Column, Table, find_column, list_layers, listed, number, read_table, texts
from beliefmap.notes import note

DEGREE_COLUMNS = ("longitude", "lon", "long", "lng", "decimalLongitude"), ("latitude", "lat", "decimalLatitude")
MAP_COLUMNS = (
    ("x", "easting", "east", "point_x", "xcoord", "x_coord", "coord_x", "utm_x"),
    ("y", "northing", "north", "point_y", "ycoord", "y_coord", "coord_y", "utm_y"),
)
WKT_COLUMNS = "wkt", "geometry", "geom", "the_geom", "wkt_geom"
KML_STYLING = {"timestamp", "begin", "end", "altitudeMode", "tessellate", "extrude", "visibility", "drawOrder", "icon"}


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
    table = _read_layer(paths[0], layer, option) if paths else _from_frame(source)
    if table.shapes is None:
        table = _with_shapes(table, title, prefer_degrees=grid.crs is not None and crs is None)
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
        swapped = _overlaps(_reprojected(move(shapes, lambda x, y: (y, x)), own_crs, grid), grid)
        remedy = f"If their CRS is wrong, give {option}-crs." if option else "Check the CRS of both."
        extent = describe_extent(shapely.total_bounds(shapes), own_crs)
        raise InputError(
            f"The features of {title} do not overlap the image. They cover {extent}; "
            f"the image covers {grid.extent()}. {'x and y seem to be swapped.' if swapped else remedy}"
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


def _read_layer(path: Path, layer: str | None, option: str | None) -> Table:
    layers = list_layers(path)
    if layer is not None and layer not in layers:
        raise InputError(f"{path.name} has no layer {layer!r}. Its layers are: {listed(layers)}.")
    if path.suffix.lower() in (".kml", ".kmz"):
        return _join_folders({name: read_table(path, name) for name in ([layer] if layer else layers)})
    if layer is None and len(layers) > 1:
        remedy = f"Choose one with {option}-layer." if option else "Save the one you mean as a file of its own."
        raise InputError(f"{path.name} has several layers: {listed(layers)}. {remedy}")
    return read_table(path, layer or layers[0])


def _join_folders(folders: Mapping[str, Table]) -> Table:
    """One table from a KML file's folders, whose names become the column "folder"."""
    tables = list(folders.values())
    names = dict.fromkeys(name for table in tables for name in table.fields if name not in KML_STYLING)
    fields = {"folder": np.repeat(np.array(list(folders), object), [len(table.ids) for table in tables])}
    for name in names:
        fields[name] = np.concatenate([table.fields.get(name, np.full(len(table.ids), None)) for table in tables])
    shapes = np.concatenate([np.asarray(table.shapes) for table in tables])
    return Table(fields, np.arange(1, len(shapes) + 1), shapes, LONLAT)


def _from_frame(frame: Any) -> Table:
    import shapely

    if not hasattr(frame, "columns"):
        raise InputError(f"Expected a path, an array, a GeoDataFrame or a DataFrame, not {type(frame).__name__}.")
    fields = {str(name): frame[name].to_numpy() for name in frame.columns}
    for name, original in zip(fields, frame.columns, strict=True):
        if fields[name].dtype.kind not in "buif":
            fields[name] = np.where(frame[original].isna(), None, fields[name].astype(object))
    shaped = [name for name, column in fields.items() if column.dtype == object and shapely.is_geometry(column).any()]
    active = getattr(frame, "active_geometry_name", None) or next(iter(shaped), None)
    shapes = None if active is None else shapely.force_2d(fields[active])
    fields = {name: column for name, column in fields.items() if name not in shaped}
    return Table(fields, frame.index.to_numpy(), shapes, None if "crs" in fields else getattr(frame, "crs", None))


def _with_shapes(table: Table, title: str, prefer_degrees: bool) -> Table:
    """Make geometry from a plain table's coordinate columns, or from its WKT."""
    import shapely

    kinds = (DEGREE_COLUMNS, MAP_COLUMNS) if prefer_degrees else (MAP_COLUMNS, DEGREE_COLUMNS)
    pairs = [[find_column(table.fields, *names) for names in kind] for kind in kinds]
    used = next(([x, y] for x, y in pairs if x and y), None) or [find_column(table.fields, *WKT_COLUMNS) or ""]
    if not all(used):
        raise InputError(
            f"{title} has no geometry, and no columns x and y, lon and lat, or WKT. "
            f"Its columns, which the first line must name, are: {listed(table.fields)}."
        )
    filled = np.any([texts(column) != "" for column in table.fields.values()], axis=0)
    ids, values = table.ids[filled], []
    for name in used:
        cells = texts(table.fields[name][filled])
        parsed = shapely.from_wkt(cells, on_invalid="ignore") if len(used) == 1 else [number(cell) for cell in cells]
        for row, cell, value in zip(ids, cells, parsed, strict=True):
            if cell and value is None:
                form = "WKT" if len(used) == 1 else "a plain decimal number"
                raise InputError(f"In {title}, row {row} has {cell[:60]!r} in the column {name}, which is not {form}.")
        values.append(parsed)
    if len(used) == 1:
        shapes = shapely.force_2d(values[0])
    else:
        points = np.array(values, np.float64).T
        shapes = np.where(np.isnan(points).any(axis=1), None, shapely.points(points))
    places = {*used, *(name for pair in pairs if all(pair) for name in pair)}
    fields = {name: column[filled] for name, column in table.fields.items() if name not in places}
    return replace(
        table, fields=fields, ids=ids, shapes=shapes, crs=LONLAT if used == pairs[not prefer_degrees] else None
    )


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


def _reprojected(shapes: Column, crs: CRS | None, grid: Grid) -> Column:
    moved = move(shapes, lambda x, y: reproject(x, y, crs, grid.crs))
    return wrap_shapes(moved, grid, were_projected=bool(crs and crs.is_projected))


def _overlaps(shapes: Column, grid: Grid) -> bool:
    import shapely

    west, south, east, north = grid.bounds
    left, bottom, right, top = shapely.bounds(shapes).T
    return bool(((left <= east) & (right >= west) & (bottom <= north) & (top >= south)).any())
