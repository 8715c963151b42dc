import gc
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import rasterio
from affine import Affine
from numpy.testing import assert_allclose, assert_array_equal

import beliefmap
from beliefmap.evidence import Doubt, SetMass
from beliefmap.geo.attribute_table import Category, write_attribute_table
from beliefmap.sources import votes
from beliefmap.sources.votes import Voter, judge_votes

TRANSFORM = Affine(10, 0, 5e5, 0, -10, 4e6)
CODES = [1, 2, 5, 111]
STEP = 0.0021  # half a stored step


def write(path, values, names=None, transform=TRANSFORM, **profile):
    values = np.array(values, ndmin=3)
    values = values.astype(np.uint16 if values.dtype.kind == "i" else np.float32)
    count, height, width = values.shape
    with rasterio.open(
        path, "w", "GTiff", width, height, count, "EPSG:32633", transform, values.dtype, **profile
    ) as file:
        file.write(values)
        file.descriptions = names or [""] * count
    return path


def write_matrix(path, matrix, reference=CODES, produced=CODES):
    rows = [",".join(map(str, row)) for row in (reference, produced, *matrix)]
    path.write_text(f"#Reference labels (rows):{rows[0]}\n#Produced labels (columns):" + "\n".join(rows[1:]) + "\n")
    return path


def read(folder, name):
    with rasterio.open(Path(folder) / f"{name}.tif") as file:
        values = file.read(masked=True)
        return (values * file.scales[0]).astype(float).filled(np.nan).squeeze()


@pytest.fixture
def voting(tmp_path):
    """Four maps with every combination of votes, 0 for no data among them. Two tie, by sharing a matrix."""
    random = np.random.default_rng(1)
    planes = np.array([0, *CODES])[np.indices([5] * 4).reshape(4, 25, 25)]
    maps = [write(tmp_path / f"map{index}.tif", plane) for index, plane in enumerate(planes)]
    counts = random.integers(1, 30, (3, 4, 5)) + np.eye(4, 5, dtype=int) * random.integers(20, 150, (3, 4, 1))
    matrices = [write_matrix(tmp_path / f"{index}.csv", counts[index, :, :4]) for index in range(2)]
    matrices.append(write_matrix(tmp_path / "wide.csv", counts[2], produced=[*CODES, 200]))
    return maps, [*matrices, matrices[0]]


@pytest.mark.skipif(not shutil.which("otbcli_FusionOfClassifications"), reason="needs Orfeo ToolBox")
@pytest.mark.parametrize("rate", ["precision", "recall", "accuracy", "kappa"])
def test_same_labels_as_orfeo_toolbox(voting, tmp_path, run, rate):
    maps, matrices = voting
    method = ["-method", "dempstershafer", "-method.dempstershafer.mob", rate, "-method.dempstershafer.cmfl", *matrices]
    theirs = ["-undecidedlabel", "255", "-out", tmp_path / "otb.tif"]
    subprocess.run(["otbcli_FusionOfClassifications", "-il", *maps, *method, *theirs], check=True, capture_output=True)
    options = [word for matrix in matrices for word in ("--confusion", matrix)]
    assert run("fuse", *maps, *options, "--rate", rate, "-o", tmp_path / "out").status == 0
    expected = read(tmp_path, "otb")
    assert (expected == 255).any() or rate in ("precision", "recall")
    assert_array_equal(read(tmp_path / "out", "classes"), expected)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("doubting", [0, 1])
def test_measures_agree_with_listing_every_set(classes, doubting):
    frame, ballots = tuple(range(classes)), np.indices([classes] * 3).reshape(3, -1)
    rates = np.random.default_rng(0).uniform(0.3, 0.95, (3, classes))
    judgement = judge_votes([Voter(rate, doubting * (1 - rate)) for rate in rates], list(ballots), probabilities=True)
    for pixel, ballot in enumerate(ballots.T):
        a, b, c = (
            SetMass(frame, {vote: rate[vote], frozenset(frame) - {vote} if doubting else frame: 1 - rate[vote]})
            for vote, rate in zip(ballot.tolist(), rates, strict=True)
        )
        fused = a.combine(b)[0].combine(c)[0]
        best = max(ballot.tolist(), key=fused.belief)
        found = judgement[pixel]
        conflict = np.mean([a.combine(b)[1], a.combine(c)[1], b.combine(c)[1]])
        assert_allclose(
            [found.classes, found.belief, found.plausibility, found.ignorance, found.conflict, *found.probabilities],
            [best, fused.belief(best), fused.plausibility(best), fused.ignorance, conflict, *fused.pignistic],
            atol=1e-6,
        )


