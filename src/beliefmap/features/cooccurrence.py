"""Haralick's features of the grey-level co-occurrence matrix, in sliding windows or for a whole patch.

The matrix p(a, b) is symmetric and counts adjacent pixels that both lie in the window. Each feature is the mean of
its values in four directions, and logarithms are to base 2. No matrix is built: a feature is either a mean over the
pairs, or a sum over a histogram that is updated as the window slides.
"""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial

import numpy as np

from beliefmap.compiled import Floats, Integers, kernel
from beliefmap.features.windows import DIRECTIONS, Boxes, Term, add_pair_means, check_window, slide

MAX_LEVELS = 256

# Unsigned indices spare Numba's test for negative ones.
_ZERO, _ONE, _TWO, _THREE, _FOUR = np.arange(5, dtype=np.uint64)

_Mean = Callable[[Term], Floats]


def _sum_variance(mean: _Mean) -> Floats:
    return mean(Term.SQUARED_SUM) - mean(Term.SUM) ** 2


def _variance(mean: _Mean) -> Floats:
    return (_sum_variance(mean) + mean(Term.SQUARED_DISTANCE)) * 0.25


_FROM_MEANS: dict[str, Callable[[_Mean], Floats]] = {
    "contrast": lambda mean: mean(Term.SQUARED_DISTANCE),
    "correlation": lambda mean: 1 - mean(Term.SQUARED_DISTANCE) / (2 * _variance(mean) + 1e-300),  # 1 where flat
    "variance": _variance,
    "idm": lambda mean: mean(Term.CLOSENESS),
    "sum_average": lambda mean: mean(Term.SUM),
    "sum_variance": _sum_variance,
    "difference_variance": lambda mean: mean(Term.SQUARED_DISTANCE) - mean(Term.DISTANCE) ** 2,
    "dissimilarity": lambda mean: mean(Term.DISTANCE),
}
_FROM_HISTOGRAMS: dict[str, Callable[[Boxes, int], Floats]] = {
    "asm": lambda boxes, levels: 1 - _impurity(boxes, levels, "gini", of="cell"),
    "entropy": lambda boxes, levels: _impurity(boxes, levels, "entropy", of="cell"),
    "sum_entropy": lambda boxes, levels: _impurity(boxes, levels, "entropy", of="sum"),
    "difference_entropy": lambda boxes, levels: _impurity(boxes, levels, "entropy", of="distance"),
}
HARALICK = tuple(sorted(_FROM_MEANS | _FROM_HISTOGRAMS))


def check_levels(levels: int) -> None:
    if levels not in range(2, MAX_LEVELS + 1):
        raise ValueError(f"The number of grey levels must be from 2 to {MAX_LEVELS}, not {levels}.")


def check_range(low: float, high: float) -> None:
    if not 0 < high - low < np.inf:
        raise ValueError(f"The range must be two finite numbers, the lower first, not {low:g} and {high:g}.")


def grey_levels(image: Floats, low: float, high: float, levels: int) -> Integers:
    """floor((v − low) / (high − low) × levels), clipped to 0..levels − 1, as int16. Missing values become −1.

    >>> grey_levels(np.array([-5, 0, 24, 25, 100, np.nan]), 0, 100, 4).tolist()
    [0, 0, 0, 1, 3, -1]
    """
    check_levels(levels)
    low, high = float(low), float(high)
    check_range(low, high)
    scaled = np.clip(np.asarray(image), np.float64(low), np.float64(high))
    scaled -= low
    scaled /= high - low
    scaled *= levels
    np.copyto(scaled, -1, where=~np.isfinite(np.asarray(image)) | np.ma.getmask(image))
    grey: Integers = scaled.astype(np.int16)
    grey -= grey == levels
    return grey


