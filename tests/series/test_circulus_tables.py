"""Tables of circuli in each layout, and those that must be refused."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sclerobench.core.errors import InputError
from sclerobench.datasets.tables import read_table
from sclerobench.tasks.series.circulus_tables import lengths_and_sites, read_lines
from sclerobench.tasks.series.readers import read_truth


def truth(text, **columns):
    Path("t.csv").write_text(text)
    return read_truth(Path("t.csv"), None, columns)


def lines(text):
    Path("t.csv").write_text(text)
    return read_lines(read_table(Path("t.csv")), None, marks=True, truth=True)


@pytest.mark.parametrize(
    "text",
    [
        "id,annulus_1,c1,c2,c3,c4,c5,c6\na,3,1,3,4.5,7,8,NaN\n",
        "Fish ID;Annulus 1;C5;C4;C3;C2;C1;C6\na;3;8;7;4,5;3;1;NA\n",
        "id,annulus_distance_1,w1,w2,w3,w4,w5,w6\na,4.5,1,2,1.5,2.5,1,0\n",
        "id,z1,w1,z2,w2,z3,w3,z4,w4,z5,w5\na,1,1,1,2,1,1.5,P,2.5,,1\n",
        "id,distance,annulus\na,8,0\na,7,0\na,4.5,1\na,3,0\na,3,0\na,1,0\nMean,4,\n",
        "id,circulus,width,zone\na,2,2,1\na,1,1,1\na,3,1.5,1\na,5,1,\na,4,2.5,\n",
        "id,annulus_1,w0,w1,w2,w3,w4,w5\na,3,1,2,1.5,2.5,1,-99\n",
        "id,annulus_1,w1,w2,w3,w4,w5,w6,w7\na,3,1,2,1.5,2.5,1,999,999\n",
        "id,annulus_1,c0,c1,c2,c3,c4,c5,c6\na,3,0,1,3,4.5,7,8,.\n",
        "id,annulus_1,c1,c2,c3,c4,c5,c6,c7\na,3,1,3,4.5,7,8,8,8\n",
        "id,circulus,distance,annulus\na,c0,0,\na,c1,1,\nA,c2,3,\na,c3,4.5,1\na,c4,7,\na,c5,8,\n",
    ],
)
def test_every_layout_gives_the_same_fish(text):
    series = truth(text)
    assert (series.samples[0].id, series.positions) == ("a", ((1, 3, 4.5, 7, 8),))
    assert (series.ageings[0].annuli, series.ageings[0].winters) == ((4.5,), 1)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("id,circulus,distance\na,1,1\na,2,2\na,3,3\na,4,0.4\na,5,5\na,6,6", "4 is not beyond"),
        ("id,circulus,distance\na,1,1\na,2,2\na,3,\na,4,4\na,5,5", "3 is empty"),
        ("id,width\n" + "a,1\n" * 5 + "b,1\n" * 5 + "a,1\n" * 5, "used again on line 12"),
        ("id,circulus,distance\n" + "a,1,1\na,2,2\na,3,3\na,4,4\n" * 2, "number twice"),
    ],
)
def test_a_slip_in_a_long_table_is_not_sorted_or_added_away(text, fault):
    assert fault in lines(text).lines[0].fault


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(st.integers(1, 99), min_size=4, max_size=9), min_size=1, max_size=4))
def test_long_widths_and_wide_positions_agree(fish):
    long = "".join(f"f{i},1,{width}\n" for i, widths in enumerate(fish) for width in widths)
    wide = "".join(f"f{i},1,{','.join(map(str, np.cumsum(x)))}\n" for i, x in enumerate(fish))
    header = ",".join(f"c{number}" for number in range(1, 10))
    expected = tuple(tuple(np.cumsum(widths)) for widths in fish)
    assert truth(f"id,age,{header}\n{wide}").positions == expected
    if any(np.any(np.diff(widths) < 0) for widths in fish):
        assert truth(f"id,age,width\n{long}").positions == expected


def test_the_user_names_a_run_of_columns_by_its_first():
    text = "tag,M1_c,M2_c,FL,D1,D2,D3,D4\nx,2,4,510,3,2,4,1\n"
    series = truth(text, id="tag", width="D1", annulus="M1_c", length="FL")
    assert (series.ageings[0].annuli, series.lengths) == ((5, 10), (510,))


def test_a_length_that_differs_within_one_scale_is_left_out_there_only():
    rows = [f"{name},1,{x},{500 + x * (name == 'c')}" for name in "abc" for x in range(1, 5)]
    series = truth("\n".join(["id,age,distance,length", *rows]))
    assert series.lengths == (500, 500, None)
    assert "'length' differs within 1 scale" in series.notices[0]


def test_sscds_transects_belong_to_one_scale():
    rows = "".join(f"Esk_7_{angle},{x},{x - 1}\n" for angle in (0, 90) for x in (5, 9, 14, 20))
    found = lines("img_id,x_center,spacing_px\n" + rows)
    assert [(line.scale, line.transect) for line in found.lines] == [
        ("Esk_7", "0"),
        ("Esk_7", "90"),
    ]
    assert (found.unit, found.lines[0].circuli.positions.tolist()) == ("px", [5, 9, 14, 20])


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        ("b,1,2,1,2,2,4", "circulus 3 is not beyond the one before"),
        ("b,1,2,1,,3,4", "circulus 2 is empty"),
        ("b,1,2,1,2,,", "it has 2 circuli"),
        ("b,1,7,1,2,3,4", "not the number of one of its circuli"),
        ("b,3,2,1,2,3,4", "it has 1 annulus, but its age is 3"),
        ("b,1.5,2,1,2,3,4", "not a whole number"),
        ("b,1,2,1,2,3,4\nb,1,2,1,2,3,5", "its id is on line 5 too"),
    ],
)
def test_a_faulty_row_is_named_and_spoils_no_other(row, fault):
    series = truth(f"id,age,annulus1,c1,c2,c3,c4\na,1,2,1,2,3,4\nc,1,2,1,2,3,4\n{row}\n")
    assert [sample.id for sample in series.samples] == ["a", "c"]
    assert "line 4" in series.notices[0]
    assert fault in series.notices[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,age,c1,c2,c3,c4\na,1,5,2,3,1\n", "--column width=c1"),
        ("id,age,distance\na,1,5\na,1,2\na,1,3\na,1,1\na,1,4\n", "--column width=distance"),
        ("id,age,circulus,distance\na,1,1,5\na,1,2,2\na,1,3,3\n", "--column width=distance"),
        ("id,age,c1,c2,c4,c5\na,1,1,2,3,4\n", "no number missing"),
        ("id,age,c1,c2,c3,c4\na,1,1,2,x,4\n", "line 2, 'c3'"),
        ("id,age,c1,c2,pos1,pos2\na,1,1,2,3,4\n", "mean the same"),
        ("id,age,radius_um,c1_mm,c2,c3,c4\na,1,4000,1,2,3,4\n", "in mm and um"),
        ("id,c1,c2,c3,c4\na,1,2,3,4\n", "no ages or annuli"),
        ("id,age,weight\na,1,2\n", "lists no circuli"),
        ("name,age,distance\na,1,2\n", "--column id=HEADING"),
        ("id,age,width\n" + "".join(f"a,1,{x}\n" for x in range(1, 20)), "--column position=width"),
        ("id,age,distance\n" + "".join(f"a,1,{x}\n" for x in [*range(1, 9)] * 2), "'transect'"),
    ],
)
def test_what_would_need_a_guess_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        truth(text)


def test_empty_annuli_mean_none_only_at_age_0():
    series = truth("id,age,annulus1,c1,c2,c3,c4\na,0,,1,2,3,4\nb,2,,1,2,3,4\nc,,,1,2,3,4\n")
    assert [(each.annuli, each.winters) for each in series.ageings] == [((), 0), (None, 2)]
    assert "1 scale with no age: c" in series.notices[0]


def test_the_published_sets(shared):
    salmon = read_truth(shared / "data/salmon-carlin-circuli", "carlin-circuli", None)
    test = [
        x for x, fish in zip(salmon.ageings, salmon.samples, strict=True) if fish.split == "test"
    ]
    assert Counter(len(each.annuli) for each in test) == {1: 294, 2: 120}
    assert {name for sample in salmon.samples for name in sample.strata} == {"year"}
    coho = read_truth(shared / "data/coho-known-age", "coho-widths", None)
    assert set(coho.sites) == {"BR", "HS"}
    assert all(len(each.annuli) == each.age for each in coho.ageings)


def test_codes_for_no_length_and_no_age_are_not_taken_for_values():
    rows = "a,612,2,1,2,3,4\nb,9999,99,1,2,3,4\n"
    first, second = lines("id,length,age,c1,c2,c3,c4\n" + rows).lines
    found = lengths_and_sites([first.sample, second.sample], None, Path("t.csv"))
    assert [length for length, _ in found.values()] == [612, None]
    assert first.fault is None
    assert "code for no age" in second.fault
