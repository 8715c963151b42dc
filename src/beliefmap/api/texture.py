"""Texture features of any raster."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from difflib import get_close_matches
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from beliefmap.compiled import Floats
from beliefmap.errors import InputError
from beliefmap.features import cooccurrence, fractal, markov
from beliefmap.features.windows import MAX_VALUE, check_window
from beliefmap.geo.grid import Window
from beliefmap.geo.mask import Mask, open_mask
from beliefmap.geo.rasters import RasterLike
from beliefmap.geo.scene import BandProfile, Scene, open_scene
from beliefmap.geo.staging import check_output, staged_file
from beliefmap.geo.writing import write_raster
from beliefmap.notes import note
from beliefmap.tiling import Sweep

FEATURES = (*cooccurrence.HARALICK, "fractal", "mrf")
MARKOV_BANDS = ("mrf_horizontal", "mrf_vertical", "mrf_diagonal", "mrf_antidiagonal", "mrf_variance")
_FEW = 16  # different values in a band


def texture(
    image: RasterLike,
    *,
    features: str | Sequence[str],
    window: int,
    levels: int = 32,
    range: tuple[float, float] | None = None,
    band: int | str | None = None,
    nodata: float | None = None,
    crs: str | None = None,
    mask: RasterLike | None = None,
    output: str | PathLike[str] | None = None,
    workers: int | None = None,
    tile: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> Path | NDArray[np.float32]:
    """Measure `features` of one band in a window around every pixel.

    Write them to `output` and return its path or, without one, return an array of (bands, rows, columns). Bands are
    in the order asked, "mrf" giving the five `MARKOV_BANDS`. `band` is a name, or a position from 1. Co-occurrence
    features see `range` cut into `levels` grey levels.
    """
    names = _feature_names(features)
    _check_settings(names, window, levels, range)
    sweep = Sweep(workers, tile, scheduler)
    scene = open_scene(image, nodata=nodata, crs=crs)
    area = None if mask is None else open_mask(mask, scene.grid)
    inputs = [*scene.paths, *(area.paths if area else ())]
    if output is not None:
        check_output(output, overwrite, inputs)

    scene = _one_band(scene, band)
    spread = _spread(scene) if range is None or {"fractal", "mrf"} & set(names) else range
    if range is None and set(names) & set(cooccurrence.HARALICK):
        note(f"The {levels} grey levels span {spread[0]!r} to {spread[1]!r}. To compare images, give each one --range.")

    measure = _Measure(scene, area, names, int(window), int(levels), spread if range is None else range, spread)
    bands = _band_names(names)
    windows = sweep.windows(scene.grid, window // 2, bytes_per_pixel=48 + 16 * len(bands))
    with closing(sweep.run(measure, windows, "Measuring texture")) as tiles:
        if output is not None:
            with staged_file(output, overwrite, inputs) as path:
                write_raster(path, scene.grid, bands, tiles, sweep.threads)
            return Path(output)
        result = np.empty((len(bands), *scene.grid.window.shape), np.float32)
        for part, values in tiles:
            result[:, *part.within(scene.grid.window)] = values
        return result


def _feature_names(features: str | Sequence[str]) -> tuple[str, ...]:
    listed = features.split(",") if isinstance(features, str) else features
    names = tuple(name.strip().lower() for name in listed if name.strip())
    choices = f"Choose from: {', '.join(FEATURES)}."
    if not names:
        raise InputError(f"--features is empty. {choices}")
    for name in names:
        if name not in FEATURES:
            guess = "".join(f"Did you mean {near}? " for near in get_close_matches(name, FEATURES, 1))
            raise InputError(f"There is no texture feature {name!r}. {guess}{choices}")
        if names.count(name) > 1:
            raise InputError(f"--features names {name} twice.")
    return names


def _band_names(features: Sequence[str]) -> list[str]:
    return [band for name in features for band in (MARKOV_BANDS if name == "mrf" else [name])]


def _check_settings(names: Sequence[str], window: int, levels: int, limits: tuple[float, float] | None) -> None:
    try:
        check_window(window)
        cooccurrence.check_levels(levels)
        if limits is not None:
            cooccurrence.check_range(*limits)
    except ValueError as error:
        raise InputError(str(error)) from None
    for name, smallest in (("fractal", fractal.SMALLEST_WINDOW), ("mrf", markov.smallest_window(2))):
        if name in names and window < smallest:
            raise InputError(f"{name} needs a window of {smallest} or more, not {window}.")


def _one_band(scene: Scene, band: int | str | None) -> Scene:
    listing = ", ".join(scene.names)
    if band is None:
        if scene.count > 1:
            note(f"Measuring {scene.names[0]}, the first of {scene.count} bands. Choose another with --band.")
        return scene.select([0])
    indices = {name.casefold(): index for index, name in enumerate(scene.names)}
    indices |= {str(index + 1): index for index, _ in enumerate(scene.names)}
    if str(band).casefold() not in indices:
        raise InputError(
            f"The image has no band {band!r}. Give a number from 1 to {scene.count}, or one of: {listing}."
        )
    return scene.select([indices[str(band).casefold()]])


def _spread(scene: Scene) -> tuple[float, float]:
    """The band's limits without its outliers, in few enough digits to be typed back as --range."""
    profile = BandProfile.of(scene)
    low, high = (float(limit[0]) for limit in profile.limits)
    # In a mask or a class map, the extremes are neither outliers nor a border.
    if len(np.unique(profile.scale.examples)) <= _FEW and 1 < len(values := np.unique(scene.lattice())) <= _FEW:
        low, high = float(values[0]), float(values[-1])
    digits = 3 - math.floor(math.log10(high - low))
    return round(low, digits), round(high, digits)


