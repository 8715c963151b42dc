"""Classes: their codes, names and colours, and rasters that hold them."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from beliefmap.errors import InputError
from beliefmap.geo.bands import Pixels, Raster
from beliefmap.geo.categories import read_categories
from beliefmap.geo.colours import choose_colours, hex_colour, parse_colour
from beliefmap.geo.files import FileRaster, bounded_cache, existing
from beliefmap.geo.grid import Grid, Window
from beliefmap.geo.rasters import RasterLike, open_raster
from beliefmap.geo.tables import find_column, listed, name_key, number, read_table, texts
from beliefmap.notes import note

MAX_CLASSES = 255
MAX_CODE = 2**24 - 2  # float32 holds every whole number up to here, and the spare codes beyond
UNDECIDED = "undecided"


@dataclass(frozen=True)
class Legend:
    codes: tuple[int, ...]
    names: tuple[str, ...]
    colours: tuple[str, ...]

    @classmethod
    def of(
        cls,
        codes: Iterable[int],
        names: Sequence[str | None] | None = None,
        colours: Sequence[str | None] | None = None,
    ) -> "Legend":
        """A class with no name is called by its code; one with no colour gets one that suits its name."""
        codes = tuple(int(code) for code in codes)
        if len(codes) > MAX_CLASSES:
            raise InputError(f"There are {len(codes)} classes; the limit is {MAX_CLASSES}.")
        if large := [code for code in codes if abs(code) > MAX_CODE]:
            raise InputError(
                f"The class code {large[0]} is too large; the limit is {MAX_CODE}. If it means no class, --ignore it."
            )
        blank = [None] * len(codes)
        called = [str(name or code) for code, name in zip(codes, blank if names is None else names, strict=True)]
        called = [
            f"{name} ({code})" if called.count(name) > 1 else name for code, name in zip(codes, called, strict=True)
        ]
        return cls(codes, tuple(called), choose_colours(called, blank if colours is None else colours))

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def nodata(self) -> int:
        return _spare_codes(self.codes)[0]

    @property
    def undecided(self) -> int:
        return _spare_codes(self.codes)[1]

    @property
    def dtype(self) -> np.dtype[Any]:
        codes = *self.codes, *_spare_codes(self.codes)
        return np.dtype(
            np.int32 if min(codes) < 0 or max(codes) > 65535 else np.uint16 if max(codes) > 255 else np.uint8
        )

    def select(self, classes: Sequence[int]) -> "Legend":
        return Legend(
            tuple(self.codes[k] for k in classes),
            tuple(self.names[k] for k in classes),
            tuple(self.colours[k] for k in classes),
        )

    def restyled(self, csv_path: str | os.PathLike[str]) -> "Legend":
        """Take codes, names and colours from a table. Its rows find their classes by name, mask colour or code."""
        path = existing(csv_path, "legend")
        rows = _read_styles(path)
        names, codes = [name_key(name) for name in self.names], [str(code) for code in self.codes]
        ways = [
            [[row for row in rows if name_key(row[column]) == key] for key in keys]
            for column, keys in ((1, names), (2, names), (0, codes))
        ]
        matches = max(ways, key=lambda way: sum(map(bool, way)))
        if not any(matches):
            raise InputError(
                f"No row of {path.name} has the code or name of a class. The classes are: {listed(self.names)}."
            )
        styles: list[tuple[int, str, str | None]] = []
        arbitrary = set(Legend.of(self.codes).colours)  # picked with no name to go by, so a new name picks again
        for own, found in zip(zip(codes, self.names, self.colours, strict=True), matches, strict=True):
            if len(set(found)) > 1:
                raise InputError(f"{path.name} has several rows for the class {own[1]}.")
            if not found:
                note(f"{path.name} has no row for the class {own[1]}.")
            code, name, colour = found[0] if found else ("", "", "")
            styles.append((int(code or own[0]), name or own[1], colour or (None if own[2] in arbitrary else own[2])))
        new_codes, new_names, colours = zip(*styles, strict=True)
        if len(set(new_codes)) < len(self):
            raise InputError(
                f"With {path.name}, two classes share a code. Give each class a row and a code of its own."
            )
        return Legend.of(new_codes, new_names, colours)


def _spare_codes(codes: Iterable[int]) -> list[int]:
    """The codes for nodata and for undecided: 0 and 255 where they are free."""
    taken = set(codes)
    return [code for code in (0, *range(255, 0, -1), 256) if code not in taken][:2]


def _read_styles(path: Path) -> list[tuple[str, str, str]]:
    """The code, name and colour in each row of a legend file; "" where there is none."""
    from matplotlib.colors import is_color_like, to_hex

    table = read_table(path)
    headers = ("code", "value", "id"), ("name", "class", "label"), ("colour", "color", "hex")
    found = [find_column(table.fields, *names) for names in headers]
    if sum(map(bool, found)) < 2:
        raise InputError(f"{path.name} needs two of the columns code, name and colour. It has: {listed(table.fields)}.")
    rows = []
    for code, name, colour in zip(
        *(texts(table.fields[f]) if f else [""] * len(table.ids) for f in found), strict=True
    ):
        if code and ((value := number(code)) is None or value % 1):
            raise InputError(f"In {path.name}, the code {code!r} is not a whole number.")
        colour = parse_colour(f"#{colour}") or colour
        # Matplotlib would read 1 as white, and C1 as a colour of its own.
        if colour and not ((colour[0] == "#" or not any(map(str.isdigit, colour))) and is_color_like(colour)):
            raise InputError(f"In {path.name}, {colour!r} is not a colour. Write it as #rrggbb.")
        rows.append((name_key(code), name, colour and to_hex(colour)))
    return rows


@dataclass(frozen=True)
class ClassRaster:
    legend: Legend
    raster: Raster
    values: tuple[int, ...]  # what the raster holds for each class: its code, or its colour as 0xRRGGBB
    undecided: int | None = None
    counts: tuple[int, ...] = ()  # pixels of each class, where the legend had to be found by counting

    @property
    def grid(self) -> Grid:
        return self.raster.grid

    @property
    def paths(self) -> tuple[Path, ...]:
        return self.raster.paths

    def on(self, grid: Grid) -> "ClassRaster":
        return replace(self, raster=self.raster.on(grid))

    def read(self, window: Window) -> NDArray[np.int16]:
        """Class indices; -1 for undecided and -2 for no data."""
        meanings = {value: index for index, value in enumerate(self.values)}
        if self.undecided is not None:
            meanings[self.undecided] = -1
        first, last = min(meanings) - 1, max(meanings) + 1
        table = np.full(last - first + 1, -2, np.int16)
        table[np.array(list(meanings)) - first] = list(meanings.values())
        values = np.fmin(np.fmax(_values(self.raster, window), first), last)  # NaN becomes `first`
        return table.take(values.astype(np.intp) - first)


def read_class_raster(source: RasterLike, ignore: Iterable[object] = (), *, crs: Any = None) -> ClassRaster:
    """Open a map, a label raster or a colour mask. `ignore` lists codes, names or colours that mean no class."""
    raster = open_raster(source, crs=crs, role="class")
    coloured = raster.count > 1
    if coloured and not (raster.count in (3, 4) and raster.eight_bit):
        raise InputError(
            f"{raster.title} has {raster.count} bands. Classes need one band of codes, or 8-bit RGB colours."
        )
    styles = read_categories(raster) if isinstance(raster, FileRaster) and not coloured else {}
    named = [code for code, (name, _) in styles.items() if name]
    marked = [code for code in named if styles[code][0] == UNDECIDED]  # a user's class may have that name too
    undecided = next((code for code in marked if code == _spare_codes(set(named) - {code})[1]), None)
    # One of our own maps lists its classes, so it need not be read to find them.
    counts = _count_values(raster) if undecided is None else {}
    values = sorted(counts or [code for code in named if code != undecided])
    entries = {}
    for position, value in enumerate(values, 1):
        colour = hex_colour(*value.to_bytes(3)) if coloured else ""
        entries[value] = (position, colour, colour) if coloured else (value, *styles.get(value, ("", "")))
    unwanted = {name_key(item) for item in ignore}
    entries = {value: entry for value, entry in entries.items() if not unwanted & set(map(name_key, entry))}
    if not entries:
        raise InputError(f"{raster.title} holds no classes: every pixel is missing or ignored.")
    codes, names, colours = zip(*entries.values(), strict=True)
    pixels = tuple(counts[value] for value in entries if counts)
    return ClassRaster(Legend.of(codes, names, colours), raster, tuple(entries), undecided, pixels)


def _values(raster: Raster, window: Window) -> Pixels:
    bands = raster.read(window)
    return np.asarray(bands[0] if raster.count == 1 else bands[0] * 65536 + bands[1] * 256 + bands[2])


@bounded_cache()
def _count_values(raster: Raster) -> dict[int, int]:
    counts: Counter[int] = Counter()
    for window in raster.grid.window.tiles(1024):
        values = _values(raster, window)
        values, pixels = np.unique(values[~np.isnan(values)], return_counts=True)
        if (fractions := values[values % 1 != 0]).size:
            raise InputError(
                f"{raster.title} holds values such as {fractions[0]!s}, which are not class codes. "
                "If it was resampled, do that again by nearest neighbour."
            )
        counts.update(dict(zip(map(int, values[: 2 * MAX_CLASSES]), pixels.tolist(), strict=False)))
        if len(counts) > MAX_CLASSES + 1:  # one more may yet be ignored
            raise InputError(
                f"{raster.title} has more than {MAX_CLASSES} different values, the limit for classes. "
                "A colour mask must be saved without smoothing or JPEG compression."
            )
    return counts
