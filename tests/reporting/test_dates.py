from datetime import date

import pandas as pd
import pytest
from reviews import period_sizes, predicted, report_case

import absc
from absc.reporting.dates import read_dates
from absc.reporting.timeline import make_timeline


def read(*cells, order=None, export_date=None):
    places = {cell: f"line {line}" for line, cell in enumerate(cells, 1)}
    return list(read_dates(places, order, export_date).values())


def days(*cells, order=None):
    return [dated.day.isoformat() for dated in read(*cells, order=order)]


@pytest.mark.parametrize(
    "cell",
    [
        *("31-May-18", "31 May 2018", "May 31, 2018", "May 31st 2018", "Thursday, 31 May 2018", "31MAY2018"),
        *("2018-05-31", "2018/05/31", "2018.5.31", "20180531", "2018-05-31T23:30:00-07:00", "2018-05-31 08:00:00 UTC"),
        *("31/05/2018", "5/31/2018 11:05 PM", "31.05.2018", "31. 5. 2018", "05-31-2018", "5/31/18"),
        *("Thu May 31 10:00:00 +0000 2018", "Reviewed in Canada on May 31, 2018", "05 31, 2018"),
        *("31 05 2018", "31-5-2018:10:00", "2 nights from 31 May 2018", "20180531 3:04 PM", "20180531, 15:04"),
        *("43251", "43251.5", "1527760800", "1527760800.0", "1527760800000"),
        *("1527760800123456", "1527760800123456789", "1.527760800123456e+15", "20180531.0", "20180531101112"),
        *("2018/05/31 10.11.12", "31.05.2018 10.11.12", "31.05.18 10.11.12", "2018-05-31 at 9.05.21 PM GMT+1"),
        "\uff12\uff10\uff11\uff18\uff0f\uff15\uff0f\uff13\uff11",
        *("31 mai 2018", "31. Mai 2018", "31 de mayo de 2018", "2018年5月31日", "Thu, 31 May 2018 23:30:00 -0700"),
    ],
)
def test_a_date_is_read_as_people_write_it(cell):
    assert days(cell) == ["2018-05-31"]


@pytest.mark.parametrize("cell", ["31/02/2018", "31 Feb 2018", "5", "4.5", "10:30", "053118", "May", "in 3 days"])
def test_what_is_no_date_is_refused(cell):
    with pytest.raises(ValueError, match=r"line 2: .* is no date"):
        days("2018-05-31", cell)


@pytest.mark.parametrize(
    ("name", "column", "months"),
    [
        ("dotted_time.csv", "Timestamp", ["2024-03", "2024-04", "2024-05"]),
        ("micro_epoch.csv", "time", ["2024-03", "2024-04"]),
    ],
)
def test_the_trends_cover_the_months_of_the_timestamps(tmp_path, name, column, months):
    _, page = report_case(name, tmp_path, "--date_column", column, "--period", "month")
    assert (page["trends"]["periods"], page["notes"]) == (months, [])


@pytest.mark.parametrize(
    ("cell", "day", "precision"),
    [
        ("3 days ago", "2024-03-12", "day"),
        ("Yesterday at 3:05 PM", "2024-03-14", "day"),
        ("Monday", "2024-03-11", "day"),
        ("3 weeks ago", "2024-02-23", "week"),
        ("il y a 2 mois", "2024-01-01", "month"),
        ("Edited 2 years ago", "2022-03-01", "year"),
        ("March 2", "2024-03-02", "day"),
        ("Reviewed May 31", "2023-05-31", "day"),
        ("31-May", "2023-05-31", "day"),
        ("31/5", "2023-05-31", "day"),
        ("5/31", "2023-05-31", "day"),
    ],
)
def test_a_relative_date_or_one_with_no_year_needs_the_day_of_the_export(cell, day, precision):
    assert read(cell) == [None]
    [dated] = read(cell, export_date=date(2024, 3, 15))
    assert (dated.day.isoformat(), dated.precision) == (day, precision)


def test_the_day_of_the_export_changes_no_whole_date_and_settles_no_order():
    assert read("31-May-25", export_date=date(2024, 3, 15))[0].day == date(2025, 5, 31)
    with pytest.raises(ValueError, match="05 June 2023 or 06 May 2023"):
        read("5/6", export_date=date(2024, 3, 15))


def test_relative_dates_are_counted_and_left_out_unless_the_day_of_the_export_is_given(tmp_path):
    _, page = report_case("relative_dates.csv", tmp_path, "--date_column", "when")
    assert (page["reviews"], page["trends"]) == (3, None)
    [note] = page["notes"]
    assert "such as '3 weeks ago', depends on the day of the export: 3. Give that day in --export_date" in note

    flags = ["--date_column", "when", "--export_date", "2024-06-15"]
    _, page = report_case("relative_dates.csv", tmp_path, *flags)
    assert (page["trends"]["periods"], page["notes"]) == (["2022", "2023", "2024"], [])
    assert period_sizes(page) == [1, 0, 2]
    _, page = report_case("relative_dates.csv", tmp_path, *flags, "--period", "month")
    assert (page["trends"]["periods"], period_sizes(page)) == (["2024-05"], [2])
    assert page["notes"][0].endswith("too vague or far from the others: 1.")


