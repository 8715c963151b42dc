"""Labels in their many forms, from the command to the map, and on to `assess`, `sample` and `fuse`."""

import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import shapely
from affine import Affine
from geo.job import projected, save_raster, square
from inputs.job import (
    CLASSES,
    CODES,
    CORNERS,
    GRID,
    IMAGE,
    NAMES,
    POLYGONS,
    TRUTH,
    accuracy,
    assert_same_map,
    label_raster,
    layer,
    legend,
    notes,
    report,
    save_image,
    save_sites,
)
from numpy.testing import assert_array_equal

import beliefmap

POINTS = [shapely.Point(*GRID.centres(*corner)) for corner in CORNERS]
LEGEND = dict(enumerate(CLASSES, 1))


def zipped(folder):
    save_sites(folder / "a.shp")
    with zipfile.ZipFile(folder / "sites.zip", "w") as archive:
        for part in folder.glob("a.*"):
            archive.write(part, f"sites/{part.name}")
    return folder / "sites.zip"


def kml_folders(folder):
    def placemark(shape):
        ring = " ".join(f"{x},{y}" for x, y in shape.exterior.coords)
        boundary = f"<outerBoundaryIs><LinearRing><coordinates>{ring}</coordinates></LinearRing></outerBoundaryIs>"
        return f"<Placemark><Polygon>{boundary}</Polygon></Placemark>"

    groups = zip(CLASSES, projected(POLYGONS, "EPSG:4326").reshape(3, 4), strict=True)
    folders = "".join(f"<Folder><name>{name}</name>{''.join(map(placemark, own))}</Folder>" for name, own in groups)
    (folder / "a.kml").write_text(f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{folders}</Document></kml>')
    return folder / "a.kml"


def untidy(folder):
    names = ["Forest ", *NAMES[1:], None, "town"]
    fields = {"code": [*map(float, CODES), np.nan, 3.0], "name": names}
    return save_sites(folder / "a.gpkg", [*POLYGONS, square(27, 2, 3, GRID), None], fields)


@pytest.mark.parametrize(
    "form",
    [
        pytest.param(lambda to: save_sites(to / "a.shp", projected(POLYGONS, "EPSG:3857"), crs="EPSG:3857"), id="shp"),
        pytest.param(lambda to: save_sites(to / "a.geojson", projected(POLYGONS, 4326), crs="EPSG:4326"), id="json"),
        zipped,
        kml_folders,
        untidy,
    ],
)
def test_every_form_of_the_sites_gives_the_same_map(mapped, run, clean, tmp_path, form):
    labels = form(tmp_path)
    result = mapped(labels=labels)
    assert_same_map(result, clean / "icare")
    assert legend(result) == LEGEND
    assert "100.0 % on 432 samples" in run("assess", result, "--reference", labels).out


def test_points_alone_and_as_a_spreadsheet_saves_them(mapped, tmp_path):
    rows = [f"{p.x:.1f};{p.y:.1f};{name}".replace(".", ",") for p, name in zip(POINTS, NAMES, strict=True)]
    (tmp_path / "a.csv").write_text("\r\n".join(["X;Y;CLASS", *rows[:5], ";;", "", *rows[5:]]), "utf-8-sig")
    result = mapped(labels=tmp_path / "a.csv", method="fusion")
    assert [(entry["name"], entry["sites"]) for entry in report(result)["classes"]] == [(name, 4) for name in CLASSES]
    assert accuracy(result) > 0.98


def test_a_missing_code_as_r_writes_it_is_no_class(mapped, tmp_path):
    rows = [f"{p.x},{p.y},{code * 111}" for p, code in zip(POINTS, CODES, strict=True)]
    (tmp_path / "a.csv").write_text("\n".join(["x,y,class", *rows, "500105,5699705,NA"]))
    result = mapped(labels=tmp_path / "a.csv")
    assert list(legend(result)) == [111, 222, 333]
    assert "no class: 1 features" in notes(result)


def test_label_rasters_on_another_grid_and_in_colour(mapped, tmp_path):
    labels = label_raster()
    plain = mapped(labels=save_raster(tmp_path / "a.tif", labels, GRID, nodata=0))
    assert accuracy(plain) > 0.99
    fine = replace(GRID, height=120, width=144, transform=Affine(5, 0, 500000, 0, -5, 5700000))
    doubled = np.where(labels, labels, 9).repeat(2, axis=0).repeat(2, axis=1)
    assert_same_map(mapped("--ignore", 9, labels=save_raster(tmp_path / "b.tif", doubled, fine)), plain)
    colours = np.array([[0, 0, 0], [0, 128, 0], [0, 200, 255], [255, 0, 0]], np.uint8).T[:, labels]
    coloured = mapped(labels=save_raster(tmp_path / "c.png", colours, GRID))
    assert_array_equal(layer(coloured), layer(plain) + 1)  # black, the background, is colour 1
    assert [entry["colour"] for entry in report(coloured)["classes"]] == ["#008000", "#00c8ff", "#ff0000"]


@pytest.mark.parametrize("ignore", [0, [0], np.array([0, 9])], ids=["number", "list", "array"])
def test_zero_can_be_ignored_from_python(ignore):
    labels = TRUTH.copy()
    labels[:10] = 0
    assert beliefmap.train(IMAGE, labels, ignore=ignore, method="icare", workers=1).legend.codes == (1, 2, 3)


def test_ignoring_a_class_that_is_not_there_is_pointed_out(mapped):
    result = mapped("--ignore", "Town", "--ignore", "frest")
    assert legend(result) == {1: "forest", 2: "water"}
    assert "--ignore frest has no effect" in notes(result)


def test_codes_and_names_reach_every_command_as_text(mapped, make, run, tmp_path):
    own = {0: "forêt 森", 255: "<script>alert(1)</script>", 523: "=1+1 [bold]"}
    codes = np.array(list(own))
    fields = {"code": codes[np.subtract(CODES, 1)], "name": [own[codes[code - 1]] for code in CODES]}
    labels = save_sites(tmp_path / "a.gpkg", fields=fields)
    result = mapped(labels=labels)
    for folder in result, make("fuse", result, result / "classes.tif"):
        assert legend(folder) == own
        assert accuracy(folder, codes[TRUTH - 1]) > 0.99
        assert "<script>alert" not in (folder / "report.html").read_text("utf-8")
    for command in (
        ("assess", result, "--reference", labels),
        ("explain", result, "--at", *GRID.centres(5, 5)),
        ("sample", result, "--stratified", 9, "-o", tmp_path / "check.gpkg"),
    ):
        printed = run(*command).out
        assert all(name in printed for name in own.values())


def test_a_legend_recodes_at_map_and_at_classify(mapped, classified, run, clean, tmp_path):
    (tmp_path / "legend.csv").write_text("code,name,colour\n30,forest,red\n20,water,blue\n1000,town,#112233\n")
    option = "--legend", tmp_path / "legend.csv"
    for result in mapped(*option), classified(clean / "image.tif", *option):
        assert legend(result) == {30: "forest", 20: "water", 1000: "town"}
        assert accuracy(result, np.array([0, 30, 20, 1000])[TRUTH]) > 0.99
        assert json.loads(run("explain", result, "--at", *GRID.centres(5, 5), "--json").out)["code"] == 30


def two_layers(path):
    return save_sites(save_sites(path, layer="spring"), layer="autumn", append=True)


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        (two_layers, "spring, autumn. Choose one with {option}-layer."),
        (lambda path: save_sites(path, crs="EPSG:32633"), "give {option}-crs."),
        (lambda path: save_sites(path, fields={"class": NAMES, "cover": ["a", "b"] * 6}), "--field"),
        (lambda path: save_sites(path, fields={"code": CODES, "name": ["wood", *NAMES[1:]]}), "has two names"),
    ],
    ids=["layers", "elsewhere", "fields", "two names"],
)
def test_doubtful_labels_are_refused_in_the_words_of_the_command(mapped, run, clean, tmp_path, form, cause):
    labels = form(tmp_path / "a.gpkg")
    assert cause.format(option="--labels") in mapped(labels=labels, refused=True)
    assessed = run("assess", clean / "icare", "--reference", labels)
    assert assessed.status == 2
    assert cause.format(option="--reference") in assessed.err


