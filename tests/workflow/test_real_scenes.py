import pytest
import rasterio
from sklearn.metrics import f1_score

import beliefmap


@pytest.fixture(scope="module")
def zion(real_data):
    """The error and the macro F1, in points, of a map of Zion."""
    folder = real_data / "scenes" / "zion"
    with rasterio.open(folder / "reference.tif") as file:
        reference = file.read(1)

    def score(method, with_rules):
        job = {"field": "code", "dem": folder / "srtm.tif", "rules": folder / "zion.rules" if with_rules else None}
        result = beliefmap.map(sorted(folder.glob("landsat*")), folder / "train.gpkg", method=method, **job)
        truth, classes = reference[reference > 0], result.classes.data[reference > 0]
        return 100 * (truth != classes).mean(), 100 * f1_score(truth, classes, average="macro")

    return score


def test_rules_cut_the_error_of_icare(zion):
    assert zion("icare", True)[0] < zion("icare", False)[0] - 5


def test_rules_raise_the_f1_of_fusion_at_no_cost(zion):
    (error, f1), (ruled_error, ruled_f1) = zion("fusion", False), zion("fusion", True)
    assert error < 32
    assert ruled_f1 > f1
    assert round(ruled_error - error, 1) <= 0


def test_a_distance_rule_on_thousands_of_streams(real_data, tmp_path):
    folder = real_data / "scenes" / "raleigh"
    (tmp_path / "streams.rules").write_text("water: often within 100 m of streams")
    job = {"field": "id", "rules": tmp_path / "streams.rules", "layers": {"streams": folder / "streams.gpkg"}}
    result = beliefmap.map(sorted(folder.glob("lsat7*")), folder / "landsat96_polygons.shp", method="icare", **job)
    (rule,) = result.report["rules"]
    assert min(rule["holds_pixels"], rule["violated_pixels"], rule["changed_pixels"]) > 100
    assert rule["contradicting_pixels"] < rule["training_pixels"] / 2
