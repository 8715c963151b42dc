"""What the sources see of one tile."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from beliefmap.compiled import Booleans, Floats, Integers
from beliefmap.features.smoothing import double, halve
from beliefmap.features.strips import in_strips, strip_rows
from beliefmap.geo.grid import Window
from beliefmap.geo.mask import Mask
from beliefmap.geo.scene import Scene
from beliefmap.geo.terrain import Relief, Terrain
from beliefmap.sources.components import Components
from beliefmap.sources.pieces import Pieces

CELL = 4  # wide windows vary slowly, so they are measured once for each cell of this many pixels a side
HALO = 36  # no source looks further from a cell
MANY_BANDS = 24  # beyond this, decoding them costs more than all the rest


@dataclass(frozen=True)
class Reader:
    """Cuts blocks from a scene."""

    scene: Scene
    components: Components
    terrain: Terrain | None = None
    mask: Mask | None = None
    shown: tuple[int, ...] = ()  # the bands of the report's picture

    @cached_property
    def pieces(self) -> Pieces | None:
        """With many bands, blocks are put together from pieces that are already reduced to components."""
        if self.scene.count <= MANY_BANDS:
            return None
        planes = self.components.axes.shape[1] + len(self.shown)
        return Pieces(partial(_read_reduced, replace(self)), self.scene.grid.window, planes)

    def reduce(self, bands: Floats) -> Floats:
        """The grey image, the components and the shown bands."""
        return in_strips(lambda part: [np.concatenate([self.components.project(part), part[[*self.shown]]])], bands)[0]

    def block(self, tile: Window) -> "Block":
        return Block(self, tile)


def _read_reduced(reader: Reader, window: Window) -> Floats:
    return reader.reduce(reader.scene.read(window))


@dataclass(frozen=True)
class Block:
    """A tile with its halo. Each input is read, and each feature computed, once and only if it is asked for."""

    reader: Reader
    tile: Window
    _features: dict[Callable[["Block"], Floats], Floats] = field(default_factory=dict)

    @cached_property
    def window(self) -> Window:
        """What the block's arrays cover. Cells are anchored to the scene's origin, so tiling cannot change them."""
        return self.tile.aligned(CELL).grow(HALO)

    @cached_property
    def bands(self) -> Floats:
        """(bands, rows, columns) as in the files, NaN where missing."""
        return self.reader.scene.read(self.window)

    @cached_property
    def relief(self) -> Relief | None:
        return self.reader.terrain.read(self.window) if self.reader.terrain else None

    @cached_property
    def _projected(self) -> Floats:
        return self.reader.pieces.read(self.window) if self.reader.pieces else self.reader.reduce(self.bands)

    @property
    def components(self) -> Floats:
        return self._projected[1 : self.reader.components.axes.shape[1]]

    @property
    def picture(self) -> Floats:
        """The shown bands."""
        return self._projected[self.reader.components.axes.shape[1] :]

    @cached_property
    def pyramid(self) -> tuple[Floats, Floats, Floats]:
        """The grey image, (1, rows, columns), at full, half and quarter resolution."""
        half = halve(self._projected[:1])
        return self._projected[:1], half, halve(half)

    @cached_property
    def mapped(self) -> Booleans:
        """The pixels of the tile that have data and are not masked."""
        wanted = self.reader.mask.read(self.tile) if self.reader.mask else np.ones(self.tile.shape, bool)
        return wanted & ~np.isnan(self.crop(self._projected[0])) if wanted.any() else wanted

    def measure(self, features: Callable[["Block"], Floats]) -> Floats:
        if features not in self._features:
            self._features[features] = features(self)
        return self._features[features]

    def crop(self, planes: Floats) -> Floats:
        """The tile's part of full-resolution planes."""
        return planes[..., *self.tile.within(self.window)]

    def strips(self, depth: int) -> list[Window]:
        """The tile from top to bottom, in parts of which `depth` planes stay in the processor's cache."""
        tile, rows = self.tile, strip_rows(depth * self.tile.width)
        tops = range(0, tile.height, rows)
        return [replace(tile, row=tile.row + top, height=min(rows, tile.height - top)) for top in tops]

    def over(self, planes: Floats, part: Window) -> Floats:
        """Planes over the whole block at any resolution, interpolated to the pixels of a part of the tile."""
        step = self.window.height // planes.shape[-2]
        around = part.aligned(step).grow(step)
        cells = planes[:, *(slice(cut.start // step, cut.stop // step) for cut in around.within(self.window))]
        while cells.shape[1] < around.height:
            cells = double(cells)
        return cells[:, *part.within(around)]

    def at(self, planes: Floats, rows: Integers, cols: Integers) -> Floats:
        """The values under some of the scene's pixels, of planes over the whole block at any resolution."""
        step = self.window.height // planes.shape[-2]
        return planes[..., (rows - self.window.row) // step, (cols - self.window.col) // step]
