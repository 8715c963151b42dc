"""Measuring many small blocks as one. Alone, each would spend most of its time in Python, holding the GIL."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from beliefmap.compiled import Floats
from beliefmap.geo.terrain import Relief
from beliefmap.sources.block import Block


@dataclass(frozen=True)
class Collage(Block):
    """Unmasked blocks of one size, side by side with their halos. Only the first is where the collage says it is."""

    blocks: Sequence[Block] = ()

    @classmethod
    def of(cls, blocks: Sequence[Block]) -> Self:
        first = blocks[0]
        width = first.tile.width + (len(blocks) - 1) * first.window.width
        return cls(first.reader, replace(first.tile, width=width), blocks=blocks)

    @cached_property
    def bands(self) -> Floats:
        return np.concatenate([block.bands for block in self.blocks], axis=-1)

    @cached_property
    def relief(self) -> Relief | None:
        reliefs = [vars(block.relief).values() for block in self.blocks if block.relief]
        return Relief(*map(np.hstack, zip(*reliefs, strict=True))) if reliefs else None

    @cached_property
    def _projected(self) -> Floats:
        return np.concatenate([block._projected for block in self.blocks], axis=-1)

    def split(self, planes: Floats) -> list[Floats]:
        """Planes over the collage's tile, cut into those over each block's."""
        pitch, width = self.blocks[0].window.width, self.blocks[0].tile.width
        return [planes[..., left : left + width] for left in range(0, self.tile.width, pitch)]