def haralick(grey: Integers, levels: int, features: Sequence[str], window: int, stride: int = 1) -> Floats:
    """The named features of the window around every `stride`-th pixel, as (features, rows, columns).

    Windows are clipped at the edges. The result is NaN where the centre is missing or a direction has no pair.
    """
    check_window(window)
    pixels = _pixels(grey, levels, features)
    return slide(pixels, window, stride, len(features), lambda boxes, out: _measure(boxes, levels, features, out))


def patch_haralick(grey: Integers, levels: int, features: Sequence[str]) -> Floats:
    """The named features of a whole patch.

    >>> patch_haralick(np.array([[0, 1], [0, 1]]), 2, ["contrast", "entropy"]).tolist()
    [0.75, 1.0]
    """
    result = np.full((len(features), 1, 1), np.nan, np.float32)
    if min(grey.shape) > 1:
        _measure(Boxes.whole(_pixels(grey, levels, features)), levels, features, result)
    return result[:, 0, 0]


def _pixels(grey: Integers, levels: int, features: Sequence[str]) -> Floats:
    check_levels(levels)
    for name in features:
        if name not in HARALICK:
            raise ValueError(f"There is no Haralick feature {name!r}. Choose from: {', '.join(HARALICK)}.")
    if grey.dtype.kind not in "iu" or grey.max(initial=0) >= levels:
        raise ValueError(f"Grey levels must be integers below {levels}: make them with grey_levels().")
    pixels = grey.astype(np.float32)
    np.copyto(pixels, np.nan, where=grey < 0)
    return pixels


def _measure(boxes: Boxes, levels: int, features: Sequence[str], out: Floats) -> None:
    for band, name in zip(out, features, strict=True):
        band[:] = _FROM_HISTOGRAMS[name](boxes, levels) if name in _FROM_HISTOGRAMS else 0
    for offset in DIRECTIONS:
        mean = cache(partial(_pair_means, boxes, offset))
        for band, name in zip(out, features, strict=True):
            if name in _FROM_MEANS:
                band += _FROM_MEANS[name](mean).astype(np.float32) / len(DIRECTIONS)


def _pair_means(boxes: Boxes, offset: tuple[int, int], term: Term) -> Floats:
    means = np.zeros(boxes.shape)
    add_pair_means(boxes, offset, term, means)
    return means


def _impurity(boxes: Boxes, levels: int, kind: str, of: str) -> Floats:
    """The "entropy", −Σ p log p, or "gini", 1 − Σ p², of the pairs' matrix "cell", "sum" or "distance"."""
    pixels, height, width = boxes.pixels, boxes.height, boxes.width
    steps, pure, weights = _tables(kind, height * width)

    per_distance, per_darker = {"cell": (levels, 1), "sum": (1, 2), "distance": (1, 0)}[of]
    bins = np.zeros((len(pixels), (pixels.shape[1] + 2 * width) * len(DIRECTIONS)), np.uint16)
    _bin_pairs(pixels, per_distance, per_darker, width, bins)

    # A counter starts at the section of `steps` that applies to its bin.
    counters = np.zeros((1 + levels**2, len(DIRECTIONS)), np.uint32)
    counters[0] = len(steps)
    if of == "cell":
        counters[1 + levels :] = height * width

    result = np.empty(boxes.shape)
    _slide(bins.ravel(), bins.shape[1], height, width, boxes.stride, counters.ravel(), steps, pure, weights, result)
    return result


@lru_cache(maxsize=64)
def _tables(kind: str, pairs: int) -> tuple[Integers, Integers, Floats]:
    """Tables that give the impurity of N pairs as (pure[N] − Σ f(n)) × weights[N], n being the count of a bin.

    A plain bin is one cell holding 2n of the matrix's 2N, and a mirrored bin two cells holding n each. f is an
    integer, so that its running sum is exact. `steps` holds f(n + 1) − f(n) for plain, mirrored and missing bins.
    """
    n = np.arange(pairs + 1.0)
    some = np.where(n > 0, n, np.nan)
    if kind == "entropy":
        unit = 2.0**32
        mirrored = np.rint(unit * n * np.log2(np.maximum(n, 1)))
        plain, weights = mirrored + unit * n, 1 / (unit * some)
    else:
        mirrored, plain, weights = n**2, 2 * n**2, 1 / (2 * some**2)
    steps = np.concatenate([np.diff(plain), np.diff(mirrored), np.zeros(pairs)])
    return steps.astype(np.int64), plain.astype(np.int64), weights


