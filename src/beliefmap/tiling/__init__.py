"""Running one function over the tiles of a grid, on threads or on Dask."""

from beliefmap.tiling.sweep import Sweep

__all__ = ["Sweep"]
