"""Where pixels are: a raster's grid, and rectangles on it."""

from dataclasses import dataclass

from affine import Affine
from rasterio.crs import CRS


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
