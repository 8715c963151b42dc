"""A scene with its context, opened and checked."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from beliefmap.compiled import Booleans
from beliefmap.errors import InputError
from beliefmap.geo.grid import Window
from beliefmap.geo.layers import Layer, open_layers
from beliefmap.geo.legend import Legend
from beliefmap.geo.mask import Mask, open_mask
from beliefmap.geo.scene import Scene, open_scene
from beliefmap.geo.tables import listed
from beliefmap.geo.terrain import Terrain, open_terrain
from beliefmap.notes import note
from beliefmap.rules import BoundRules, parse_rules


@dataclass(frozen=True)
class Inputs:
    scene: Scene
    terrain: Terrain | None
    layers: dict[str, Layer]
    mask: Mask | None
    overrides: dict[str, Any]  # what the user said of the files, which reopening them needs

    @classmethod
    def open(
        cls,
        images: Any,
        dem: Any = None,
        layers: Mapping[str, Any] | None = None,
        mask: Any = None,
        nodata: float | None = None,
        crs: Any = None,
        dem_unit: str | None = None,
    ) -> Self:
        if not isinstance(layers, Mapping | None):
            raise InputError("`layers` takes a dict of names and sources, such as {'rivers': 'rivers.gpkg'}.")
        scene = open_scene(images, nodata=nodata, crs=crs)
        overrides = {"nodata": nodata, "crs": crs, "dem_unit": dem_unit}
        return cls(
            scene,
            None if dem is None else open_terrain(dem, scene.grid, unit=dem_unit),
            open_layers(layers or {}, scene.grid),
            None if mask is None else open_mask(mask, scene.grid),
            {name: str(value) for name, value in overrides.items() if value is not None},
        )

    def describe(self) -> str:
        return f"Image: {self.scene.grid.describe()}\nBands ({self.scene.count}): {listed(self.scene.names)}"

    def usable(self, window: Window) -> Booleans:
        has_data = np.asarray(~np.isnan(self.scene.read(window)).all(axis=0))
        return has_data & self.mask.read(window) if self.mask else has_data

    def bind(self, text: str, filename: str, legend: Legend) -> BoundRules:
        """Check a rule file against these inputs."""
        return parse_rules(text, filename).bind(legend, self.scene.names, self.terrain, self.layers, self.scene.grid)

    def used_by(self, rules: BoundRules | None) -> Self:
        """Without the layers that no rule uses, so that the result does not depend on their files."""
        used = rules.layer_names if rules else frozenset()
        if unused := sorted(self.layers.keys() - used):
            note(f"No rule uses the layer {', '.join(unused)}.")
        return replace(self, layers={name: layer for name, layer in self.layers.items() if name in used})