def test_a_date_with_no_year_among_whole_ones_is_left_out_alone():
    cells = ["2024-01-05", "Feb 5", "2024-03-05", None]
    frame = pd.DataFrame(predicted(n, [("tea", "negative", "cold")], day=day)[0] for n, day in enumerate(cells))

    def count(**options):
        table = absc.report(frame, date_column="day", period="month", **options).table
        return dict(zip(table["day"], table["reviews"], strict=True))

    assert count() == {"(all)": 4, "2024-01": 1, "2024-03": 1, "(no date)": 2}
    assert count(export_date=date(2024, 4, 1))["2024-02"] == 1
    with pytest.raises(ValueError, match="`export_date='1/4/24'` is no day"):
        count(export_date="1/4/24")
    with pytest.raises(ValueError, match="`export_date` needs the reviews' dates"):
        absc.report(frame, export_date="2024-04-01")


def test_one_row_settles_the_order_for_all_and_else_the_user_is_asked():
    assert days("05/06/2018", "13/06/2018", "2018-07-08") == ["2018-06-05", "2018-06-13", "2018-07-08"]
    assert days("05/06/2018", "06/13/2018") == ["2018-05-06", "2018-06-13"]
    assert days("05/05/2018") == ["2018-05-05"]
    with pytest.raises(ValueError, match=r"line 2: .* 05 June 2018 or 06 May 2018.* dmy or --date_order mdy"):
        days("05/05/2018", "05/06/2018")
    assert days("05 06 2018", "6-5-2018:10:00", order="dmy") == ["2018-06-05", "2018-05-06"]
    with pytest.raises(ValueError, match="dmy or --date_order ymd"):
        days("18-05-20")
    assert [days("05/06/07", order=order) for order in ("dmy", "mdy", "ymd")] == [
        ["2007-06-05"],
        ["2007-05-06"],
        ["2005-06-07"],
    ]
    with pytest.raises(ValueError, match=r"line 3: '06/13/2018' is no date in the order dmy"):
        days("13/06/2018", "14/06/2018", "06/13/2018")


@pytest.mark.parametrize(
    ("period", "names", "numbers"),
    [
        ("week", ["2024-12-23", "2024-12-30", "2025-01-06"], [0, 1, 2, -1]),
        ("month", ["2024-12", "2025-01"], [0, 1, 1, -1]),
        ("quarter", ["2024-Q4", "2025-Q1"], [0, 1, 1, -1]),
        ("year", ["2024", "2025"], [0, 1, 1, -1]),
    ],
)
def test_dates_fall_into_periods(period, names, numbers):
    dates = [*read("2024-12-29", "2025-01-05", "2025-01-06"), None]
    assert make_timeline(dates, period) == (period, names, numbers, dates)


def test_the_period_fits_the_dates():
    year = read(*(f"2025-{month:02}-15" for month in range(1, 13)))
    assert [make_timeline(year * count, None).period for count in (1, 100)] == ["quarter", "month"]
    assert make_timeline(
        read("May 2018", "Stayed 3 nights in May 2018", "May-18", "201805", "2018-06"), None
    ).names == ["2018-05", "2018-06"]
    assert make_timeline(read("Q4 2018", "2019-Q1") * 30, None).names == ["2018-Q4", "2019-Q1"]
    with pytest.raises(ValueError, match="Use --period month"):
        make_timeline(read("May 2018"), "week")
    with pytest.raises(ValueError, match="from 1970-01-01 to 2018-05-31"):
        make_timeline(read("1970-01-01", "2018-05-31"), "day")


def test_the_table_crosses_groups_with_periods_and_keeps_the_undated():
    cells = [("A", "2025-01-05"), ("A", "2025-02-05"), ("B", "2025-02-06"), ("B", None)]
    said = [("tea", "negative", "cold")]
    frame = pd.DataFrame(predicted(n, said, shop=shop, day=day)[0] for n, (shop, day) in enumerate(cells))
    frame["day"] = pd.to_datetime(frame["day"])
    table = absc.report(frame.set_index("day"), group_by="shop", date_column="day", period="month").table
    assert table[["shop", "day", "reviews"]].to_numpy().tolist()[3:] == [
        ["(all)", "2025-01", 1],
        ["(all)", "2025-02", 2],
        ["(all)", "(no date)", 1],
        ["A", "2025-01", 1],
        ["A", "2025-02", 1],
        ["B", "2025-02", 1],
        ["B", "(no date)", 1],
    ]
