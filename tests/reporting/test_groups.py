"""The comparison of groups."""

import numpy as np
import pytest
from tallies import expand, summarize, texts

from absc.reporting.group_names import name_groups
from absc.reporting.tally import Grouping

EMPLOYERS = {"employer": np.repeat(["Acme", "Bolt"], 200)}


def shares(first, second):
    """Mark these percentages of the two employers' reviews."""
    return np.concatenate([np.arange(200) < 2 * percentage for percentage in (first, second)])


def summarize_groups(*counts):
    groups, _, complains = expand([(group, 0, count, size) for group, count, size in counts])
    return summarize({"sync": complains}, groups={"product": groups})


def test_a_difference_on_one_theme_is_said_though_neither_group_has_more_complaints():
    themes = {"work-life balance": shares(18, 37), "pay": shares(30, 22), "tools": shares(20, 11)}
    summary = summarize(themes, praise={"colleagues": shares(50, 20)}, groups=EMPLOYERS)
    assert texts(summary, "groups") == [
        "By employer: no group has more complaints per review than the rest, beyond chance.",
        "By employer: Bolt has more complaints about “work-life balance”, in 37% of its reviews against 18% for Acme.",
        "By employer: Acme has more praise for “colleagues”, in 50% of its reviews against 20% for Bolt.",
    ]
    assert summary.group_findings(summary.rankings[0])[0].text.startswith("No group has more")
    [ranking], topics = summary.rankings, {topic.name: topic for topic in summary.tally.topics}
    asked = [("complaint", "work-life balance"), ("complaint", "pay"), ("praise", "colleagues"), ("praise", "pay")]
    assert [[ranking.verdict(kind, topics[name], group) for group in (0, 1)] for kind, name in asked] == [
        ["less", "more"],
        ["same", "same"],
        ["more", "less"],
        ["untested", "untested"],
    ]


def test_a_theme_that_a_group_also_praises_more_may_only_come_up_more():
    summary = summarize(
        {"inbox": shares(30, 5), "login": shares(25, 5)}, praise={"inbox": shares(30, 5)}, groups=EMPLOYERS
    )
    inbox, login = texts(summary, "groups")[1:3]
    assert inbox.endswith("Its praise goes the same way, so the subject may just come up more often.")
    assert login.endswith("“login”, in 25% of its reviews against 5.0% for Bolt.")


def test_a_small_or_blank_group_is_not_called_the_worst_and_a_close_one_is_named():
    counts = [("A", 5, 5), ("B", 50, 100), ("C", 47, 100), ("D", 30, 300), ("(blank)", 60, 60)]
    summary = summarize_groups(*counts)
    assert texts(summary, "groups")[0] == (
        "By product: B has the most complaints, 0.50 per review against 0.31 for the rest. Within chance of it: C."
    )
    [ranking], [sync] = summary.rankings, summary.tally.topics
    assert [ranking.verdict("complaint", sync, group) for group in range(5)] == [
        *["untested"] * 2,
        "more",
        "more",
        "less",
    ]


@pytest.mark.parametrize("rest", [("B", 0, 3), ("B", 8, 8)])
def test_a_group_is_not_compared_with_a_handful_of_reviews(rest):
    assert texts(summarize_groups(("A", 90, 300), rest), "groups") == [
        "By product: no named group has 30 reviews and as many others to compare them with."
    ]


def test_a_small_group_with_no_complaint_does_not_make_another_the_worst_where_complaints_are_rare():
    assert not summarize_groups(("A", 90, 3000), ("B", 0, 30)).rankings[0].worst


def test_a_difference_that_rests_on_few_reviews_says_so_and_comes_last():
    review = np.arange(3030)
    shops = np.select([review < 30, review < 1530], ["A", "B"], "C")
    themes = {"sync": (review < 9) | (review > 3025), "fees": review % 10 < np.where(shops == "B", 2, 1)}
    fees, sync = texts(summarize(themes, groups={"shop": shops}), "groups")[1:]
    assert fees.endswith("“fees”, in 20% of its reviews against 10% for the rest.")
    assert sync.endswith("against 0.1% for the rest. That rests on few reviews: 9 of 30, against 4 of 3,000.")


@pytest.mark.slow
def test_where_groups_do_not_differ_at_most_one_report_in_twenty_says_that_they_do():
    generator = np.random.default_rng(0)
    groups = {"shop": np.repeat(range(5), [30, 50, 100, 200, 400])}
    listed = 0
    for _ in range(100):
        complaints, praise = ({f"{kind} {n}": generator.random(780) < 0.3 / n for n in (1, 3, 10)} for kind in "ab")
        listed += bool(summarize(complaints, praise=praise, groups=groups).rankings[0].differences)
    assert listed <= 5


@pytest.mark.parametrize(
    "names",
    [
        ["1.9", "v2.0-alpha", "v2.0-beta", "2.0-beta.2", "2.0rc1", "v2.0", "2.0.1", "4.9", "4.10", "(blank)"],
        ["4.99.10000", "4.556.9999", "4.556.10005", "4.556.10005 (12)", "10.0"],
        ["iOS 9.3", "iOS 17.2", "iOS 17.10", "store 2", "store 007", "Store 10"],
    ],
)
def test_versions_sort_as_versions(names):
    assert Grouping.from_cells("version", sorted(names, reverse=True)).names == names


@pytest.mark.parametrize(("names", "order"), [(["4.9", "4.10"], ["4.9", "4.10"]), (["A", "B"], ["B", "A"])])
def test_versions_are_listed_in_their_order_and_other_groups_by_their_complaints(names, order):
    [ranking] = summarize({"sync": shares(10, 40)}, groups={"of": np.repeat(names, 200)}).rankings
    assert [ranking.grouping.names[score.group] for score in ranking.scores] == order
    assert ranking.grouping.names[ranking.worst[0].group] == names[1]


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (["1.0", "1.1", "1.10"], ["1.0", "1.1", "1.10"]),
        (["1.0", "2.0"], ["1", "2"]),
        (["4.0", "4", "4.5"], ["4", "4", "4.5"]),
    ],
)
def test_a_version_keeps_its_zero_and_a_whole_number_loses_it(cells, names):
    assert name_groups(cells, dict.fromkeys(cells, "line 1")) == names
