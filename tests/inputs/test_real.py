"""Real files need no options."""

import pytest
from inputs.job import legend, notes, report


@pytest.mark.parametrize(
    ("folder", "image", "labels", "dem"),
    [
        ("amazon-s2", "sen2.tif", "trainingPolygons_sen2.gpkg", "srtm_sen2.tif"),
        ("leipzig", "leipzig_raster.tif", "leipzig_points.gpkg", None),
    ],
)
def test_scenes_in_degrees_and_with_points(mapped, real_data, folder, image, labels, dem):
    folder = real_data / "extra" / folder
    result = mapped(
        *(["--dem", folder / dem] if dem else []), image=folder / image, labels=folder / labels, method="fusion"
    )
    assert len(legend(result)) == 4
    assert report(result)["validation"]["accuracy"] > 0.85


def test_a_class_that_lies_wholly_in_one_bands_gap_is_kept(mapped, real_data):
    folder = real_data / "scenes" / "raleigh"
    result = mapped(image=sorted(folder.glob("lsat7_*.tif")), labels=folder / "landsat96_polygons.shp")
    assert legend(result)[2] == "agriculture"
    assert "The class" not in notes(result)
