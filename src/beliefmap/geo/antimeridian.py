"""Bringing shapes in degrees to a grid's side of the antimeridian: 190° east and 170° west are one place."""

import numpy as np

from beliefmap.geo.crs import full_turn, turns_between
from beliefmap.geo.grid import Grid
from beliefmap.geo.tables import Column


def wrap_shapes(shapes: Column, grid: Grid, were_projected: bool) -> Column:
    """The shapes, given in the grid's CRS, with longitudes within half a turn of the grid's middle."""
    import shapely.affinity

    if not (turn := full_turn(grid.crs)):
        return shapes
    shapes, middle = shapes.copy(), grid.middle[0]
    west, _, east, _ = np.nan_to_num(shapely.bounds(shapes), posinf=np.nan, neginf=np.nan).T
    # A shape that jumps from 179° to −179° takes the short way, unless it may be meant to span the world.
    for index in np.flatnonzero((east - west > turn / 2) & (east - west < turn)):
        x, y = shapely.get_coordinates(shapes[index]).T
        x += turns_between(x, x[0], turn)
        nearby = abs(x[0] + turns_between(x[0], middle, turn) - middle) < turn / 4
        if np.ptp(x) < turn / 4 and (were_projected or nearby):
            shapes[index] = shapely.set_coordinates(shapes[index], np.column_stack([x, y]))
            west[index], east[index] = x.min(), x.max()
    shifts = turns_between((west + east) / 2, middle, turn)
    if shifts.any():
        points, owners = shapely.get_coordinates(shapes, return_index=True)
        points[:, 0] += shifts[owners]
        shapes = shapely.set_coordinates(shapes, points)
    # What still reaches round the back of the globe comes in again on the other side.
    globe = shapely.box(middle - turn / 2, -turn, middle + turn / 2, turn)
    for index in np.flatnonzero((west + shifts < middle - turn / 2) | (east + shifts > middle + turn / 2)):
        whole = shapely.make_valid(shapes[index], method="structure")
        copies = [shapely.affinity.translate(whole, shift) for shift in (-turn, 0, turn)]
        shapes[index] = shapely.union_all(shapely.intersection(copies, globe))
    return shapes
