"""A fixed sample of a scene. It depends on the scene alone, so neither the tiling nor a mask can change it."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import product
from math import gcd

import numpy as np

from beliefmap.compiled import Floats
from beliefmap.geo.grid import Grid, Window
from beliefmap.sources.block import CELL, HALO
from beliefmap.tiling import Sweep

_WHOLE = 2_000_000  # pixels: up to here, reading all costs no more than plots with their halos
_PLOTS, _PLOT = 144, 64  # how many plots, and their side
_ENOUGH = 30  # plots with data

# For plots of one size, the (values, rows, columns) at every so many pixels of each. Empty plots may be left out.
Measure = Callable[[Sequence[Window], int], Iterable[Floats]]


def survey(grid: Grid, measure: Measure, count: int, side: int, sweep: Sweep, description: str) -> Floats:
    """(values, n) at up to about `count` pixels on a lattice, leaving out those where every value is NaN.

    The plots that are measured together take no more memory than a block of this `side`.
    """
    plots = _PLOTS
    while True:
        batches = {batch[0]: batch for batch in _plots(grid, plots, side)}
        area = sum(plot.height * plot.width for batch in batches.values() for plot in batch)
        step = int(np.sqrt(area * _PLOTS / plots / count))
        while gcd(step, 6) > 1:  # or the lattice could fall in step with cells and with coarser bands
            step += 1
        results = sweep.run(partial(_known, measure, batches, step), list(batches), description)
        found = [values for _, batch in results for values in batch]
        if area == grid.height * grid.width or len(found) >= _ENOUGH:
            return np.hstack(found) if found else np.empty((0, 0), np.float32)
        plots *= 4  # a mostly empty scene


def _known(measure: Measure, batches: dict[Window, list[Window]], step: int, first: Window) -> list[Floats]:
    plots = (values.reshape(len(values), -1) for values in measure(batches[first], step))
    return [values[:, known] for values in plots if (known := ~np.isnan(values).all(axis=0)).any()]


def _plots(grid: Grid, count: int, side: int) -> list[list[Window]]:
    height, width = grid.window.shape
    if height * width <= max(_WHOLE, count * _PLOT**2):
        return [[tile] for tile in grid.window.tiles(side)]
    spacing = np.sqrt(height * width / count)
    corners = [_corners(size, spacing) for size in (height, width)]
    plots = [Window(row, col, min(_PLOT, height), min(_PLOT, width)) for row, col in product(*corners)]
    together = max(1, side**2 // (_PLOT + 2 * HALO) ** 2)
    return [plots[start : start + together] for start in range(0, len(plots), together)]


def _corners(size: int, spacing: float) -> list[int]:
    count = max(1, round(size / spacing))
    return [max(0, int((index + 0.5) * size / count) - _PLOT // 2) // CELL * CELL for index in range(count)]