def test_sorting_finds_the_same_combinations_as_marking(monkeypatch):
    random = np.random.default_rng(0)
    voters = [Voter(rate, 1 - rate) for rate in random.uniform(0.5, 0.9, (5, 30))]
    ballots = list(random.integers(-2, 30, (5, 30, 40)))
    marked = judge_votes(voters, ballots)
    monkeypatch.setattr(votes, "_MOST_COUNTERS", 0)
    np.testing.assert_equal(vars(judge_votes(voters, ballots)), vars(marked))


@pytest.mark.filterwarnings("error")
def test_a_certain_map_wins_unless_another_contradicts_it():
    sure, good = Voter(np.ones(3), np.zeros(3)), Voter(np.full(3, 0.99), np.full(3, 0.01))
    judgement = judge_votes([sure, good, sure], list(np.array([[0, 0, -1, -2], [1, 1, -2, -2], [-2, 2, -2, -2]])))
    assert judgement.classes.tolist() == [0, -1, -1, -2]
    assert judgement.doubt[1:].tolist() == [Doubt.CONFLICTING, Doubt.UNFAMILIAR, 0]
    assert np.isfinite(judgement.confidence).tolist() == [True, True, True, False]


def test_without_matrices_the_majority_wins(tmp_path):
    rows = [[1, 1, 1, 9, 9], [1, 2, 2, 9, 9], [1, 2, 300, 300, 9]]
    result = beliefmap.fuse([write(tmp_path / f"{index}.tif", row, nodata=9) for index, row in enumerate(rows)])
    report = result.report
    assert_array_equal(read(result, "classes"), [1, 2, report["undecided"]["code"], 300, np.nan])
    assert_allclose(read(result, "ignorance")[[0, 3, 4]], [0.2**3, 0.2, np.nan], atol=STEP)
    assert [(entry["code"], entry["pixels"]) for entry in report["classes"]] == [(1, 1), (2, 1), (300, 1)]
    assert report["classes"][0]["area_ha"] == pytest.approx(0.01, rel=1e-3)
    assert any("--confusion" in text for text in report["notes"])
    folder = Path(result)
    del result
    gc.collect()
    assert not folder.exists()


def test_probabilities_multiply_whatever_their_scale_and_band_order(tmp_path):
    first = write(tmp_path / "a.tif", [[[0.6, 1, np.nan, np.nan]], [[0.4, 0, np.nan, np.nan]]], ["forest", "water"])
    second = write(tmp_path / "b.tif", [[[800, 1000, 700, 0]], [[200, 0, 300, 0]]], ["Water", "Forest"])
    result = beliefmap.fuse([first, second], probabilities=True)
    assert [entry["name"] for entry in result.report["classes"]] == ["forest", "water"]
    assert_array_equal(read(result, "classes"), [2, result.report["undecided"]["code"], 2, np.nan])
    assert_allclose(read(result, "probabilities")[1], [0.32 / 0.44, 0.5, 0.7, np.nan], atol=1e-4)
    assert_allclose(read(result, "conflict"), [0.56, 1, 0, np.nan], atol=STEP)


def test_a_label_map_joins_probabilities(tmp_path):
    chances, labels = write(tmp_path / "a.tif", [[[0.6]], [[0.3]], [[0.1]]]), write(tmp_path / "b.tif", [7])
    matrix = write_matrix(tmp_path / "b.csv", [[8, 1, 1], [1, 8, 1], [1, 1, 8]], [4, 7, 9], [4, 7, 9])
    result = beliefmap.fuse([chances, labels], confusion=[matrix])
    assert read(result, "classes") == 7
    assert_allclose(read(result, "confidence"), 0.3 * 0.8 / (0.3 * 0.8 + 0.7 * 0.2), atol=STEP)


def test_our_own_results_keep_their_legend(voting, tmp_path):
    write_attribute_table(voting[0][0], [Category(code, f"<{code}>", "#123456") for code in CODES])
    first = beliefmap.fuse(voting[0], confusion=voting[1], probabilities=True)
    for name in ("classes.tif", "probabilities.tif"):
        again = beliefmap.fuse([Path(first) / name] * 2).report["classes"]
        assert [(c["code"], c["name"], c["colour"]) for c in again[:4]] == [(c, f"<{c}>", "#123456") for c in CODES]


