"""`beliefmap sample`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from beliefmap.cli import options

EXAMPLE = "beliefmap sample cover --stratified 300 -o check.gpkg"


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="A result folder or, with --stratified, any class raster.")],
    output: options.File,
    stratified: Annotated[int | None, Option(min=1, metavar="N", help="Draw N random points to validate with.")] = None,
    doubtful: Annotated[int | None, Option(min=1, metavar="N", help="Find the N places to label next.")] = None,
    nodata: options.Nodata = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Choose places to label, as a GeoPackage: a random sample, or where the map is least sure."""
    from beliefmap.api.sample import sample

    points = sample(
        folder, stratified=stratified, doubtful=doubtful, output=output, nodata=nodata, seed=seed, overwrite=overwrite
    )
    then = "give it to `beliefmap assess` with --design stratified" if stratified else "add the points to your labels"
    print(f"{points}\n\nFill in the column `true_class` of {output}, then {then}.")
