"""`beliefmap texture`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from beliefmap.cli import options

EXAMPLE = "beliefmap texture scene.tif --features entropy,contrast,fractal --window 15 -o texture.tif"

FEATURES = (
    "Separated by commas: asm, contrast, correlation, difference_entropy, difference_variance, dissimilarity, "
    "entropy, idm, sum_average, sum_entropy, sum_variance, variance, fractal, mrf (five bands)."
)


def command(
    image: Annotated[Path, Argument(metavar="IMAGE", help="Any raster that GDAL reads.")],
    output: options.File,
    features: Annotated[str, Option(metavar="NAMES", help=FEATURES)],
    window: Annotated[int, Option(metavar="N", help="The window's side in pixels: odd, from 3 to 255.")],
    levels: Annotated[int, Option(metavar="N", help="Grey levels for co-occurrence, from 2 to 256.")] = 32,
    range: Annotated[
        tuple[float, float] | None,
        Option(metavar="LOW HIGH", help="The values that the grey levels span. Default: the band's, less outliers."),
    ] = None,
    band: Annotated[str | None, Option(metavar="N|NAME", help="The band to measure. Default: the first.")] = None,
    nodata: options.Nodata = None,
    crs: options.Crs = None,
    mask: options.Mask = None,
    workers: options.Workers = None,
    tile: options.Tile = None,
    scheduler: options.Scheduler = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Measure texture in a window around every pixel, and write one band for each feature."""
    arguments = options.for_api(locals())
    from beliefmap.api.texture import texture

    print(f"Wrote {texture(**arguments)}")
