"""Options that several commands share, each described once."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from beliefmap.errors import InputError

Images = Annotated[list[Path], Argument(metavar="IMAGE...", help="A stack, or one file for each band.")]
Folder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="Folder for the maps and the report.")]
File = Annotated[Path, Option("--output", "-o", metavar="FILE", help="File to write.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier result.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]

Labels = Annotated[Path, Option(metavar="FILE", help="Training sites: polygons, lines, points or a label raster.")]
Field = Annotated[str | None, Option(metavar="NAME", help="The column that holds the class.")]
LabelsLayer = Annotated[str | None, Option(metavar="NAME", help="The layer to read, if the labels have several.")]
LabelsCrs = Annotated[str | None, Option(metavar="CRS", help="The labels' CRS, if theirs is missing or wrong.")]
Ignore = Annotated[
    list[str] | None, Option(metavar="VALUE", help="A code, name or #rrggbb that means 'no label'. Repeatable.")
]
Legend = Annotated[Path | None, Option(metavar="CSV", help="Your own names and colours: code, name, colour.")]

Dem = Annotated[Path | None, Option(metavar="FILE", help="Elevation, on any grid.")]
DemUnit = Annotated[str | None, Option(metavar="m|ft", help="The unit of the DEM's heights, if the file has none.")]
Layers = Annotated[
    list[str] | None, Option("--layer", metavar="NAME=FILE", help="A raster or vector for the rules. Repeatable.")
]
Rules = Annotated[Path | None, Option(metavar="FILE", help="Expert rules, as text.")]
Method = Annotated[str, Option(metavar="NAME", help="fusion, jia-li, zheng or icare.")]
Seed = Annotated[int, Option(min=0, max=2**31 - 1, metavar="N", help="Fixes every random choice.")]

Shares = Annotated[
    str, Option(metavar="HOW", help="How common the classes are: estimate, equal, or forest=60,water=5,...")
]
MinLead = Annotated[float | None, Option(metavar="0..1", help="Ambiguous unless the best class leads by more.")]
MaxIgnorance = Annotated[float | None, Option(metavar="0..1", help="Unfamiliar from this ignorance on.")]
MaxConflict = Annotated[float | None, Option(metavar="0..1", help="Conflicting above this conflict.")]

Mask = Annotated[Path | None, Option(metavar="FILE", help="Work only inside these polygons, or non-zero pixels.")]
Nodata = Annotated[float | None, Option(metavar="VALUE", help="The image's nodata value, if missing or wrong.")]
Crs = Annotated[str | None, Option("--crs", metavar="CRS", help="The image's CRS, if missing or wrong.")]
Probabilities = Annotated[bool, Option("--probabilities", help="Also write each class's probability.")]

Workers = Annotated[int | None, Option(min=1, metavar="N", help="Threads. Default: the usable cores.")]
Tile = Annotated[int | None, Option(min=1, metavar="N", help="Tile size in pixels. Default: to suit the memory.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run the tiles on this Dask cluster.")]


def for_api(arguments: dict[str, Any]) -> dict[str, Any]:
    """A command's arguments as the keywords of its verb, which has the same names. Those left out take its defaults."""
    keywords = {name: value for name, value in arguments.items() if value is not None and name != "as_json"}
    if layers := arguments.get("layers"):
        keywords["layers"] = _pairs((layer.partition("=") for layer in layers), "--layer")
    if "=" in (shares := arguments.get("shares", "")):
        keywords["shares"] = _shares(shares)
    return keywords


def _shares(text: str) -> dict[str, float]:
    """A name may hold `,` and `=`, so only a comma that follows a share ends an item."""
    items = re.sub(r"(=[\s\d.eE+-]+),", "\\1\n", text).split("\n")
    pairs = _pairs((item.rpartition("=") for item in items), "--shares")
    try:
        return {name: float(share) for name, share in pairs.items()}
    except ValueError:
        raise InputError(f"--shares takes NAME=SHARE,NAME=SHARE,... with a number for each, not {text!r}.") from None


def _pairs(items: Iterable[tuple[str, str, str]], option: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, sign, value in items:
        if not name or not value:
            raise InputError(f"{option} takes NAME=VALUE, not {name + sign + value!r}.")
        if name in found:
            raise InputError(f"{option} names {name!r} twice.")
        found[name] = value
    return found
