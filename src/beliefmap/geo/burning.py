"""Which pixels shapes cover."""

import numpy as np
from affine import Affine
from numpy.typing import NDArray
from rasterio.features import rasterize

from beliefmap.geo.grid import Grid, Window
from beliefmap.geo.tables import Column
from beliefmap.geo.vectors import move


def in_pixels(shapes: Column, grid: Grid) -> Column:
    """The shapes with columns as x and rows as y, rounded so that reprojection's last digits decide no pixel."""

    def position(x: Column, y: Column) -> tuple[Column, Column]:
        rows, cols = grid.positions(x, y)
        return cols.round(4), rows.round(4)

    return move(shapes, position)


def single_parts(shapes: Column) -> tuple[Column, NDArray[np.intp]]:
    """The plain points, lines and polygons in the shapes, and the index of the shape that each came from."""
    import shapely

    owners = np.arange(len(shapes))
    while (shapely.get_type_id(shapes) > shapely.GeometryType.POLYGON).any():
        shapes, index = shapely.get_parts(shapes, return_index=True)
        owners = owners[index]
    filled = ~shapely.is_empty(shapes)
    return shapes[filled], owners[filled]


def burn(shapes: Column, values: NDArray[np.intp], window: Window) -> NDArray[np.int32]:
    """The value of the last shape, given in pixels, to cover each pixel's centre; -1 where none does."""
    out = np.full(window.shape, -1, np.int32)
    if len(shapes):
        # North up, because rasterio warns about a transform that looks like none.
        flipped = move(shapes, lambda x, y: (x + 2**20, -y))
        rasterize(
            zip(flipped, values.tolist(), strict=True),
            out=out,
            transform=Affine(1, 0, window.col + 2**20, 0, -1, -window.row),
        )
    return out


class Stencil:
    """Shapes in pixel coordinates, each with a number, ready to be burnt window by window."""

    def __init__(self, parts: Column, numbers: NDArray[np.intp]) -> None:
        import shapely

        order = np.argsort(numbers, kind="stable")
        self._parts, self._numbers, self._tree = parts[order], numbers[order], shapely.STRtree(parts[order])

    def highest(self, window: Window) -> NDArray[np.int32]:
        """The highest number that covers each pixel; -1 where none does."""
        return self._burn(window, 1)

    def lowest(self, window: Window) -> NDArray[np.int32]:
        return self._burn(window, -1)

    def _burn(self, window: Window, direction: int) -> NDArray[np.int32]:
        import shapely

        box = window.col - 1, window.row - 1, window.col + window.width + 1, window.row + window.height + 1
        near = np.sort(self._tree.query(shapely.box(*box)))[::direction]
        if not near.size:
            return np.full(window.shape, -1, np.int32)
        parts, numbers = self._parts[near], self._numbers[near]
        dimensions = shapely.get_dimensions(parts)
        # Clipping spares each window the whole of a long outline. A clipped line would take other pixels.
        long = (dimensions == 2) & (shapely.get_num_coordinates(parts) > 200)
        parts[long] = shapely.intersection(shapely.make_valid(parts[long]), shapely.box(*box))
        drawn = (dimensions > 0) & (shapely.get_dimensions(parts) == dimensions) & ~shapely.is_empty(parts)
        out = burn(parts[drawn], numbers[drawn], window)
        # Points can be very many, and need no drawing.
        cols, rows = (
            (np.floor(shapely.get_coordinates(parts[dimensions == 0])) - (window.col, window.row)).astype(int).T
        )
        inside = (rows >= 0) & (rows < window.height) & (cols >= 0) & (cols < window.width)
        places, values = (rows[inside], cols[inside]), numbers[dimensions == 0][inside]
        if direction > 0:
            np.maximum.at(out, places, values)
        else:
            np.minimum.at(out.view(np.uint32), places, values.astype(np.uint32))  # unsigned, -1 is the highest
        return out


def cover_no_centre(parts: Column) -> NDArray[np.bool_]:
    """Which polygons, given in pixels, are so small or thin that they would get no pixel."""
    import shapely

    missed = shapely.get_dimensions(parts) == 2
    centres = np.floor(shapely.get_coordinates(shapely.point_on_surface(parts[missed]))) + 0.5
    missed[missed] = ~shapely.contains_xy(parts[missed], centres)
    for index in np.flatnonzero(missed):
        left, top, right, bottom = np.floor(parts[index].bounds).astype(int).tolist()
        box = Window(top, left, bottom - top + 1, right - left + 1)
        missed[index] = box.height * box.width < 2**20 and burn(parts[[index]], np.zeros(1, np.intp), box).max() < 0
    return np.asarray(missed)
