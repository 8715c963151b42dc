"""Remembering pieces of a costly raster, so that the halos of neighbouring tiles do not compute them again."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from beliefmap.compiled import Floats
from beliefmap.geo.grid import Window

_SIDE = 256  # the usual block of a tiled file
_KEPT = 48


class Pieces:
    def __init__(self, compute: Callable[[Window], Floats], extent: Window, planes: int) -> None:
        self._arguments = compute, extent, planes
        self._piece = lru_cache(_KEPT)(compute)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Pieces, self._arguments  # a worker starts with none

    def read(self, window: Window) -> Floats:
        _, extent, planes = self._arguments
        values = np.full((planes, *window.shape), np.nan, np.float32)
        for square in window.aligned(_SIDE).tiles(_SIDE):
            if (piece := square.overlap(extent)) and (part := piece.overlap(window)):
                values[:, *part.within(window)] = self._piece(piece)[:, *part.within(piece)]
        return values
