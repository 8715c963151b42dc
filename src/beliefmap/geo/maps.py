"""Other tools' results, as label maps or probability rasters, brought under one legend."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from beliefmap.errors import InputError
from beliefmap.geo.bands import Pixels, Raster
from beliefmap.geo.grid import Window
from beliefmap.geo.legend import ClassRaster, Legend, read_class_raster
from beliefmap.geo.rasters import RasterLike, open_raster
from beliefmap.geo.tables import as_list, listed, name_key
from beliefmap.notes import note


@dataclass(frozen=True)
class LabelMap:
    source: ClassRaster
    classes: tuple[int, ...]  # the index, in the shared legend, of each of the source's classes

    @property
    def raster(self) -> Raster:
        return self.source.raster

    def read(self, window: Window) -> NDArray[np.int16]:
        """Indices in the shared legend; -1 for undecided and -2 for no data."""
        return np.array([*self.classes, -2, -1], np.int16).take(self.source.read(window))


@dataclass(frozen=True)
class ProbabilityMap:
    raster: Raster
    bands: tuple[int, ...]  # the band of each class of the shared legend

    def read(self, window: Window) -> Pixels:
        """(K, rows, cols), on the file's own scale: they may add up to 1, 100, 255 or 1000."""
        values = self.raster.read(window, self.bands)
        totals = values.sum(axis=0)
        totals = totals[totals > 0]
        if (values < 0).any() or (totals.size and totals.min() < totals.max() / 2):
            raise InputError(
                f"{self.raster.title} does not hold class probabilities: its bands are negative, or do not add up to "
                "the same at each pixel. A label map has one band. A value that means no data must be tagged so."
            )
        return values


def open_maps(
    sources: Sequence[RasterLike], ignore: Iterable[object], validated: Sequence[Collection[int]]
) -> tuple[Legend, list[LabelMap | ProbabilityMap]]:
    """Open maps that share a grid. One band holds labels; more hold probabilities.

    `validated` is empty, or holds the codes in each label map's confusion matrix.
    """
    rasters = [open_raster(source, role="map") for source in sources]
    _tell_apart(rasters)
    for raster in rasters[1:]:
        if not raster.grid.matches(rasters[0].grid):
            raise InputError(
                f"The grids differ: {rasters[0].title} has {rasters[0].grid.describe()}, and {raster.title} has "
                f"{raster.grid.describe()}. Put the maps on one grid, as with `gdalwarp -r near`."
            )
    single = [index for index, raster in enumerate(rasters) if raster.count == 1]
    if validated and len(validated) != len(single):
        raise InputError(
            f"There are {len(single)} label maps and {len(validated)} --confusion files. "
            "Give one for each label map, in order, or none."
        )
    ignore = as_list(ignore)
    labels = {
        index: _open_labels(sources[index], ignore, validated[place] if validated else None)
        for place, index in enumerate(single)
    }
    _tell_apart([one.raster for one in labels.values()])
    unwanted = set(map(name_key, ignore))
    unseen = {code for codes in validated for code in codes if name_key(code) not in unwanted}
    if labels:
        legend, owner = _shared_legend(list(labels.values()), unseen), listed(rasters[index].title for index in single)
    else:
        first_named = max(rasters, key=_named)
        legend, owner = _band_legend(first_named), first_named.title
    return legend, [
        LabelMap(labels[index], tuple(map(legend.codes.index, labels[index].legend.codes)))
        if index in labels
        else ProbabilityMap(raster, _find_bands(raster, legend, owner))
        for index, raster in enumerate(rasters)
    ]


def _tell_apart(rasters: Sequence[Raster]) -> None:
    """Add the folders to the titles if files share a name, as the classes.tif of two results do."""
    files = [raster for raster in rasters if raster.paths]
    if len({raster.title for raster in files}) < len({raster.paths for raster in files}):
        for raster in files:
            raster.title = f"{raster.paths[0].parent.name}/{raster.title}"


def _open_labels(source: RasterLike, ignore: list[object], validated: Collection[int] | None) -> ClassRaster:
    labels = read_class_raster(source, ignore)
    if "0" not in labels.legend.names:
        return labels
    if validated is None:
        note(f"In {labels.raster.title}, 0 is taken as a class. If it means no data, add --ignore 0.")
    elif 0 not in validated:
        note(f"In {labels.raster.title}, 0 is taken as no data, since its confusion matrix has no such class.")
        return read_class_raster(source, [*ignore, 0])
    return labels


def _shared_legend(maps: Sequence[ClassRaster], more_codes: Collection[int]) -> Legend:
    """Every map's classes, matched by code. Where maps name their classes, the names must agree with the codes."""
    named: dict[int, tuple[str, str]] = {}  # for each code, its name and the map that gave it
    colours: dict[int, str] = {}
    for one in maps:
        legend, title = one.legend, one.raster.title
        defaults = Legend.of(legend.codes, legend.names).colours
        for code, name, colour, default in zip(legend.codes, legend.names, legend.colours, defaults, strict=True):
            if colour != default:
                colours.setdefault(code, colour)
            if name == str(code):
                continue
            for other_code, (other_name, other_title) in named.items():
                if (code == other_code) != (name_key(name) == name_key(other_name)):
                    raise InputError(
                        f"The legends differ: {other_title} has {other_code} = {other_name}, and {title} has "
                        f"{code} = {name}. Recode one of them, so that each class has the same code in all."
                    )
            named.setdefault(code, (name, title))
    codes = sorted({*more_codes, *(code for one in maps for code in one.legend.codes)})
    names = [named[code][0] if code in named else None for code in codes]
    return Legend.of(codes, names, [colours.get(code) for code in codes])


def _band_legend(raster: Raster) -> Legend:
    """Bands are named by class or by code. Otherwise, and for their codes, they count from 1."""
    if not _named(raster):
        return Legend.of(range(1, raster.count + 1))
    if raster.paths and (sibling := raster.paths[0].with_name("classes.tif.aux.xml")).exists():
        legend = read_class_raster(sibling.with_name("classes.tif")).legend
        if legend.names == raster.names:  # one of our own results
            return legend
    if all(name.isdecimal() for name in raster.names):
        return Legend.of(map(int, raster.names))
    return Legend.of(range(1, raster.count + 1), raster.names)


def _find_bands(raster: Raster, legend: Legend, owner: str) -> tuple[int, ...]:
    keys = [name_key(name) for name in raster.names]
    for wanted in (legend.names, legend.codes):
        if sorted(keys) == sorted(map(name_key, wanted)):
            return tuple(keys.index(name_key(item)) for item in wanted)
    nameless = legend.names == tuple(map(str, legend.codes)) and not all(map(str.isdecimal, raster.names))
    if raster.count == len(legend) and (nameless or not _named(raster)):
        note(f"The bands of {raster.title} are taken to be the classes {listed(legend.names)}, in that order.")
        return tuple(range(raster.count))
    found = listed(raster.names) if _named(raster) else f"{raster.count} unnamed bands"
    raise InputError(
        f"The legends differ: {raster.title} has {found}, and the classes of {owner} are {listed(legend.names)}. "
        "A probability raster needs one band for each class."
    )


def _named(raster: Raster) -> bool:
    return all(raster.names) and len(set(map(name_key, raster.names))) == raster.count
