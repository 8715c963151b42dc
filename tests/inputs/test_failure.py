"""When things go wrong, the earlier result stays and the message names the cause."""

import pickle
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from inputs.job import assert_same_map, save_image, save_sites
from safetensors.numpy import save

# A real run, which sends itself a signal once its rasters are written and its report is not.
STRUCK_RUN = """
import os, sys
from beliefmap.cli import main
from beliefmap.model.model import Model
Model.save = lambda *_: os.kill(os.getpid(), int(sys.argv[1]))
main(sys.argv[2:])
"""
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and resource limits")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture
def earlier(clean, tmp_path):
    return shutil.copytree(clean / "icare", tmp_path / "earlier")


@pytest.fixture
def again(clean, earlier):
    """The arguments that replace the earlier result with another."""
    model = clean / "fusion/model.beliefmap"
    return ["classify", model, clean / "image.tif", "-o", earlier, "--overwrite", "--workers", "1"]


@posix
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_run_that_is_stopped_loses_nothing(run, clean, earlier, again, name):
    before = contents(earlier)
    command = [sys.executable, "-c", STRUCK_RUN, str(signal.Signals[name].value), *again]
    stopped = subprocess.run(command, capture_output=True, text=True)
    assert stopped.returncode in (-9, 130)
    assert "Traceback" not in stopped.stderr
    assert contents(earlier) == before
    assert run(*again).status == 0
    assert_same_map(earlier, clean / "fusion")
    assert {path.name for path in earlier.iterdir()} == set(before)


@posix
@pytest.mark.parametrize("room", [500, 20_000], ids=["rasters", "model"])
def test_a_full_disk_is_named(run, earlier, again, room):
    import resource

    before, limits = contents(earlier), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        outcome = run(*again)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert outcome.status == 2
    assert "too large" in outcome.err or "disk full" in outcome.err
    assert contents(earlier) == before


@pytest.mark.parametrize("name", ["image.tif", "sites.gpkg", "dem.tif"])
def test_a_truncated_input_is_named(run, clean, earlier, tmp_path, name):
    before, files = contents(earlier), {path.name: path for path in clean.iterdir()} | {name: tmp_path / name}
    whole = (clean / name).read_bytes()
    files[name].write_bytes(whole[: len(whole) // 2])
    inputs = files["image.tif"], "--labels", files["sites.gpkg"], "--dem", files["dem.tif"]
    outcome = run("map", *inputs, "-o", earlier, "--overwrite", "--workers", 1)
    assert outcome.status == 2
    assert f"Cannot read {files[name]}" in outcome.err
    assert contents(earlier) == before


def test_the_output_folder_may_hold_the_inputs_and_the_model(run, clean, earlier):
    image, _ = save_image(earlier / "image.tif"), save_sites(earlier / "sites.gpkg")
    (earlier / "confidence.tif.ovr").write_text("stale")
    before, command = contents(earlier), ("classify", earlier / "model.beliefmap", image, "-o", earlier, "--workers", 1)
    assert "--overwrite" in run(*command).err
    assert run(*command, "--overwrite").status == 0
    after = contents(earlier)
    assert before.keys() - after.keys() == {"confidence.tif.ovr"}
    assert all(after[name] == before[name] for name in ("image.tif", "sites.gpkg", "model.beliefmap"))
    assert_same_map(earlier, clean / "icare")
    refused = run("map", image, "--labels", earlier / "classes.tif", "-o", earlier, "--overwrite")
    assert "one of the inputs" in refused.err


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda model: model[:-100], "damaged"),
        (lambda model: model[:-1] + bytes([model[-1] ^ 1]), "damaged"),
        (lambda _: b"", "not a beliefmap model"),
        (lambda _: pickle.dumps({"trees": []}), "not a beliefmap model"),
        (lambda _: save({"weights": np.ones(3)}), "not a beliefmap model"),
        (lambda _: save({}, {"beliefmap": '{"format": 99}'}), "newer beliefmap"),
    ],
    ids=["truncated", "one bit", "empty", "pickle", "foreign", "newer"],
)
def test_a_bad_model_is_refused(make, clean, tmp_path, spoil, cause):
    (tmp_path / "bad").write_bytes(spoil((clean / "fusion/model.beliefmap").read_bytes()))
    assert cause in make("classify", tmp_path / "bad", clean / "image.tif", refused=True)


def test_explain_refuses_an_image_that_has_changed(classified, run, tmp_path):
    image = save_image(tmp_path / "a.tif")
    result = classified(image)
    save_image(image, np.ones((4, 60, 72), np.uint16))
    outcome = run("explain", result, "--at", 500005, 5699995)
    assert outcome.status == 2
    assert "changed" in outcome.err


def test_limits_are_named(mapped, tmp_path):
    bands = save_image(tmp_path / "a.tif", np.ones((1001, 2, 2), np.uint8), names=None)
    assert "the limit is 1000" in mapped(image=bands, refused=True)
    for text, limit in ("#\n" * 200_000, "200,000"), (f"let a = {'(' * 99}B02{')' * 99}", "32"):
        (tmp_path / "a.rules").write_text(text)
        assert limit in mapped("--rules", tmp_path / "a.rules", refused=True)
