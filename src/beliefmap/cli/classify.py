"""`beliefmap classify`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from beliefmap.cli import options
from beliefmap.cli.printing import print_result

EXAMPLE = "beliefmap classify cover.beliefmap next-scene.tif -o next-cover"


def command(
    model: Annotated[Path, Argument(metavar="MODEL", help="From `train`, or a result folder.")],
    images: options.Images,
    output: options.Folder,
    dem: options.Dem = None,
    layers: options.Layers = None,
    shares: options.Shares = "estimate",
    probabilities: options.Probabilities = False,
    legend: options.Legend = None,
    mask: options.Mask = None,
    nodata: options.Nodata = None,
    crs: options.Crs = None,
    dem_unit: options.DemUnit = None,
    workers: options.Workers = None,
    tile: options.Tile = None,
    scheduler: options.Scheduler = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Map a scene with a trained model."""
    arguments = options.for_api(locals())
    from beliefmap.api.classify import classify

    print_result(classify(**arguments))
