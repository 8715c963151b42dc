import pickle

import numpy as np
import pytest
import shapely
from geo.job import GRID, POINTS, POLYGONS, SQUARES, point, projected, save_raster, save_vectors
from numpy.testing import assert_array_equal

from beliefmap.errors import InputError
from beliefmap.geo.grid import Window
from beliefmap.geo.legend import Legend, read_class_raster
from beliefmap.geo.mask import open_mask
from beliefmap.geo.vectors import read_vectors, write_points


@pytest.mark.parametrize(
    ("codes", "dtype"), [([1, 2], "u1"), ([0, 255], "u1"), (range(255), "u2"), ([0, 523], "u2"), ([-1, 70000], "i4")]
)
def test_spare_codes_collide_with_no_class(codes, dtype):
    legend = Legend.of(codes)
    assert len({*codes, legend.nodata, legend.undecided}) == len(legend) + 2
    assert legend.dtype == dtype


def test_default_colours_suit_names_and_stay_distinct():
    legend = Legend.of(range(6), ["Open water", "deep_water", "forest", "mixed forest", "Built-up", "other"])
    colours = np.array([list(bytes.fromhex(colour[1:])) for colour in legend.colours])
    assert colours.argmax(axis=1)[:5].tolist() == [2, 2, 1, 1, 0]
    assert np.sort(np.linalg.norm(colours[:, None] - colours, axis=2))[:, 1].min() > 30


@pytest.mark.parametrize(
    ("legend", "text", "codes"),
    [
        (Legend.of([1, 2]), "CODE;Name;Color\n2;water;blue\n1;forest;#008000\n9;other;red\n", (1, 2)),
        (Legend.of([1, 2], ["Forest", "Water"]), "code,name,colour\n1,water,0000FF\n7,forest,green\n", (7, 1)),
        (Legend.of([1, 2], ["#008000", "#0000ff"]), "name,colour\nwater,#0000FF\nforest,#008000\n", (1, 2)),
    ],
    ids=["by code", "by name", "by mask colour"],
)
def test_a_legend_file_restyles(tmp_path, legend, text, codes):
    (tmp_path / "a.csv").write_text(text)
    assert legend.restyled(tmp_path / "a.csv") == Legend(codes, ("forest", "water"), ("#008000", "#0000ff"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n", "needs two of the columns"),
        ("code,colour\n1,<script>\n", "not a colour"),
        ("code,name\n1.5,a\n", "whole number"),
        ("code,name\n8,a\n", "No row"),
        ("code,name\n1,a\n1,b\n", "several rows"),
    ],
)
def test_faults_in_a_legend_file_are_named(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        Legend.of([1, 2]).restyled(tmp_path / "a.csv")


def test_an_attribute_table_gives_names_and_marks_undecided(tmp_path):
    path = save_raster(tmp_path / "a.tif", np.array([[0, 7, 255, 3]], np.uint8), nodata=0)
    fields = "".join(
        f'<FieldDefn index="{n}"><Name>f{n}</Name><Type>{kind}</Type><Usage>{usage}</Usage></FieldDefn>'
        for n, (kind, usage) in enumerate([(0, 5), (2, 2)])
    )
    entries = (3, "undecided"), (5, "forêt"), (7, "water"), (255, "undecided")
    rows = "".join(f'<Row index="{n}"><F>{code}</F><F>{name}</F></Row>' for n, (code, name) in enumerate(entries))
    table = f"<GDALRasterAttributeTable>{fields}{rows}</GDALRasterAttributeTable>"
    sidecar = f'<PAMDataset><PAMRasterBand band="1">{table}</PAMRasterBand></PAMDataset>'
    (tmp_path / "a.tif.aux.xml").write_bytes(sidecar.encode())
    raster = read_class_raster(path)
    assert (raster.legend.codes, raster.legend.names) == ((3, 5, 7), ("undecided", "forêt", "water"))
    assert raster.read(Window(0, 0, 1, 5)).tolist() == [[-2, 2, -1, 0, -2]]


def test_masks_agree_in_every_form(tmp_path):
    wanted = np.zeros((40, 48), bool)
    wanted[*zip(*SQUARES, strict=True)] = True
    for source in (
        wanted,
        save_raster(tmp_path / "a.tif", wanted * np.uint8(255)),
        save_raster(tmp_path / "b.tif", np.where(wanted, 1, 9).astype(np.uint8), nodata=9),
        save_vectors(tmp_path / "a.gpkg", projected(shapely.segmentize(POLYGONS, 0.5), 4326), crs="EPSG:4326"),
    ):
        mask = pickle.loads(pickle.dumps(open_mask(source, GRID)))
        for tile in GRID.window.grow(3).tiles(11):
            assert_array_equal(mask.read(tile), np.pad(wanted, 3)[tile.within(GRID.window.grow(3))])


def test_useless_masks_are_refused(tmp_path):
    with pytest.raises(InputError, match="no pixel"):
        open_mask(np.zeros((40, 48)), GRID)
    with pytest.raises(InputError, match="no polygons"):
        open_mask(save_vectors(tmp_path / "a.gpkg", POINTS), GRID)


def test_written_points_read_back(tmp_path):
    write_points(tmp_path / "a.gpkg", *GRID.centres([1], [2]), GRID.crs, {"name": np.array(["水"])})
    features = read_vectors(tmp_path / "a.gpkg", GRID)
    assert (list(features.shapes), list(features.fields["name"])) == ([point(1, 2)], ["水"])


def test_a_mask_as_an_opaque_picture_or_as_xyz(tmp_path):
    wanted = np.tri(40, 48, dtype=np.uint8)
    picture = 255 * np.stack([wanted, wanted, wanted, np.ones_like(wanted)], axis=-1)
    for source in picture, save_raster(tmp_path / "a.xyz", wanted):
        assert_array_equal(open_mask(source, GRID).read(GRID.window), wanted)


def test_a_number_is_no_colour(tmp_path):
    (tmp_path / "a.csv").write_text("code,colour\n1,1\n")
    with pytest.raises(InputError, match="'1' is not a colour"):
        Legend.of([1]).restyled(tmp_path / "a.csv")
