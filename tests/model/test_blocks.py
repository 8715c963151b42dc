import numpy as np
import pytest
from model.landscape import GRID, image
from numpy.testing import assert_array_equal

import beliefmap
from beliefmap.features import strips
from beliefmap.features.smoothing import double
from beliefmap.geo.grid import Window
from beliefmap.model import survey
from beliefmap.model.inputs import Inputs
from beliefmap.model.mapper import Mapper
from beliefmap.sources.collage import Collage


@pytest.fixture(scope="module")
def mapper(files, context, mapped):
    model = beliefmap.Model.load(mapped.folder / "model.beliefmap")
    return Mapper.of(model, Inputs.open(files / "scene.tif", **context))


def test_a_part_is_interpolated_as_the_whole_block_would_be(mapper):
    block, part = mapper.reader.block(Window(5, 10, 41, 30)), Window(18, 10, 7, 29)
    cells = np.random.default_rng(0).random((2, block.window.height // 4, block.window.width // 4), np.float32)
    assert_array_equal(block.over(cells, part), double(double(cells))[:, *part.within(block.window)])


def test_a_collage_gives_each_block_its_own_probabilities(mapper):
    fusion = mapper.model.method
    blocks = [mapper.reader.block(Window(row, col, 30, 27)) for row, col in [(0, 0), (160, 208), (80, 44)]]
    collage = Collage.of(blocks)

    def fused(block):
        return fusion.fuser(block, fusion.opinions(block))(block.tile).likelihoods

    assert_array_equal(collage.split(fused(collage)), [*map(fused, blocks)])


def test_strips_change_no_pixel_and_no_count(files, context, mapped, monkeypatch):
    monkeypatch.setattr(strips, "_VALUES", 20_000)
    again = beliefmap.classify(mapped.folder, files / "scene.tif", probabilities=True, **context)
    assert_array_equal(again.probabilities, mapped.probabilities)
    assert again.report["rules"] == mapped.report["rules"]


def test_a_users_source_is_told_where_each_plot_lies(files, monkeypatch):
    monkeypatch.setattr(survey, "_WHOLE", 0)
    monkeypatch.setattr(survey, "_PLOTS", 4)
    monkeypatch.setattr(survey, "_ENOUGH", 1)
    whole, agreements = image(), []

    def red(block):
        inside = block.window.overlap(GRID.window)
        agreements.append((block.bands[0][inside.within(block.window)] == whole[0][inside.within(GRID.window)]).all())
        return block.bands[:1]

    beliefmap.map(files / "scene.tif", files / "sites.gpkg", field="code", sources=[beliefmap.Source("red", red)])
    assert set(agreements) == {True}
