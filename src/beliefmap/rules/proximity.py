"""The distance and direction from the nearest feature of a vector layer, for every pixel.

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

_LEAF, _LARGEST_BLOCK = 8, 256  # pixels
_DETAIL = 0.1  # pixels; finer wiggles of a line are smoothed away
_FLAT = 10_000  # metres over which a map's scale is taken as constant
_BUNDLE = 32  # segments that share a bounding box


class Proximity:
    """Measures up to `reach` metres from `shapes`. Distances inside polygons are negative."""

    def __init__(self, shapes: NDArray[Any], grid: Grid, reach: float) -> None:
        import shapely

        self.grid, self.reach = grid, reach
        size = pixel_size(grid)
        self.block = int(np.clip(2 ** np.floor(np.log2(_FLAT / max(size))), 2 * _LEAF, _LARGEST_BLOCK))
        self.metrics = _metrics(grid, self.block)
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
            metric = self.metrics
            for at in block.row, block.col:
                metric = metric[np.clip(at // self.block, 0, len(metric) - 1)]
            if np.isnan(metric).any():  # off the Earth, as in the corners of a world map
                continue
            ends = segments.around(block, metric, self.reach)
            if count := ends.shape[1]:
                lists = np.empty((self.block.bit_length() - 2, 4, count), np.float32)
                lists[0] = ends
                scratch = np.empty((4, max(count, _LEAF**2)), np.float32), np.empty((4 * len(lists), 4), np.int64)
                top, left = block.row - window.row, block.col - window.col
                _search(lists, metric, self.reach, self.block, top, left, *scratch, found)
        return found


def _metrics(grid: Grid, side: int) -> Floats:
    """(rows, cols, 2, 2): the ground steps in the middle of each block."""
    edges = (np.append(np.arange(0, length, side), length) for length in grid.window.shape)
    middles = np.meshgrid(*((edge[:-1] + edge[1:]) / 2 for edge in edges), indexing="ij")
    steps = grid.steps_at(*middles) if grid.crs else grid.ground_steps(grid.window)
    return np.moveaxis(steps, (0, 1), (2, 3)).copy()


class _Segments:
    """Lines and points as (x0, y0, x1, y1) in pixels, in bundles of neighbours."""

    def __init__(self, shapes: NDArray[Any]) -> None:
        import shapely

        # Simplified as plain lines, since a small ring would vanish.
        xy, owner = shapely.get_coordinates(shapes, return_index=True)
        is_line = np.bincount(owner)[owner] > 1
        lines = shapely.linestrings(xy[is_line], indices=np.unique(owner[is_line], return_inverse=True)[1])
        points, lines = xy[~is_line], shapely.simplify(lines, _DETAIL, preserve_topology=False)
        xy, owner = shapely.get_coordinates(lines, return_index=True)
        ends = np.vstack([np.hstack([xy[:-1], xy[1:]])[owner[1:] == owner[:-1]], np.tile(points, 2)])
        ends = ends[np.lexsort((ends[:, 0], ends[:, 1] // 64))]
        # Points, which cross no row, fill the last bundle.
        filling = np.tile(ends[-1:, :2], (-len(ends) % _BUNDLE, 2))
        self.bundles = np.vstack([ends, filling]).reshape(-1, _BUNDLE, 4)
        corners = self.bundles.reshape(-1, 2 * _BUNDLE, 2)
        self.low, self.high = corners.min(axis=1).T.copy(), corners.max(axis=1).T.copy()

    def around(self, block: Window, metric: Floats, reach: float) -> Floats:
        """(4, n): the start and extent, in metres, of the segments that may be nearest to a pixel of `block`."""
        corner, half = np.array([block.col, block.row]), block.width / 2
        longest, shortest = np.linalg.svd(metric, compute_uv=False)
        low, high = self.low - corner[:, None] - half, self.high - corner[:, None] - half
        least = (np.maximum(np.maximum(low, -high) - half, 0) ** 2).sum(axis=0)
        most = ((np.maximum(high, -low) + half) ** 2).sum(axis=0).min()
        x0, y0, x1, y1 = self.bundles[least * shortest**2 <= min(reach**2, most * longest**2)].reshape(-1, 4).T
        moves = (x0 - block.col, y0 - block.row), (x1 - x0, y1 - y0)
        return np.array([cols * per_col + rows * per_row for cols, rows in moves for per_col, per_row in metric.T])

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
def _offset(x: Any, y: Any, dx: Any, dy: Any, inverse: Any) -> tuple[Any, Any]:
    """To the point (x, y) from the nearest point of the segment from the origin to (dx, dy)."""
    zero, one = np.float32(0), np.float32(1)
    along = (x * dx + y * dy) * inverse
    along = along if along > zero else zero
    along = along if along < one else one
    return x - along * dx, y - along * dy


@kernel
def _search(
    lists: Floats,
    metric: Floats,
    reach: float,
    side: int,
    top: int,
    left: int,
    scratch: Floats,
    stack: Integers,
    found: Floats,
) -> None:
    """Fill the part of `found` under the block at (top, left). `lists` holds the candidates at each depth."""
    a, b, c, d = metric[0, 0], metric[0, 1], metric[1, 0], metric[1, 1]
    diagonal = np.sqrt(max((a + c) ** 2 + (b + d) ** 2, (a - c) ** 2 + (b - d) ** 2))
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3], waiting = 0, 0, 0, lists.shape[2], 1
    while waiting:
        waiting -= 1
        row, col, depth, count = stack[waiting, 0], stack[waiting, 1], stack[waiting, 2], stack[waiting, 3]
        size = side >> depth
        first_row, last_row = max(row, -top), min(row + size, found.shape[1] - top)
        first_col, last_col = max(col, -left), min(col + size, found.shape[2] - left)
        if first_row >= last_row or first_col >= last_col:
            continue
        u, v, kept = col + size / 2, row + size / 2, lists[depth + 1]
        east, north, radius = (
            np.float32(a * u + c * v),
            np.float32(b * u + d * v),
            np.float32(diagonal * (size - 1) / 2),
        )
        count = _prune(lists[depth], count, east, north, radius, np.float32(reach), scratch, kept)
        if count and size > _LEAF:
            for part in range(4):
                stack[waiting, 0], stack[waiting, 1] = row + part // 2 * (size // 2), col + part % 2 * (size // 2)
                stack[waiting, 2], stack[waiting, 3] = depth + 1, count
                waiting += 1
        elif count:
            for n in range(_LEAF**2):
                u, v = col + n % _LEAF + 0.5, row + n // _LEAF + 0.5
                scratch[0, n], scratch[1, n], scratch[2, n] = a * u + c * v, b * u + d * v, np.inf
            _nearest(kept, count, scratch[0], scratch[1], scratch[2], scratch[3])
            for i in range(first_row, last_row):
                for j in range(first_col, last_col):
                    n = (i - row) * _LEAF + j - col
                    if scratch[2, n] < reach * reach:
                        found[0, top + i, left + j] = np.sqrt(scratch[2, n])
                        found[1, top + i, left + j], found[2, top + i, left + j] = scratch[0, n], scratch[1, n]


@kernel
def _prune(
    ends: Floats, count: int, east: Any, north: Any, radius: Any, reach: Any, scratch: Floats, kept: Floats
) -> int:
    """Copy to `kept` the segments that may be nearest, and in reach, within `radius` of a point. Gives their number."""
    x0, y0, dx, dy = ends[0], ends[1], ends[2], ends[3]
    xs, ys, distances, margins = scratch[0], scratch[1], scratch[2], scratch[3]
    tiny = np.float32(1e-6)
    for k in range(count):
        inverse = np.float32(1) / (dx[k] * dx[k] + dy[k] * dy[k] + tiny * tiny)
        x, y = _offset(east - x0[k], north - y0[k], dx[k], dy[k], inverse)
        xs[k], ys[k], distances[k] = x, y, np.sqrt(x * x + y * y) + tiny
    best, least = 0, distances[0]
    for k in range(count):
        if distances[k] < least:
            best, least = k, distances[k]
    # Distance is convex, so within the radius a segment gains on the best one at most the difference of their
    # gradients times the radius, plus the best one's curvature.
    best_x, best_y, slack = xs[best] / least, ys[best] / least, least + radius * radius / (least + least)
    limit = min(reach, least + radius) + radius
    for k in range(count):
        x, y = xs[k] / distances[k] - best_x, ys[k] / distances[k] - best_y
        bound = slack + radius * np.sqrt(x * x + y * y)
        margins[k] = (bound if bound < limit else limit) - distances[k]
    n = np.uint64(0)
    for k in range(count):
        kept[0, n], kept[1, n], kept[2, n], kept[3, n] = x0[k], y0[k], dx[k], dy[k]
        n += np.uint64(margins[k] >= 0)
    return int(np.int64(n))


@kernel
def _nearest(ends: Floats, count: int, east: Floats, north: Floats, squares: Floats, which: Floats) -> None:
    """Turn a leaf's positions into offsets from the nearest segment, and give their squared lengths."""
    for k in range(count):
        x0, y0, dx, dy, label = ends[0, k], ends[1, k], ends[2, k], ends[3, k], np.float32(k)
        inverse = np.float32(1) / (dx * dx + dy * dy + np.float32(1e-12))
        for n in range(_LEAF**2):
            x, y = _offset(east[n] - x0, north[n] - y0, dx, dy, inverse)
            square, before, earlier = x * x + y * y, squares[n], which[n]
            which[n] = label if square < before else earlier
            squares[n] = square if square < before else before
    for n in range(_LEAF**2):
        k = int(which[n])
        inverse = np.float32(1) / (ends[2, k] ** 2 + ends[3, k] ** 2 + np.float32(1e-12))
        east[n], north[n] = _offset(east[n] - ends[0, k], north[n] - ends[1, k], ends[2, k], ends[3, k], inverse)
