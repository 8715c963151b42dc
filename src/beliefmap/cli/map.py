"""`beliefmap map`."""

from beliefmap.cli import options
from beliefmap.cli.printing import print_result

EXAMPLE = "beliefmap map B02.tif B03.tif B04.tif B08.tif --labels sites.gpkg --dem srtm.tif -o cover"


def command(
    images: options.Images,
    labels: options.Labels,
    output: options.Folder,
    field: options.Field = None,
    dem: options.Dem = None,
    layers: options.Layers = None,
    rules: options.Rules = None,
    method: options.Method = "fusion",
    shares: options.Shares = "estimate",
    probabilities: options.Probabilities = False,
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
    tile: options.Tile = None,
    scheduler: options.Scheduler = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Train on a scene and map it: the main job."""
    arguments = options.for_api(locals())
    from beliefmap.api.map import map

    print_result(map(**arguments))
