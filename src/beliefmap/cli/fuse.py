"""`beliefmap fuse`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from beliefmap.cli import options
from beliefmap.cli.printing import print_result

EXAMPLE = "beliefmap fuse forest.tif svm.tif --confusion forest.csv --confusion svm.csv -o fused"


def command(
    maps: Annotated[
        list[Path], Argument(metavar="MAP...", help="Results, label maps, or rasters with a probability band a class.")
    ],
    output: options.Folder,
    confusion: Annotated[
        list[Path] | None,
        Option(
            metavar="CSV", help="Orfeo ToolBox's confusion matrix of each label map, in order. Without: a plain vote."
        ),
    ] = None,
    rate: Annotated[
        str, Option(metavar="NAME", help="What to take from the matrices: precision, recall, accuracy or kappa.")
    ] = "precision",
    ignore: options.Ignore = None,
    legend: options.Legend = None,
    probabilities: options.Probabilities = False,
    workers: options.Workers = None,
    tile: options.Tile = None,
    scheduler: options.Scheduler = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Combine other tools' maps by Dempster's rule, and show where they leave doubt."""
    arguments = options.for_api(locals())
    from beliefmap.api.fuse import fuse

    print_result(fuse(**arguments))
