import pandas as pd
import pytest
from reviews import predicted

import absc
from absc.reporting.dates import make_timeline, read_dates


def read(*cells, order=None):
    return list(read_dates({cell: f"line {line}" for line, cell in enumerate(cells, 1)}, order).values())


def days(*cells, order=None):
    return [dated.day.isoformat() for dated in read(*cells, order=order)]


@pytest.mark.parametrize(
    "cell",
    [
        *("31-May-18", "31 May 2018", "May 31, 2018", "May 31st 2018", "Thursday, 31 May 2018", "31MAY2018"),
        *("2018-05-31", "2018/05/31", "2018.5.31", "20180531", "2018-05-31T23:30:00-07:00", "2018-05-31 08:00:00 UTC"),
        *("31/05/2018", "5/31/2018 11:05 PM", "31.05.2018", "31. 5. 2018", "05-31-2018", "5/31/18"),
        *("Thu May 31 10:00:00 +0000 2018", "Reviewed in Canada on May 31, 2018", "05 31, 2018"),
        *("31 05 2018", "31-5-2018:10:00", "2 nights from 31 May 2018"),
        *("43251", "43251.5", "1527760800", "1527760800.0", "1527760800000"),
    ],
)
def test_a_date_is_read_as_people_write_it(cell):
    assert days(cell) == ["2018-05-31"]


@pytest.mark.parametrize(
    "cell", ["3 days ago", "May 31", "5 mai 2018", "31/02/2018", "5", "4.5", "10:30", "Monday", "053118"]
)
def test_what_is_no_date_is_refused(cell):
    with pytest.raises(ValueError, match=r"line 2: .* is no date"):
        days("2018-05-31", cell)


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
    assert make_timeline([*read("2024-12-29", "2025-01-05", "2025-01-06"), None], period) == (period, names, numbers)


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
