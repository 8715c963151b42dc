"""`beliefmap train`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from beliefmap.cli import options

EXAMPLE = "beliefmap train scene.tif --labels sites.gpkg --field class -o cover.beliefmap"


def command(
    images: options.Images,
    labels: options.Labels,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="Model file to write.")],
    field: options.Field = None,
    dem: options.Dem = None,
    layers: options.Layers = None,
    rules: options.Rules = None,
    method: options.Method = "fusion",
    legend: options.Legend = None,
    mask: options.Mask = None,
    ignore: options.Ignore = None,
    labels_layer: options.LabelsLayer = None,
    labels_crs: options.LabelsCrs = None,
    nodata: options.Nodata = None,
    crs: options.Crs = None,
    dem_unit: options.DemUnit = None,
    lead: options.MinLead = None,
    ignorance: options.MaxIgnorance = None,
    conflict: options.MaxConflict = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Learn a model from a scene and its training sites."""
    arguments = options.for_api(locals())
    from beliefmap.api.train import train
    from beliefmap.report.text import held_out_summary

    print(f"{held_out_summary(train(**arguments).record)}Saved the model as {output}")
