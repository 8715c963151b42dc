"""Haralick's features of the grey-level co-occurrence matrix, in sliding windows or for a whole patch.

The matrix p(a, b) is symmetric and counts adjacent pixels that both lie in the window. Each feature is the mean of
its values in four directions, and logarithms are to base 2. No matrix is built: a feature is either a mean over the
pairs, or a sum over a histogram that is updated as the window slides.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache

import numpy as np

from beliefmap.compiled import Floats, Integers, kernel
from beliefmap.features.windows import DIRECTIONS, Boxes, Term, add_pair_means, check_window, slide

MAX_LEVELS = 256

_FORMULAS: dict[str, Callable[["_Pairs"], Floats]] = {
    "asm": lambda pairs: 1 - pairs.impurity("gini", *pairs.cells),
    "contrast": lambda pairs: pairs.mean(Term.SQUARED_DISTANCE),
    "correlation": lambda pairs: pairs.correlation,
    "variance": lambda pairs: pairs.variance,
    "idm": lambda pairs: pairs.mean(Term.CLOSENESS),
    "sum_average": lambda pairs: pairs.mean(Term.SUM),
    "sum_variance": lambda pairs: pairs.sum_variance,
    "sum_entropy": lambda pairs: pairs.impurity("entropy", pairs.darker + pairs.lighter),
    "entropy": lambda pairs: pairs.impurity("entropy", *pairs.cells),
    "difference_variance": lambda pairs: pairs.mean(Term.SQUARED_DISTANCE) - pairs.mean(Term.DISTANCE) ** 2,
    "difference_entropy": lambda pairs: pairs.impurity("entropy", pairs.lighter - pairs.darker),
    "dissimilarity": lambda pairs: pairs.mean(Term.DISTANCE),
}
HARALICK = tuple(_FORMULAS)


def check_levels(levels: int) -> None:
    if not 2 <= levels <= MAX_LEVELS:
        raise ValueError(f"The number of grey levels must be from 2 to {MAX_LEVELS}, not {levels}.")


def grey_levels(image: Floats, low: float, high: float, levels: int) -> Integers:
    """floor((v − low) / (high − low) × levels), clipped to 0..levels − 1, as int16. Missing values become −1.

    >>> grey_levels(np.array([-5, 0, 24, 25, 100, np.nan]), 0, 100, 4).tolist()
    [0, 0, 0, 1, 3, -1]
    """
    check_levels(levels)
    low, high = float(low), float(high)
    if not 0 < high - low < np.inf:
        raise ValueError(f"The range must be two finite numbers, the lower first, not {low:g} and {high:g}.")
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
    [0.75, 0.75]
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
    grey = np.fmax(boxes.pixels, -1).astype(np.int16)
    total = np.zeros(out.shape)
    for offset in DIRECTIONS:
        pairs = _Pairs(boxes, grey, levels, offset)
        for band, name in zip(total, features, strict=True):
            band += _FORMULAS[name](pairs)
    np.multiply(total, 1 / len(DIRECTIONS), out=out)


class _Pairs:
    """The pairs of one direction, and the statistics of them that several features share."""

    def __init__(self, boxes: Boxes, grey: Integers, levels: int, offset: tuple[int, int]) -> None:
        self.boxes, self.levels, self.offset = boxes, levels, offset
        down, right = offset
        rows, cols = grey.shape[0] - down, grey.shape[1] - abs(right)
        first, second = grey[:rows, max(-right, 0) :][:, :cols], grey[down:, max(right, 0) :][:, :cols]
        self.darker, self.lighter = np.minimum(first, second), np.maximum(first, second)
        self._means: dict[Term, Floats] = {}

    def mean(self, term: Term) -> Floats:
        if term not in self._means:
            self._means[term] = np.zeros(self.boxes.shape)
            add_pair_means(self.boxes, self.offset, term, self._means[term])
        return self._means[term]

    @cached_property
    def sum_variance(self) -> Floats:
        return self.mean(Term.SQUARED_SUM) - self.mean(Term.SUM) ** 2

    @cached_property
    def variance(self) -> Floats:
        return (self.sum_variance + self.mean(Term.SQUARED_DISTANCE)) * 0.25

    @property
    def correlation(self) -> Floats:
        """1 − contrast / (2 × variance); 1 in a flat window, where both are 0."""
        return 1 - self.mean(Term.SQUARED_DISTANCE) / (2 * self.variance + 1e-300)

    @cached_property
    def cells(self) -> tuple[Integers, int]:
        """Each pair's cell in one triangle of the matrix, and the first of the cells that have a mirror image."""
        return (self.lighter - self.darker) * np.int16(self.levels) + self.darker, self.levels

    def impurity(self, kind: str, bins: Integers, first_mirrored: int | None = None) -> Floats:
        """Each box's "entropy", −Σ p log p, or "gini", 1 − Σ p², over the histogram of the pairs' `bins`."""
        height, width = self.boxes.height - self.offset[0], self.boxes.width - abs(self.offset[1])
        steps, pure, weights = _tables(kind, height * width)

        # Bin 0 takes the missing pairs, and a last column of them stands for everything outside the strip.
        codes = np.zeros((bins.shape[0], bins.shape[1] + 1), np.uint16)
        np.multiply(bins.view(np.uint16) + 1, self.darker >= 0, out=codes[:, :-1])
        # A bin's counter starts at the section of `steps` that applies to it.
        counters = np.zeros(self.levels**2 + 1, np.uint32)
        counters[0] = len(steps)
        if first_mirrored:
            counters[1 + first_mirrored :] = height * width

        result = np.empty(self.boxes.shape)
        _slide_histogram(codes, height, width, self.boxes.stride, counters, steps, pure, weights, result)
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
def _slide_histogram(
    codes: Integers,
    height: int,
    width: int,
    stride: int,
    counters: Integers,
    steps: Integers,
    pure: Integers,
    weights: Floats,
    result: Floats,
) -> None:
    blank, one = codes.shape[1] - 1, np.uint64(1)
    end = (result.shape[1] - 1) * stride + width
    for line in range(result.shape[0]):
        top, bottom = np.uint64(line * stride), np.uint64(line * stride + height)
        total, done, due = 0, 0, width - 1
        # The box slides in from blank columns and out into them, which leaves the counters as they were.
        for x in range(end + width):
            entering, leaving = np.uint64(x if x < end else blank), np.uint64(x - width if x >= width else blank)
            for y in range(top, bottom):
                old, new = codes[y, leaving], codes[y, entering]
                fewer = counters[old] - one
                counters[old] = fewer
                count = counters[new]
                counters[new] = count + one
                total += steps[count] - steps[fewer]
            if x == due and x < end:
                pairs = len(steps) - counters[0]
                result[line, done] = (pure[pairs] - total) * weights[pairs]
                done += 1
                due += stride