def test_a_mask_is_not_mended_by_the_options_of_the_labels(mapped, tmp_path):
    for mask in two_layers(tmp_path / "a.gpkg"), save_sites(tmp_path / "b.gpkg", crs="EPSG:32633"):
        message = mapped("--mask", mask, refused=True)
        assert mask.name in message
        assert "--" not in message


def test_faulty_features_are_counted_in_the_report(mapped, tmp_path):
    bow_tie = shapely.Polygon(shapely.get_coordinates(square(26, 2, 6, GRID))[[0, 2, 1, 3]])
    line = shapely.LineString([GRID.centres(28, 52), GRID.centres(28, 60)])
    shapes = [*POLYGONS, bow_tie, square(1, 30, 0.3, GRID), square(4, 4, 2, GRID), line]
    result = mapped(labels=save_sites(tmp_path / "a.gpkg", shapes, {"code": [*CODES, 1, 2, 3, 3]}))
    assert accuracy(result) > 0.99
    assert all(words in notes(result) for words in ("1 invalid", "1 polygons cover no", "4 pixels that two classes"))


@pytest.mark.parametrize("lone", [[3], [1, 2, 3]], ids=["five pixels", "every class"])
def test_a_class_with_one_site_is_mapped_but_not_assessed(mapped, tmp_path, lone):
    five_pixels = shapely.LineString([GRID.centres(30, 55), GRID.centres(30, 59)])
    kept = slice(0, 8, 1 if len(lone) == 1 else 4)
    sites = save_sites(tmp_path / "a.gpkg", [*POLYGONS[kept], five_pixels], {"code": [*CODES[kept], 3]})
    result = mapped(labels=sites, method="fusion")
    assert accuracy(result) > 0.9
    assert [entry["code"] for entry in report(result)["classes"] if not entry["assessable"]] == lone


