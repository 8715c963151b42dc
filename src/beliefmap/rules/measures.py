"""The planes that premises test. Each is worked out once a tile, however many premises use it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from beliefmap.compiled import Floats
from beliefmap.geo.grid import Window
from beliefmap.geo.rasters import Raster
from beliefmap.geo.terrain import Region, Relief
from beliefmap.rules.proximity import Proximity

Key = tuple[str | float, ...]
_OPERATORS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}


@dataclass(frozen=True)
class Tile:
    window: Window
    bands: Floats
    relief: Relief | None
    planes: dict[Key, Floats] = field(default_factory=dict)


Measure = Callable[[Tile], Floats]  # one of the functions below, with all but the tile filled in


def band(index: int, tile: Tile) -> Floats:
    plane: Floats = tile.bands[index]
    return plane


def ground(name: str, tile: Tile) -> Floats:
    plane: Floats = getattr(tile.relief, name)
    return plane


def raster(layer: Raster, tile: Tile) -> Floats:
    plane: Floats = layer.read(tile.window)[0]
    return plane


def formula(postfix: tuple[float | Key | str, ...], tile: Tile) -> Floats:
    """Missing where the result is not finite, as after a division by zero."""
    stack: list[Floats] = []
    with np.errstate(all="ignore"):
        for item in postfix:
            if isinstance(item, str):
                right = stack.pop()
                stack[-1] = _OPERATORS[item](stack[-1], right)
            else:
                stack.append(tile.planes[item] if isinstance(item, tuple) else np.array(item, np.float32))
        return np.add(stack[0], stack[0] * 0, out=np.empty(tile.window.shape, np.float32))  # ∞ × 0 is NaN


def membership(key: Key, codes: tuple[float, ...], tile: Tile) -> Floats:
    """1 where the value is one of the codes, otherwise −1."""
    values = tile.planes[key]
    member = np.logical_or.reduce([values == np.float32(code) for code in codes])
    signs: Floats = member * np.float32(2) - 1 + values * 0
    return signs


def offsets(proximity: Proximity, tile: Tile) -> Floats:
    return proximity.read(tile.window)


def distance(key: Key, tile: Tile) -> Floats:
    plane: Floats = tile.planes[key][0]
    return plane


def bearing(key: Key, tile: Tile) -> Floats:
    return _azimuth(*tile.planes[key][1:])


def aspect(tile: Tile) -> Floats:
    return _azimuth(ground("east", tile), ground("north", tile))


def _azimuth(east: Floats, north: Floats) -> Floats:
    """Degrees clockwise from north, from 0 to 360."""
    degrees: Floats = 180 - np.arctan2(east, -north) * np.float32(180 / np.pi)
    return degrees


def deviation(key: Key, azimuth: float, tile: Tile) -> Floats:
    """The angle between a plane of azimuths and one azimuth, from 0 to 180 degrees."""
    angle: Floats = 180 - np.abs(180 - np.abs(tile.planes[key] - azimuth))
    return angle


def convexity(radius: float, tile: Tile) -> Floats:
    """Height above the surroundings, as a share of what makes a ridge. Steep land is rough, so it takes more."""
    return ground("position", tile) / (radius * (0.01 + 0.0025 * ground("slope", tile)))


def prominence(region: Region, tile: Tile) -> Floats:
    return ground("elevation", tile) - region.read(tile.window)
