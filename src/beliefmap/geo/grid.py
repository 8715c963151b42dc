"""Where pixels are: a raster's grid, and rectangles on it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from affine import Affine
from numpy.typing import ArrayLike
from rasterio.crs import CRS

from beliefmap.errors import InputError
from beliefmap.geo.crs import LONLAT, Coordinates, crs_name, full_turn, parse_crs, reproject, turns_between

TOLERANCE = 0.02  # pixels; grids that differ by less are the same grid


@dataclass(frozen=True)
class Window:
    """A rectangle of pixels. It may reach beyond its grid, where readers find no data."""

    row: int
    col: int
    height: int
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    def grow(self, halo: int) -> "Window":
        return Window(self.row - halo, self.col - halo, self.height + 2 * halo, self.width + 2 * halo)

    def aligned(self, step: int) -> "Window":
        """The smallest window around this one whose edges are multiples of `step` from the grid's origin."""
        top, left = self.row % step, self.col % step
        height, width = self.height + top, self.width + left
        return Window(self.row - top, self.col - left, height + -height % step, width + -width % step)

    def overlap(self, other: "Window") -> "Window | None":
        row, col = max(self.row, other.row), max(self.col, other.col)
        height = min(self.row + self.height, other.row + other.height) - row
        width = min(self.col + self.width, other.col + other.width) - col
        return Window(row, col, height, width) if height > 0 and width > 0 else None

    def within(self, outer: "Window") -> tuple[slice, slice]:
        """The slices that cut this window from an array that covers `outer`."""
        top, left = self.row - outer.row, self.col - outer.col
        return slice(top, top + self.height), slice(left, left + self.width)

    def tiles(self, side: int) -> Iterator["Window"]:
        for top in range(0, self.height, side):
            for left in range(0, self.width, side):
                height, width = min(side, self.height - top), min(side, self.width - left)
                yield Window(self.row + top, self.col + left, height, width)


