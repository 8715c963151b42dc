import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import shapely
from affine import Affine
from geo.job import (
    CODES,
    CORNERS,
    GRID,
    NAMES,
    PLAIN,
    POINTS,
    POLYGONS,
    SITES,
    SQUARES,
    labelled,
    point,
    projected,
    save_raster,
    save_vectors,
    square,
)
from numpy.testing import assert_array_equal

from beliefmap.errors import InputError
from beliefmap.geo.grid import Grid
from beliefmap.geo.labels import read_labels
from beliefmap.geo.scene import open_scene

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

DENSE = np.zeros((40, 48), np.uint8)
for (row, col, _), code in zip(SITES, CODES, strict=True):
    DENSE[row : row + 4, col : col + 4] = code
NUMBERED = {place: str(DENSE[place]) for place in SQUARES}


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson", "gml"])
@pytest.mark.parametrize("crs", ["EPSG:32632", "EPSG:4326", "EPSG:3035"])
def test_formats_and_coordinate_systems(tmp_path, suffix, crs):
    assert labelled(save_vectors(tmp_path / f"a.{suffix}", projected(POLYGONS, crs), crs=crs)) == SQUARES


@pytest.mark.parametrize("inside", ["", "folder/"])
def test_zipped_shapefile(tmp_path, inside):
    save_vectors(tmp_path / "a.shp")
    with zipfile.ZipFile(tmp_path / "sites.zip", "w") as archive:
        for part in tmp_path.glob("a.*"):
            archive.write(part, inside + part.name)
    assert labelled(tmp_path / "sites.zip") == SQUARES


def test_other_archives(tmp_path):
    sites = save_vectors(tmp_path / "a.geojson")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(sites, "sites/a.geojson")
        archive.writestr("readme.txt", "Sites")
    assert labelled(tmp_path / "a.zip") == SQUARES
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.write(sites, "b.geojson")
    with pytest.raises(InputError, match=r"Unpack.*b\.geojson, sites/a\.geojson"):
        labelled(tmp_path / "a.zip")


@pytest.mark.parametrize("part", ["shx", "dbf"])
def test_a_missing_part_of_a_shapefile_is_named(tmp_path, part):
    path = save_vectors(tmp_path / "a.shp")
    path.with_suffix(f".{part}").unlink()
    with pytest.raises(InputError, match=rf"shapefile.*\.{part}"):
        labelled(path)


def test_a_geopackage_may_hold_the_image_too(tmp_path, said):
    path = save_raster(tmp_path / "a.gpkg", DENSE.astype(np.float32))
    assert labelled(path) == NUMBERED
    save_vectors(path, layer="sites")
    assert labelled(path) == SQUARES
    assert "both a raster and features" in said()


