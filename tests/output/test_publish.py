import numpy as np
import pytest
import rasterio
from affine import Affine
from numpy.testing import assert_allclose, assert_array_equal
from rasterio.crs import CRS

from beliefmap.api import publish as publishing
from beliefmap.api.publish import check_folder, publish, quantise
from beliefmap.errors import InputError
from beliefmap.evidence import Mass, judge
from beliefmap.geo.grid import Grid, Window
from beliefmap.geo.legend import Legend
from beliefmap.tiling import Sweep

GRID = Grid(30, 50, Affine(0.01, 0, 10, 0, -0.01, 60), CRS.from_epsg(4326))
LEGEND = Legend.of([0, 523], ["bare", "sea"])
SCORES = np.random.default_rng(0).random((3, 30, 50), np.float32)
MASSES = SCORES / SCORES.sum(axis=0)
MASSES[:, :12, :20] = np.nan


def judge_tile(window):
    if np.isnan(MASSES[:, *window.within(GRID.window)]).all():
        return
    for top in range(0, window.height, 3):
        strip = Window(window.row + top, window.col, min(3, window.height - top), window.width)
        values = MASSES[:, *strip.within(GRID.window)]
        yield strip, judge(Mass(values), values[0]), {"seen": np.isfinite(values[0]).sum(), "previews": values}


def publish_to(output, tile=7, judge_tile=judge_tile, **options):
    record = {"method": "fuse", "classes": [{"code": 523, "sites": 4}]}
    sweep = Sweep(2, tile)
    return publish(output, GRID, LEGEND, judge_tile, record, sweep=sweep, halo=0, bytes_per_pixel=64, **options)


@pytest.mark.filterwarnings("error")
def test_quantising():
    assert quantise(np.array([-0.1, 0, 0.0021, 0.5, 1.001, np.nan])).tolist() == [0, 0, 1, 125, 250, 255]
    assert quantise(np.array([0.1234, np.nan]), 10_000).tolist() == [1234, 65535]


def test_the_rasters_and_the_record_hold_the_judgement(tmp_path):
    sums = {}
    report = publish_to(tmp_path, probabilities=True, finish=lambda folder, record, found: sums.update(found)).report
    expected = judge(Mass(MASSES), MASSES[0])
    for name in ("confidence", "belief", "plausibility", "ignorance", "conflict", "probabilities"):
        with rasterio.open(tmp_path / f"{name}.tif") as file:
            values = (file.read(masked=True) * file.scales[0]).filled(np.nan).squeeze()
            assert_allclose(values, getattr(expected, name), atol=file.scales[0] * 0.501)
    with rasterio.open(tmp_path / "classes.tif") as file:
        assert_array_equal(file.read(1), np.choose(expected.classes + 2, [file.nodata, LEGEND.undecided, 0, 523]))
    sea = report["classes"][1]
    assert (sums["seen"], sea["sites"], sea["pixels"]) == (1500 - 12 * 20, 4, (expected.classes == 1).sum())
    assert sea["area_ha"] == pytest.approx(sea["pixels"] * 1114 * 560.5 / 10_000, rel=0.003)
    assert list(report["doubt"].values()) == np.bincount(expected.doubt.ravel())[1:].tolist()
    assert publish_to(None, tile=64).report["classes"] == report["classes"]


def test_the_picture_takes_every_nth_pixel_across_tiles(monkeypatch):
    pictures, write_report = [], publishing.write_report
    monkeypatch.setattr(publishing, "PREVIEW", 13)
    monkeypatch.setattr(publishing, "write_report", lambda *given: (pictures.append(given[2]), write_report(*given)))
    publish_to(None)
    assert_array_equal(pictures, [MASSES[:, ::4, ::4]])


def test_a_failing_tile_leaves_the_earlier_result(tmp_path):
    def truncated(window):
        if window.row > 20:
            raise InputError("Truncated.")
        return judge_tile(window)

    publish_to(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match="Truncated"):
        publish_to(tmp_path, judge_tile=truncated, overwrite=True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_of_the_inputs_only_the_folders_own_model_may_be_replaced(tmp_path):
    for name in ("model.beliefmap", "belief.tif"):
        (tmp_path / name).touch()
    check_folder(tmp_path, True, [tmp_path / "model.beliefmap"])
    with pytest.raises(InputError, match="one of the inputs"):
        check_folder(tmp_path, True, [tmp_path / "belief.tif"])
