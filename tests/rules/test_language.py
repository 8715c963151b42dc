import contextlib
import re
import textwrap
from pathlib import Path

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from beliefmap.errors import InputError
from beliefmap.rules import parse_rules, read_rules

LOCATED = r"^test\.rules, line \d+, column \d+: .+\n    .*\n +\^$"


@pytest.fixture
def park(land):
    land.dem(land.x - 499_000)
    land.sources["soil"] = land.raster(np.ones((64, 64)))
    land.vector("rivers", shapely.LineString([(499_000, 4_999_000), (500_000, 4_999_500)]))
    return land


def test_the_manuals_example_parses():
    manual = (Path(__file__).parents[2] / "docs" / "rules.md").read_text(encoding="utf-8")
    book = parse_rules(textwrap.dedent(re.search(r"    # What.*?reserve\n", manual, re.DOTALL)[0]))
    assert [[len(premises) for premises in rule.conjunctions] for rule in book.rules] == [[1], [2], [1, 1], [2], [3]]
    names = {name.key for rule in book.rules for name in rule.names}
    assert names - {"elevation", "slope", "ndvi"} == {"rivers", "soil", "villages", "reserve"}


def test_the_zion_rules_parse(real_data):
    assert len(parse_rules(read_rules(real_data / "scenes" / "zion" / "zion.rules")).rules) == 8


def test_only_what_rules_use_is_needed():
    book = parse_rules("let a = slope * soil\nlet b = band1 / Depth\nwater: often b above 1")
    assert [name.key for let in book.lets for name in let.names] == ["band1", "depth"]


@pytest.mark.parametrize("premise", ["elevation above 5", "facing north", "on valley", "steep above 1", "red above 1"])
def test_rules_know_whether_they_need_the_terrain(land, premise):
    land.dem(land.bands[0])
    assert land.bind(f"let steep = slope * 2\nwater: often {premise}").needs_terrain == ("red" not in premise)


def test_a_file_from_windows_in_any_case(tmp_path, park):
    path = tmp_path / "windows.rules"
    path.write_bytes("\ufeff# é\r\n\r\nWATER :\tNEVER Slope ABOVE\xa05° ± 2 # steep\r\n".encode())
    rules = park.bind(read_rules(path))
    assert [(rule.line, rule.text) for rule in rules.rules] == [(3, "WATER :\tNEVER Slope ABOVE\xa05° ± 2")]
    np.testing.assert_array_equal(park.realise(rules)[0], -park.certainty("slope above 5 deg +- 2"))
    path.write_bytes("forêt: often on ridge".encode("utf-16"))
    with pytest.raises(InputError, match="UTF-8"):
        read_rules(path)
    with pytest.raises(InputError, match="Cannot read"):
        read_rules(tmp_path / "absent")


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ("FORE\u0302T", (1,)),
        ("312, water", (2, 0)),
        ('"Dry  Pasture", जंगल', (2, 3)),
        ("dry pasture , “water”, 1", (2, 0)),
    ],
)
def test_classes_by_name_or_code(land, labels, classes):
    assert land.bind(f"{labels}: often red above 1").rules[0].classes == classes


def test_names_may_start_like_keywords_or_be_in_any_script(land):
    land.bands[0] = 2
    text = 'let north_1 = red\nlet नमी = north_1\nlet "in" = नमी\nlet inland = "in"\nwater: always inland above 1'
    assert (land.realise(land.bind(text)) == 1).all()


