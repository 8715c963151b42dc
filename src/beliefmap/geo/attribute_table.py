"""Giving a class raster the names and colours that GIS programs show as its legend."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

# Name, then GDAL's numbers for the type (0 integer, 2 text) and the use of each column.
_COLUMNS = (("Value", 0, 5), ("Class", 2, 2), ("Red", 0, 6), ("Green", 0, 7), ("Blue", 0, 8))
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_MOST_NAMES = 2**16


class Category(NamedTuple):
    code: int
    name: str
    colour: str  # "#rrggbb"

    @property
    def rgb(self) -> tuple[int, ...]:
        return tuple(bytes.fromhex(self.colour[1:]))


def colour_table(categories: Sequence[Category]) -> dict[int, tuple[int, ...]]:
    return {category.code: (*category.rgb, 255) for category in categories}


def write_attribute_table(raster: Path, categories: Sequence[Category]) -> None:
    """Write GDAL's `.aux.xml` sidecar, since a GeoTIFF has no place for names.

    QGIS makes its legend from the attribute table. Older programs read the category names, listed by code.
    """
    names = {category.code: _NOT_XML.sub(" ", category.name) for category in categories}
    dataset = Element("PAMDataset")
    band = SubElement(dataset, "PAMRasterBand", band="1")
    if min(names) >= 0 and max(names) < _MOST_NAMES:
        _add_texts(SubElement(band, "CategoryNames"), "Category", [names.get(i, "") for i in range(max(names) + 1)])
    table = SubElement(band, "GDALRasterAttributeTable", tableType="thematic")
    for index, column in enumerate(_COLUMNS):
        definition = SubElement(table, "FieldDefn", index=str(index))
        for tag, text in zip(("Name", "Type", "Usage"), column, strict=True):
            _add_texts(definition, tag, [text])
    for index, category in enumerate(categories):
        _add_texts(
            SubElement(table, "Row", index=str(index)), "F", [category.code, names[category.code], *category.rgb]
        )
    indent(dataset)
    ElementTree(dataset).write(f"{raster}.aux.xml", encoding="utf-8")


def _add_texts(parent: Element, tag: str, texts: Sequence[object]) -> None:
    for text in texts:
        SubElement(parent, tag).text = str(text)