def test_tiles_and_workers_change_no_byte(voting):
    one, other = (
        beliefmap.fuse(voting[0], confusion=voting[1], probabilities=True, tile=tile, workers=workers)
        for tile, workers in ((None, 1), (7, 3))
    )
    assert one.report == other.report
    for path in Path(one).glob("*.tif"):
        assert path.read_bytes() == (Path(other) / path.name).read_bytes()


def test_overwriting(voting, tmp_path, run):
    command = ["fuse", *voting[0], "-o", tmp_path]
    assert run(*command, "--probabilities").status == 0
    assert "--overwrite" in run(*command).err
    assert "one of the inputs" in run(*command, tmp_path / "classes.tif", "--overwrite").err
    assert run(*command, "--overwrite").status == 0
    assert json.loads((tmp_path / "report.json").read_text())["method"] == "fuse"
    assert not (tmp_path / "probabilities.tif").exists()
    assert all(path.exists() for path in voting[0])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("a.tif", ["two or more"]),
        ("a.tif absent.tif", ["absent.tif"]),
        ("a.tif shifted.tif", ["grids differ", "a.tif", "shifted.tif"]),
        ("a.tif renamed.tif", ["legends differ", "a.tif has 1 = forest", "renamed.tif has 1 = water"]),
        ("a.tif old/a.tif", ["legends differ", "old/a.tif has 1 = water"]),
        ("p.tif q.tif", ["legends differ", "p.tif", "q.tif", "sand"]),
        ("p.tif photo.tif", ["photo.tif does not hold class probabilities"]),
        ("a.tif a.tif --confusion good.csv", ["2 label maps and 1 --confusion"]),
        ("a.tif a.tif --confusion good.csv --confusion other.csv", ["a.tif has the labels 2", "other.csv"]),
        ("a.tif a.tif --confusion good.csv --confusion short.csv", ["short.csv must have 2 rows"]),
        ("a.tif a.tif --confusion good.csv --confusion a.tif", ["a.tif is not a confusion matrix"]),
        ("a.tif a.tif --confusion good.csv --confusion absent.csv", ["absent.csv"]),
        ("a.tif a.tif --rate f1", ["precision, recall"]),
    ],
)
def test_mistakes_are_named(tmp_path, monkeypatch, run, arguments, words):
    monkeypatch.chdir(tmp_path)
    write_attribute_table(write("a.tif", [1, 2]), [Category(1, "forest", "#008000")])
    write_attribute_table(write("renamed.tif", [1, 2]), [Category(1, "water", "#000080")])
    Path("old").mkdir()
    write_attribute_table(write("old/a.tif", [1, 2]), [Category(1, "water", "#000080")])
    write("shifted.tif", [1, 2], transform=Affine(10, 0, 500010, 0, -10, 4e6))
    write("p.tif", np.full((2, 1, 2), 0.5), ["forest", "water"])
    write("q.tif", np.full((2, 1, 2), 0.5), ["forest", "sand"])
    write("photo.tif", [[[10, 200]], [[30, 180]]])
    write_matrix(tmp_path / "good.csv", [[8, 2], [1, 9]], [1, 2], [1, 2])
    write_matrix(tmp_path / "other.csv", [[8, 2], [1, 9]], [1, 3], [1, 3])
    write_matrix(tmp_path / "short.csv", [[8, 2]], [1, 2], [1, 2])
    outcome = run("fuse", *arguments.split(), "-o", "out")
    assert outcome.status == 2
    assert all(word in outcome.err for word in words), outcome.err
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--rate", "kappa"], "Give one --confusion"),
        (["--confusion", "a.csv", "b.csv"], "Write --confusion before each"),
        (["--confusion", "absent.csv"], "confusion file absent.csv does not exist"),
    ],
)
def test_slips_with_the_matrices_are_named(run, tmp_path, options, cause):
    labels = write(tmp_path / "labels.tif", [[1, 2]])
    outcome = run("fuse", labels, labels, *options, "-o", tmp_path / "out")
    assert outcome.status == 2
    assert cause in outcome.err


def test_one_path_is_not_taken_for_a_list_of_matrices():
    with pytest.raises(beliefmap.InputError, match="takes a list"):
        beliefmap.fuse([np.ones((2, 2))] * 2, confusion="matrix.csv")
