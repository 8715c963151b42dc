"""Gaussian Markov random fields: each pixel as a weighted sum of its neighbours, plus noise."""

from functools import partial

import numpy as np

from beliefmap.compiled import Floats, Integers, kernel
from beliefmap.features.windows import DIRECTIONS, MAX_VALUE, Boxes, check_window, exact_quantum, finite_values, slide

# One of each pair of opposite neighbours as (rows down, columns right), nearest first.
_OFFSETS = (*DIRECTIONS, (0, 2), (2, 0), (1, 2), (1, -2), (2, 1), (2, -1), (2, 2), (2, -2))
_PAIRS_OF_ORDER = {1: 2, 2: 4, 3: 6, 4: 10, 5: 12}
_BATCH_VALUES = 2**17  # matrices are solved while they are still in the cache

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
    return slide(finite_values(image), window, stride, len(offsets) + 1, partial(_fit, offsets))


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


def _fit(offsets: Integers, boxes: Boxes, out: Floats) -> None:
    reach, terms = int(offsets.max()), len(offsets) + 2
    side, columns = boxes.height - 2 * reach, boxes.pixels.shape[1] - 2 * reach
    # One float64 cannot sum the squares of both faint and bright images exactly. So a product is split in two
    # parts, multiples of a coarse and of a fine quantum, and each is summed on its own.
    coarse = exact_quantum((2 * MAX_VALUE) ** 2, side * side)
    fine = exact_quantum(coarse, side * side)

    rows, sums = np.zeros((2, terms, columns)), np.zeros((terms, terms, 2, columns))
    batch = max(1, _BATCH_VALUES // (terms * terms * out.shape[2]))
    for line in range(0, out.shape[1], batch):
        part = out[:, line : line + batch]
        matrices, fitted = np.empty((terms, terms, *part.shape[1:])), np.empty((len(part), part[0].size), np.float32)
        _sum_products(boxes.pixels, offsets, side, boxes.stride, line, coarse, fine, rows, sums, matrices)
        _solve(matrices.reshape(terms, terms, -1), fine, fitted)
        part[:] = fitted.reshape(part.shape)


@kernel
def _sum_products(
    pixels: Floats,
    offsets: Integers,
    side: int,
    stride: int,
    line: int,
    coarse: float,
    fine: float,
    rows: Floats,
    sums: Floats,
    matrices: Floats,
) -> None:
    """Fill the upper triangles of XᵀX for the windows from `line` on. The columns' `sums` carry over between calls."""
    terms, columns, span, step = len(matrices), np.uint64(rows.shape[2]), np.uint64(side), np.uint64(stride)
    to_coarse, to_fine = coarse * 1.5 * 2.0**52, fine * 1.5 * 2.0**52  # adding, then subtracting these rounds
    for row in range((line - 1) * stride + side if line else 0, (line + matrices.shape[2] - 1) * stride + side):
        for leaving in range(2 if row >= side else 1):
            _regressors(pixels, offsets, row - leaving * side, rows[leaving])
        top = row + 1 - side
        for i in range(terms):
            for j in range(i, terms):
                highs, lows = sums[i, j, 0], sums[i, j, 1]
                for x in range(columns):
                    new, old = rows[0, i, x] * rows[0, j, x], rows[1, i, x] * rows[1, j, x]
                    new_high, old_high = (new + to_coarse) - to_coarse, (old + to_coarse) - to_coarse
                    highs[x] += new_high - old_high
                    lows[x] += (new - new_high + to_fine) - (old - old_high + to_fine)
                if top < 0 or top % stride:
                    continue
                high = low = 0.0
                for x in range(span):
                    high += highs[x]
                    low += lows[x]
                out = matrices[i, j, top // stride - line]
                out[0], done = high + low, np.uint64(1)
                for x in range(columns - span):
                    high += highs[x + span] - highs[x]
                    low += lows[x + span] - lows[x]
                    if x + np.uint64(1) == done * step:
                        out[done] = high + low
                        done += np.uint64(1)


@kernel
def _regressors(pixels: Floats, offsets: Integers, row: int, terms: Floats) -> None:
    """One row of X: 1, each pair of neighbours' sum, the pixel itself. All are 0 where any is missing."""
    last, columns, reach = len(terms) - 1, np.uint64(terms.shape[1]), (pixels.shape[1] - terms.shape[1]) // 2
    for x in range(columns):
        terms[last, x] = terms[0, x] = pixels[row + reach, x + np.uint64(reach)]
    for k in range(last - 1):
        below, above = row + reach + offsets[k, 0], row + reach - offsets[k, 0]
        ahead, behind = np.uint64(reach + offsets[k, 1]), np.uint64(reach - offsets[k, 1])
        for x in range(columns):
            terms[k + 1, x] = pair = np.float64(pixels[below, x + ahead]) + np.float64(pixels[above, x + behind])
            terms[0, x] += pair  # gathers any NaN
    for k in range(last, -1, -1):
        for x in range(columns):
            value = terms[k, x] if k else 1.0
            terms[k, x] = value if terms[0, x] == terms[0, x] else 0.0


@kernel
def _solve(matrix: Floats, fine: float, fitted: Floats) -> None:
    """Gaussian elimination on many windows' XᵀX at once. Its last pivot is the sum of squared residuals."""
    last, count = len(matrix) - 1, matrix.shape[2]
    ridges, validity = matrix[1, 0], matrix[2, 0]  # the lower triangle is free
    for x in range(count):
        sites, total, squares = matrix[0, 0, x], matrix[0, last, x], matrix[last, last, x]
        spread, rounding = squares - total * total / sites, squares * 2.0**-44 + sites * fine * 16
        ridges[x] = rounding + spread * 2.0**-30  # keeps stripes and ramps solvable
        validity[x] = (1.0 if spread > rounding else 0.0) if sites > last else np.nan
    for k in range(last):
        for x in range(count):
            matrix[k, k, x] = 1.0 / (matrix[k, k, x] + (ridges[x] if k else 0.0))
        for i in range(k + 1, last + 1):
            for j in range(i, last + 1):
                for x in range(count):
                    matrix[i, j, x] -= matrix[k, i, x] * matrix[k, k, x] * matrix[k, j, x]
    for k in range(last - 1, 0, -1):
        for i in range(1, k):
            for x in range(count):
                matrix[i, last, x] -= matrix[i, k, x] * matrix[k, k, x] * matrix[k, last, x]
        for x in range(count):
            fitted[k - 1, x] = matrix[k, last, x] * matrix[k, k, x] * validity[x]
    for x in range(count):
        fitted[last - 1, x] = abs(matrix[last, last, x]) * matrix[0, 0, x] * validity[x]
