"""The fractal dimension of an image seen as a surface: 2 where it is smooth, 3 where it is as rough as noise."""

import numpy as np

from beliefmap.compiled import Floats
from beliefmap.features.windows import (
    DIRECTIONS,
    MAX_VALUE,
    Boxes,
    Term,
    add_pair_means,
    check_window,
    exact_quantum,
    finite_values,
    slide,
)

ESTIMATORS = ("brownian", "boxes")
SMALLEST_WINDOW = 5
_LAGS = 5


def fractal_dimension(image: Floats, window: int, stride: int = 1) -> Floats:
    """3 − H in the window around every `stride`-th pixel, as (rows, columns).

    In fractional Brownian motion the mean |difference| between pixels grows as lag^H. H is fitted by least squares on
    logarithms, over lags 1 to 5 (at most half the window) and four directions. A flat window has dimension 2. The
    result is NaN where the centre is missing or fewer than two lags have pairs in every direction.
    """
    check_window(window, SMALLEST_WINDOW)
    values = finite_values(image)
    values /= exact_quantum(MAX_VALUE, window * window)  # the dimension does not depend on the scale
    np.rint(values, out=values)
    return slide(values, window, stride, 1, _brownian)[0, :, :]


def patch_fractal_dimension(patch: Floats, estimator: str = "brownian") -> float:
    """The dimension of a whole patch, as in `fractal_dimension` or by counting "boxes". NaN if it is too small.

    >>> round(patch_fractal_dimension(np.add.outer(np.arange(20.0), np.arange(20.0))), 3)
    2.0
    """
    if estimator not in ESTIMATORS:
        raise ValueError(f"There is no fractal estimator {estimator!r}. Choose from: {', '.join(ESTIMATORS)}.")
    values = finite_values(patch)
    if min(values.shape) < 4:
        return np.nan
    if estimator == "boxes":
        return _box_counting(values)
    result = np.empty((1, 1, 1), np.float32)
    _brownian(Boxes.whole(values), result)
    return float(result.item())


def _brownian(boxes: Boxes, out: Floats) -> None:
    lags = range(1, min(_LAGS, boxes.height // 2, boxes.width // 2) + 1)
    log_lags = np.log(np.array(lags, np.float32))
    centred = log_lags - log_lags.mean()
    total, roughness = np.empty(boxes.shape), np.empty((len(lags), *boxes.shape), np.float32)
    slope = np.zeros(boxes.shape, np.float32)
    with np.errstate(divide="ignore", invalid="ignore"):
        for lag, weight in zip(lags, centred / np.sum(centred**2), strict=True):
            total.fill(0)
            for down, right in DIRECTIONS:
                add_pair_means(boxes, (lag * down, lag * right), Term.DISTANCE, total)
            roughness[lag - 1] = total
            slope += weight * np.log(roughness[lag - 1] / roughness[0])
        # Few windows lack a lag, so only those pay for a fit of their own.
        partial = np.flatnonzero(~np.isfinite(slope))
        slope.flat[partial] = _slope_of_some(log_lags, roughness.reshape(len(lags), -1)[:, partial])
    out[0] = 3 - slope


def _slope_of_some(log_lags: Floats, roughness: Floats) -> Floats:
    """Each column's slope over the lags that have pairs and show a difference; 1 if it is flat."""
    used = roughness > 0
    x, y = used * log_lags[:, None], np.log(np.where(used, roughness, 1), dtype=np.float64)
    n, sx, sy, sxx, sxy = (sum(rows.astype(np.float64)) for rows in (used, x, y, x * x, x * y))
    flat = np.where(np.sum(roughness >= 0, axis=0) > 1, 1.0, np.nan)
    return np.where(n > 1, (n * sxy - sx * sy) / (n * sxx - sx * sx), flat)


def _box_counting(patch: Floats) -> float:
    """Differential box counting: the slope of log N against log 1/s.

    The patch is scaled into a cube and cut into columns s pixels wide. N is the number of cubes of side s that cover
    the surface, each column needing ceil((max − min) / s) and at least one. Neighbouring columns share their edge, so
    that no step in the surface falls between them. Columns with missing pixels count as the mean of the others.
    """
    side = min(patch.shape) - 1
    relief = np.fmax.reduce(patch, axis=None) - np.fmin.reduce(patch, axis=None)
    heights = patch * (side / relief) if relief > 0 else patch
    sizes, counts = [], []
    for size in np.unique(np.geomspace(2, max(side // 2, 3), 8).round().astype(int)):
        columns = np.lib.stride_tricks.sliding_window_view(heights, (size + 1, size + 1))[::size, ::size]
        spans = np.ptp(columns, axis=(2, 3))
        spans = spans[~np.isnan(spans)]
        if spans.size:
            sizes.append(size)
            counts.append(np.maximum(np.ceil(spans / size - 1e-4), 1).mean() / size**2)  # 1e-4 absorbs rounding
    return -float(np.polyfit(np.log(sizes), np.log(counts), 1)[0]) if len(sizes) > 1 else np.nan