@dataclass(frozen=True)
class Grid:
    """A raster's size and place. Without a CRS, coordinates are whatever the transform says."""

    height: int
    width: int
    transform: Affine
    crs: CRS | None

    @property
    def window(self) -> Window:
        return Window(0, 0, self.height, self.width)

    @property
    def georeferenced(self) -> bool:
        return self.crs is not None or not self.transform.is_identity

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """West, south, east, north."""
        x, y = self.coordinates(*self.landmarks())
        return float(x.min()), float(y.min()), float(x.max()), float(y.max())

    @property
    def middle(self) -> tuple[Coordinates, Coordinates]:
        return self.coordinates(self.height / 2, self.width / 2)

    def landmarks(self, count: int = 3) -> tuple[Coordinates, Coordinates]:
        """The rows and columns of count × count places from corner to corner."""
        rows, cols = np.meshgrid(np.linspace(0, self.height, count), np.linspace(0, self.width, count))
        return rows.ravel(), cols.ravel()

    def coordinates(self, rows: ArrayLike, cols: ArrayLike) -> tuple[Coordinates, Coordinates]:
        """x and y of fractional positions. Pixel (0, 0) reaches from position (0, 0) to (1, 1)."""
        return _apply(self.transform, cols, rows)

    def positions(self, x: ArrayLike, y: ArrayLike) -> tuple[Coordinates, Coordinates]:
        """The fractional rows and columns of points."""
        cols, rows = _apply(~self.transform, x, y)
        return rows, cols

    def positions_on(self, other: "Grid", rows: ArrayLike, cols: ArrayLike) -> tuple[Coordinates, Coordinates]:
        """Where fractional positions on this grid fall on another.

        Longitudes run on across the antimeridian without a jump, so that positions can be interpolated.
        """
        own_x, own_y = self.coordinates(rows, cols)
        x, y = reproject(own_x, own_y, self.crs, other.crs)
        if self.crs and (turn := full_turn(other.crs)):
            middle, _ = reproject(*self.middle, self.crs, other.crs)
            middle = middle + turns_between(middle, other.middle[0], turn)
            x = x + turns_between(x, middle + own_x - self.middle[0] if self.crs.is_geographic else middle, turn)
        return other.positions(x, y)

    def wrap_columns(self, cols: Coordinates) -> Coordinates:
        """Fractional columns, with those that lie a turn of the globe away brought back."""
        turn = full_turn(self.crs)
        if not turn or self.transform.b or self.transform.d:
            return cols
        return cols + turns_between(cols, self.width / 2, turn / abs(self.transform.a))

    def centres(self, rows: ArrayLike, cols: ArrayLike) -> tuple[Coordinates, Coordinates]:
        return self.coordinates(np.add(rows, 0.5), np.add(cols, 0.5))

    def locate(self, x: float, y: float, lonlat: bool = False) -> tuple[int, int]:
        """The row and column of the pixel that holds a point."""
        if lonlat and self.crs is None:
            raise InputError("The map has no CRS, so it has no longitude and latitude. Give its own x and y.")
        with np.errstate(invalid="ignore"):
            row, col = self.positions(*reproject(x, y, parse_crs(LONLAT) if lonlat else None, self.crs))
        col = self.wrap_columns(col)
        if not (0 <= row < self.height and 0 <= col < self.width):
            in_degrees = not lonlat and self.crs and self.crs.is_projected and abs(x) <= 360 and abs(y) <= 90
            hint = " For longitude and latitude, add --lonlat." if in_degrees else ""
            raise InputError(f"The point {x:.10g}, {y:.10g} is outside the map, which covers {self.extent()}.{hint}")
        return int(row), int(col)

    def extent(self) -> str:
        return describe_extent(self.bounds, self.crs)

    def describe(self) -> str:
        size = f"{self.width} × {self.height} pixels"
        if not self.georeferenced:
            return f"{size}, not georeferenced"
        across, down = (f"{np.hypot(*step):.6g}" for step in self.transform.column_vectors[:2])
        unit = "" if self.crs is None else "°" if self.crs.is_geographic else f" {self.crs.linear_units}"
        step = across if across == down else f"{across} × {down}"
        return f"{size} of {step}{unit.replace('metre', 'm')}, {crs_name(self.crs)}"

    def shift_on(self, other: "Grid") -> tuple[int, int] | None:
        """The row and column of `other` at which this grid starts, if their pixels coincide."""
        here = self.landmarks()
        moves = np.subtract(self.positions_on(other, *here), here)
        shift = moves[:, :1].round()
        return (int(shift[0, 0]), int(shift[1, 0])) if (abs(moves - shift) < TOLERANCE).all() else None

    def matches(self, other: "Grid") -> bool:
        return self.window == other.window and self.shift_on(other) == (0, 0)

    def ground_steps(self, window: Window) -> Coordinates:
        """True metres moved by one step, as [[east, north] for a column, [east, north] for a row].

        The shape is (2, 2, height, width). Without a CRS it is (2, 2, 1, 1): the transform's units pass for metres,
        and the top of a plain picture for north.
        """
        if self.crs is None:
            steps = self.transform.column_vectors[:2] if self.georeferenced else [[1, 0], [0, -1]]
            return np.array(steps, np.float64).reshape(2, 2, 1, 1)
        return interpolate(self.steps_at, window, 64)

    def pixel_areas(self, window: Window) -> Coordinates | None:
        """Square metres, broadcastable to the window.

        A projection that is true to 1 % over the grid, as UTM is, gives the nominal area that a GIS reports.
        Degrees and Web Mercator give the area on the ellipsoid.
        """
        if self.crs is None:
            return None
        if self._nominal_area:
            return np.full((1, 1), self._nominal_area)
        coarse = self.crs.is_geographic and abs(self.transform.e) > 0.05  # cos(latitude) bends between far knots
        return np.nan_to_num(interpolate(self._areas_at, window, 1 if coarse else 16))

    @cached_property
    def _nominal_area(self) -> float | None:
        if self.crs is None or not self.crs.is_projected:
            return None
        nominal: float = abs(self.transform.determinant) * self.crs.linear_units_factor[1] ** 2
        return None if (abs(self._areas_at(*self.landmarks()) / nominal - 1) > 0.01).any() else nominal

    def steps_at(self, rows: Coordinates, cols: Coordinates) -> Coordinates:
        """The `ground_steps` at fractional positions, exactly. The grid must have a CRS."""
        from pyproj import Geod

        def lonlat(rows: Coordinates, cols: Coordinates) -> tuple[Coordinates, Coordinates]:
            lon, lat = reproject(*self.coordinates(rows, cols), self.crs, parse_crs(LONLAT))
            return lon, lat.clip(-90, 90)

        steps = []
        for down, across in (0, 0.5), (0.5, 0):
            ends = *lonlat(rows - down, cols - across), *lonlat(rows + down, cols + across)
            azimuth, _, metres = Geod(ellps="WGS84").inv(*ends)
            steps.append([metres * np.sin(np.radians(azimuth)), metres * np.cos(np.radians(azimuth))])
        return np.array(steps)

    def _areas_at(self, rows: Coordinates, cols: Coordinates) -> Coordinates:
        (a, b), (c, d) = self.steps_at(rows, cols)
        return np.asarray(abs(a * d - b * c))


def interpolate(function: Callable[[Coordinates, Coordinates], ArrayLike], window: Window, step: int) -> Coordinates:
    """A smooth, costly function of (rows, cols) at each pixel centre, bilinear between every `step`th pixel.

    The knots are anchored to the grid's origin, so a pixel's value does not depend on the window.
    """
    rows, down = np.divmod(np.arange(window.row, window.row + window.height), step)
    cols, across = np.divmod(np.arange(window.col, window.col + window.width), step)
    knot_rows, knot_cols = np.mgrid[rows[0] : rows[-1] + 2, cols[0] : cols[-1] + 2] * step + 0.5
    values = np.asarray(function(knot_rows, knot_cols))
    for axis, knots, part in (-1, cols - cols[0], across / step), (-2, rows - rows[0], down[:, None] / step):
        values = values.take(knots, axis) + np.diff(values, axis=axis).take(knots, axis) * part
    return values


def describe_extent(bounds: Sequence[float], crs: CRS | None) -> str:
    west, south, east, north = bounds
    return f"x {west:.8g} to {east:.8g}, y {south:.8g} to {north:.8g} ({crs_name(crs)})"


def _apply(t: Affine, u: ArrayLike, v: ArrayLike) -> tuple[Coordinates, Coordinates]:
    u, v = np.asarray(u, np.float64), np.asarray(v, np.float64)
    return t.a * u + t.b * v + t.c, t.d * u + t.e * v + t.f
