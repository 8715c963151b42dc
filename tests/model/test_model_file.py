import json
import pickle
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from model.landscape import TRUTH
from safetensors import safe_open
from safetensors.numpy import save_file

import beliefmap
from beliefmap import InputError, Model
from beliefmap.model import storage

SAVED = sorted(Path(__file__).parent.glob("saved/*.beliefmap"))


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_models_of_every_released_format_still_give_their_maps(path, files, context):
    """Never remake these files. A change to the features, or to a stored class, needs a new format and a migration."""
    expected = np.load(path.with_suffix(".npz"))
    result = beliefmap.classify(path, files / "scene.tif", **context)
    assert (result.classes[::3, ::3] == expected["classes"]).mean() > 0.995  # processors differ in the last bits
    assert abs(result.confidence[::3, ::3] - expected["confidence"] / 250).mean() < 0.002
    assert result.classes.shape == TRUTH.shape


def test_saving_what_was_loaded_gives_the_same_file(mapped, tmp_path):
    Model.load(mapped.folder / "model.beliefmap").save(tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == (mapped.folder / "model.beliefmap").read_bytes()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
        lambda data: data.replace(b"water", b"wader", 1),
        lambda data: pickle.dumps({"a": "forest"}),
    ],
    ids=["empty", "truncated", "one bit of an array", "one letter", "a pickle"],
)
def test_a_damaged_or_foreign_file_is_refused(mapped, tmp_path, spoil):
    (tmp_path / "model").write_bytes(spoil((mapped.folder / "model.beliefmap").read_bytes()))
    with pytest.raises(InputError, match="damaged"):
        Model.load(tmp_path / "model")


def test_a_newer_format_is_refused(mapped, tmp_path):
    with safe_open(mapped.folder / "model.beliefmap", "numpy") as file:
        header = json.loads(file.metadata()["beliefmap"])
    save_file({}, tmp_path / "model", {"beliefmap": json.dumps(header | {"format": 99})})
    with pytest.raises(InputError, match="newer beliefmap"):
        Model.load(tmp_path / "model")


def test_arrays_that_do_not_fit_together_are_refused_despite_their_checksum(mapped, tmp_path):
    with safe_open(mapped.folder / "model.beliefmap", "numpy") as file:
        header = json.loads(file.metadata()["beliefmap"])
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    model, loaded = Model.load(mapped.folder / "model.beliefmap"), []
    for name, array in arrays.items():
        crafted = arrays | {name: np.concatenate([array, array], axis=-1)}
        checksum = storage._checksum(header["model"], crafted)
        save_file(crafted, tmp_path / "model", {"beliefmap": json.dumps(header | {"checksum": checksum})})
        with suppress(InputError):
            Model.load(tmp_path / "model")
            loaded.append(array)
    # Only lists of examples may have any length.
    free = [model.bands.scale.examples, model.method.familiarity.examples, model.method.shares.held_out]
    assert [array.shape for array in loaded] == [array.shape for array in free]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda record: record.pop("settings"), "record.settings is missing"),
        (lambda record: record.update(inputs=None), "record.inputs has a wrong value"),
        (lambda record: record["validation"].update(accuracy="high"), "record.validation.accuracy has a wrong value"),
        (lambda record: record["rules"][0].pop("line"), "record.rules[0].line is missing"),
        (lambda record: record["rules"].pop(), "of another model"),
        (lambda record: record["classes"].pop(), "of another model"),
        (lambda record: record["validation"]["confusion"].pop(), "of another model"),
        (lambda record: record["rules"][0].update(classes=["lava"]), "of another model"),
        (lambda record: record.update(method="zheng"), "of another model"),
    ],
)
def test_a_damaged_record_is_refused_despite_its_checksum(run, files, mapped, tmp_path, spoil, cause):
    model = Model.load(mapped.folder / "model.beliefmap")
    spoil(record := deepcopy(model.record))
    replace(model, record=record).save(tmp_path / "model")
    outcome = run("classify", tmp_path / "model", files / "scene.tif", "-o", tmp_path / "out")
    assert outcome.status == 2
    assert cause in outcome.err
