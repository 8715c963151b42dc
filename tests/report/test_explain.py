import json
from dataclasses import replace

import numpy as np
import pytest
import rasterio
from affine import Affine

import beliefmap
from beliefmap import InputError

AT = 500_045, 3_999_955


@pytest.fixture
def project(tmp_path):
    """A folder with a scene and labels in `data`, and their map in `cover`."""
    data = tmp_path / "project" / "data"
    data.mkdir(parents=True)
    labels = np.repeat([[1, 2]], 24, axis=0).repeat(12, axis=1)
    scene = 100 * labels + np.random.default_rng(0).integers(0, 30, labels.shape)
    place = "EPSG:32617", Affine(30, 0, 500_000, 0, -30, 4_000_000)
    for name, values in {"scene.tif": scene, "labels.tif": labels}.items():
        with rasterio.open(data / name, "w", "GTiff", 24, 24, 1, *place, "uint8") as file:
            file.write(values, 1)
    beliefmap.map(data / "scene.tif", data / "labels.tif", method="icare", output=data.parent / "cover")
    return data.parent


def test_a_project_may_move_as_a_whole(project):
    before = beliefmap.explain(project / "cover", AT)
    moved = project.rename(project.with_name("archive"))
    assert beliefmap.explain(moved / "cover", AT) == before
    (moved / "data" / "labels.tif").replace(moved / "data" / "scene.tif")
    with pytest.raises(InputError, match="no longer at"):
        beliefmap.explain(moved / "cover", AT)


def test_another_model_in_the_folder_is_refused(project):
    inputs, model = (project / "data" / name for name in ("scene.tif", "labels.tif")), project / "cover/model.beliefmap"
    beliefmap.train(*inputs, method="icare", seed=1, output=model, overwrite=True)
    with pytest.raises(InputError, match="not the model"):
        beliefmap.explain(project / "cover", AT)


@pytest.mark.parametrize("key", ["inputs", "settings"])
def test_an_incomplete_record_is_refused(run, project, key):
    path = project / "cover" / "report.json"
    path.write_text(json.dumps({name: part for name, part in json.loads(path.read_bytes()).items() if name != key}))
    assert run("explain", path.parent, "--at", *AT).status == 2


def test_an_undecided_pixel_is_given_no_confidence(project):
    undecided = replace(beliefmap.explain(project / "cover", AT), name="undecided", verdict="ambiguous")
    assert undecided.sentence == (
        "This pixel is undecided, since the evidence is ambiguous. The likeliest classes are 1 and 2."
    )
