import os
import subprocess
import sys

import pytest

from beliefmap.api.demo import DATA
from beliefmap.api.publish import FILES
from beliefmap.cli import COMMANDS
from beliefmap.cli.options import for_api

BANDS, SITES = sorted(DATA.glob("lsat7*.tif")), DATA / "landsat96_polygons.shp"


def test_the_demo(run, tmp_path):
    outcome = run("demo", "-o", tmp_path)
    assert outcome.status == 0
    assert float(outcome.out.split("Overall accuracy ")[1].split()[0]) > 62
    assert str(tmp_path / "report.html") in outcome.out
    assert {path.name for path in tmp_path.iterdir()} >= set(FILES) - {"probabilities.tif"}
    assert "--overwrite" in run("demo", "-o", tmp_path).err


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(run, command):
    assert f"Example:\n    beliefmap {command}" in run(command, "--help").out


def test_help_loads_nothing_heavy():
    script = "import sys, beliefmap.cli; print(*{'numpy', 'rasterio', 'rich'} & sys.modules.keys())"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.tif", "--labels", SITES], "absent.tif does not exist"),
        ([*BANDS, "--labels", SITES, "--field", "cover"], "cover"),
        ([*BANDS, "--labels", SITES, "--labels-crs", "EPSG:32633"], "image covers"),
        ([*BANDS, "--labels", SITES, "--method", "forest"], "no method 'forest'"),
        ([*BANDS, "--labels", SITES, "--method", "zheng", "--rules", DATA / "raleigh.rules"], "takes no rules"),
        ([*BANDS, "--labels", SITES, "--lead", "2"], "between 0 and 1"),
        ([*BANDS, "--labels", SITES, "--layer", "rivers"], "NAME=VALUE"),
        ([*BANDS, "--labels", SITES, "--shares", "forest=most"], "--shares takes"),
        ([*BANDS, "--labels", SITES, "--shares", "lava=1"], "lava"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(run, tmp_path, arguments, cause):
    outcome = run("map", *arguments, "-o", tmp_path / "out")
    assert (outcome.status, outcome.out) == (2, "")
    assert cause in outcome.err
    assert not list(tmp_path.iterdir())


def test_shares_may_name_classes_with_signs():
    shares = for_api({"shares": "bare, sandy=5,trees >= 5 m=2.5, 7=1e1"})["shares"]
    assert shares == {"bare, sandy": 5, "trees >= 5 m": 2.5, " 7": 10}


def test_any_class_name_can_be_printed(tmp_path):
    points = tmp_path / "points.csv"
    points.write_text("x,y,class\n638000,221000,森\n640000,222000,森\n636000,224000,水\n", encoding="utf-8")
    command = [
        sys.executable,
        "-m",
        "beliefmap",
        "map",
        *BANDS,
        "--labels",
        points,
        "--method",
        "icare",
        "-o",
        tmp_path,
    ]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, check=True)
    assert rb"\u68ee" in done.stdout
