import html
import io
import json

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

from beliefmap import InputError, Result
from beliefmap.report.text import Table

CLASSES = [[0, 0, 1], [1, -1, -2]]


def test_layers_are_masked_arrays_in_the_users_codes(make_result):
    result = Result(make_result(CLASSES, codes=[0, 312], probabilities=True))
    assert result.classes.tolist() == [[0, 0, 312], [312, result.legend.undecided, None]]
    assert result.doubt.tolist() == [[1, 1, 1], [1, 1, None]]
    for name, value in {
        "confidence": 0.8,
        "belief": 0.4,
        "plausibility": 0.9,
        "ignorance": 0.2,
        "conflict": 0.2,
    }.items():
        assert getattr(result, name).compressed() == pytest.approx([value] * 5)
    assert result.probabilities[:, 0, 0].tolist() == pytest.approx([0.8, 0.2])


def test_xarray_is_georeferenced(make_result):
    pytest.importorskip("rioxarray")
    result = make_result(CLASSES, probabilities=True)
    dataset = result.to_xarray()
    assert dataset.classes.rio.crs == result.grid.crs
    assert dataset.classes.rio.nodata == result.legend.nodata
    assert dataset.classes.sel(x=500_075, y=3_999_985) == 2
    assert np.isnan(dataset.confidence[1, 2])
    assert dataset.probabilities.sel({"class": "water"})[0, 0] == pytest.approx(0.2)


def test_plot_draws_each_class_in_its_place_with_a_legend(make_result):
    result = make_result(CLASSES, ["_forest", r"$\water$"])
    figure = Figure()
    axes = result.plot(ax=figure.add_subplot())
    figure.savefig(png := io.BytesIO())
    drawn = matplotlib.image.imread(io.BytesIO(png.getvalue()))
    col, row = axes.transData.transform((500_075, 3_999_985)).astype(int)
    assert matplotlib.colors.to_hex(drawn[-row, col]) == result.legend.colours[1]
    assert [label.get_text() for label in axes.get_legend().get_texts()] == [*result.legend.names, "undecided"]
    assert result.plot("ignorance", Figure().add_subplot()).images[0].colorbar.vmax == 1


def test_it_shows_itself_in_a_terminal_and_a_notebook(make_result):
    result = make_result(CLASSES)
    assert [line.split() for line in repr(result).splitlines()[-2:]] == [
        ["water", "2", "2", "0.18"],
        ["(undecided)", "255", "1", "–"],
    ]
    assert (result.folder / "report.html").read_text("utf-8") in html.unescape(result._repr_html_())


def test_what_is_absent_is_refused(make_result):
    result = make_result(CLASSES)
    with pytest.raises(InputError, match="no probabilities"):
        _ = result.probabilities
    with pytest.raises(InputError, match="Choose from classes"):
        result.plot("image")
    for text, message in [("{", "damaged"), ("[]", "not written by beliefmap")]:
        (result.folder / "report.json").write_text(text)
        with pytest.raises(InputError, match=message):
            Result(result)
    (result.folder / "report.json").unlink()
    with pytest.raises(InputError, match="not a finished result"):
        Result(result)


def test_tables_line_up_and_keep_users_text_as_text(capsys):
    print(Table("Title", ["Class", "Sites"], [["[red]\x1b", 5], ["森林", 12]]), end="\n\n")
    print(Table.of_confusion("Confusion", ["a"], ["a", "undecided"], np.array([[1200, 3]])))
    lines = capsys.readouterr().out.splitlines()
    assert lines[3:5] == ["  [red]       5", "  森林       12"]
    assert (lines[7].split(), lines[9].split()) == (["a", "undecided"], ["a", "1,200", "3"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"classes": []}, "report.classes is missing"),
        ({"classes": [{"code": 1}]}, r"report.classes\[0\].name is missing"),
        ({"undecided": 3}, "report.undecided has a wrong value"),
        ({"inputs": [None]}, r"report.inputs\[0\] has a wrong value"),
    ],
)
def test_a_record_of_the_wrong_form_is_refused(make_result, change, cause):
    result = make_result(CLASSES)
    (result.folder / "report.json").write_text(json.dumps(result.report | change))
    with pytest.raises(InputError, match=cause):
        Result(result)
