"""Changes over time, on counts whose truth is known."""

import numpy as np
import pytest
from scipy import stats
from tallies import QUARTERS, expand, read_case, summarize, texts

from absc.reporting.changepoints import Series
from absc.reporting.selection import Selection
from absc.reporting.significance import TwoShares

GROUPS, PERIODS, _ = expand(read_case("step_read_as_dip.csv"))  # the uneven timeline
FIRST_WELL_FILLED = QUARTERS.index("2020-Q2")  # the 17 quarters before it have 75 reviews in all


def summarize_cells(cells, other_themes=0):
    groups, periods, complains = expand(cells)
    others = {f"other {n}": np.arange(len(groups)) % (n + 11) == 0 for n in range(other_themes)}
    return summarize({"sync": complains, **others}, groups={"product": groups}, periods=periods)


def steady(group, counts, size=100, start=0):
    return [(group, period, count, size) for period, count in enumerate(counts, start)]


def changes_of(summary):
    changes = summary.as_dict()["changes"]
    return [(c["group"], c["direction"], c["from"], c["until"]) for c in changes if c["topic"] == "sync"]


@pytest.mark.parametrize("other_themes", [0, 60])
def test_a_step_after_a_thin_start_is_a_rise_from_its_quarter(other_themes):
    summary = summarize_cells(read_case("step_read_as_dip.csv"), other_themes)
    assert changes_of(summary) == [(None, "rose", "2024-Q1", None)]
    assert texts(summary, "trends")[0] == (
        "Complaints about “sync” rose from 2024-Q1 on: 29% of reviews, against 6.6% before."
    )


@pytest.mark.parametrize("other_themes", [0, 60])
def test_a_step_in_a_small_group_has_that_groups_figures(other_themes):
    summary = summarize_cells(read_case("step_in_small_group.csv"), other_themes)
    assert changes_of(summary) == [("B", "rose", "2024-Q4", None)]
    finding = summary.trend_findings[0]
    assert finding.text == (
        "Complaints about “sync”, where product is B, rose from 2024-Q4 on: 24% of its reviews, against 2.6% before."
    )
    assert finding.selection == Selection("complaint", finding.selection.topic, ("product", "B"), (43, 47))


def find_planted_step(generator, start, before, after):
    complains = generator.random(len(PERIODS)) < np.where(start <= PERIODS, after, before)
    return summarize({"sync": complains}, groups={"product": GROUPS}, periods=PERIODS).trends.changes


@pytest.mark.parametrize(("before", "after", "direction"), [(0.07, 0.29, "rose"), (0.29, 0.07, "fell")])
def test_a_step_at_any_period_has_the_right_direction_and_lasts(before, after, direction):
    generator = np.random.default_rng(0)
    found = [find_planted_step(generator, start, before, after) for start in np.unique(PERIODS)[1:]]
    assert {(change.direction, change.is_lasting) for changes in found for change in changes} == {(direction, True)}


@pytest.mark.slow
def test_where_the_periods_are_well_filled_a_steps_start_is_exact_nine_times_in_ten():
    generator = np.random.default_rng(0)
    is_exact = [
        [change.periods.first for change in find_planted_step(generator, start, *shares)][:1] == [start]
        for start in np.unique(PERIODS[PERIODS >= FIRST_WELL_FILLED])
        for shares in [(0.07, 0.29), (0.29, 0.07)] * 4
    ]
    assert np.mean(is_exact) >= 0.9


@pytest.mark.slow
def test_with_nothing_planted_at_most_one_report_in_twenty_lists_a_change():
    generator = np.random.default_rng(0)
    rates = np.select([GROUPS == "A", GROUPS == "B"], [0.2, 0.4], 0.1)
    listed = 0
    for _ in range(60):
        themes = {f"theme {rank}": generator.random(len(rates)) < rates / rank for rank in (1, 3, 20)}
        listed += bool(summarize(themes, groups={"product": GROUPS}, periods=PERIODS).trends.changes)
    assert listed <= 3


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ([10, 10, 40, 10, 10, 10], ["peaked in 2014-Q3: 40% of reviews, against 10% before and 10% after."]),
        (
            [40, 40, 40, 10, 10, 10, 10, 40],
            ["dipped from 2014-Q4 to 2015-Q3: 10% of reviews, against 40% before and 40% after."],
        ),
        (
            [80, 80, 80, 5, 5, 5, 5, 25],
            [
                "fell from 2014-Q4 on: 9.0% of reviews, against 80% before.",
                "then rose in 2015-Q4: 25% of reviews, against 5.0% from 2014-Q4 to 2015-Q3.",
            ],
        ),
        (
            [40, 40, 70, 70, 5, 5],
            [
                "peaked from 2014-Q3 to 2014-Q4: 70% of reviews, against 40% before and 5.0% after.",
                "then fell from 2015-Q1 on: 5.0% of reviews, against 70% from 2014-Q3 to 2014-Q4.",
            ],
        ),
    ],
)
def test_a_change_that_has_ended_or_turned_is_told_so(counts, expected):
    assert texts(summarize_cells(steady("A", counts)), "trends") == [f"Complaints about “sync” {e}" for e in expected]


