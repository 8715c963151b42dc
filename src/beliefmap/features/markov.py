"""Gaussian Markov random fields: each pixel as a weighted sum of its neighbours, plus noise."""

import math

import numpy as np

from beliefmap.compiled import Floats, Integers, kernel
from beliefmap.features.windows import DIRECTIONS, MAX_VALUE, Boxes, check_window, finite_values, slide

# One of each pair of opposite neighbours as (rows down, columns right), nearest first.
_OFFSETS = (*DIRECTIONS, (0, 2), (2, 0), (1, 2), (1, -2), (2, 1), (2, -1), (2, 2), (2, -2))
_PAIRS_OF_ORDER = {1: 2, 2: 4, 3: 6, 4: 10, 5: 12}

# The 24 neighbours in a 5×5 window, in reading order.
NEIGHBOURS = tuple((down, right) for down in range(-2, 3) for right in range(-2, 3) if down or right)


def neighbour_pairs(order: int) -> tuple[tuple[int, int], ...]:
    """The offset (rows down, columns right) that each parameter weighs, together with its opposite."""
    if order not in _PAIRS_OF_ORDER:
        raise ValueError(f"The order of a Markov field must be from 1 to 5, not {order}.")
    return _OFFSETS[: _PAIRS_OF_ORDER[order]]


def smallest_window(order: int) -> int:
    """The smallest window that has more complete neighbourhoods than the field has unknowns."""
    return 5 if order <= 2 else 7 if order == 3 else 9


def markov_parameters(image: Floats, window: int, stride: int = 1, order: int = 2) -> Floats:
    """Fit x(s) = c + Σ θ_r (x(s + r) + x(s − r)) + noise in the window around every `stride`-th pixel.

    The result is (bands, rows, columns): θ for each r of `neighbour_pairs(order)`, then the mean squared residual.
    The least-squares fit uses the pixels whose neighbours are all present and inside the window. It is NaN where the
    centre is missing or those pixels do not outnumber the unknowns, and 0 in a flat window.
    """
    offsets = np.array(neighbour_pairs(order))
    check_window(window, smallest_window(order))
    reach, terms = int(offsets.max()), len(offsets) + 2
    side = window - 2 * reach

    # A product is kept as two parts, each a multiple of its own quantum and small enough to be summed exactly.
    headroom = 2.0 ** ((side * side).bit_length() - 52)
    coarse = (2 * MAX_VALUE) ** 2 * headroom
    fine = coarse * headroom

    def measure(boxes: Boxes, out: Floats) -> None:
        columns = boxes.pixels.shape[1] - 2 * reach
        rows, running = np.zeros((2, terms, columns)), np.empty(columns)
        sums, matrix = np.zeros((math.comb(terms + 1, 2), 2, columns)), np.empty((terms, terms, out.shape[2]))
        fitted = np.empty(out.shape, np.float32)
        _fit_windows(boxes.pixels, offsets, reach, side, stride, coarse, fine, rows, sums, running, matrix, fitted)
        out[:] = fitted

    return slide(finite_values(image), window, stride, terms - 1, measure)


def normal_equations(patch: Floats) -> tuple[Floats, Floats, float]:
    """(A, b, c) such that weights θ on the 24 `NEIGHBOURS` leave a mean squared residual of θᵀAθ − 2bᵀθ + c.

    The patch's mean is removed first. Least squares solves Aθ = b. All three are NaN if the patch has no more than
    24 complete neighbourhoods.
    """
    values = finite_values(patch).astype(np.float64)
    sites = np.empty((0, 25))
    if min(values.shape) >= 5:
        sites = np.lib.stride_tricks.sliding_window_view(values, (5, 5)).reshape(-1, 25)
        sites = sites[~np.isnan(sites).any(axis=1)]
    moments = np.full((25, 25), np.nan)
    if len(sites) > len(NEIGHBOURS):
        sites -= np.nanmean(values)
        moments = sites.T @ sites / len(sites)
    centre, around = 12, np.delete(np.arange(25), 12)
    return moments[np.ix_(around, around)], moments[around, centre], float(moments[centre, centre])


