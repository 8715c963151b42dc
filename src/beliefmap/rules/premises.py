"""The meaning of each kind of premise: soft thresholds on measures, joined by AND."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from beliefmap.compiled import Floats
from beliefmap.geo.terrain import FOOT, pixel_size
from beliefmap.rules import measures, syntax
from beliefmap.rules.fuzzy import Ramp
from beliefmap.rules.measures import Key
from beliefmap.rules.scope import Scope
from beliefmap.rules.syntax import DEGREES, Place, Quantity

_METRES = {None: 1.0, "m": 1.0, "km": 1000.0, "ft": FOOT}
_SECTOR = Ramp.below(45, 22.5)  # degrees either side of a compass point
_SLOPING = Ramp.above(1, 1)  # ground must slope to face anywhere
_LEVEL, _STEEP = Ramp.below(3, 1.5), Ramp.above(3, 1.5)
_DIRECTION_REACH = 5000.0
_MAX_REACH = 1e6


@dataclass(frozen=True)
class Reading:
    """How to tell a user what was measured."""

    key: Key
    template: str
    limit: float = math.inf  # the measure is exact only up to here

    def describe(self, value: float) -> str:
        if not math.isfinite(value):
            return "no data"
        number = f"{min(abs(value), self.limit):.4g}" if abs(value) < 1000 else f"{min(abs(value), self.limit):.0f}"
        number = ("-" if value < 0 else "") + number
        return self.template.format(number) + (" or more" if abs(value) >= np.float32(self.limit) else "")


Meaning = tuple[list[tuple[Key, Ramp]], list[Reading]]


@dataclass(frozen=True)
class BoundPremise:
    text: str
    degree: float
    negated: bool
    clauses: list[tuple[Key, Ramp]]
    readings: list[Reading]

    def certainty(self, planes: Mapping[Key, Floats]) -> Floats:
        certainties = np.ones(planes[self.clauses[0][0]].shape, np.float32)
        for key, ramp in self.clauses:
            ramp.lower(certainties, planes[key])
        return np.negative(certainties, out=certainties) if self.negated else certainties

    def weighted(self, planes: Mapping[Key, Floats]) -> Floats:
        certainties = self.certainty(planes)
        certainties *= np.float32(self.degree)
        return certainties


def bind_premise(premise: syntax.Premise, scope: Scope) -> BoundPremise:
    match premise.condition:
        case syntax.Between() as condition:
            meaning = _between(condition, scope)
        case syntax.Category() as condition:
            meaning = _category(condition, scope)
        case syntax.Facing() as condition:
            meaning = _facing(condition, scope, premise.place)
        case syntax.Landform(kind):
            meaning = _landform(kind, scope, premise.place)
        case syntax.Near() as condition:
            meaning = _near(condition, scope)
        case syntax.Inside() as condition:
            meaning = _inside(condition, scope)
    return BoundPremise(premise.text, DEGREES[premise.frequency], premise.negated, *meaning)


def _between(condition: syntax.Between, scope: Scope) -> Meaning:
    key = scope.amount(condition.name)
    threshold, unit = {"elevation": (_height, " m"), "slope": (_slope, " deg")}.get(str(key[0]), (_number, ""))
    low, low_width = threshold(condition.low, condition.ramp) if condition.low else (-math.inf, 1.0)
    high, high_width = threshold(condition.high, condition.ramp) if condition.high else (math.inf, 1.0)
    if condition.low and low >= high:
        raise condition.low.place.error("A range goes from the lower value to the higher.")
    if condition.ramp is None and condition.low and condition.high:  # so that the middle of a range is fully true
        low_width, high_width = min(low_width, (high - low) / 4), min(high_width, (high - low) / 4)
    return [(key, Ramp(low, low_width, high, high_width))], [Reading(key, "{}" + unit)]


def _height(threshold: Quantity, ramp: Quantity | None) -> tuple[float, float]:
    height = _metres(threshold)
    if abs(height) > 9000:
        raise threshold.place.error(f"No land lies at {height:g} m. An elevation is in m unless you write km or ft.")
    return height, _width(ramp, threshold) if ramp else min(max(abs(height) / 10, 1), 50)


def _slope(threshold: Quantity, ramp: Quantity | None) -> tuple[float, float]:
    slope = _degrees(threshold.value, threshold)
    if not 0 <= slope <= 90:
        raise threshold.place.error("A slope lies between 0 and 90 deg. For a gradient write %, as in `120 %`.")
    if ramp is None:
        return slope, min(max(slope / 5, 0.5), 5)
    if (ramp.unit or threshold.unit) != "%":
        return slope, _degrees(_positive(ramp), ramp)
    percent, half = 100 * math.tan(math.radians(slope)), _positive(ramp)
    return slope, math.degrees(math.atan((percent + half) / 100) - math.atan((percent - half) / 100)) / 2


def _number(threshold: Quantity, ramp: Quantity | None) -> tuple[float, float]:
    value = _bare(threshold)
    if ramp is None:
        return value, abs(value) / 10 or 0.05
    _bare(ramp)
    return value, _positive(ramp)


def _category(condition: syntax.Category, scope: Scope) -> Meaning:
    key = scope.amount(condition.name, as_codes=True)
    if key[0] not in ("layer", "band"):
        raise condition.name.place.error("`is` tests the codes of a layer or a band. Write `from ... to ...` instead.")
    codes = tuple(_bare(code) for code in condition.codes)
    member = scope.add(("is", *key, *codes), measures.membership, key, codes)
    return [(member, Ramp.above(0, 1))], [Reading(key, "{}")]


def _facing(condition: syntax.Facing, scope: Scope, place: Place) -> Meaning:
    slope, aspect = scope.ground("slope", place), scope.add(("aspect",), measures.aspect)
    sector = _SECTOR
    if ramp := condition.ramp:
        if ramp.unit not in (None, "deg"):
            raise ramp.place.error(f"A direction's ramp is in deg, not in {ramp.unit}.")
        sector = Ramp.below(_SECTOR.high, _positive(ramp))
    clauses = [(_deviation(aspect, condition.azimuth, scope), sector), (slope, _SLOPING)]
    return clauses, [Reading(aspect, "aspect {} deg"), Reading(slope, "slope {} deg")]


def _deviation(key: Key, azimuth: float, scope: Scope) -> Key:
    return scope.add(("deviation", *key, azimuth), measures.deviation, key, azimuth)


def _landform(kind: str, scope: Scope, place: Place) -> Meaning:
    terrain, slope = scope.dem(place), scope.ground("slope", place)
    readings = [Reading(slope, "slope {} deg")]
    if kind == "flat":
        return [(slope, _LEVEL)], readings
    if kind == "plateau":
        key = ("prominence",)
        if key not in scope:
            scope.add(key, measures.prominence, terrain.region())
        return [(slope, _LEVEL), (key, Ramp.above(30, 15))], [*readings, Reading(key, "{} m above the region")]
    convexity = scope.add(("convexity",), measures.convexity, terrain.radius)
    clauses = {
        "valley": [(convexity, Ramp.below(-1, 0.5))],
        "ridge": [(convexity, Ramp.above(1, 0.5))],
        "hillside": [(convexity, Ramp(-1, 0.5, 1, 0.5)), (slope, _STEEP)],
    }
    return clauses[kind], [*readings, Reading(scope.ground("position", place), "{} m above the surroundings")]


def _near(condition: syntax.Near, scope: Scope) -> Meaning:
    scope.needs_metres(condition.name.place, "Distances and directions")
    reach, ramp, half_pixel = condition.reach, condition.ramp, _half_pixel(scope)
    limit = _metres(reach) if reach else _DIRECTION_REACH
    width = _width(ramp, reach) if ramp else max(limit / 4, half_pixel)
    if reach and not (limit > 0 and limit + width <= _MAX_REACH):
        raise reach.place.error(f"A distance must be above 0 and, with its ramp, at most {_MAX_REACH / 1000:g} km.")
    farthest = limit + width + half_pixel
    offsets = scope.survey(condition.name, farthest)
    distance = scope.add(("distance", *offsets), measures.distance, offsets)
    readings = [Reading(distance, "distance {} m", farthest)]
    if condition.azimuth is None:
        return [(distance, Ramp.below(limit, width))], readings
    bearing = scope.add(("bearing", *offsets), measures.bearing, offsets)
    # What lies inside a polygon is in no direction from it.
    clauses = [(distance, Ramp(0, half_pixel, limit, width)), (_deviation(bearing, condition.azimuth, scope), _SECTOR)]
    return clauses, [*readings, Reading(bearing, "bearing {} deg")]


def _inside(condition: syntax.Inside, scope: Scope) -> Meaning:
    width = half_pixel = _half_pixel(scope)
    if ramp := condition.ramp:
        scope.needs_metres(ramp.place, "Distances")
        if (width := _width(ramp, None)) > _MAX_REACH:
            raise ramp.place.error(f"A distance may be at most {_MAX_REACH / 1000:g} km.")
    offsets = scope.survey(condition.name, width + half_pixel, areas_only=True)
    distance = scope.add(("distance", *offsets), measures.distance, offsets)
    template = "distance {} m" if scope.grid.crs else "distance {}"
    return [(distance, Ramp.below(0, width))], [Reading(distance, template, width + half_pixel)]


def _half_pixel(scope: Scope) -> float:
    return min(pixel_size(scope.grid)) / 2


def _metres(length: Quantity, unit: str | None = None) -> float:
    if (length.unit or unit) not in _METRES:
        raise length.place.error(f"This is a length, in m, km or ft. It cannot be in {length.unit}.")
    return length.value * _METRES[length.unit or unit]


def _width(ramp: Quantity, threshold: Quantity | None) -> float:
    """A ramp's half-width in metres. Without a unit of its own it has the threshold's."""
    _positive(ramp)
    return _metres(ramp, threshold.unit if threshold else None)


def _degrees(value: float, written: Quantity) -> float:
    if written.unit not in (None, "deg", "%"):
        raise written.place.error(f"A slope is in deg or %. It cannot be in {written.unit}.")
    return math.degrees(math.atan(value / 100)) if written.unit == "%" else value


def _bare(number: Quantity) -> float:
    if number.unit:
        raise number.place.error(
            f"The unit of a band, layer or `let` is not known, so {number.unit} cannot be converted. "
            "Write the bare number, on the scale of the data."
        )
    return number.value


def _positive(ramp: Quantity) -> float:
    if ramp.value < 0:
        raise ramp.place.error("The half-width after `+-` cannot be negative.")
    return ramp.value
