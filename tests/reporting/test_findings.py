"""What the report claims, on generated reviews whose truth is known."""

import re

import numpy as np
import pandas as pd
import pytest
from reviews import generate, predicted
from scipy import stats
from scipy.sparse import csr_array

import absc
from absc.reporting.chance import compare


def findings(rows, **flags):
    """Those after the main complaints and praise."""
    return absc.report(pd.DataFrame(rows), date_column="date", period="month", **flags).findings[3:]


@pytest.mark.slow
def test_a_planted_rise_and_worst_product_are_named_and_a_changing_mix_is_not():
    rows = generate(0, planted=True)
    groups, *changes = findings(rows, group_by="product")
    assert groups.startswith("By product: Cedar has the most complaints")
    assert "screen for Birch" in groups
    assert "Within chance" not in groups
    assert changes[0].startswith("Complaints about battery rose from 2025-09 on")
    page = absc.report(pd.DataFrame(rows), date_column="date", group_by="product")._page
    listed, from_mix = re.search(r'"changes":(.*?),"fromMix":(.*?),"series"', page).groups()
    assert ("screen" in listed, "screen rose" in from_mix, "battery" in from_mix) == (False, True, False)
    assert "Complaints about screen rose" in " ".join(findings(rows))  # so there was something to be fooled by


@pytest.mark.slow
def test_where_nothing_is_planted_nothing_is_found():
    trials = [findings(generate(seed, 1200), group_by=["product", "shop"]) for seed in range(20)]
    assert sum(trial[2:] == ["No complaint rose or fell by more than chance."] for trial in trials) >= 19
    assert sum("no group has more" in trial[0] for trial in trials) >= 19


def reviews_with(complaints):
    """(product, month, complaining reviews, all reviews) -> rows."""
    cells = [(product, month, n < count) for product, month, count, size in complaints for n in range(size)]
    rows = []
    for number, (product, month, complains) in enumerate(cells):
        said = [("sync", "negative", "broken") if complains else ("design", "positive", "neat")]
        rows += predicted(number, said, product=product, date=f"2025-{month:02}-01")
    return rows


def test_a_bad_month_and_a_fall_within_one_group_are_told_as_such():
    peak = reviews_with([("A", month, 40 if month == 3 else 10, 100) for month in range(1, 7)])
    assert findings(peak)[0] == "Complaints about sync peaked in 2025-03: 40% of reviews, against 10% otherwise."
    crossing = reviews_with([("A", 1, 60, 100), ("A", 2, 20, 100), ("B", 1, 200, 1000), ("B", 2, 240, 1000)])
    assert findings(crossing, group_by="product")[1] == (
        "Complaints about sync, where product is A, fell in 2025-02: 20% of reviews, against 60% before."
    )


def test_a_thin_group_is_not_called_the_worst_and_a_close_one_is_named():
    rows = reviews_with([("A", 1, 5, 5), ("B", 1, 50, 100), ("C", 1, 47, 100), ("D", 1, 30, 300), (None, 1, 60, 60)])
    assert findings(rows, group_by="product")[0].startswith(
        "By product: B has the most complaints, 0.50 per review against 0.31 for the rest. Within chance of it: C."
    )


@pytest.mark.parametrize(("hits", "sizes"), [((4, 6), (10, 3000)), ((9, 3), (40, 400)), ((150, 100), (500, 500))])
def test_the_p_value_is_near_the_exact_one_and_not_below_it(hits, sizes):
    exact = stats.hypergeom.sf(hits[0] - 1, sum(sizes), sum(hits), sizes[0])
    found = compare([csr_array([hits])], csr_array([sizes]), np.array([[1], [0]]))
    assert (found.inside[0, 0], found.outside[0, 0]) == pytest.approx(np.divide(hits, sizes))
    assert exact <= found.p_value[0, 0] < exact**0.5


def test_a_group_that_only_talks_of_a_topic_more_does_not_stand_out_for_it():
    said = {
        "mail": [("inbox", "negative"), ("inbox", "positive"), ("login", "negative")],
        "maps": [("map", "positive")] * 3,
    }
    cells = [(app, aspect, label) for app in said for aspect, label in said[app] * 40]
    rows = [predicted(n, [(aspect, label, "so")], app=app)[0] for n, (app, aspect, label) in enumerate(cells)]
    verdict = absc.report(pd.DataFrame(rows), group_by="app").findings[-1]
    assert verdict.endswith("Complained of more than elsewhere: login for mail (33% of its reviews against 0%).")


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ([10, 10, 40, 40, 40, 10, 10, 10], ["peaked from 2025-03 to 2025-05: 40% of reviews, against 10% otherwise."]),
        ([40, 40, 40, 10, 10, 10, 10, 40], ["dipped from 2025-04 to 2025-07: 10% of reviews, against 40% otherwise."]),
        (
            [80, 80, 80, 5, 5, 5, 5, 25],
            [
                "fell from 2025-04 on: 9.0% of reviews, against 80% before.",
                "then rose in 2025-08: 25% of reviews, against 5.0% otherwise since 2025-04.",
            ],
        ),
    ],
)
def test_a_change_that_has_ended_or_turned_is_not_told_as_lasting(counts, expected):
    found = findings(reviews_with([("A", month, count, 100) for month, count in enumerate(counts, 1)]))
    assert found[: len(expected)] == [f"Complaints about sync {words}" for words in expected]


@pytest.mark.slow
def test_stray_dates_and_a_column_of_ids_hide_no_rise_and_one_of_versions_says_so():
    frame = pd.DataFrame(generate(0, planted=True))
    frame = frame.assign(user=frame["input_row"], version=frame["date"].str[5:7])
    for number, date in enumerate(["1970-01-01", "2019-03-01", "2025"], 1):
        frame.loc[frame["input_row"] == number, "date"] = date
    made = absc.report(frame, date_column="date", group_by=["product", "user"])
    assert made.findings[5].startswith("Complaints about battery rose from 2025-09 on")
    assert "too vague or far from the others: 3." in made._page
    nothing, *from_mix = absc.report(frame, date_column="date", group_by="version").findings[4:]
    assert nothing.endswith("within the groups.")
    assert any(re.fullmatch(".* battery rose .* mix of version can account for that.", text) for text in from_mix)
