import numpy as np
import pytest
from affine import Affine
from rasterio.crs import CRS

from beliefmap.api.publish import publish
from beliefmap.evidence import Judgement
from beliefmap.geo.grid import Grid
from beliefmap.geo.legend import Legend
from beliefmap.tiling import Sweep

UTM = Affine(30, 0, 500_000, 0, -30, 4_000_000)


@pytest.fixture
def make_result(tmp_path):
    """Publish class indices (-1 undecided, -2 no data) as a result folder."""

    def make(classes, names=("forest", "water"), codes=None, confidence=0.8, previews=None, record=None, **options):
        crs, transform = options.pop("crs", 32617), options.pop("transform", UTM)
        classes = np.asarray(classes, np.int16)
        grid = Grid(*classes.shape, transform, crs and CRS.from_epsg(crs))
        sure = np.where(classes == -2, np.nan, confidence).astype(np.float32)
        doubt = np.select([classes == -2, sure > 0.6], [0, 1], 2).astype(np.uint8)

        def judge(window):
            cut = window.within(grid.window)
            p = sure[cut]
            shares = np.stack([p, 1 - p]) if options.get("probabilities") else None
            judgement = Judgement(classes[cut], p, p / 2, (1 + p) / 2, 1 - p, p / 4, doubt[cut], shares)
            yield window, judgement, {} if previews is None else {"previews": previews[:, *cut]}

        legend = Legend.of(codes or range(1, len(names) + 1), names)
        record = {"method": "fusion", **(record or {})}
        sweep = Sweep(workers=1)
        return publish(
            tmp_path / "cover", grid, legend, judge, record, sweep=sweep, halo=0, bytes_per_pixel=64, **options
        )

    return make
