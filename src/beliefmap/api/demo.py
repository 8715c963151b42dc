"""`demo`: map the small Landsat scene that ships with the package."""

from pathlib import Path

from beliefmap.api.assess import assess
from beliefmap.api.map import map
from beliefmap.api.result import Result
from beliefmap.geo.staging import PathLike
from beliefmap.report.assessment import Assessment

DATA = Path(__file__).parents[1] / "demo_data"


def demo(output: PathLike | None = None, *, overwrite: bool = False) -> tuple[Result, Assessment]:
    """The map of Raleigh, North Carolina, and its accuracy on reference points that took no part in training."""
    bands, sites = sorted(DATA.glob("lsat7_2000_*.tif")), DATA / "landsat96_polygons.shp"
    result = map(bands, sites, field="id", rules=DATA / "raleigh.rules", output=output, overwrite=overwrite)
    return result, assess(result, DATA / "landsat96_points.shp", field="id")