@pytest.mark.parametrize(
    ("line", "at", "said"),
    [
        ("water never slope above 5", "", "class: frequency condition"),
        ("ratio = band1 / band2", "", "starts with `let`"),
        ("water: often (on ridge or on flat)", "(", "no brackets"),
        ("water: slope above 5", "slope", "frequency word"),
        ("water: oftn slope above 5", "oftn", "Did you mean `often`"),
        ("water: often slope abov 5", "abov", "Did you mean `above`"),
        ("water: often slope > 5", ">", "in words"),
        ("water: often slope above", "", "the line ends"),
        ("water: often slope above 5 and", "", "frequency word"),
        ("water: often slope above 5 miles", "miles", "a unit"),
        ("water: often red above 0,5", ",5", "decimal point"),
        ("water: often elevation above 1 600 m", "600", "thousands"),
        ("water: often on vally", "vally", "Did you mean `valley`"),
        ("water: often facing nort", "nort", "Did you mean `north`"),
        ("water: NEVER on ridge or never on valley", "never", "never A and never B"),
        ("watre: often on flat", "watre", "Did you mean `water`"),
        ("water: often elevaton above 5", "elevaton", "Did you mean `elevation`"),
        ("water: often within 5 of river", "river", "Did you mean `rivers`"),
        ("water: often b2 above 5", "b2", "not a band"),
        ("water: often band3 above 5", "band3", "band1 to band2"),
        ("water: often slope above 5 m", "5", "deg or %"),
        ("water: often slope above 95", "95", "between 0 and 90"),
        ("water: often elevation above 5 deg", "5", "m, km or ft"),
        ("water: often elevation above 5 m +- 2 %", "2", "m, km or ft"),
        ("water: often elevation above 1600 km", "1600", "No land"),
        ("water: often elevation from 9 to 5", "9", "lower value"),
        ("water: often elevation above 5 +- -2", "-2", "negative"),
        ("water: often red above 5 %", "5", "bare number"),
        ("water: often red above 1e99", "1e99", "too large"),
        ("water: often slope is 5", "slope", "codes"),
        ("water: often within 5 deg of rivers", "5", "m, km or ft"),
        ("water: often within 5000 km of rivers", "5000", "1000 km"),
        ("water: often within 5 m of soil", "soil", "is a raster"),
        ("water: often rivers above 5", "rivers", "is a vector layer"),
        ("water: often in rivers", "rivers", "no polygons"),
        ("let z = z + 1", "z + 1", "above it"),
        ("let slope = 1", "slope", "already"),
        ("let a = (1 + 2", "", "`)`"),
        ("let a = __import__('os')", "(", "Expected"),
    ],
)
def test_a_mistake_is_located_and_explained(park, line, at, said):
    with pytest.raises(InputError, match=LOCATED) as caught:
        park.bind(f"water: often on flat\n{line}")
    column = line.index(at) + 1 if at else len(line) + 1
    assert f"line 2, column {column}:" in str(caught.value)
    assert said in str(caught.value)
    assert line in str(caught.value)


def test_missing_context_is_named(make_land):
    land = make_land(crs=None)
    with pytest.raises(InputError, match="--dem"):
        land.certainty("on ridge")
    land.dem(land.x - 499_000)
    assert land.certainty("elevation above 1000").max() == 1
    for condition in ("slope above 3", "facing north", "within 5 m of rivers"):
        with pytest.raises(InputError, match="no CRS"):
            land.certainty(condition)


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("#\n" * 100_001, "200,000 characters"),
        ("let a = " + "1+" * 3000 + "1", "4000 characters"),
        ("let a = " + "(" * 33 + "1" + ")" * 33, "32 deep"),
        ("a: " + " and ".join(["often on flat"] * 33), "32 premises"),
        ("a: often on flat\n" * 1001, "1000 rules"),
        ("".join(f"let a{n} = 1\n" for n in range(201)), "200 `let`"),
        ("# nothing", "no rules"),
    ],
    ids=lambda text: text[:16],
)
def test_limits_are_named(text, limit):
    with pytest.raises(InputError, match=limit):
        parse_rules(text)


def test_long_formulas_and_doubling_chains_of_lets_are_cheap(land):
    land.bands[0] = 1
    lets = "".join(f"let a{n + 1} = (a{n} + a{n}) / 2\n" for n in range(190))
    text = f"let a0 = {'-' * 1500}red{'+0' * 1000}\n{lets}water: always a190 from 0.9 to 1.1"
    assert (land.realise(land.bind(text)) == 1).all()


KEYWORDS = "let never often not and or above below from to is on in of within facing north ridge İs frequentlY ſeldom"
OTHERS = ': , = ( ) + - * / +- # " \n water slope elevation red band1 soil rivers 0 5 1e30 .5 m km ft deg %'
WORDS = f"{KEYWORDS} {OTHERS}".split(" ")
NUMBER = st.sampled_from(["0", "5", "-5", "90", "1e-40", "1e29", "0.5"])
QUANTITY = st.tuples(NUMBER, st.sampled_from(["", "", "", "m", "km", "%", "deg"])).map(" ".join)
NAME = st.sampled_from(["slope", "elevation", "red", "soil", "rivers"])
SHAPES = ["{n} above {a}", "{n} from {a} to {b}", "{n} below {a} +- {b}", "{n} is {a}, {b}", "facing east +- {a}"]
SHAPES += ["within {a} of rivers +- {b}", "west of rivers within {a}", "in {n} +- {a}"]


@settings(max_examples=400)
@given(
    st.text() | st.lists(st.sampled_from(WORDS) | st.text(max_size=2)).map(" ".join),
    st.sampled_from(["", "a: ", "let a = ", "a: often "]),
)
def test_any_text_gives_rules_or_a_located_error(text, opening):
    try:
        assert parse_rules(opening + text, "test.rules").rules
    except InputError as error:
        assert re.match(LOCATED, str(error))
        assert str(error).replace("\n", "").isprintable()


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_premise_is_refused_or_gives_certainties(park):
    @settings(max_examples=150)
    @given(st.sampled_from(SHAPES), NAME, QUANTITY, QUANTITY)
    def check(shape, name, first, second):
        with contextlib.suppress(InputError):
            assert (np.abs(park.certainty(shape.format(n=name, a=first, b=second))) <= 1).all()

    check()
