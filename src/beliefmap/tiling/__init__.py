"""Running one function over the tiles of a grid, on threads or on Dask."""