@dataclass(frozen=True)
class _Measure:
    """The work on one tile."""

    scene: Scene
    mask: Mask | None
    features: tuple[str, ...]
    window: int
    levels: int
    grey_range: tuple[float, float]
    spread: tuple[float, float]

    def __call__(self, tile: Window) -> NDArray[np.float32]:
        wanted = np.True_ if self.mask is None else self.mask.read(tile)
        if not wanted.any():
            return np.full((len(_band_names(self.features)), *tile.shape), np.nan, np.float32)
        around = tile.grow(self.window // 2)
        [image] = self.scene.read(around)
        planes: dict[str, Floats] = {}
        if names := [name for name in self.features if name in cooccurrence.HARALICK]:
            grey = cooccurrence.grey_levels(image, *self.grey_range, self.levels)
            planes |= zip(names, cooccurrence.haralick(grey, self.levels, names, self.window)[:, None], strict=True)
        if len(names) < len(self.features):
            values, unit = self._rescaled(image)
            if "fractal" in self.features:
                planes["fractal"] = fractal.fractal_dimension(values, self.window)[None]
            if "mrf" in self.features:
                planes["mrf"] = markov.markov_parameters(values, self.window)
                with np.errstate(over="ignore"):  # a variance beyond float32 is infinite
                    planes["mrf"][-1] *= np.float64(unit) ** 2

        result = np.concatenate([planes[name][:, *tile.within(around)] for name in self.features], dtype=np.float32)
        np.copyto(result, np.nan, where=~wanted)
        return result

    def _rescaled(self, image: Floats) -> tuple[Floats, float]:
        """The image in a unit that suits exact sums, whatever its own: its spread becomes 8 to 16."""
        low, high = self.spread
        unit = 2.0 ** (math.frexp(high - low)[1] - 4)
        values = (image - np.float64(low)) / unit
        if (outliers := np.abs(values) > MAX_VALUE).any():
            note(f"fractal and mrf take values beyond {low:g} ± {MAX_VALUE * unit:g} as missing. Is --nodata needed?")
            values[outliers] = np.nan
        return values, unit
