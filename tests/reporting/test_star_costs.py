"""What a theme costs in stars, against effects that were planted."""

import numpy as np
import pytest
from tallies import VERDICT, summarize, texts

from absc.reporting.table import Table


def costs_of(summary):
    return {topic.name: cost for topic, cost in summary.tally.star_costs.items()}


def draw(generator, size):
    """Return complaints and praise. "waiting" mostly comes with "charges", and "ads" with praise."""
    charges, ads, rare, unthemed = generator.random((4, size)) < np.array([[0.15], [0.25], [0.04], [0.1]])
    waiting = generator.random(size) < np.where(charges, 0.8, 0.1)
    praise = generator.random(size) < np.where(ads, 0.7, 0.2)
    return {"charges": charges, "waiting": waiting, "ads": ads, "rare": rare, None: unthemed}, {"drivers": praise}


def expected_rating(said, praise):
    """Waiting costs nothing itself. Any other first complaint costs a star, on top of its theme's own cost."""
    is_unhappy = np.any(list(said.values()), axis=0)
    own = 1.0 * said["charges"] + 0.2 * said["ads"] + 0.6 * said["rare"] + 0.4 * said[None]
    return 4.4 + 0.5 * praise["drivers"] - 1.0 * is_unhappy - own


def simulate(generator, size):
    """Draw ratings of 1 or 5 stars, which is as far from normal noise as ratings get."""
    said, praise = draw(generator, size)
    ratings = np.where(generator.random(size) < (expected_rating(said, praise) - 1) / 4, 5, 1)
    return summarize(said, praise=praise, ratings=ratings)


@pytest.fixture(scope="module")
def true_costs():
    said, praise = draw(np.random.default_rng(0), 1_000_000)
    without = {name: expected_rating(said | {name: np.zeros_like(said[name])}, praise) for name in said if name}
    return {name: (ratings - expected_rating(said, praise)).mean() for name, ratings in without.items()}


def test_planted_costs_are_recovered_though_the_themes_are_confounded(true_costs):
    summary = simulate(np.random.default_rng(1), 30_000)
    assert {name: cost.stars for name, cost in costs_of(summary).items()} == pytest.approx(true_costs, abs=0.015)
    assert [topic.name for topic in summary.tally.priorities] == sorted(true_costs, key=true_costs.get, reverse=True)


@pytest.mark.slow
def test_the_interval_covers_the_true_cost_about_95_times_in_100(true_costs):
    generator = np.random.default_rng(2)
    trials = [costs_of(simulate(generator, 600)) for _ in range(150)]
    covered = [cost.low <= true_costs[name] <= cost.high for costs in trials for name, cost in costs.items()]
    assert 0.93 <= np.mean(covered) <= 0.98


def test_a_rarer_theme_that_costs_more_is_fixed_first_and_without_ratings_the_commoner_one():
    review = np.arange(100)
    themes = {"ads": review < 40, "charges": review >= 80}
    ratings = np.select(list(themes.values()), [4, 1], 5)
    rated = summarize(themes, ratings=ratings)
    assert [text.partition(" (")[0] for text in texts(rated, "fix")] == [
        "Fix first: “charges”, in 20% of the reviews. It costs the mean rating 0.80 stars",
        "Fix second: “ads”, in 40% of the reviews. It costs the mean rating 0.40 stars",
    ]
    assert texts(summarize(themes), "fix")[0] == "Fix first: “ads”, in 40% of the reviews."


def test_a_bare_verdict_beside_a_theme_takes_none_of_its_cost_and_one_alone_does_not_dilute_it():
    review = np.arange(100)
    themes = {"charges": review < 20, VERDICT: (review >= 5) & (review < 50)}
    assert costs_of(summarize(themes, ratings=np.where(review < 50, 1, 5)))["charges"].stars == pytest.approx(0.8)


def test_themes_that_cannot_be_told_apart_or_have_few_ratings_get_no_cost():
    review = np.arange(200)
    themes = {"twin": review < 30, "other twin": review < 30, "unrated": review >= 170, "fees": review // 20 == 5}
    ratings = [None if number > 175 else 1 if themes["fees"][number] else 5 for number in review]
    assert {name: cost.stars for name, cost in costs_of(summarize(themes, ratings=ratings)).items()} == {
        "fees": pytest.approx(4 * 20 / 176, abs=1e-5)
    }


def test_a_cost_within_chance_is_not_claimed():
    review = np.arange(100)
    [text] = texts(summarize({"ads": review < 40}, ratings=review % 5 + 1), "fix")
    assert "It has no clear cost in stars (95% interval: -0.2" in text


def test_a_cost_within_chance_does_not_put_a_rare_theme_before_a_common_one():
    review = np.arange(100)
    themes = {"ads": review < 40, "fonts": review >= 90}
    summary = summarize(themes, ratings=np.where(review == 99, 1, review % 5 + 1))
    costs = costs_of(summary)
    assert costs["fonts"].low < 0 and costs["ads"].stars < costs["fonts"].stars
    assert [topic.name for topic in summary.tally.priorities] == ["ads", "fonts"]


def test_the_table_has_the_cost_among_all_reviews_only_and_requests_in_every_row():
    review = np.arange(100)
    summary = summarize(
        {"fees": review < 20},
        requests={"fees": review >= 95},
        ratings=1 + 4 * (review >= 20),
        groups={"os": review % 2},
    )
    rows = [(row["os"], row["request_reviews"], row["star_cost"]) for row in Table(summary.tally, None, "mentions")]
    assert rows == [("(all)", 5, 0.8), ("0", 2, None), ("1", 3, None)]
