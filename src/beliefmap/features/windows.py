"""What the sliding-window measures share: their geometry, and means over pairs of pixels.

Every running sum holds multiples of one power of two, few enough to fit a float64. It is therefore exact, and a
window's value does not depend on where the sliding began.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from beliefmap.compiled import Floats, kernel

MAX_WINDOW = 255
MAX_VALUE = 2.0**20
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))  # (rows down, columns right) from a pixel to its partner

_STRIP_ROWS = 128


@dataclass(frozen=True)
class Boxes:
    """Every `stride`-th rectangle of `height` × `width` pixels that fits inside `pixels`. NaN is missing."""

    pixels: Floats
    height: int
    width: int
    stride: int

    @classmethod
    def whole(cls, patch: Floats) -> "Boxes":
        return cls(np.ascontiguousarray(patch, np.float32), patch.shape[0], patch.shape[1], 1)

    @property
    def shape(self) -> tuple[int, int]:
        rows, cols = self.pixels.shape
        return (rows - self.height) // self.stride + 1, (cols - self.width) // self.stride + 1


def check_window(window: int, smallest: int = 3) -> None:
    if window not in range(smallest, MAX_WINDOW + 1, 2):
        raise ValueError(f"The window must be an odd number from {smallest} to {MAX_WINDOW}, not {window}.")


def exact_quantum(largest: float, count: int) -> float:
    """The finest power of two whose multiples add up exactly, `count` of them, none beyond ±`largest`."""
    return largest * 2.0 ** (int(count).bit_length() - 52)


def finite_values(image: Floats) -> Floats:
    """A float32 copy in which infinities and masked pixels are NaN, of an image whose sums can be kept exact."""
    values: Floats = np.array(np.ma.filled(np.asanyarray(image, np.float32), np.nan))
    beyond = np.abs(values) > MAX_VALUE
    if beyond.any():
        if np.isfinite(values[beyond]).any():
            raise ValueError(f"Values must lie within ±{MAX_VALUE:.0f}: rescale the image, or set its nodata to NaN.")
        values[beyond] = np.nan
    return values


def slide(image: Floats, window: int, stride: int, bands: int, measure: Callable[[Boxes, Floats], None]) -> Floats:
    """Let `measure` fill `bands` values for the window around every `stride`-th pixel; NaN where that is missing.

    It gets the image in strips that stay in the cache, with missing pixels beyond the edges.
    """
    if image.ndim != 2:
        raise ValueError(f"Texture is measured on one band of shape (rows, columns), not {image.shape}.")
    if stride < 1:
        raise ValueError(f"The stride must be 1 or more, not {stride}.")
    centres = image[::stride, ::stride]
    result = np.empty((bands, *centres.shape), np.float32)
    if result.size:
        padded = np.pad(image, window // 2, constant_values=np.nan)
        rows = max(_STRIP_ROWS, 4 * window // stride)  # strips overlap by a window, which should stay a small share
        for top in range(0, len(centres), rows):
            strip = padded[top * stride : (top + rows - 1) * stride + window]
            measure(Boxes(np.ascontiguousarray(strip), window, window, stride), result[:, top : top + rows])
        np.copyto(result, np.nan, where=np.isnan(centres))
    return result


class Term(IntEnum):
    """A function of the two values a and b of a pair."""

    DISTANCE = 0  # |a − b|
    SQUARED_DISTANCE = 1  # (a − b)²
    CLOSENESS = 2  # 1 / (1 + (a − b)²)
    SUM = 3  # a + b
    SQUARED_SUM = 4  # (a + b)²


def add_pair_means(boxes: Boxes, offset: tuple[int, int], term: Term, total: Floats) -> None:
    """Add to `total` each box's mean of `term` over the pairs `offset` apart that lie inside it; NaN if it has none."""
    down, right = offset
    height, width = boxes.height - down, boxes.width - abs(right)
    sums, counts, column_sums, column_counts = np.zeros((4, boxes.pixels.shape[1] - abs(right)))
    _add_pair_means(
        boxes.pixels,
        down,
        right,
        int(term),
        height,
        width,
        boxes.stride,
        column_sums,
        column_counts,
        sums,
        counts,
        total,
    )


@kernel
def _closeness(difference: float) -> float:
    return (1.0 / (1.0 + difference * difference) + 65536.0) - 65536.0  # rounds to a multiple of 2⁻³⁶


@kernel
def _change(new: float, old: float) -> tuple[float, float]:
    """What a column's sum and count gain when one term replaces another. Either may be missing."""
    enters, leaves = new == new, old == old
    return (new if enters else 0.0) - (old if leaves else 0.0), (1.0 if enters else 0.0) - (1.0 if leaves else 0.0)


@kernel
def _add_pair_means(
    pixels: Floats,
    down: int,
    right: int,
    term: int,
    height: int,
    width: int,
    stride: int,
    column_sums: Floats,
    column_counts: Floats,
    sums: Floats,
    counts: Floats,
    total: Floats,
) -> None:
    # Unsigned indices spare Numba's test for negative ones, which would stop the loops from being vectorised.
    columns, span, step = np.uint64(len(column_sums)), np.uint64(width), np.uint64(stride)
    first, second = np.uint64(-right if right < 0 else 0), np.uint64(right if right > 0 else 0)
    sign = 1.0 if term == Term.SUM.value or term == Term.SQUARED_SUM.value else -1.0
    squared = term == Term.SQUARED_DISTANCE.value or term == Term.SQUARED_SUM.value
    for row in range((total.shape[0] - 1) * stride + height):
        gone, present = (row - height, 1.0) if row >= height else (0, np.nan)  # no row leaves until the box is full
        if term == Term.CLOSENESS.value:  # a loop of its own, or every term would pay for the division
            for x in range(columns):
                new = pixels[row, x + first] + sign * pixels[row + down, x + second]
                old = (pixels[gone, x + first] + sign * pixels[gone + down, x + second]) * present
                gain, more = _change(_closeness(new), _closeness(old))
                column_sums[x] += gain
                column_counts[x] += more
        else:
            for x in range(columns):
                new = pixels[row, x + first] + sign * pixels[row + down, x + second]
                old = (pixels[gone, x + first] + sign * pixels[gone + down, x + second]) * present
                gain, more = _change(new * new if squared else abs(new), old * old if squared else abs(old))
                column_sums[x] += gain
                column_counts[x] += more

        top = row + 1 - height
        if top < 0 or top % stride:
            continue
        running_sum = running_count = 0.0
        for x in range(span):
            running_sum += column_sums[x]
            running_count += column_counts[x]
        for x in range(columns - span):
            sums[x], counts[x] = running_sum, running_count
            running_sum += column_sums[x + span] - column_sums[x]
            running_count += column_counts[x + span] - column_counts[x]
        sums[columns - span], counts[columns - span] = running_sum, running_count
        line = top // stride
        for x in range(np.uint64(total.shape[1])):
            total[line, x] += sums[x * step] / counts[x * step]
