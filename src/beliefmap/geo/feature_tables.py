"""One table with geometry, from a layer, a KML file's folders, a DataFrame or columns of coordinates."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from beliefmap.errors import InputError
from beliefmap.geo.crs import LONLAT
from beliefmap.geo.tables import (
    BLANKS,
    Column,
    Table,
    find_column,
    is_kml,
    list_layers,
    listed,
    named_columns,
    number,
    read_table,
    texts,
)
from beliefmap.notes import note

DEGREE_COLUMNS = ("longitude", "lon", "long", "lng", "decimalLongitude"), ("latitude", "lat", "decimalLatitude")
MAP_COLUMNS = (
    ("x", "easting", "east", "point_x", "xcoord", "x_coord", "coord_x", "utm_x"),
    ("y", "northing", "north", "point_y", "ycoord", "y_coord", "coord_y", "utm_y"),
)
GEOMETRY_COLUMNS = "wkt", "geometry", "geom", "the_geom", "wkt_geom", ".geo"  # the last is Earth Engine's GeoJSON
KML_STYLING = {"timestamp", "begin", "end", "altitudeMode", "tessellate", "extrude", "visibility", "drawOrder", "icon"}


def read_layer(path: Path, layer: str | None, option: str | None) -> Table:
    layers = list_layers(path)
    if layer is not None and layer not in layers:
        raise InputError(f"{path.name} has no layer {layer!r}. Its layers are: {listed(layers)}.")
    if is_kml(path):
        return _join_folders({name: read_table(path, name) for name in ([layer] if layer else layers)})
    if layer is None and len(layers) > 1:
        remedy = f"Choose one with {option}-layer." if option else "Save the one you mean as a file of its own."
        raise InputError(f"{path.name} has several layers: {listed(layers)}. {remedy}")
    return read_table(path, layer or layers[0])


def _join_folders(folders: Mapping[str, Table]) -> Table:
    """One table from a KML file's folders, whose names become the column "folder"."""
    tables = [_without_pictures(table) for table in folders.values()]
    names = dict.fromkeys(name for table in tables for name in table.fields if name not in KML_STYLING)
    titles = [re.sub(r" \(#\d+\)$", "", name) for name in folders]  # GDAL numbers folders that share a name
    fields = {"folder": np.repeat(np.array(titles, object), [len(table.ids) for table in tables])}
    for name in names:
        fields[name] = np.concatenate([table.fields.get(name, np.full(len(table.ids), None)) for table in tables])
    shapes = np.concatenate([np.asarray(table.shapes) for table in tables])
    return Table(fields, np.arange(1, len(shapes) + 1), shapes, LONLAT)


def _without_pictures(table: Table) -> Table:
    """GDAL gives a picture that is laid on the ground as a polygon with an icon."""
    import shapely

    icons = texts(table.fields.get("icon", [None] * len(table.ids)))
    kept = (icons == "") | (shapely.get_dimensions(table.shapes) != 2)
    if not kept.all():
        note(f"Left out of the KML file, as pictures: {listed(icons[~kept], 3)}.")
    fields = {name: column[kept] for name, column in table.fields.items()}
    return Table(fields, table.ids[kept], np.asarray(table.shapes)[kept])


def from_frame(frame: Any) -> Table:
    import shapely

    if not (hasattr(frame, "columns") and hasattr(frame, "index")):
        raise InputError(
            f"Expected a path, an array, a GeoDataFrame or a pandas DataFrame, not {type(frame).__name__}."
        )
    fields = named_columns(frame.columns, (_from_series(series) for _, series in frame.items()))
    shaped = [name for name, column in fields.items() if column.dtype == object and shapely.is_geometry(column).any()]
    active = getattr(frame, "active_geometry_name", None) or next(iter(shaped), None)
    if active and not shapely.is_valid_input(fields[active]).all():
        raise InputError(f"The table's column {active} mixes geometries with other values.")
    shapes = None if active is None else shapely.force_2d(fields[active])
    fields = {name: column for name, column in fields.items() if name not in shaped}
    return Table(fields, frame.index.to_numpy(), shapes, None if "crs" in fields else getattr(frame, "crs", None))


def _from_series(series: Any) -> Column:
    cells: Column = series.to_numpy()
    if cells.dtype.kind not in "buif":
        cells = cells.astype(object)
        cells[series.isna().to_numpy()] = None
    return cells


def with_shapes(table: Table, title: str, prefer_degrees: bool) -> Table:
    """Make geometry from a plain table's coordinate columns, or from its WKT."""
    import shapely

    degrees, projected = (_find_pair(table, *names) for names in (DEGREE_COLUMNS, MAP_COLUMNS))
    written = find_column(table.fields, *GEOMETRY_COLUMNS)
    used = (degrees or projected if prefer_degrees else projected or degrees) or ([written] if written else [])
    if not used:
        raise InputError(
            f"{title} has no geometry, and no columns x and y, lon and lat, or WKT. "
            f"Its columns, which the first line must name, are: {listed(table.fields)}."
        )
    filled = np.any([texts(column) != "" for column in table.fields.values()], axis=0)
    ids = table.ids[filled]

    def parsed(name: str, form: str, parse: Callable[[Column], Any]) -> Any:
        cells = texts(table.fields[name][filled])
        values = parse(cells)
        for row, cell, value in zip(ids, cells, values, strict=True):
            if value is None and cell not in BLANKS:
                raise InputError(f"In {title}, row {row} has {cell[:60]!r} in the column {name}, which is not {form}.")
        return values

    if len(used) == 2:
        x, y = np.array(
            [parsed(name, "a plain decimal number", np.frompyfunc(number, 1, 1)) for name in used], np.float64
        )
        shapes = shapely.points(x, y)
        shapes[np.isnan(x + y)] = None
    else:
        form, parse = ("GeoJSON", shapely.from_geojson) if written == ".geo" else ("WKT", shapely.from_wkt)
        shapes = shapely.force_2d(parsed(used[0], form, partial(parse, on_invalid="ignore")))
    fields = {name: column[filled] for name, column in table.fields.items() if name not in used + degrees + projected}
    return Table(fields, ids, shapes, LONLAT if used == degrees else None)


def _find_pair(table: Table, x_names: Sequence[str], y_names: Sequence[str]) -> list[str]:
    x, y = find_column(table.fields, *x_names), find_column(table.fields, *y_names)
    return [x, y] if x and y else []
