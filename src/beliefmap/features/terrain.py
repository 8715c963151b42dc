"""The shape of the ground, from an array of heights. Everything here is exact on a plane, up to its edges and gaps."""

import numpy as np

from beliefmap.compiled import Floats, kernel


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


def bilinear(planes: Floats, top: int, left: int, rows: Floats, cols: Floats) -> Floats:
    """Bilinear values of (p, h, w) planes, whose first pixel is (top, left), at fractional `rows` and `cols`.

    A point on a missing pixel is missing, and missing neighbours are passed over, so gaps do not grow.
    """
    values = np.empty((len(planes), rows.size), np.float32)
    _bilinear(np.ascontiguousarray(planes, np.float32), top, left, rows.ravel(), cols.ravel(), values)
    return values.reshape(len(planes), *rows.shape)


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
def _mean_of_pairs(z: Floats, downs: Floats, acrosses: Floats, counts: Floats, means: Floats) -> None:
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
def _bilinear(planes: Floats, top: int, left: int, rows: Floats, cols: Floats, values: Floats) -> None:
    count, height, width = planes.shape
    for n in range(len(rows)):
        row, col = np.floor(rows[n]), np.floor(cols[n])
        if not (top <= row < top + height - 1 and left <= col < left + width - 1):
            for p in range(count):
                values[p, n] = np.nan
            continue
        v, u = np.float32(rows[n] - row), np.float32(cols[n] - col)
        i, j = np.uint64(row - top), np.uint64(col - left)  # unsigned, which spares the test for negative indices
        below, right = i + np.uint64(1), j + np.uint64(1)
        for p in range(count):
            a, b, c, d = planes[p, i, j], planes[p, i, right], planes[p, below, j], planes[p, below, right]
            upper, lower = a + u * (b - a), c + u * (d - c)
            value = upper + v * (lower - upper)
            if np.isnan(value) and not np.isnan(planes[p, below if v >= 0.5 else i, right if u >= 0.5 else j]):
                value = _blend(_blend(a, b, u), _blend(c, d, u), v)
            values[p, n] = value


@kernel
def _blend(a: float, b: float, share: float) -> float:
    return b if np.isnan(a) else a if np.isnan(b) else a + share * (b - a)
