"""Reading patches: small images, each of one class, kept in a folder for each class."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from beliefmap.compiled import Floats
from beliefmap.errors import InputError
from beliefmap.geo.rasters import RasterLike, open_raster
from beliefmap.notes import note

SUFFIXES = (".bmp", ".gif", ".img", ".j2k", ".jp2", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
SMALLEST = 12  # pixels a side: the 24 parameters of a Markov field need more than 24 whole neighbourhoods
LARGEST = 2048  # pixels a side, since a patch is measured whole and in memory
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


@dataclass(frozen=True)
class Patch:
    """A (bands, rows, cols) image, NaN where missing. `bits` is 8 or 16 for whole numbers of that depth, else 0."""

    name: str
    bands: Floats
    bits: int = 0

    @property
    def grey(self) -> Floats:
        """Luma for three bands, as in a grey copy of a photograph; otherwise the mean of the bands."""
        return np.asarray(np.tensordot(LUMA, self.bands, 1) if len(self.bands) == 3 else self.bands.mean(axis=0))


def read_patch(source: RasterLike, position: int) -> Patch:
    """Read a file or an array. Messages call an array by its position in the user's list."""
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else f"Patch {position}"
    raster = open_raster(source)
    height, width = raster.grid.height, raster.grid.width
    if height * width > LARGEST**2:
        raise InputError(
            f"{name} has {width}×{height} pixels, and the limit for a patch is {LARGEST}×{LARGEST}. "
            "Use `beliefmap map` for a whole scene."
        )
    bands = raster.read(raster.grid.window)
    sixteen_bit = 2**8 <= np.fmax.reduce(bands, axis=None) < 2**16 and not (bands % 1 > 0).any()
    patch = Patch(name, bands, 8 if raster.eight_bit else 16 if sixteen_bit else 0)
    present = np.count_nonzero(~np.isnan(patch.grey))
    if min(height, width) < SMALLEST or present < SMALLEST**2:
        raise InputError(
            f"{name} is too small to measure: {width}×{height} pixels, {present} of them with data. "
            f"A patch needs {SMALLEST}×{SMALLEST}. Remove it, or cut a larger one."
        )
    return patch


def find_patches(folder: Path) -> dict[Path, str | None]:
    """The images under a folder, in order, each with the name of its class folder, or None if it lies at the top."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give a folder of patches, with one folder for each class.")
    found: dict[Path, str | None] = {}
    strays: list[Path] = []
    for entry in sorted(path for path in folder.iterdir() if _is_visible(path.relative_to(folder))):
        inside = (path for path in entry.rglob("*") if _is_visible(path.relative_to(entry)) and not path.is_dir())
        files = sorted(inside) if entry.is_dir() else [entry]
        images = [file for file in files if file.suffix.lower() in SUFFIXES]
        strays += [file for file in files if file.suffix.lower() not in SUFFIXES]
        if entry.is_dir() and not images:
            raise InputError(f"The class {entry.name!r} has no images in {entry}. Add some, or remove the folder.")
        found |= dict.fromkeys(images, entry.name if entry.is_dir() else None)
    if strays:
        listed = ", ".join(repr(str(file.relative_to(folder))) for file in strays[:5])
        more = f" and {len(strays) - 5} more" if len(strays) > 5 else ""
        note(f"Skipped in {folder}, as not images: {listed}{more}.")
    if not found:
        raise InputError(f"{folder} holds no images. Patches are files ending in {', '.join(SUFFIXES)}.")
    return found


def _is_visible(path: Path) -> bool:
    return not any(part.startswith(".") or part == "__MACOSX" for part in path.parts)