@kernel
def _bin_pairs(pixels: Floats, per_distance: int, per_darker: int, margin: int, bins: Integers) -> None:
    """File each pair under the lower right corner of the rectangle it spans, the four directions side by side."""
    a, b = np.float32(per_distance), np.float32(per_darker)
    for y in range(len(pixels)):
        above = y - 1 if y else 0  # of the top row, only the horizontal pairs are ever read
        bins[y, 4 * margin + 1] = _bin(pixels[above, 0], pixels[y, 0], a, b)
        for x in range(np.uint64(pixels.shape[1] - 1)):
            right, at = x + _ONE, (x + np.uint64(margin + 1)) * _FOUR
            bins[y, at] = _bin(pixels[y, x], pixels[y, right], a, b)
            bins[y, at + _ONE] = _bin(pixels[above, right], pixels[y, right], a, b)
            bins[y, at + _TWO] = _bin(pixels[above, x], pixels[y, right], a, b)
            bins[y, at + _THREE] = _bin(pixels[above, right], pixels[y, x], a, b)


@kernel
def _bin(first: np.float32, second: np.float32, per_distance: np.float32, per_darker: np.float32) -> np.int32:
    """1 + per_distance × |difference| + per_darker × the darker level, or 0 if a pixel is missing."""
    index = abs(first - second) * per_distance + (first if first < second else second) * per_darker + np.float32(1)
    return np.int32(index if index == index else np.float32(0))


@kernel
def _replace(counters: Integers, steps: Integers, direction: np.uint64, old: np.uint16, new: np.uint16) -> int:
    """Move one pair from bin `old` to bin `new`, and give the change in Σ f(n)."""
    source, target = old * _FOUR + direction, new * _FOUR + direction
    fewer = counters[source] - _ONE
    counters[source] = fewer
    count = counters[target]
    counters[target] = count + _ONE
    return int(steps[count] - steps[fewer])


@kernel
def _slide(
    bins: Integers,
    pitch: int,
    height: int,
    width: int,
    stride: int,
    counters: Integers,
    steps: Integers,
    pure: Integers,
    weights: Floats,
    result: Floats,
) -> None:
    """Slide in from one blank margin and out into the other, which leaves the counters as they were.

    The four directions advance together, since successive updates of one histogram wait on each other.
    """
    back = np.uint64(4 * (width - 1))  # a box has width − 1 columns of pairs, or `width` of vertical ones
    for line in range(result.shape[0]):
        across = down = falling = rising = done = 0
        for x in range(width, pitch // 4):
            new = np.uint64(line * stride * pitch + 4 * x)
            across += _replace(counters, steps, _ZERO, bins[new - back], bins[new])
            for _ in range(height - 1):
                new += np.uint64(pitch)
                old = new - back
                across += _replace(counters, steps, _ZERO, bins[old], bins[new])
                down += _replace(counters, steps, _ONE, bins[old - _THREE], bins[new + _ONE])
                falling += _replace(counters, steps, _TWO, bins[old + _TWO], bins[new + _TWO])
                rising += _replace(counters, steps, _THREE, bins[old + _THREE], bins[new + _THREE])
            if x == 2 * width - 1 + done * stride and done < result.shape[1]:
                impurity = 0.0
                for direction, total in enumerate((across, down, falling, rising)):
                    pairs = np.uint64(len(steps) - counters[direction])
                    impurity += (pure[pairs] - total) * weights[pairs]
                result[line, done] = impurity * 0.25
                done += 1