@pytest.mark.parametrize("suffix", ["kml", "kmz", "zip"])
def test_kml_with_folders_named_by_class_over_a_picture(tmp_path, suffix):
    save_raster(tmp_path / "under.png", DENSE, PLAIN)
    text = "".join(
        f"<Folder><name>{name}</name><Placemark><name>Untitled</name>"
        f"<Point><coordinates>{place.x},{place.y},0</coordinates></Point></Placemark></Folder>"
        for name, place in zip(NAMES, projected(POINTS, 4326), strict=True)
    )
    text += (
        "<GroundOverlay><name>Scan</name><Icon><href>under.png</href></Icon><LatLonBox>"
        "<north>51.452</north><south>51.44</south><east>9.01</east><west>9</west></LatLonBox></GroundOverlay>"
    )
    (tmp_path / "a.kml").write_text(f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{text}</Document></kml>')
    if suffix != "kml":
        with zipfile.ZipFile(tmp_path / f"a.{suffix}", "w") as archive:
            archive.write(tmp_path / "a.kml", "doc.kml")
    assert labelled(tmp_path / f"a.{suffix}") == CORNERS


def test_mixed_multipart_and_3d_geometry(tmp_path):
    shapes = [
        shapely.force_3d(shapely.MultiPolygon([square(0, 0, 1), square(5, 5, 1)]), 100),
        shapely.GeometryCollection(
            [shapely.MultiPoint([point(9, 9)]), shapely.LineString([point(20, 1), point(20, 3)])]
        ),
    ]
    found = labelled(save_vectors(tmp_path / "a.gpkg", shapes, {"class": ["a", "b"]}))
    assert found == {(0, 0): "a", (5, 5): "a", (9, 9): "b", (20, 1): "b", (20, 2): "b", (20, 3): "b"}


def csv(header, row, shapes=POINTS):
    return "\n".join([header, *(row.format(p=p, name=name) for p, name in zip(shapes, NAMES, strict=True))]) + "\n"


@pytest.mark.parametrize(
    "text",
    [
        csv("x,y,class", "{p.x},{p.y},{name}"),
        "\ufeff" + csv("CLASS;Y;X", "{name};{p.y};{p.x}").replace(".", ",").replace("\n", "\r\n;;\r\n\r\n"),
        csv("Easting\tNorthing\tclass", "{p.x}\t{p.y}\t{name}"),
        csv("Latitude, Longitude, class", "{p.y}, {p.x}, {name}", projected(POINTS, 4326)),
        csv("x,y,class", "{p.x},{p.y},{name}", projected(POINTS, 4326)),
        csv("WKT,class", "{p.wkt},{name}"),
        csv("class,geometry", "{name},{p.wkt}"),
        csv("x,y,class", "{p.x},{p.y},{name}") + "\nNA,NA,town\n",
        csv("class,.geo", '{name},"{{""type"":""Point"",""coordinates"":[{p.x},{p.y}]}}"', projected(POINTS, 4326)),
    ],
    ids=[
        "clean",
        "spreadsheet",
        "tabs",
        "latitude first",
        "degrees as x and y",
        "WKT",
        "geometry",
        "R",
        "Earth Engine",
    ],
)
def test_csv_forms(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert labelled(tmp_path / "a.csv") == CORNERS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"east-ish,north-ish,class\n1,2,a\n", "no columns x and y"),
        (b"x,y,class\n500005,north,a\n", "row 1 has 'north' in the column y"),
        (b'x,y,class\n500005,5699995,a\n500015,5699995,"b\n500025,5699995,c\n', "row 2 opens a quotation mark"),
        (b"x,y,class,class\n500005,5699995,a,a\n500015,5699995,b,a\n500025,5699995,b,c\n", "--field.*class_2"),
        (csv("x,y,class", "{p.y},{p.x},{name}", projected(POINTS, 4326)).encode(), "swapped"),
        ("x,y,class\n500005,5699995,forêt\n".encode("cp1252"), "UTF-8"),
        (b"x,y,class\n", "no features"),
        (b"", "is empty"),
        (csv("lon,lat,class", "{p.y},{p.x},{name}", projected(POINTS, 4326)).encode(), "swapped"),
    ],
)
def test_csv_faults_are_named(tmp_path, content, cause):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_labels(tmp_path / "a.csv", GRID)


def test_data_frames():
    pandas = pytest.importorskip("pandas")
    assert labelled(pandas.DataFrame({"geometry": POLYGONS, "class": pandas.Categorical(NAMES)})) == SQUARES
    frame = pandas.DataFrame({"x": shapely.get_x(POINTS), "y": shapely.get_y(POINTS), "class": NAMES})
    assert labelled(frame) == CORNERS
    assert labelled(pandas.concat([frame, frame["class"]], axis=1)) == CORNERS
    with pytest.raises(InputError, match="mixes geometries"):
        labelled(frame.assign(geometry=[*POINTS[1:], "lost"]))