def test_both_ends_of_a_peak_are_exact_in_a_timeline_of_more_periods_than_blocks():
    for first in range(20, 24):
        counts = [45 if first <= period <= first + 6 else 10 for period in range(48)]
        assert changes_of(summarize_cells(steady("A", counts))) == [
            (None, "rose", QUARTERS[first], QUARTERS[first + 6])
        ]


def test_a_rise_lasts_though_its_groups_reviews_end_early():
    summary = summarize_cells(steady("A", [10] * 12) + steady("B", [10, 10, 10, 10, 50, 50, 50]))
    assert changes_of(summary) == [("B", "rose", "2015-Q1", None)]
    assert texts(summary, "trends")[0].endswith(
        "from 2015-Q1 on: 50% of its reviews, against 10% before. That group's reviews end in 2015-Q3."
    )


@pytest.mark.parametrize(
    ("others", "groups"),
    [
        (steady("B", [10] * 8), ["A"]),
        (steady("B", [10] * 4, start=4), ["A"]),
        (steady("B", [10] * 4 + [60] * 4), [None]),
        (steady("B", [60] * 4, start=4), [None]),
        (steady("B", [100] * 4 + [200] * 4, size=1000), [None, "A"]),
    ],
    ids=["steady", "new and low", "rising alike", "new and high", "rising less"],
)
def test_a_change_is_a_groups_own_only_if_the_others_did_not_change_alike(others, groups):
    changes = changes_of(summarize_cells(steady("A", [10] * 4 + [60] * 4) + others))
    assert sorted(changes, key=lambda c: c[0] or "") == [(group, "rose", "2015-Q1", None) for group in groups]


def test_a_changing_mix_is_listed_apart_and_cannot_hide_a_rise():
    def cells(rise):
        return [("A", 0, 10, 100), ("B", 0, 450, 900), ("A", 1, 90 + 9 * rise, 900), ("B", 1, 50 + rise, 100)]

    unchanged = summarize_cells(cells(0))
    assert (changes_of(unchanged), unchanged.as_dict()["mix_changes"][0]["direction"]) == ([], "fell")
    assert texts(unchanged, "trends")[1].endswith("The changing mix of product can account for that.")
    assert texts(summarize_cells(cells(20)), "trends") == [
        "Complaints about “sync” rose in 2014-Q2: 34% of reviews, against 46% before. "
        "At the same mix of groups, it is up by 20 percentage points."
    ]


@pytest.mark.parametrize(
    ("cells", "ending"),
    [
        (
            steady("A", [10], size=10) + steady("A", [0] * 3, start=1),
            "0% of reviews, against 100% before. That rests on few reviews: 0 of 300, against 10 of 10.",
        ),
        (
            steady("A", [2] * 3, size=1000) + steady("A", [7], size=40, start=3),
            "18% of reviews, against 0.2% before. That rests on few reviews: 7 of 40, against 6 of 3,000.",
        ),
    ],
    ids=["few reviews", "few complaints"],
)
def test_a_change_that_rests_on_few_reviews_says_so_and_does_not_lead(cells, ending):
    summary = summarize_cells(cells)
    lead, change, limit = texts(summary, "trends")
    assert lead == "No rise or fall rests on enough reviews to rely on."
    assert change.endswith(ending)
    assert "could have been missed" in limit
    assert [change["rests_on_few"] for change in summary.as_dict()["changes"]] == [True]


