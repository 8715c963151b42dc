"""A fixed sample of a scene. It depends on the scene alone, so neither the tiling nor a mask can change it."""

from collections.abc import Callable
from functools import partial
from itertools import product
from math import gcd

import numpy as np

from beliefmap.compiled import Floats, Integers
from beliefmap.geo.grid import Grid, Window
from beliefmap.sources.block import CELL
from beliefmap.tiling import Sweep

_WHOLE = 2_000_000  # pixels: up to here, reading all costs no more than plots with their halos
_PLOTS, _PLOT = 144, 64  # how many plots, and their side
_ENOUGH = 30  # plots with data

Measure = Callable[[Window, Integers, Integers], Floats]  # (values, rows, columns) at some rows and columns of a plot


def survey(grid: Grid, measure: Measure, count: int, side: int, sweep: Sweep, description: str) -> Floats:
    """(values, n) at up to about `count` pixels on a lattice, leaving out those where every value is NaN.

    No plot is wider than `side`.
    """
    plots = _PLOTS
    while True:
        windows = _plots(grid, plots, side)
        area = sum(window.height * window.width for window in windows)
        step = int(np.sqrt(area * _PLOTS / plots / count))
        while gcd(step, 6) > 1:  # or the lattice could fall in step with cells and with coarser bands
            step += 1
        found = [values for _, values in sweep.run(partial(_thinned, measure, step), windows, description)]
        if area == grid.height * grid.width or sum(values.size > 0 for values in found) >= _ENOUGH:
            return np.hstack(found)
        plots *= 4  # a mostly empty scene


def _thinned(measure: Measure, step: int, plot: Window) -> Floats:
    rows, cols = np.ogrid[plot.row : plot.row + plot.height : step, plot.col : plot.col + plot.width : step]
    values = measure(plot, rows, cols).reshape(-1, rows.size * cols.size)
    return values[:, ~np.isnan(values).all(axis=0)]


def _plots(grid: Grid, count: int, side: int) -> list[Window]:
    height, width = grid.window.shape
    if height * width <= max(_WHOLE, count * _PLOT**2):
        return list(grid.window.tiles(side))
    spacing = np.sqrt(height * width / count)
    corners = [_corners(size, spacing) for size in (height, width)]
    return [Window(row, col, min(_PLOT, height), min(_PLOT, width)) for row, col in product(*corners)]


def _corners(size: int, spacing: float) -> list[int]:
    count = max(1, round(size / spacing))
    return [max(0, int((index + 0.5) * size / count) - _PLOT // 2) // CELL * CELL for index in range(count)]
