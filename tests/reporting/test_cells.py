"""The ratings, groups and words that the report reads from the user's cells."""

import json

import pandas as pd
import pytest
from reviews import group_sizes, predicted, report_case

import absc
from absc.reporting.group_names import name_groups
from absc.reporting.ratings import read_ratings


def ratings(*cells):
    return read_ratings({cell: f"line {line}" for line, cell in enumerate(cells, 1)})


def groups(*cells, order=None):
    return name_groups(cells, {cell: f"line {cells.index(cell) + 1}" for cell in cells}, order)


@pytest.mark.parametrize(
    "cell",
    [
        *("4", "4.0", "4,0", "4/5", "4 stars", "4-Star", "4.0 out of 5 stars", "Rated 4 out of 5", "★★★★☆", "⭐️" * 4),
        *("FOUR", "four stars", "Four out of five", "4 - Satisfied", "4 (Good)", "4. Good", "Good (4)", "4.00E+00"),
    ],
)
def test_a_rating_is_read_as_people_write_it(cell):
    assert ratings(cell, "N/A", "STAR_RATING_UNSPECIFIED").of_cell == {cell: 4}


@pytest.mark.parametrize("cell", ["Good", "4 - 5", "04-May", "5-Apr", "04. Mai", "1,234", "no one"])
def test_what_is_no_rating_is_refused(cell):
    with pytest.raises(ValueError, match=r"line 2: the rating .* is no number"):
        ratings("4,5", cell)


def test_the_points_of_a_likert_scale_are_their_numbers(tmp_path):
    table, _ = report_case("likert_ratings.csv", tmp_path, "--rating_column", "satisfaction")
    assert {row["aspect"]: row["complaint_stars"] for row in table} == {"wait": "1.0", "doctor": "4.0", "room": "5.0"}
    assert ratings("FIVE", "4,5").of_cell == {"FIVE": 5, "4,5": 4.5}


def test_ratings_on_several_scales_are_averaged_out_of_five(tmp_path):
    [shower], page = report_case("mixed_scales.csv", tmp_path, "--rating_column", "rating")
    assert (page["stars"], page["scale"], shower["complaint_stars"]) == (3.0, 5, "3.0")
    assert page["notes"] == ["The ratings are out of 5 and out of 10, so all are converted to a scale of 5."]


def test_a_bare_rating_has_the_only_scale_that_it_fits():
    assert ratings("8/10", "3") == ({"8/10": 8, "3": 3}, 10, ())
    assert ratings("2/5", "8/10", "9").of_cell["9"] == 4.5
    with pytest.raises(ValueError, match="line 3: the rating '4' could be 4/5 or 4/10"):
        ratings("2/5", "8/10", "4")
    with pytest.raises(ValueError, match="line 2: the rating '8' is above 5"):
        ratings("2/5", "8")


@pytest.mark.parametrize(
    ("name", "column", "sizes"),
    [
        ("group_spellings.csv", "branch", {"Leeds": 3, "(blank)": 2}),
        ("group_slash_dates.csv", "visit", {"2024-03": 2, "2024-04": 1}),
    ],
)
def test_spellings_of_a_group_are_one_and_days_are_months(tmp_path, name, column, sizes):
    _, page = report_case(name, tmp_path, "--group_by", column)
    assert group_sizes(page) == sizes


def test_a_group_has_its_most_common_spelling_and_codes_stay_as_they_are():
    assert groups("ios", "iOS", "ios", "\uff49\uff4f\uff53", "LEEDS", "Leeds") == ["ios"] * 4 + ["Leeds"] * 2
    assert set(groups("31-May-18", "May 31, 2018", "31 May 2018 10:00", "31.05.2018", "2018/5/31")) == {"2018-05"}
    for code in ("1.2.10", "24.10.15", "12 pack 24", "10 May 2018 launch", "NA", "None", "20240305"):
        assert groups(code) == [code]


def test_a_group_of_days_that_leave_their_order_open_asks_for_it():
    frame = pd.DataFrame(predicted(1, [("tea", "negative", "cold")], visit="05/06/2018"))
    with pytest.raises(ValueError, match=r'row 1: .* `date_order="dmy"` or `date_order="mdy"`'):
        absc.report(frame, group_by="visit")
    assert absc.report(frame, group_by="visit", date_order="dmy").table["visit"].tolist() == ["(all)", "2018-06"]


def test_words_that_differ_in_invisible_marks_are_one_aspect(tmp_path):
    [battery], page = report_case("invisible_marks.csv", tmp_path)
    assert (battery["aspect"], battery["mentions"], battery["spellings"]) == ("battery", "6", "battery")
    assert json.dumps(page | {"texts": None}, ensure_ascii=False).isascii()


def test_accents_that_are_stored_apart_are_composed():
    rows = predicted(1, [("cafe\u0301", "negative", "cold")], shop="Zu\u0308rich")
    table = absc.report(pd.DataFrame(rows), group_by="shop").table
    assert table.loc[1, ["shop", "aspect"]].tolist() == ["Z\u00fcrich", "caf\u00e9"]


def test_invisible_marks_change_no_group_date_rating_or_phrase():
    def table(mark):
        cells = {"shop": f"{mark}North", "day": f"{mark}31/{mark}05/2018", "stars": f"4{mark}"}
        rows = predicted(1, [("tea", "negative", "cold")], shop="North", day="31/05/2018", stars="2")
        rows += predicted(2, [("tea", f"negative{mark}", f"cold{mark}")], **cells)
        return absc.report(pd.DataFrame(rows), group_by="shop", date_column="day", rating_column="stars").table

    assert table("\u200e").equals(table(""))
