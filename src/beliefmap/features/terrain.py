"""The shape of the ground, from an array of heights. Everything here is exact on a plane, up to its edges and gaps."""

from typing import Any

import numpy as np

from beliefmap.compiled import Floats, Integers, kernel


def pixel_gradient(heights: Floats) -> Floats:
    """The rise per column and per row, (2, h, w), by Horn's method.

    That is the central difference along the pixel's own line and the two beside it, weighted 1, 2, 1. Beside a
    gap or an edge the difference is one-sided.
    """
    rises = np.empty((2, *heights.shape), np.float32)
    _horn(np.pad(heights.astype(np.float32, copy=False), 1, constant_values=np.nan), rises)
    return rises


def surroundings(heights: Floats, rows: int, cols: int, samples: int = 6) -> Floats:
    """The mean height within `rows` and `cols` of each pixel, from `samples` points each way along each axis.

    A point counts only with the one opposite, so a hillside at the edge of the data does not pass for a ridge.
    """
    means = heights.astype(np.float32, copy=False)
    for reach, (down, across) in ((rows, (1, 0)), (cols, (0, 1))):
        steps = np.unique(np.ceil(np.arange(1, samples + 1) * reach / samples).astype(np.int64))
        around, means = np.ascontiguousarray(means), np.empty(heights.shape, np.float32)
        _mean_of_pairs(around, steps * down, steps * across, np.empty(heights.shape[1], np.float32), means)
    return means


def warp(planes: Floats, top: int, left: int, knots: Floats, step: int, part: tuple[slice, slice]) -> Floats:
    """Bilinear values of (p, h, w) planes, whose first pixel is (top, left), on `part` of another grid.

    `knots`, (2, a, b), are the fractional rows and columns at which every `step`th pixel of that grid lies.
    A point on a missing pixel is missing, and missing neighbours are passed over, so gaps do not grow.
    """
    rows, cols = part
    values = np.empty((len(planes), rows.stop - rows.start, cols.stop - cols.start), np.float32)
    _warp(np.ascontiguousarray(planes, np.float32), top, left, knots, step, rows.start, cols.start, values)
    return values


@kernel
def _horn(z: Floats, rises: Floats) -> None:
    for axis in range(2):
        down, across = axis, 1 - axis
        for i in range(1, z.shape[0] - 1):
            for j in range(1, z.shape[1] - 1):
                total, weights = 0.0, 0
                for side in range(-1, 2):
                    r, c = i + side * across, j + side * down
                    before, here, after = z[r - down, c - across], z[r, c], z[r + down, c + across]
                    rise = (after - before) * 0.5
                    if np.isnan(rise):
                        rise = after - here if np.isnan(before) else here - before
                    if not np.isnan(rise):
                        total += (2 - abs(side)) * rise
                        weights += 2 - abs(side)
                rises[axis, i - 1, j - 1] = np.nan if np.isnan(z[i, j]) else total / max(weights, 1)


@kernel
def _mean_of_pairs(z: Floats, downs: Integers, acrosses: Integers, counts: Floats, means: Floats) -> None:
    height, width = z.shape
    zero, two = np.float32(0), np.float32(2)
    for i in range(height):
        here, totals = z[i], means[i]
        for j in range(width):
            totals[j], counts[j] = 0, 1
        for k in range(len(downs)):
            down, across = downs[k], acrosses[k]
            if down <= i < height - down:
                before, after = z[i - down], z[i + down, 2 * across :]
                middle, total, count = here[across:], totals[across:], counts[across:]
                for j in range(width - 2 * across):
                    bend = (before[j] - middle[j]) + (after[j] - middle[j])
                    total[j] += bend if bend == bend else zero
                    count[j] += two if bend == bend else zero
        for j in range(width):
            totals[j] = here[j] + totals[j] / counts[j]


@kernel
def _warp(
    planes: Floats, top: int, left: int, knots: Floats, step: int, first_row: int, first_col: int, values: Floats
) -> None:
    count, height, width = planes.shape
    for y in range(values.shape[1]):
        a, down = (first_row + y) // step, (first_row + y) % step / step
        for b in range(knots.shape[2] - 1):
            row0, row1 = (
                _mix(knots[0, a, b], knots[0, a + 1, b], down),
                _mix(knots[0, a, b + 1], knots[0, a + 1, b + 1], down),
            )
            col0, col1 = (
                _mix(knots[1, a, b], knots[1, a + 1, b], down),
                _mix(knots[1, a, b + 1], knots[1, a + 1, b + 1], down),
            )
            start = b * step - first_col
            for at in range(max(start, 0), min(start + step, values.shape[2])):
                across = (at - start) / step
                exact_row, exact_col = _mix(row0, row1, across), _mix(col0, col1, across)
                row, col, x = np.floor(exact_row), np.floor(exact_col), np.uint64(at)
                if not (top <= row < top + height - 1 and left <= col < left + width - 1):
                    for p in range(count):
                        values[p, y, x] = np.nan
                    continue
                v, u = np.float32(exact_row - row), np.float32(exact_col - col)
                i, j = np.uint64(row - top), np.uint64(col - left)  # unsigned, which spares the test for negatives
                k, m = i + np.uint64(1), j + np.uint64(1)
                for p in range(count):
                    nw, ne, sw, se = planes[p, i, j], planes[p, i, m], planes[p, k, j], planes[p, k, m]
                    value = _mix(_mix(nw, ne, u), _mix(sw, se, u), v)
                    if np.isnan(value) and not np.isnan(planes[p, k if v >= 0.5 else i, m if u >= 0.5 else j]):
                        value = _mix_known(_mix_known(nw, ne, u), _mix_known(sw, se, u), v)
                    values[p, y, x] = value


@kernel
def _mix(a: Any, b: Any, share: Any) -> Any:
    return a + share * (b - a)


@kernel
def _mix_known(a: Any, b: Any, share: Any) -> Any:
    return b if np.isnan(a) else a if np.isnan(b) else _mix(a, b, share)
