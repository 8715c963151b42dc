"""The exact distance and direction from the nearest feature of a vector layer, for every pixel.

The scene is cut into blocks, fixed to its origin and small enough to be flat. Each block is halved again and again,
and each part inherits only the segments that can be nearest to one of its pixels. Time and memory therefore depend
little on the reach, and the result not at all on the tiling.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from beliefmap.compiled import Booleans, Floats, Integers, kernel
from beliefmap.geo.grid import Grid, Window
from beliefmap.geo.terrain import pixel_size
from beliefmap.geo.vectors import move

_LEAF, _LARGEST_BLOCK = 4, 256  # pixels
_FLAT = 10_000  # metres over which a map's scale is taken as constant
_BUNDLE = 32  # segments that share a bounding box


class Proximity:
    """Measures up to `reach` metres from `shapes`. Distances inside polygons are negative."""

    def __init__(self, shapes: NDArray[Any], grid: Grid, reach: float) -> None:
        import shapely

        self.grid, self.reach = grid, reach
        size = pixel_size(grid)
        self.block = int(np.clip(2 ** np.floor(np.log2(_FLAT / max(size))), 4 * _LEAF, _LARGEST_BLOCK))
        margin = 2 * reach / min(size) + 1  # doubled, since pixels are smaller elsewhere in a wide scene
        parts = move(shapes, lambda x, y: grid.positions(x, y)[::-1])
        while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
            parts = shapely.get_parts(parts)
        surround = shapely.box(-margin, -margin, grid.width + margin, grid.height + margin)
        parts = parts[shapely.intersects(shapely.envelope(parts), surround)]
        is_area = shapely.get_dimensions(parts) == 2
        # Merged, so that the border between two adjoining polygons is no edge.
        areas = shapely.get_parts(shapely.disjoint_subset_union_all(shapely.make_valid(parts[is_area])))
        self.outlines, self.lines = _Segments(shapely.get_rings(areas)), _Segments(parts[~is_area])
        self.is_empty = len(parts) == 0

    def read(self, window: Window) -> Floats:
        """(3, h, w): the distance, then the metres east and north from the nearest point. Out of reach: reach, 0, 0."""
        found = self._offsets(self.lines, window)
        if len(self.outlines.bundles):
            to_outline, inside = self._offsets(self.outlines, window), self.outlines.enclose(window)
            np.negative(to_outline[0], out=to_outline[0], where=inside)
            np.copyto(found, to_outline, where=to_outline[0] < found[0])
        return found

    def _offsets(self, segments: "_Segments", window: Window) -> Floats:
        found = np.zeros((3, *window.shape), np.float32)
        found[0] = self.reach
        for block in window.aligned(self.block).tiles(self.block) if len(segments.bundles) else ():
            metric = self._metric(block)
            if np.isnan(metric).any():  # off the Earth, as in the corners of a world map
                continue
            if len(ends := segments.around(block, metric, self.reach)):
                lists = np.empty((self.block.bit_length(), len(ends)), np.int32)
                lists[0] = np.arange(len(ends))
                scratch = lists, np.empty((3, len(ends))), np.empty((4 * len(lists), 4), np.int64)
                top, left = block.row - window.row, block.col - window.col
                _search(ends, metric, self.reach, self.block, top, left, *scratch, found)
        return found

    def _metric(self, block: Window) -> Floats:
        """Metres east and north for a column and for a row, in the middle of the scene's part of a block."""
        part = block.overlap(self.grid.window) or block
        middle = Window(part.row + part.height // 2, part.col + part.width // 2, 1, 1)
        return np.ascontiguousarray(self.grid.ground_steps(middle)[..., 0, 0])


class _Segments:
    """Lines and points as (x0, y0, x1, y1) in pixels, in bundles of neighbours."""

    def __init__(self, shapes: NDArray[Any]) -> None:
        import shapely

        xy, owner = shapely.get_coordinates(shapes, return_index=True)
        joined, alone = owner[1:] == owner[:-1], np.bincount(owner)[owner] == 1
        ends = np.vstack([np.hstack([xy[:-1], xy[1:]])[joined], np.hstack([xy, xy])[alone]])
        ends = ends[np.lexsort((ends[:, 0], ends[:, 1] // 64))]
        # Points, which cross no row, fill the last bundle.
        filling = np.tile(ends[-1:, :2], (-len(ends) % _BUNDLE, 2))
        self.bundles = np.vstack([ends, filling]).reshape(-1, _BUNDLE, 4)
        corners = self.bundles.reshape(-1, 2 * _BUNDLE, 2)
        self.low, self.high = corners.min(axis=1).T.copy(), corners.max(axis=1).T.copy()

    def around(self, block: Window, metric: Floats, reach: float) -> Floats:
        """The segments that may be nearest to a pixel of `block`, each as its start and its extent in metres."""
        corner, half = np.array([block.col, block.row]), block.width / 2
        longest, shortest = np.linalg.svd(metric, compute_uv=False)
        low, high = self.low - corner[:, None] - half, self.high - corner[:, None] - half
        least = (np.maximum(np.maximum(low, -high) - half, 0) ** 2).sum(axis=0)
        most = ((np.maximum(high, -low) + half) ** 2).sum(axis=0).min()
        ends = self.bundles[least * shortest**2 <= min(reach**2, most * longest**2)].reshape(-1, 2, 2)
        ends[:, 1] -= ends[:, 0]
        ends[:, 0] -= corner
        metres: Floats = ends[..., :1] * metric[0] + ends[..., 1:] * metric[1]
        return metres.reshape(-1, 4)

    def enclose(self, window: Window) -> Booleans:
        """Whether an odd number of segments pass to the left of each pixel's centre."""
        near = (self.high[1] >= window.row) & (self.low[1] <= window.row + window.height)
        crossed = np.zeros(window.shape, np.bool_)
        _crossings(self.bundles[near].reshape(-1, 4), window.row, window.col, crossed)
        return crossed


@kernel
def _crossings(ends: Floats, top: int, left: int, odd: Booleans) -> None:
    height, width = odd.shape
    for n in range(len(ends)):
        x0, y0, x1, y1 = ends[n, 0], ends[n, 1], ends[n, 2], ends[n, 3]
        first, last = int(np.ceil(min(y0, y1) - 0.5)), int(np.ceil(max(y0, y1) - 0.5))
        for row in range(max(first, top), min(last, top + height)):
            col = max(int(np.ceil(x0 + (row + 0.5 - y0) * (x1 - x0) / (y1 - y0) - 0.5)) - left, 0)
            if col < width:
                odd[row - top, col] ^= True
    for i in range(height):
        for j in range(1, width):
            odd[i, j] ^= odd[i, j - 1]


@kernel
def _offset(ends: Floats, n: int, east: float, north: float) -> tuple[float, float]:
    """From the nearest point of segment `n` to the point (east, north)."""
    x, y, dx, dy = east - ends[n, 0], north - ends[n, 1], ends[n, 2], ends[n, 3]
    along = min(max((x * dx + y * dy) / (dx * dx + dy * dy + 1e-30), 0.0), 1.0)
    return x - along * dx, y - along * dy


@kernel
def _search(
    ends: Floats,
    metric: Floats,
    reach: float,
    side: int,
    top: int,
    left: int,
    lists: Integers,
    offsets: Floats,
    stack: Integers,
    found: Floats,
) -> None:
    """Fill the part of `found` under the block at (top, left). `lists` holds the candidates at each depth."""
    a, b, c, d = metric[0, 0], metric[0, 1], metric[1, 0], metric[1, 1]
    diagonal = np.sqrt(max((a + c) ** 2 + (b + d) ** 2, (a - c) ** 2 + (b - d) ** 2))
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3], waiting = 0, 0, 0, len(ends), 1
    while waiting:
        waiting -= 1
        row, col, depth, count = stack[waiting, 0], stack[waiting, 1], stack[waiting, 2], stack[waiting, 3]
        size = side >> depth
        first_row, last_row = max(row, -top), min(row + size, found.shape[1] - top)
        first_col, last_col = max(col, -left), min(col + size, found.shape[2] - left)
        if first_row >= last_row or first_col >= last_col:
            continue
        u, v, radius = col + size / 2, row + size / 2, diagonal * (size - 1) / 2
        best = 0
        for k in range(count):
            x, y = _offset(ends, lists[depth, k], a * u + c * v, b * u + d * v)
            offsets[0, k], offsets[1, k], offsets[2, k] = np.sqrt(x * x + y * y) + 1e-9, x, y
            if offsets[0, k] < offsets[0, best]:
                best = k
        # Distance is convex, so within `radius` a segment gains on the best one at most the difference of their
        # gradients times the radius, plus the best one's curvature.
        least, kept = offsets[0, best], 0
        best_x, best_y, slack = offsets[1, best] / least, offsets[2, best] / least, radius * radius / (2 * least)
        for k in range(count):
            distance = offsets[0, k]
            if distance - radius < reach and distance - least <= 2 * radius:
                x, y, lead = (
                    offsets[1, k] - best_x * distance,
                    offsets[2, k] - best_y * distance,
                    distance - least - slack,
                )
                if lead <= 0 or (lead * distance) ** 2 <= (x * x + y * y) * radius * radius:
                    lists[depth + 1, kept] = lists[depth, k]
                    kept += 1
        if kept and size > _LEAF:
            for part in range(4):
                stack[waiting, 0], stack[waiting, 1] = row + part // 2 * (size // 2), col + part % 2 * (size // 2)
                stack[waiting, 2], stack[waiting, 3] = depth + 1, kept
                waiting += 1
        elif kept:
            for i in range(first_row, last_row):
                for j in range(first_col, last_col):
                    east, north = a * (j + 0.5) + c * (i + 0.5), b * (j + 0.5) + d * (i + 0.5)
                    square, to_east, to_north = reach * reach, 0.0, 0.0
                    for k in range(kept):
                        x, y = _offset(ends, lists[depth + 1, k], east, north)
                        if x * x + y * y < square:
                            square, to_east, to_north = x * x + y * y, x, y
                    found[0, top + i, left + j] = np.sqrt(square)
                    found[1, top + i, left + j], found[2, top + i, left + j] = to_east, to_north
