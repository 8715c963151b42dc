from dataclasses import replace

import numpy as np
import pytest
import rasterio
from geo.job import save_raster
from model.landscape import COLS, GRID, NAMES, ROWS, TRUTH, image
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.naive_bayes import GaussianNB

import beliefmap
from beliefmap import InputError, Source
from beliefmap.api.result import LAYERS

CODES = 10 * TRUTH + 10


def assert_same_pixels(one, other, where=slice(None)):
    for name in LAYERS:
        assert_array_equal(getattr(one, name).filled(0)[where], getattr(other, name).filled(0)[where], name)


def test_texture_tells_apart_what_colour_cannot(mapped):
    validation = mapped.report["validation"]
    assert (mapped.classes == CODES).mean() > 0.95
    assert mapped.legend.names == NAMES
    assert validation["accuracy"] > validation["forest_accuracy"] + 0.1
    assert len(validation["sources"]) == 12


def test_the_measures_agree_with_each_other(mapped):
    assert (mapped.belief <= mapped.confidence).all()
    assert (mapped.confidence <= mapped.plausibility).all()
    assert_allclose(mapped.plausibility, mapped.belief + mapped.ignorance, atol=0.0041)
    assert_allclose(mapped.probabilities.sum(axis=0), 1, atol=1e-3)
    assert_allclose(mapped.probabilities.max(axis=0), mapped.confidence, atol=0.0021)
    assert (10 * mapped.probabilities.argmax(axis=0) + 10 == mapped.classes).mean() > 0.9995  # ties after rounding


def test_errors_lie_where_the_map_is_in_doubt(mapped):
    wrong, accepted = mapped.classes != CODES, mapped.doubt == 1
    assert accepted.mean() > 0.75
    assert wrong[accepted].mean() < wrong.mean() / 2


@pytest.mark.parametrize(("tile", "workers"), [(50, 2), (77, 1), (4096, 1)])
def test_tiles_and_workers_change_no_pixel(files, context, mapped, tile, workers):
    again = beliefmap.classify(mapped, files / "scene.tif", tile=tile, workers=workers, probabilities=True, **context)
    assert_same_pixels(again, mapped)
    assert_array_equal(again.probabilities, mapped.probabilities)
    assert again.report["rules"] == mapped.report["rules"]


def test_a_cluster_gives_the_same_pixels(files, context, mapped):
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **loopback) as cluster:
        remote = beliefmap.classify(
            mapped, files / "scene.tif", tile=100, scheduler=cluster.scheduler_address, **context
        )
    assert_same_pixels(remote, mapped)


def test_a_mask_changes_nothing_inside_it(files, context, mapped):
    inside = (ROWS > 60) & (COLS < 101)
    masked = beliefmap.classify(mapped, files / "scene.tif", mask=inside.astype(np.uint8), **context)
    assert_same_pixels(masked, mapped, inside)
    assert_array_equal(masked.classes.mask, ~inside)


