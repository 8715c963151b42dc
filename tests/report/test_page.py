import base64
import html
import io
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from beliefmap.report.layers import PREVIEW

NAMES = ("forest", "<script>window.hacked = 1</script>", "água")
CLASSES = np.repeat([[0, 1, 2, -1, -2]], 40, axis=0).repeat(12, axis=1)


def full_record(forest_accuracy=0.7):
    rule = {"line": 3, "text": "forest: never slope <b>", "classes": ["forest"], "reliability": 0.9}
    counts = ("holds", "violated", "changed", "training", "contradicting")
    return {
        "inputs": [{"role": "image", "name": "scene.tif", "path": "/private/scene.tif", "size": 2000, "digest": "0"}],
        "settings": {"seed": 0, "field": NAMES[1]},
        "notes": [f"Left out {NAMES[1]}."],
        "classes": [
            {"code": code, "sites": sites, "assessable": sites > 1} for code, sites in [(1, 4), (2, 5), (3, 1)]
        ],
        "validation": {
            "folds": 4,
            "accuracy": 0.8,
            "forest_accuracy": forest_accuracy,
            "confusion": [[9, 1, 0], [3, 7, 0], [0, 0, 0]],
            "acceptance": [{"share": 0.5, "accuracy": 1.0}, {"share": 1.0, "accuracy": 0.8}],
            "sources": [{"name": "spectrum", "alone": 0.6, "without": 0.75, "weight": 1.0, "discount": None}],
            "suspect_sites": [
                {
                    "site": "7",
                    "label": NAMES[1],
                    "looks_like": "forest",
                    "probability": 0.9,
                    "x": 500_450,
                    "y": 3_999_700,
                }
            ],
        },
        "rules": [rule | {f"{name}_pixels": 96 for name in counts}],
    }


@pytest.fixture
def full(make_result):
    previews = np.random.default_rng(0).uniform(-1, 1, (4, *CLASSES.shape))
    return make_result(CLASSES, NAMES, previews=previews, record=full_record())


def page_of(result):
    return (result.folder / "report.html").read_text("utf-8")


def sections(page):
    return re.findall(r'<section id="(\w+)"', page)


def picture(page, layer):
    encoded = re.search(rf'data-layer="{layer}">\s*<img src="[^,]+,([^"]+)"', page)[1]
    return np.array(Image.open(io.BytesIO(base64.b64decode(encoded))).convert("RGBA"))


def test_a_full_report_has_every_section_and_needs_no_other_file(full):
    page = page_of(full)
    assert sections(page) == ["map", "areas", "doubt", "accuracy", "sources", "suspects", "rules", "provenance"]
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    for expected in ("43.20", "flatter", "not assessable", "10.0 points ahead", "+5.0", "96 of 96", "água"):
        assert expected in page
    assert "/private" not in page
    assert page.count("<script>") == 1


def test_sections_without_data_are_left_out(make_result):
    page = page_of(make_result([[0, 1]], crs=None))
    assert sections(page) == ["map", "areas", "doubt", "provenance"]
    assert "2 pixels" in page
    assert 'data-layer="image"' not in page


def test_undecided_pixels_are_outside_the_classes_shares(make_result):
    page = page_of(make_result([[0, 0, 0, 1, -1]], crs=None))
    assert all(text in page for text in ("<dd>4 pixels", "75.0 %", "20.0 % of the map"))


def test_only_rules_with_a_layer_link_to_one(make_result):
    record = full_record()
    record["rules"] *= 2
    page = page_of(make_result(CLASSES, NAMES, previews=np.zeros((4, *CLASSES.shape)), record=record))
    assert re.findall(r'data-show="(rule-\d)"', page) == ["rule-0"]


def test_a_scene_without_data_has_a_report(make_result):
    result = make_result([[-2, -2]], previews=np.full((3, 1, 2), np.nan))
    assert not picture(page_of(result), "classes").any()


def test_it_says_when_the_forest_wins(make_result):
    page = page_of(make_result(CLASSES, NAMES, record=full_record(forest_accuracy=0.85)))
    assert "The plain forest wins here</b>, by 5.0 points" in page


@pytest.mark.parametrize("count", [3, 255])
def test_the_map_is_drawn_in_the_legends_colours(make_result, count):
    codes = [7 * index for index in range(count)]
    result = make_result([[*range(count), -1, -2]], [f"class {code}" for code in codes], codes)
    drawn = ["#" + pixel.tobytes().hex() for pixel in picture(page_of(result), "classes")[0]]
    assert drawn == [*(colour + "ff" for colour in result.legend.colours), "#808080ff", "#00000000"]


def test_pictures_of_a_large_scene_are_reduced(make_result):
    page = page_of(make_result(np.zeros((8, 3 * PREVIEW)), previews=np.ones((3, 8, 3 * PREVIEW))))
    assert {picture(page, layer).shape for layer in ("image", "classes", "conflict")} == {(3, PREVIEW, 4)}


ACTIONS = """
<script>
const click = (selector) => document.querySelector(selector).click();
const look = () => ({
  layer: [...document.querySelectorAll("figure")].filter((f) => f.offsetHeight).map((f) => f.dataset.layer),
  ...document.querySelector(".sheet").getBoundingClientRect().toJSON(),
  place: document.querySelector("output").textContent,
});
onload = () => {
  const seen = { start: look() };
  click("button[data-show=ignorance]"); click("[data-zoom='2']"); seen.zoomed = look();
  document.querySelector(".stage").dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowLeft" }));
  seen.panned = look();
  click("#rules a"); click("#suspects a"); seen.visited = look();
  seen.broken = [...document.images].filter((image) => image.complete && !image.naturalWidth).length;
  seen.overflow = document.documentElement.scrollWidth - document.documentElement.clientWidth;
  seen.hacked = "hacked" in window;
  document.body.textContent = JSON.stringify(seen);
};
</script>
"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_viewer_works_in_a_narrow_browser(full, tmp_path):
    page = tmp_path / "alone.html"
    page.write_text(page_of(full).replace("</body>", ACTIONS + "</body>"), "utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
    flags += " --disable-component-update --window-size=500,800 --dump-dom"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " --no-sandbox"
    command = ["chromium", *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout
    seen = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))

    start, zoomed, panned, visited = (seen[step] for step in ("start", "zoomed", "panned", "visited"))
    assert (start["layer"], zoomed["layer"], visited["layer"]) == (["classes"], ["ignorance"], ["rule-0"])
    assert start["width"] / start["height"] == pytest.approx(1.5, rel=0.01)
    assert zoomed["width"] == pytest.approx(2 * start["width"], abs=1)
    assert panned["left"] - zoomed["left"] == pytest.approx(60, abs=1)
    assert visited["place"] == "x 500450.0, y 3999700.0"
    assert (seen["broken"], seen["overflow"], seen["hacked"]) == (0, 0, False)
