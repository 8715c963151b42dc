"""The names and colours that a raster file gives its values."""

from pathlib import Path
from xml.etree import ElementTree

from rasterio.io import MemoryFile
from rasterio.shutil import copy

from beliefmap.geo.colours import hex_colour
from beliefmap.geo.files import FileRaster, open_dataset, reading
from beliefmap.geo.tables import Column, find_column, number, read_table, texts

USAGES = {"2": "name", "5": "value", "6": "red", "7": "green", "8": "blue"}  # GDAL's numbers for a column's purpose


def read_categories(raster: FileRaster) -> dict[int, tuple[str, str]]:
    """Each value's name and colour, or "", from the attribute table, the category names and the colour table."""
    path = raster.paths[0]
    band = _describe_band(path)
    names = dict(enumerate(texts(category.text for category in band.iterfind("CategoryNames/Category"))))
    colours = {value: hex_colour(*colour[:3]) for value, colour in raster.palette.items()}
    table = _attribute_table(band, path)
    worded = [field for field, cells in table.items() if any(cell and number(cell) is None for cell in cells)]
    name = find_column(table, "name", "class_name", "classname", "class", "label", *worded)
    value = find_column(table, "value", "code")
    channels = [table[field] for colour in ("red", "green", "blue") if (field := find_column(table, colour))]
    for row in range(len(next(iter(table.values()), ()))):
        code = int(number(table[value][row]) or 0) if value else row
        if name:
            names[code] = table[name][row]
        rgb = [number(channel[row]) or 0 for channel in channels]
        if len(rgb) == 3 and code not in colours and 0 <= min(rgb) <= max(rgb) <= 255:
            colours[code] = hex_colour(*(255 * part if max(rgb) <= 1 else part for part in rgb))
    return {code: (names.get(code, ""), colours.get(code, "")) for code in {*names, *colours}}


def _describe_band(path: Path) -> ElementTree.Element:
    """rasterio has no call for attribute tables, but GDAL writes them into a VRT, whatever the format."""
    with reading(path), open_dataset(path) as file, MemoryFile(ext="vrt") as memory:
        copy(file, memory.name, driver="VRT")
        return ElementTree.fromstring(memory.read().decode(errors="replace")).findall("VRTRasterBand")[0]


def _attribute_table(band: ElementTree.Element, path: Path) -> dict[str, Column]:
    rows = [[cell.text for cell in row] for row in band.iterfind("GDALRasterAttributeTable/Row")]
    arcgis = path.with_name(f"{path.name}.vat.dbf")
    if not rows and arcgis.exists():
        return {field: texts(cells) for field, cells in read_table(arcgis).fields.items()}
    fields = band.iterfind("GDALRasterAttributeTable/FieldDefn")
    headers = [USAGES.get(field.findtext("Usage", ""), field.findtext("Name", "")) for field in fields]
    return {header: texts(row[index] for row in rows) for index, header in enumerate(headers)}
