"""Halving, doubling and edge-aware smoothing of (planes, rows, columns) arrays, in which NaN is missing."""

from collections.abc import Iterable

import numpy as np

from beliefmap.compiled import Floats, kernel


def halve(planes: Floats) -> Floats:
    """The mean of the known values in each 2 × 2 cell. Both sides must be even."""
    count, height, width = planes.shape
    cells = np.empty((count, height // 2, width // 2), np.float32)
    _halve(np.ascontiguousarray(planes, np.float32), cells)
    return cells


def double(cells: Floats) -> Floats:
    """Interpolate to twice the resolution. A missing neighbour counts as the cell itself, so gaps do not grow."""
    count, height, width = cells.shape
    planes = np.empty((count, 2 * height, 2 * width), np.float32)
    _double(np.ascontiguousarray(cells, np.float32), np.empty(width + 2, np.float32), planes)
    return planes


def smooth(planes: Floats, steps: Iterable[int], guides: int = 0, sharpness: float = 0) -> Floats:
    """Average each pixel with its neighbours `step` away, across and then down, for each step in turn.

    Doubling the steps (the à-trous scheme) gives wide, bell-shaped windows for a few operations a pixel; the reach
    is their sum. The first `guides` planes mark edges: a neighbour that differs from the pixel by d in them weighs
    1 / (3 (1 + sharpness d²)²) instead of 1/3.
    """
    planes = np.ascontiguousarray(planes, np.float32)
    weights = np.empty((2, planes.shape[2]), np.float32)
    across, result = np.empty_like(planes), np.empty_like(planes)
    for step in steps:
        _blend(planes, guides, np.float32(sharpness), 0, step, weights, across)
        _blend(across, guides, np.float32(sharpness), step, 0, weights, result)
        planes = result
    return planes


@kernel
def _halve(planes: Floats, cells: Floats) -> None:
    zero, one = np.float32(0), np.float32(1)
    for plane in range(cells.shape[0]):
        for y in range(cells.shape[1]):
            for x in range(cells.shape[2]):
                total = count = zero
                for corner in range(4):
                    value = planes[plane, 2 * y + corner // 2, 2 * x + corner % 2]
                    total += value if value == value else zero
                    count += one if value == value else zero
                cells[plane, y, x] = total / count


@kernel
def _toward(value: np.float32, neighbour: np.float32, weight: np.float32) -> np.float32:
    """How far a weight moves a value towards its neighbour: not at all if anything is missing."""
    change = weight * (neighbour - value)
    return change if change == change else np.float32(0)


@kernel
def _double(cells: Floats, line: Floats, planes: Floats) -> None:
    height, width, quarter = cells.shape[1], cells.shape[2], np.float32(0.25)
    line[0] = line[width + 1] = np.nan
    for plane in range(len(cells)):
        for y in range(2 * height):
            own, other = cells[plane, y // 2], cells[plane, min(max(y // 2 + 2 * (y % 2) - 1, 0), height - 1)]
            for x in range(width):
                line[x + 1] = own[x] + _toward(own[x], other[x], quarter)
            for x in range(width):
                planes[plane, y, 2 * x] = line[x + 1] + _toward(line[x + 1], line[x], quarter)
                planes[plane, y, 2 * x + 1] = line[x + 1] + _toward(line[x + 1], line[x + 2], quarter)


@kernel
def _blend(
    planes: Floats, guides: int, sharpness: np.float32, down: int, right: int, weights: Floats, out: Floats
) -> None:
    count, height, width = planes.shape
    one, third = np.float32(1), np.float32(1 / 3)
    inner, before, after = max(width - 2 * right, 0), weights[0], weights[1]
    for y in range(height):
        above, below = (y - down if y >= down else y), (y + down if y + down < height else y)
        for x in range(inner):
            before[x] = after[x] = one
        for plane in range(guides):
            own, first, second = planes[plane, y, right:], planes[plane, above], planes[plane, below, 2 * right :]
            for x in range(inner):
                before[x] += sharpness * (first[x] - own[x]) * (first[x] - own[x])
            for x in range(inner):
                after[x] += sharpness * (second[x] - own[x]) * (second[x] - own[x])
        for x in range(inner):
            before[x], after[x] = third / (before[x] * before[x]), third / (after[x] * after[x])
        for plane in range(count):
            for x in range(min(right, width)):  # the margins lack a neighbour, and stay as they are
                out[plane, y, x], out[plane, y, -1 - x] = planes[plane, y, x], planes[plane, y, -1 - x]
            own, first, second = planes[plane, y, right:], planes[plane, above], planes[plane, below, 2 * right :]
            line = out[plane, y, right:]
            for x in range(inner):
                line[x] = own[x] + (_toward(own[x], first[x], before[x]) + _toward(own[x], second[x], after[x]))
