"""The manual's examples, run as they stand."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import beliefmap
from beliefmap.api.demo import DATA

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return "\n".join(re.findall(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL))


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_the_tutorial(tmp_path):
    environment = os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    script = ["bash", "-ec", blocks("tutorial.md", "sh")]
    done = subprocess.run(script, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert "This pixel is developed" in done.stdout
    assert re.search(r"developed .* 4,[345]\d\d ± [34]\d\d", done.stdout)
    assert beliefmap.Result(tmp_path / "raleigh" / "again").probabilities.shape[0] == 6


def test_the_python_page(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(DATA, tmp_path / "raleigh"))
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {}
    exec(blocks("python.md", "python"), names)
    assert {"greenness", "ExtraTreesClassifier"} < {s["name"] for s in names["mine"].report["validation"]["sources"]}
    assert (names["from_array"].classes == names["result"].classes).all()


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
