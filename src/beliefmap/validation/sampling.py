"""Choosing pixels to label: at random within each class, or where the map is least sure."""

import heapq
import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from beliefmap.errors import InputError
from beliefmap.geo.grid import Window
from beliefmap.geo.legend import ClassRaster
from beliefmap.validation.census import blocks, read_strata

PIXEL = np.dtype([("row", np.int64), ("col", np.int64), ("stratum", np.int16), ("key", np.float64)])
Pixels = NDArray[np.void]

_FLOOR = 50  # Samples for a rare class, as Olofsson et al. (2014) advise.


def allocate(pixels: NDArray[np.int64], total: int) -> NDArray[np.int64]:
    """Share `total` samples in proportion to the strata's pixels, but give each a floor, and none more than it has.

    The floor is 50, or half an equal share if that is less, and never under the two that an interval needs.
    """
    least = np.minimum(pixels, 2).sum()
    if not least <= total <= pixels.sum():
        raise InputError(
            f"Ask for {least:,} to {pixels.sum():,} points: two in each class, and no more than the map's pixels."
        )
    floor = np.clip(total // (2 * np.count_nonzero(pixels)), 2, _FLOOR)
    quotas: NDArray[np.int64] = np.minimum(pixels, floor)
    for _ in range(total - quotas.sum()):
        quotas[np.argmax(np.where(quotas < pixels, pixels / (quotas + 0.5), 0))] += 1
    return quotas


def stratified_pixels(raster: ClassRaster, quotas: NDArray[np.int64], seed: int) -> Pixels:
    """Draw each stratum's quota without replacement, evenly over the ground, and return them in random order.

    Every pixel gets an exponential key at a rate of its area, and the lowest keys win.
    """
    random = np.random.default_rng(seed)
    chosen = np.empty(0, PIXEL)
    limits = np.append(np.full(len(quotas), np.inf), 0)
    for window in blocks(raster.grid, "Sampling"):
        strata, areas = read_strata(raster, window), raster.grid.pixel_areas(window)
        keys = random.standard_exponential(window.shape) / (1 if areas is None else areas)
        pool = np.concatenate([chosen, _pixels(window, strata, keys, *np.nonzero(keys < limits[strata]))])
        pool = pool[np.lexsort((pool["key"], pool["stratum"]))]
        ranks = np.arange(len(pool)) - np.searchsorted(pool["stratum"], pool["stratum"])
        places_left = quotas[pool["stratum"]] - ranks
        chosen, last = pool[places_left > 0], pool[places_left == 1]
        limits[last["stratum"]] = last["key"]
    return chosen[random.permutation(len(chosen))]


def doubtful_pixels(
    raster: ClassRaster, confidence: Callable[[Window], NDArray[np.float32]], total: int, mapped: int, seed: int
) -> Pixels:
    """The least confident pixels, kept apart and shared among the classes. Their keys are their confidence.

    Points stay a third as far apart as they would on a regular lattice over the `mapped` pixels. Classes take
    turns as parties win seats: next comes the one with the highest (1 − confidence) / (1 + points already taken),
    so a class that is never in doubt takes none.
    """
    spacing = math.sqrt(mapped / total) / 3
    candidates = _least_in_cells(raster, confidence, math.ceil(spacing / 3))
    candidates = candidates[np.random.default_rng(seed).permutation(len(candidates))]  # Ties favour no corner.
    candidates = candidates[np.argsort(candidates["key"], kind="stable")]
    queues = {
        stratum: iter(candidates[candidates["stratum"] == stratum]) for stratum in np.unique(candidates["stratum"])
    }
    heads = {stratum: next(queue) for stratum, queue in queues.items()}
    turns = sorted((head["key"] - 1, 0, stratum) for stratum, head in heads.items())

    chosen, count = np.empty(min(total, len(candidates)), PIXEL), 0
    while turns and count < total:
        _, taken, stratum = heapq.heappop(turns)
        pixel, earlier = heads[stratum], chosen[:count]
        if np.all((earlier["row"] - pixel["row"]) ** 2 + (earlier["col"] - pixel["col"]) ** 2 >= spacing**2):
            chosen[count] = pixel
            count, taken = count + 1, taken + 1
        if (following := next(queues[stratum], None)) is not None:
            heads[stratum] = following
            heapq.heappush(turns, ((following["key"] - 1) / (1 + taken), taken, stratum))
    return chosen[:count]


def _least_in_cells(raster: ClassRaster, confidence: Callable[[Window], NDArray[np.float32]], cell: int) -> Pixels:
    """The least confident pixel in each square of `cell` pixels a side."""
    found = []
    for window in blocks(raster.grid, "Looking for doubt"):
        strata, keys = read_strata(raster, window), confidence(window)
        keys = np.where(np.isnan(keys) | (strata > len(raster.legend)), np.inf, keys)
        side = min(cell, max(window.shape))
        padded = np.pad(keys, [(0, -length % side) for length in window.shape], constant_values=np.inf)
        cells = (
            padded.reshape(len(padded) // side, side, -1, side).swapaxes(1, 2).reshape(len(padded) // side, -1, side**2)
        )
        down, across = np.nonzero(np.isfinite(cells.min(axis=2)))
        rows, cols = np.divmod(cells.argmin(axis=2)[down, across], side)
        found.append(_pixels(window, strata, keys, down * side + rows, across * side + cols))
    return np.concatenate(found)


def _pixels(
    window: Window,
    strata: NDArray[np.int16],
    keys: NDArray[np.floating],
    rows: NDArray[np.intp],
    cols: NDArray[np.intp],
) -> Pixels:
    pixels = np.empty(len(rows), PIXEL)
    pixels["row"], pixels["col"] = rows + window.row, cols + window.col
    pixels["stratum"], pixels["key"] = strata[rows, cols], keys[rows, cols]
    return pixels