def test_training_is_deterministic(files, plain, tmp_path):
    plain.save(tmp_path / "first")
    beliefmap.train(files / "scene.tif", files / "sites.gpkg", field="code", workers=1, output=tmp_path / "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


def test_band_scales_do_not_matter(files, plain, tmp_path):
    rescaled = image() * np.float32([1e-4, 3, 100])[:, None, None] - np.float32([0, 500, 0])[:, None, None]
    result = beliefmap.map(save_raster(tmp_path / "rescaled.tif", rescaled, GRID), files / "sites.gpkg", field="code")
    assert (result.classes == beliefmap.classify(plain, image()).classes).mean() > 0.99


def test_ignorance_finds_cover_that_was_never_taught(plain):
    values = image(seed=5)
    values[:, 100:130, 100:130] += np.float32([90, -70, 60])[:, None, None]
    result = beliefmap.classify(plain, values)
    assert (result.doubt[104:126, 104:126] == 3).mean() > 0.9
    assert result.ignorance[104:126, 104:126].mean() > 0.6
    assert (result.doubt[:80] == 3).mean() < 0.02


def test_conflict_rises_where_colour_and_texture_disagree(plain):
    values = image(seed=5)
    values[:, 48:96, 144:192] += 22 * np.sin(COLS[48:96, 144:192] * np.pi / 2 + 0.8)  # water in an orchard's rows
    conflict = beliefmap.classify(plain, values).conflict
    assert conflict[60:84, 156:180].mean() > 3 * conflict[12:36, 12:36].mean()


def test_shares_can_be_given_or_turned_off(plain):
    equal = beliefmap.classify(plain, image(), shares="equal")
    given = beliefmap.classify(plain, image(), shares={"Water": 1, 20: 1, "orchard": 1, "town": 97})
    assert [entry["share"] for entry in equal.report["classes"]] == [0.25] * 4
    assert (given.classes == 40).sum() > (equal.classes == 40).sum()
    with pytest.raises(InputError, match="lacks meadow"):
        beliefmap.classify(plain, image(), shares={"water": 1})


def test_your_own_sources_join_in_memory(files, tmp_path):
    def stripes(block):
        return abs(block.bands - np.roll(block.bands, 2, axis=2))

    job = {"field": "code", "sources": [GaussianNB(), Source("stripes", stripes)]}
    model = beliefmap.train(files / "scene.tif", files / "sites.gpkg", **job)
    result = beliefmap.classify(model, files / "scene.tif")
    explanation = beliefmap.explain(result, (500505, 5699495))
    assert {"GaussianNB", "stripes"} < {source.name for source in explanation.sources}
    assert explanation.code == result.classes[50, 50]
    with pytest.raises(InputError, match="holds only data"):
        model.save(tmp_path / "model")
    assert not (result.folder / "model.beliefmap").exists()


@pytest.mark.parametrize(("method", "least"), [("jia-li", 0.6), ("zheng", 0.5), ("icare", 0.6)])
def test_the_published_methods_map_scenes(files, method, least):
    result = beliefmap.map(files / "scene.tif", files / "sites.gpkg", field="code", method=method)
    orchards = result.classes[TRUTH == 2]
    assert (orchards == 30).mean() > least
    assert_same_pixels(beliefmap.classify(result, files / "scene.tif", tile=61), result)
    assert not result.classes.mask.any()
    undecided = result.classes == result.legend.undecided
    assert undecided.any() == (method == "jia-li")
    assert (result.doubt[undecided] != 1).all()


def test_explain_equals_the_rasters(mapped):
    result = beliefmap.Result(mapped.folder)
    seams = [(row, col) for row in (0, 127, 128, GRID.height - 1) for col in (0, 127, 128, GRID.width - 1)]
    layers = {name: getattr(result, name) for name in LAYERS}
    for row, col in [*seams, *np.random.default_rng(0).integers(0, TRUTH.shape, (84, 2))]:
        explanation = beliefmap.explain(result, rasterio.transform.xy(GRID.transform, row, col)).to_dict()
        assert explanation["code"] == layers["classes"][row, col]
        for name in LAYERS[1:]:
            assert explanation[name] == pytest.approx(layers[name][row, col], abs=1e-6)


def test_explain_shows_its_grounds(mapped, run):
    outcome = run("explain", mapped.folder, "--at", 500245, 5699755)
    assert "This pixel is water" in outcome.out
    assert "never bright above 260" in outcome.out
    assert "far neighbours" in outcome.out
    refused = run("explain", mapped.folder, "--at", 9, 51)
    assert (refused.status, "--lonlat" in refused.err) == (2, True)


def test_explain_refuses_changed_inputs(plain, tmp_path):
    scene = save_raster(tmp_path / "scene.tif", image(), GRID)
    result = beliefmap.classify(plain, scene)
    save_raster(scene, image(seed=1), GRID)
    with pytest.raises(InputError, match="has changed"):
        beliefmap.explain(result, (500245, 5699755))


def test_many_bands_give_the_same_pixels_in_any_tiling(files, tmp_path):
    random = np.random.default_rng(0)
    mixed = np.tensordot(random.random((30, 3)), image(), 1) + random.normal(0, 2, (30, *TRUTH.shape))
    wide = np.tile(mixed, 2).astype(np.float32)  # reaches into a second piece
    scene = save_raster(tmp_path / "many.tif", wide, replace(GRID, width=2 * GRID.width))
    result = beliefmap.map(scene, files / "sites.gpkg", field="code")
    assert (result.classes == np.tile(CODES, 2)).mean() > 0.9
    assert_same_pixels(beliefmap.classify(result, scene, tile=90), result)
