"""Running array code a few rows at a time, so that its intermediate results never leave the processor's cache."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_VALUES = 2**19  # of the largest input in a strip. Fewer would be slowed by Python, and more by memory.


def strip_rows(values_a_row: int) -> int:
    return max(4, _VALUES // values_a_row // 4 * 4)


def in_strips(
    function: Callable[..., Sequence[NDArray[Any]]], *planes: NDArray[Any], reach: int = 0, depth: int = 1
) -> list[NDArray[Any]]:
    """The same as `function(*planes)`, for (..., rows, columns) arrays of which it looks `reach` rows up and down.

    `depth` is the number of planes that it makes, where that may be more than it is given.
    """
    height, width = planes[0].shape[-2:]
    rows = strip_rows(max(depth * width, *(array.size // height for array in planes)))
    results: list[NDArray[Any]] = []
    for top in range(0, height, rows):
        above = min(reach, top)
        parts = function(*(array[..., top - above : top + rows + reach, :] for array in planes))
        results = results or [np.empty((*part.shape[:-2], height, width), part.dtype) for part in parts]
        for result, part in zip(results, parts, strict=True):
            result[..., top : top + rows, :] = part[..., above : above + rows, :]
    return results
