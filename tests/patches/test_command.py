import csv
import json
import shutil

import numpy as np
import pytest

import beliefmap


def test_prints_each_source_then_the_fusion_and_the_confusion(run, folders):
    outcome = run("patches", *folders)
    lines = [line.split() for line in outcome.out.splitlines()]
    assert (outcome.status, outcome.err) == (0, "")
    assert {"fractal", "markov", "co-occurrence", "fused"} <= {line[0] for line in lines if line}
    assert ["fine", "0", "2", "0", "0"] in lines
    assert "Accuracy: 100.0 % of 6 patches" in outcome.out


def test_an_undecided_patch_counts_as_wrong(run, folders):
    report = json.loads(run("patches", *folders, "--method", "jia-li", "--lead", 1, "--json").out)
    assert (report["accuracy"], report["undecided"]) == (0, 1)
    assert report["confusion"] == [[0, 0, 0, 2]] * 3
    assert [source["name"] for source in report["sources"]] == ["fractal", "entropy", "fused"]
    assert report["sources"][-1]["forced"] > 0.8


def test_the_literal_sign_rule_decides_less(run, folders):
    command = "patches", *folders, "--method", "zheng", "--solver", "least-squares", "--json", "--signs"
    stable, literal = (json.loads(run(*command, signs).out)["undecided"] for signs in ("stable", "literal"))
    assert stable == 0 < literal


def test_loose_patches_are_just_classified(run, folders):
    train, test = folders
    report = json.loads(run("patches", train, test / "fine", "--json").out)
    assert report["accuracy"] is None
    assert [(patch["file"], patch["class"]) for patch in report["patches"]] == [("2.png", "fine"), ("3.png", "fine")]
    assert "2.png  fine" in run("patches", train, test / "fine").out


def test_csv_holds_the_evidence_keeps_names_as_text_and_is_not_replaced_unasked(run, folders, tmp_path):
    for folder in folders:
        (folder / "fine").rename(folder / "=1+1")
    command = "patches", *folders, "--csv", tmp_path / "out.csv"
    assert run(*command).status == 0
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [rows[0][column] for column in ("file", "label", "class")] == ["'=1+1/2.png", "'=1+1", "'=1+1"]
    for row in rows:
        masses, ignorance = [float(row[column]) for column in row if column.startswith("m(")], float(row["ignorance"])
        assert sum(masses) + ignorance == pytest.approx(1, abs=1e-5)
        assert float(row["plausibility"]) == pytest.approx(max(masses) + ignorance, abs=1e-5)
        assert float(row["fractal belief"]) <= float(row["fractal plausibility"])
    assert "already exists" in run(*command).err
    assert run(*command, "--overwrite", "--method", "jia-li").status == 0


def test_stray_files_are_skipped_with_a_note(run, folders):
    (folders[0] / "fine" / "Thumbs.db").write_text("x")
    (folders[0] / "fine" / "._0.png").write_text("x")
    (folders[0] / ".ipynb_checkpoints").mkdir()
    outcome = run("patches", *folders, "--method", "jia-li")
    assert outcome.status == 0
    assert "Thumbs.db" in outcome.err


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda train, test, write: (train / "marsh").mkdir(), "'marsh' has no images"),
        (lambda train, test, write: (test / "fine" / "bad.png").write_text("x"), "bad.png"),
        (lambda train, test, write: write(train / "fine" / "tiny.png", np.ones((1, 4, 4), "u1")), "tiny.png is too"),
        (lambda train, test, write: (test / "fine").rename(test / "fnie"), "'fnie'"),
        (lambda train, test, write: shutil.rmtree(test), "is not a folder"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(run, folders, write, tmp_path, damage, named):
    damage(*folders, write)
    outcome = run("patches", *folders, "--method", "jia-li", "-o", tmp_path / "out.csv")
    assert outcome.status == 2
    assert named in outcome.err
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize(("option", "value"), [("--method", "icare"), ("--fractal", "box"), ("--lead", "2.5")])
def test_a_bad_setting_is_named(run, folders, option, value):
    outcome = run("patches", *folders, option, value)
    assert outcome.status == 2
    assert value in outcome.err


@pytest.mark.parametrize("name", ["merced", "eurosat"])
def test_jia_li_fused_beats_each_feature_on_real_patches(real_data, name):
    folder = real_data / "patches" / name
    *features, fused = beliefmap.patches(folder / "train", folder / "test", method="jia-li").scores()
    assert fused["forced"] > max(feature["forced"] for feature in features)


@pytest.mark.parametrize(("name", "target"), [("merced", 0.95), ("eurosat", 0.96)])
def test_fusion_on_real_patches(real_data, name, target):
    folder = real_data / "patches" / name
    assert beliefmap.patches(folder / "train", folder / "test").accuracy >= target
