"""`beliefmap assess`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from beliefmap.cli import options
from beliefmap.cli.printing import print_findings

EXAMPLE = "beliefmap assess cover --reference check.gpkg --design stratified"


def command(
    map: Annotated[Path, Argument(metavar="MAP", help="A result folder, or any class raster.")],
    reference: Annotated[Path, Option(metavar="FILE", help="The truth: points, polygons or a raster.")],
    field: options.Field = None,
    design: Annotated[
        str | None,
        Option(metavar="stratified", help="The reference is a random sample within the map's classes: estimate areas."),
    ] = None,
    reference_layer: Annotated[str | None, Option(metavar="NAME", help="The layer to read, if it has several.")] = None,
    reference_crs: Annotated[str | None, Option(metavar="CRS", help="Its CRS, if missing or wrong.")] = None,
    ignore: options.Ignore = None,
    nodata: options.Nodata = None,
    as_json: options.Json = False,
) -> None:
    """Measure a map's accuracy against reference data, and estimate areas with their margins of error."""
    arguments = options.for_api(locals())
    from beliefmap.api.assess import assess

    print_findings(assess(**arguments), as_json)