def test_a_missing_or_wrong_crs(tmp_path, said):
    assert labelled(save_vectors(tmp_path / "a.shp", crs=None)) == SQUARES
    assert labelled(save_vectors(tmp_path / "a.geojson", crs=None)) == SQUARES
    assert "taken to be in the image's" in said()
    wrong = save_vectors(tmp_path / "a.gpkg", crs="EPSG:32633")
    with pytest.raises(InputError, match=r"do not overlap.*EPSG:32633.*EPSG:32632"):
        read_labels(wrong, GRID)
    assert labelled(wrong, crs="EPSG:32632") == SQUARES


@pytest.mark.parametrize("sign", [1, -1])
def test_labels_on_a_plain_picture(tmp_path, sign):
    drawn = replace(PLAIN, transform=Affine.scale(1, sign))
    shapes = [square(row, col, grid=drawn) for row, col, _ in SITES]
    assert labelled(save_vectors(tmp_path / "a.geojson", shapes, crs=None), PLAIN) == SQUARES


def test_an_image_that_lacks_its_crs_is_blamed(tmp_path):
    path = save_vectors(tmp_path / "a.gpkg", projected(POLYGONS, 4326), crs="EPSG:4326")
    with pytest.raises(InputError, match="image has no CRS: set it with --crs"):
        labelled(path, replace(GRID, crs=None))


def test_real_coordinates_on_a_plain_picture_are_refused(tmp_path):
    path = save_vectors(tmp_path / "a.gpkg", projected(POLYGONS, 4326), crs="EPSG:4326")
    with pytest.raises(InputError, match="not georeferenced"):
        read_labels(path, replace(PLAIN, height=100))


