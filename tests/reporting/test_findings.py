"""What the report's findings claim, on generated reviews whose truth is known."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from reviews import generate
from tallies import VERDICT, summarize

import absc
from absc.reporting.wording import percent, stars

REVIEW = np.arange(200)


def findings(rows, **flags):
    """Return those on groups and trends."""
    found = absc.report(pd.DataFrame(rows), date_column="date", **flags).findings
    return [text for text in found if not re.match(r"Fix |Most |Also |\d", text)]


def test_they_open_with_what_to_fix_and_what_is_asked_for_and_bare_verdicts_never_lead():
    summary = summarize(
        {
            VERDICT: REVIEW < 90,
            "charges": (REVIEW >= 70) & (REVIEW < 100),
            "waiting": REVIEW // 10 == 9,
            None: REVIEW >= 180,
        },
        praise={"drivers": REVIEW >= 150},
        requests={"cash": REVIEW < 5},
    )
    assert [finding.text for finding in summary.findings] == [
        "Fix first: “charges”, in 15% of the reviews.",
        "Fix second: “waiting”, in 5.0% of the reviews.",
        "Most asked for: “cash”, in 2.5% of the reviews (only 5 of 200).",
        "60% of the reviews have a complaint, and the themes cover 25% of those.",
        "Counted apart: 45% of the reviews have a bare negative verdict, such as “worst app”.",
        "Most praised: “drivers”, in 25% of the reviews.",
    ]


def test_each_finding_opens_the_reviews_of_its_first_share():
    generator = np.random.default_rng(0)
    shops, periods = generator.choice(["N", "S"], 3000), generator.integers(0, 8, 3000)
    rates = {"sync": 0.1 + 0.3 * (periods >= 5) * (shops == "N"), "fees": 0.3 - 0.2 * (periods >= 2), VERDICT: 0.2}
    complaints = {name: generator.random(3000) < rate for name, rate in rates.items()}
    praise = {"design": generator.random(3000) < 0.1 + 0.2 * (shops == "S")}
    summary = summarize(
        complaints, praise=praise, requests={"fees": periods == 3}, groups={"shop": shops}, periods=periods
    )
    checked = set()
    for section, text, selection in summary.findings:
        if selection and (share := re.search(r"[\d.]+%", text)):
            kind, topic, group, span = selection
            is_among = np.isin(periods, range(span[0], span[1] + 1) if span else periods)
            is_among &= shops == (group[1] if group else shops)
            assert share[0] == percent(is_among[summary.tally.reviews_of(kind, topic)].sum() / is_among.sum()), text
            checked.add(section)
    assert checked == {"fix", "requests", "totals", "praise", "groups", "trends"}


def test_the_json_has_the_figures_of_the_findings():
    periods = REVIEW // 50
    summary = summarize(
        {"sync": np.where(periods == 1, 40, 5) > REVIEW % 50}, praise={"look": REVIEW < 9}, periods=periods
    )
    printed = json.loads(json.dumps(summary.as_dict()))
    assert printed["changes"] == [
        {"topic": "sync", "group": None, "group_by": None, "direction": "rose", "from": "2014-Q2", "until": "2014-Q2"}
        | {"share": 0.8, "baseline_share": 0.1, "reviews": 50, "baseline_reviews": 50, "rests_on_few": False}
    ]
    assert [(row["topic"], row["complaint_share"], row["praise_share"]) for row in printed["topics"]] == [
        ("sync", 0.275, 0),
        ("look", 0, 0.045),
    ]


def test_a_small_cost_has_a_third_decimal_and_no_negative_zero():
    assert list(map(stars, (0.304, 0.0286, -0.0001))) == ["0.30", "0.029", "0.000"]


def test_halves_round_up_as_on_the_page():
    assert list(map(percent, (0, 0.0004, 1 / 16, 1 / 8, 0.0996, 1))) == ["0%", "<0.1%", "6.3%", "13%", "10%", "100%"]


@pytest.mark.slow
def test_a_planted_rise_and_worst_product_are_named_and_a_changing_mix_is_not():
    rows = generate(0, planted=True)
    worst, *found = findings(rows, group_by="product")
    assert worst.startswith("By product: Cedar has the most complaints")
    assert "Within chance" not in worst
    assert any(text.startswith("By product: Birch has more complaints about screen") for text in found)
    changes = [text for text in found if not text.startswith("By ")]
    assert changes[0].startswith("Complaints about battery rose from 2025-09 on")
    assert "screen" not in " ".join(changes)
    assert "Complaints about screen rose" in " ".join(findings(rows))  # so there was something to be fooled by


@pytest.mark.slow
def test_stray_dates_and_a_column_of_ids_hide_no_rise_and_one_of_versions_says_so():
    frame = pd.DataFrame(generate(0, planted=True))
    frame = frame.assign(user=frame["input_row"], version=frame["date"].str[5:7])
    for number, date in enumerate(["1970-01-01", "2019-03-01", "2025"], 1):
        frame.loc[frame["input_row"] == number, "date"] = date
    made = absc.report(frame, date_column="date", group_by=["product", "user"])
    assert any(text.startswith("Complaints about battery rose from 2025-09 on") for text in made.findings)
    assert "too vague or far from the others: 3." in made._page
    found = findings(frame, group_by="version")
    assert "No complaint rose or fell by more than chance within the groups." in found
    assert any(re.fullmatch(".* battery rose .* mix of version can account for that.", text) for text in found)