@kernel
def _fit_windows(
    pixels: Floats,
    offsets: Integers,
    reach: int,
    side: int,
    stride: int,
    coarse: float,
    fine: float,
    rows: Floats,
    sums: Floats,
    running: Floats,
    matrix: Floats,
    fitted: Floats,
) -> None:
    terms, columns, span, step = len(matrix), np.uint64(len(running)), np.uint64(side), np.uint64(stride)
    to_coarse, to_fine = coarse * 1.5 * 2.0**52, fine * 1.5 * 2.0**52  # adding, then subtracting these rounds
    for row in range((fitted.shape[1] - 1) * stride + side):
        for leaving in range(2 if row >= side else 1):
            _regressors(pixels, offsets, reach, row + reach - leaving * side, rows, leaving)
        top = row + 1 - side
        due = top >= 0 and top % stride == 0
        plane = 0
        for i in range(terms):
            for j in range(i, terms):
                for x in range(columns):
                    new, old = rows[0, i, x] * rows[0, j, x], rows[1, i, x] * rows[1, j, x]
                    new_high, old_high = (new + to_coarse) - to_coarse, (old + to_coarse) - to_coarse
                    sums[plane, 0, x] += new_high - old_high
                    sums[plane, 1, x] += (new - new_high + to_fine) - (old - old_high + to_fine)
                if due:
                    high = low = 0.0
                    for x in range(span):
                        high += sums[plane, 0, x]
                        low += sums[plane, 1, x]
                    for x in range(columns - span):
                        running[x] = high + low
                        high += sums[plane, 0, x + span] - sums[plane, 0, x]
                        low += sums[plane, 1, x + span] - sums[plane, 1, x]
                    running[columns - span] = high + low
                    for x in range(np.uint64(matrix.shape[2])):
                        matrix[i, j, x] = running[x * step]
                plane += 1
        if due:
            _solve(matrix, fine, fitted, top // stride)


@kernel
def _regressors(pixels: Floats, offsets: Integers, reach: int, row: int, rows: Floats, slot: int) -> None:
    """One row's terms: 1, each pair of neighbours' sum, the pixel itself. All are 0 where any is missing."""
    last, columns, middle = rows.shape[1] - 1, np.uint64(rows.shape[2]), np.uint64(reach)
    for x in range(columns):
        rows[slot, last, x] = rows[slot, 0, x] = pixels[row, x + middle]
    for k in range(last - 1):
        down, ahead, behind = offsets[k, 0], np.uint64(reach + offsets[k, 1]), np.uint64(reach - offsets[k, 1])
        for x in range(columns):
            pair = np.float64(pixels[row + down, x + ahead]) + np.float64(pixels[row - down, x + behind])
            rows[slot, k + 1, x] = pair
            rows[slot, 0, x] += pair
    for k in range(last, -1, -1):
        for x in range(columns):
            value = rows[slot, k, x] if k else 1.0
            rows[slot, k, x] = value if rows[slot, 0, x] == rows[slot, 0, x] else 0.0


@kernel
def _solve(matrix: Floats, fine: float, fitted: Floats, line: int) -> None:
    """Gaussian elimination on the upper triangles of a whole row of windows' sums of products."""
    last, count = len(matrix) - 1, matrix.shape[2]
    for x in range(count):
        # A ridge just above the rounding errors keeps stripes and ramps solvable. The lower triangle is scratch.
        sites, total, squares = matrix[0, 0, x], matrix[0, last, x], matrix[last, last, x]
        ridge = squares * 2.0**-42 + sites * fine * 16
        varied = 1.0 if squares - total * total / sites > ridge else 0.0
        matrix[1, 0, x], matrix[2, 0, x] = ridge, varied if sites > last else np.nan
    for k in range(last):
        for x in range(count):
            matrix[k, k, x] = 1.0 / (matrix[k, k, x] + (matrix[1, 0, x] if k else 0.0))
        for i in range(k + 1, last + 1):
            for j in range(i, last + 1):
                for x in range(count):
                    matrix[i, j, x] -= matrix[k, i, x] * matrix[k, k, x] * matrix[k, j, x]
    for k in range(last - 1, 0, -1):
        for i in range(1, k):
            for x in range(count):
                matrix[i, last, x] -= matrix[i, k, x] * matrix[k, k, x] * matrix[k, last, x]
        for x in range(count):
            fitted[k - 1, line, x] = matrix[k, last, x] * matrix[k, k, x] * matrix[2, 0, x]
    for x in range(count):
        fitted[last - 1, line, x] = abs(matrix[last, last, x]) * matrix[0, 0, x] * matrix[2, 0, x]