def test_a_change_from_few_reviews_comes_after_a_less_significant_one_from_many():
    periods = np.repeat(range(5), [12, 200, 200, 200, 200])
    is_marked = np.arange(len(periods)) % 10 < np.where(periods > 2, 3, 1)
    summary = summarize({"sync": periods == 0, "fees": is_marked & (periods > 0)}, periods=periods)
    changes = [change for change in summary.trends.changes if change.topic]
    assert [(change.topic.name, change.rests_on_few) for change in changes] == [("fees", False), ("sync", True)]
    assert changes[0].p_value > changes[1].p_value
    assert texts(summary, "trends")[0].startswith("Complaints about “fees” rose")


def test_a_later_change_that_is_listed_first_is_not_told_as_a_sequel():
    cells = steady("A", [20], size=20) + steady("A", [40, 40, 5, 5], start=1)
    first, second = texts(summarize_cells(cells), "trends")
    assert first.startswith("Complaints about “sync” fell from 2014-Q4 on: 5.0% of reviews, against 40% from 2014-Q2")
    assert second.startswith("Complaints about “sync” fell from 2014-Q2 on") and "few reviews" in second


def test_an_end_that_rests_on_few_reviews_says_so():
    cells = steady("A", [10, 10, 80, 80]) + steady("A", [1], size=12, start=4)
    [peak] = texts(summarize_cells(cells), "trends")
    assert peak.endswith("against 10% before and 8.3% after. Its end rests on few reviews: 1 of 12.")


def test_an_uncertain_start_is_said_to_be_so():
    cells = steady("A", [10] * 3) + steady("A", [0, 1], size=2, start=3) + steady("A", [40] * 3, start=5)
    assert texts(summarize_cells(cells), "trends")[0].endswith("It may have begun at any time from 2014-Q4 to 2015-Q2.")


@pytest.mark.slow
def test_the_rise_that_could_have_been_missed_is_found_four_times_in_five():
    summary = summarize_cells(steady("A", [10] * 8))
    rise = summary.trends.sensitivities[0].rise
    nothing, limit = texts(summary, "trends")
    assert nothing == "No complaint rose or fell by more than chance."
    assert limit.startswith(f"For complaints about “sync”, a rise of under {100 * rise:.1f} percentage points could")
    generator, periods = np.random.default_rng(0), np.repeat(range(8), 100)
    trials = (generator.random(800) < 0.1 + rise * (periods >= 4) for _ in range(200))
    assert 0.72 <= np.mean([bool(summarize({"sync": t}, periods=periods).trends.changes) for t in trials]) <= 0.92


def test_groups_that_never_share_a_change_point_leave_nothing_to_compare():
    summary = summarize_cells(steady("v1", [10]) + steady("v2", [10], start=1))
    assert texts(summary, "trends")[-1].endswith("so even a large change could be missed.")


@pytest.mark.parametrize(
    ("hits", "sizes"), [((4, 6), (10, 3000)), ((9, 3), (40, 400)), ((150, 100), (500, 500)), ((18, 5), (74, 193))]
)
def test_the_p_value_is_near_that_of_fishers_exact_test_and_not_below_it(hits, sizes):
    exact = 2 * stats.hypergeom.sf(hits[0] - 1, sum(sizes), sum(hits), sizes[0])
    found = TwoShares(hits[0] / sizes[0], sizes[0], hits[1] / sizes[1], sizes[1]).p_value()
    assert 0.95 * exact <= found < 10 * exact


def test_a_comparison_is_the_same_when_it_is_made_in_parts(monkeypatch):
    series = Series(np.repeat([0, 1], 4), np.tile(range(4), 2), np.arange(10, 18), np.arange(16.0).reshape(2, 8) % 7)
    whole = series.compare_steps(series.possible_starts())
    monkeypatch.setattr("absc.reporting.changepoints.MAX_ELEMENTS", 1)
    for field, expected in zip(series.compare_steps(series.possible_starts()), whole, strict=True):
        assert field == pytest.approx(expected)


def test_the_fast_comparison_in_one_stratum_equals_that_of_two_strata_with_half_the_counts():
    periods, reviews, hits = (
        np.array([0, 2, 3, 7]),
        np.array([10, 40, 20, 6]),
        np.array([[2.0, 4, 16, 6], [0, 8, 2, 0]]),
    )
    halves = Series(np.repeat([0, 1], 4), np.tile(periods, 2), np.tile(reviews // 2, 2), np.tile(hits / 2, 2))
    ranges = np.array([1, 2, 3, 7]), np.array([2, 3, 6, 7])
    for field, expected in zip(halves.unstratified().compare(*ranges), halves.compare(*ranges), strict=True):
        assert field == pytest.approx(expected)
