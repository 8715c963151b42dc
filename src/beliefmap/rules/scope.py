"""What the names in a rule file stand for, and the measures that they call for."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from beliefmap.compiled import Floats
from beliefmap.geo.grid import Grid
from beliefmap.geo.layers import Layer, RasterLayer, VectorLayer
from beliefmap.geo.legend import Legend
from beliefmap.geo.terrain import Terrain
from beliefmap.notes import note
from beliefmap.rules import measures
from beliefmap.rules.measures import Key, Measure
from beliefmap.rules.proximity import Proximity
from beliefmap.rules.syntax import FROM_DEM, Let, Name, Place, folded, suggestion

_LISTED = 12


def band_position(key: str) -> int | None:
    """3 for `band3`."""
    match = re.fullmatch(r"band([0-9]{1,6})", key)
    return int(match[1]) if match else None


def class_index(label: Name, legend: Legend) -> int:
    """A class by its exact name, by its name in any case, or by its code."""
    names = list(legend.names)
    for wanted, known in (
        (label.text, names),
        (label.key, [folded(name) for name in names]),
        (label.key, [str(code) for code in legend.codes]),
    ):
        if wanted in known:
            return known.index(wanted)
    raise label.place.error(f"There is no class `{label.text}`.{_offer(label, names, 'classes')}")


def _offer(name: Name, known: Iterable[str], kind: str) -> str:
    names = list(dict.fromkeys(known))
    listed = ", ".join(names[:_LISTED]) + (", ..." if len(names) > _LISTED else "")
    return suggestion(name.text, names) + (f" The {kind} are: {listed}." if names else "")


class Scope:
    """Looks names up, and gathers the measures they need, each after those that it uses."""

    def __init__(
        self, band_names: Sequence[str], terrain: Terrain | None, layers: Mapping[str, Layer], grid: Grid
    ) -> None:
        self.band_names, self.terrain, self.layers, self.grid = band_names, terrain, layers, grid
        self.used_layers: set[str] = set()
        self.used_terrain = False
        self._lets: dict[str, str] = {}
        self._measures: dict[Key, Measure] = {}
        self._surveys: dict[Key, tuple[Any, float]] = {}

    def add(self, key: Key, function: Callable[..., Floats], *arguments: Any) -> Key:
        self._measures.setdefault(key, partial(function, *arguments))
        return key

    def __contains__(self, key: Key) -> bool:
        return key in self._measures

    def finish(self) -> dict[Key, Measure]:
        surveys: dict[Key, Measure] = {}
        for key, (shapes, reach) in self._surveys.items():
            proximity = Proximity(shapes, self.grid, reach)
            if proximity.is_empty:
                note(f"No feature of the layer {key[1]} lies within the rules' reach of the image.")
            surveys[key] = partial(measures.offsets, proximity)
        return surveys | self._measures

    def define(self, let: Let) -> None:
        if self._layer(let.name):
            raise let.name.place.error(f"`{let.name.text}` is already a layer. Choose another name.")
        postfix = tuple(self.amount(item) if isinstance(item, Name) else item for item in let.formula)
        self.add(("let", let.name.key), measures.formula, postfix)
        self._lets[let.name.key] = let.name.text

    def amount(self, name: Name, as_codes: bool = False) -> Key:
        """The plane of numbers that a name stands for."""
        if name.key in self._lets:
            return ("let", name.key)
        if name.key in FROM_DEM:
            if self.terrain is None and (self._layer(name) or self._named_bands(name)):
                raise name.place.error(f"`{name.key}` always comes from --dem. Rename the layer, or use band1, ...")
            return self.ground(name.key, name.place)
        found, index = self._layer(name), self._band(name)
        if found and index is not None:
            raise name.place.error(f"`{name.text}` is both a layer and a band. Give the layer another name.")
        if index is not None:
            return self.add(("band", index), measures.band, index)
        if not found:
            positions = ["band1", f"band{len(self.band_names)}"]
            known = [*FROM_DEM, *self._lets.values(), *self.layers, *self.band_names, *positions]
            raise name.place.error(
                f"`{name.text}` is not a band, a layer or a `let`.{_offer(name, known, 'names')}"
                f" A layer is given with --layer {name.text}=FILE."
            )
        layer = self.layers[found]
        if not isinstance(layer, RasterLayer):
            raise name.place.error(
                f"`{name.text}` is a vector layer and has no values. "
                f"Write `in {name.text}` or `within 100 m of {name.text}`."
            )
        return self.add(("layer", found, as_codes), measures.raster, layer.codes if as_codes else layer.amounts)

    def ground(self, plane: str, place: Place) -> Key:
        self.dem(place)
        if plane != "elevation":
            self.needs_metres(place, "Slopes")
        return self.add((plane,), measures.ground, plane)

    def dem(self, place: Place) -> Terrain:
        if self.terrain is None:
            raise place.error("This needs a DEM. Give one with --dem FILE.")
        self.used_terrain = True
        return self.terrain

    def needs_metres(self, place: Place, what: str) -> None:
        if self.grid.crs is None:
            raise place.error(f"{what} cannot be measured, since the image has no CRS. Assign one to the image.")

    def survey(self, name: Name, reach: float, areas_only: bool = False) -> Key:
        """The offsets from a vector layer, out to the largest reach that any premise asks for."""
        import shapely

        found = self._layer(name)
        if not found:
            raise name.place.error(
                f"There is no layer `{name.text}`.{_offer(name, self.layers, 'layers')}"
                f" A layer is given with --layer {name.text}=FILE."
            )
        layer = self.layers[found]
        if not isinstance(layer, VectorLayer):
            raise name.place.error(
                f"`{name.text}` is a raster, not a vector layer. To test its values write `{name.text} is 1`."
            )
        shapes = layer.shapes[shapely.get_dimensions(layer.shapes) == 2] if areas_only else layer.shapes
        if areas_only and not len(shapes):
            raise name.place.error(f"`{name.text}` has no polygons. Write `within 100 m of {name.text}`.")
        key = ("offsets", found, len(shapes))
        self._surveys[key] = shapes, max(reach, self._surveys.get(key, (None, 0.0))[1])
        return key

    def _layer(self, name: Name) -> str | None:
        matches = [known for known in self.layers if folded(known) == name.key]
        if len(matches) > 1:
            raise name.place.error(f"The layers {' and '.join(matches)} have the same name, since case is ignored.")
        self.used_layers.update(matches)
        return matches[0] if matches else None

    def _named_bands(self, name: Name) -> list[int]:
        return [index for index, known in enumerate(self.band_names) if folded(known) == name.key]

    def _band(self, name: Name) -> int | None:
        named, position = self._named_bands(name), band_position(name.key)
        if position is None:
            if len(named) > 1:
                raise name.place.error(
                    f"Several bands are called `{name.text}`. Write band{named[0] + 1}, or the like."
                )
            return named[0] if named else None
        if not 1 <= position <= len(self.band_names):
            raise name.place.error(
                f"`{name.text}` is a position, and the image has band1 to band{len(self.band_names)}."
            )
        if named and position - 1 not in named:
            note(
                f"In the rules `{name.text}` is the image's band number {position}, {self.band_names[position - 1]}. "
                f"The band that is named {name.text} is band{named[0] + 1}."
            )
        return position - 1