def test_damaged_files_are_refused(tmp_path):
    for name in "a.gpkg", "a.geojson", "a.shp", "b.dbf":
        path = save_vectors((tmp_path / name).with_suffix(".shp") if name == "b.dbf" else tmp_path / name)
        whole = (tmp_path / name).read_bytes()
        (tmp_path / name).write_bytes(whole[: len(whole) // 2])
        with pytest.raises(InputError, match="damaged"):
            read_labels(path, GRID)


def test_layers_and_fields_are_never_guessed(tmp_path, said):
    path = save_vectors(tmp_path / "a.gpkg", fields={"class": NAMES, "class_2010": ["a", "b"] * 3}, layer="old")
    with pytest.raises(InputError, match=r"--field.*class \(forest.*class_2010"):
        read_labels(path, GRID)
    with pytest.raises(InputError, match=r"no field 'klass'.*class, class_2010"):
        read_labels(path, GRID, field="klass")
    save_vectors(path, fields={"id": range(6), "area": [0.5] * 6, "what": NAMES}, layer="new")
    with pytest.raises(InputError, match="several layers: old, new"):
        read_labels(path, GRID)
    assert labelled(path, layer="new") == labelled(path, layer="old", field="CLASS") == SQUARES
    assert "from the field 'what'" in said()


@pytest.mark.parametrize("field", [None, "code", "name"])
@pytest.mark.parametrize("spell", [int, float, "{}.0".format])
def test_codes_and_names_survive(tmp_path, field, spell):
    fields = {"code": [spell(code) for code in [523, 0, 111] * 2], "name": ["forêt", "水", "=1+1"] * 2}
    legend = read_labels(save_vectors(tmp_path / "a.gpkg", fields=fields), GRID, field=field).legend
    assert (legend.codes, legend.names) == ((0, 111, 523), ("水", "=1+1", "forêt"))


def test_class_order_and_sample_owe_nothing_to_names(tmp_path):
    first, second = (
        read_labels(save_vectors(tmp_path / "a.gpkg", fields={"class": list(names * 2)}), GRID, pixels_per_class=9)
        for names in ("abc", "zyx")
    )
    assert_array_equal([first.rows, first.cols, first.classes], [second.rows, second.cols, second.classes])


def test_spellings_merge_but_two_names_for_a_code_do_not(tmp_path):
    path = save_vectors(tmp_path / "a.gpkg", fields={"code": CODES, "name": [*NAMES[:3], " Forest ", *NAMES[4:]]})
    assert labelled(path, field="name") == labelled(path, field="code") == SQUARES
    save_vectors(path, fields={"code": CODES, "name": [*NAMES[:3], "scrub", *NAMES[4:]]})
    with pytest.raises(InputError, match=r"code 1 has two names: 'forest' \(features 1\) and 'scrub' \(features 4\)"):
        read_labels(path, GRID, field="code")


def test_names_of_sites_are_not_names_of_classes(tmp_path):
    path = save_vectors(tmp_path / "a.gpkg", fields={"code": CODES, "name": [f"site {n}" for n in range(6)]})
    assert labelled(path, field="code") == NUMBERED


def test_faulty_features_are_repaired_or_left_out_and_counted(tmp_path, said):
    a, b, c, d, _ = square(10, 10, 8).exterior.coords
    extra = [
        None,
        square(36, 0),
        square(0.1, 40.1, 0.2),
        square(2, 2, 1),
        square(3, 3, 1),
        shapely.Polygon([a, c, b, d]),
    ]
    names = ["town", None, "town", "water", "forest", "bow"]
    found = labelled(save_vectors(tmp_path / "a.gpkg", POLYGONS + extra, {"class": NAMES + names}))
    expected = {place: name for place, name in SQUARES.items() if place != (2, 2)} | {(0, 40): "town"}
    assert {place: name for place, name in found.items() if name != "bow"} == expected
    assert 24 <= list(found.values()).count("bow") <= 40
    for count in "no geometry: 1", "no class: 1", "1 invalid", "1 polygons cover no", "1 pixels that two classes":
        assert count in said()


def test_a_class_in_a_gap_is_not_lost_silently(tmp_path, said):
    path = save_vectors(tmp_path / "a.gpkg")
    labels = read_labels(path, GRID, usable=lambda window: np.indices(window.shape)[1] + window.col < 30)
    assert (labels.legend.names, labels.pixel_counts.tolist()) == (("forest", "water"), [32, 32])
    assert "class town is left out" in said()
    with pytest.raises(InputError, match="96 lie where the image has no data"):
        read_labels(path, GRID, usable=lambda window: np.zeros(window.shape, bool))


def test_one_class_with_one_site_is_read_and_others_can_be_ignored(tmp_path):
    labels = read_labels(save_vectors(tmp_path / "a.gpkg", POLYGONS[:2], {"class": NAMES[:2]}), GRID, ignore=["Water"])
    assert (labels.legend.names, labels.site_names) == (("forest",), ("1",))


def test_the_limit_on_classes(tmp_path):
    def read(count):
        points = [point(*divmod(n, 48)) for n in range(count)]
        return read_labels(save_vectors(tmp_path / "a.gpkg", points, {"code": range(1, count + 1)}), GRID).legend

    assert len(set(read(255).colours)) == 255
    with pytest.raises(InputError, match="limit is 255"):
        read(256)


def test_millions_of_pixels_are_sampled_evenly_over_sites(tmp_path):
    grid = Grid(1600, 1600, GRID.transform, GRID.crs)
    shapes = [square(0, 0, 1400), square(1450, 0, 100), square(1450, 200, 10)]
    labels = read_labels(save_vectors(tmp_path / "a.gpkg", shapes, {"class": ["a"] * 3}), grid, pixels_per_class=1100)
    assert labels.pixel_counts.tolist() == [1400**2 + 100**2 + 10**2]
    assert np.bincount(labels.sites).tolist() == [500, 500, 100]
    assert abs(labels.rows[labels.sites == 0].mean() - 700) < 60


def test_label_rasters(tmp_path):
    fine = replace(GRID, transform=GRID.transform @ Affine.scale(0.5))
    for source in (
        save_raster(tmp_path / "tagged.tif", DENSE, nodata=0),
        save_raster(tmp_path / "fine.tif", DENSE.repeat(2, 0).repeat(2, 1), fine, nodata=0),
        save_raster(tmp_path / "float.tif", np.where(DENSE, DENSE, np.nan)),
        save_raster(tmp_path / "plain.png", DENSE, PLAIN),
        DENSE,
        np.where(DENSE, DENSE, np.uint16(65535)),
    ):
        assert labelled(source) == NUMBERED
    assert read_labels(DENSE, GRID, ignore=["none"]).legend.codes == (0, 1, 2, 3)
    assert read_labels(DENSE, GRID, ignore=[0, "2"]).legend.codes == (1, 3)
    with pytest.raises(InputError, match="not class codes"):
        read_labels(DENSE / 2, GRID)


def test_a_blank_value_beside_nodata_is_pointed_out(said):
    assert read_labels(np.ma.masked_equal(DENSE, 3), GRID, field="class").legend.codes == (0, 1, 2)
    assert "give --ignore 0" in said()
    assert "--field and --labels-layer have no effect" in said()


def test_colour_masks(tmp_path):
    palette = np.array([(155, 155, 155), (0, 128, 0), (0, 0, 255), (255, 0, 0)], np.uint8)
    colours = {"forest": "#008000", "water": "#0000ff", "town": "#ff0000"}
    rgb = save_raster(tmp_path / "rgb.png", palette[DENSE].transpose(2, 0, 1), PLAIN)
    assert labelled(rgb, ignore=["#9B9B9B"]) == {place: colours[name] for place, name in SQUARES.items()}
    table = dict(enumerate(map(tuple, palette)))
    paletted = save_raster(tmp_path / "p.png", DENSE, PLAIN, edit=lambda file: file.write_colormap(1, table))
    assert read_labels(paletted, GRID, ignore=["#9b9b9b"]).legend.colours == tuple(colours.values())
    with pytest.raises(InputError, match="JPEG"):
        read_labels(save_raster(tmp_path / "a.jpg", palette[DENSE].transpose(2, 0, 1), PLAIN), GRID)


def test_geojson_may_mix_numbers_and_text(tmp_path):
    path = save_vectors(tmp_path / "a.geojson", fields={"class": CODES})
    content = json.loads(path.read_text())
    content["features"][0]["properties"]["class"] = "1"
    path.write_text(json.dumps(content))
    assert labelled(path) == NUMBERED


@pytest.mark.parametrize(
    ("image", "labels", "classes"),
    [
        ("extra/amazon-s2/sen2.tif", "extra/amazon-s2/trainingPolygons_sen2.gpkg", 4),
        ("extra/amazon-tm/lsat.tif", "extra/amazon-tm/trainingPolygons_lsat.gpkg", 4),
        ("extra/leipzig/leipzig_raster.tif", "extra/leipzig/leipzig_points.gpkg", 4),
        ("extra/dubai-photo/photo.jpg", "extra/dubai-photo/mask.png", 6),
        ("scenes/raleigh/lsat7_2000_70.tif", "scenes/raleigh/landsat96_points.shp", 7),
    ],
)
def test_real_labels_need_no_options(real_data, image, labels, classes):
    assert len(read_labels(real_data / labels, open_scene(real_data / image).grid).legend) == classes


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson"])
def test_folders_with_odd_names(tmp_path, suffix):
    (tmp_path / "plain").mkdir()
    save_vectors(tmp_path / "plain" / f"a.{suffix}", projected(POLYGONS, 3035), crs="EPSG:3035")
    folder = (tmp_path / "plain").rename(tmp_path / "!données #1")
    (folder / "a.csv").write_text(csv("x,y,class", "{p.x},{p.y},\a{name}"))
    assert labelled(folder / f"a.{suffix}") == SQUARES
    assert labelled(folder / "a.csv") == CORNERS


@pytest.mark.parametrize(("classes", "kept"), [(25, 8), (50, 2), (200, 1)])
def test_many_classes_get_fewer_pixels_each(classes, kept):
    codes = np.arange(GRID.height * GRID.width).reshape(GRID.window.shape) % classes + 1
    assert set(np.bincount(read_labels(codes, GRID, pixels_per_class=8).classes)) == {kept}