def test_one_class_is_refused_and_one_under_the_mask_is_named(mapped, tmp_path):
    assert "only one class, forest" in mapped("--ignore", 2, "--ignore", 3, refused=True)
    result = mapped("--mask", save_raster(tmp_path / "mask.tif", (TRUTH < 3).astype(np.uint8), GRID))
    assert "The class town is left out" in notes(result)


def test_255_classes_are_mapped_and_more_are_refused(mapped, tmp_path):
    grid, random = replace(GRID, height=32, width=32), np.random.default_rng(0)
    cells = np.arange(256).reshape(16, 16).repeat(2, axis=0).repeat(2, axis=1).astype(np.int16) + 1
    values = random.uniform(0, 5000, (4, 257))[:, cells] + random.normal(0, 5, (4, 32, 32))
    job = {
        "image": save_image(tmp_path / "a.tif", values, grid),
        "labels": save_raster(tmp_path / "b.tif", cells, grid),
    }
    assert "255" in mapped(**job, refused=True)
    result = mapped("--ignore", 256, **job)
    assert list(legend(result)) == list(range(1, 256))
    assert accuracy(result, cells) > 0.9


def test_a_sample_teaches_only_what_is_filled_in(mapped, run, clean, tmp_path):
    drawn = run("sample", clean / "fusion", "--doubtful", 12, "-o", tmp_path / "empty.gpkg")
    assert (drawn.status, drawn.err) == (0, "")
    assert "'true_class' of empty.gpkg is empty" in mapped(labels=tmp_path / "empty.gpkg", refused=True)
    # The map's guess matches the answers one to one, but is wrong.
    filled = save_sites(tmp_path / "a.gpkg", fields={"true_class": CODES, "mapped_as": NAMES[::-1]})
    assert legend(mapped(labels=filled)) == {1: "1", 2: "2", 3: "3"}


def test_results_are_fused_but_never_into_themselves(make, run, clean):
    fused = make("fuse", clean / "fusion", clean / "icare")
    agreed = layer(clean / "fusion") == layer(clean / "icare")
    assert_array_equal(layer(fused)[agreed], layer(clean / "fusion")[agreed])
    assert "one of the inputs" in run("fuse", fused, clean / "icare", "-o", fused, "--overwrite").err
