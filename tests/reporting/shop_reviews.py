"""A year of reviews whose themes and passages are known, against which the report's page is checked."""

import random
from typing import NamedTuple

import pandas as pd
from reviews import MARKUP, SCORES


class Said(NamedTuple):
    passage: str
    aspect: str
    label: str
    theme: str | None
    is_request: bool = False


CHARGED = Said("They charged my card twice", "card", "negative", "wrong charges")
LATE = Said("The parcel came a week late", "parcel", "negative", "late delivery")
CAFE = Said("The café was cold", "café", "negative", MARKUP)
FRIENDLY = Said("Friendly staff at the cards desk", "staff", "positive", "friendly staff")
DARK_MODE = Said("Please add a dark mode", "dark mode", "neutral", "dark mode", is_request=True)
VERDICT = Said("Worst shop ever", "shop", "negative", None)
STRAY = Said("My umbrella 很快 broke", "umbrella", "negative", None)
OPENINGS = ["", "", "👩‍🍳😡😡. ", f"{MARKUP}. ", "\u202eBackwards.\n", "\u05e9\u05dc\u05d5\u05dd. ", "It\u2019s c++. "]
STAR_COSTS = {CHARGED: 2.5, LATE: 0.7, VERDICT: 1}
VERSIONS = ["4.9", "4.10", "4.100"]


def write_review(generator, number):
    """South is charged twice more often, North is friendlier, and parcels are late more often from September on."""
    month = generator.randint(1, 12)
    shop = MARKUP if number < 5 else generator.choice(["North", "South"])
    rates = {
        CHARGED: 0.3 if shop == "South" else 0.08,
        LATE: 0.6 if month >= 9 else 0.1,
        FRIENDLY: 0.5 if shop == "North" else 0.2,
        VERDICT: 0.4,
        **dict.fromkeys([CAFE, DARK_MODE, STRAY], 0.05),
    }
    said = [one for one, rate in rates.items() if generator.random() < rate]
    date = f"2025-{month:02}-{generator.randint(1, 28):02}"
    if number == 0:  # the only review of its month
        date, said = "2024-12-31", [CHARGED]
    return {
        "email": f"person{number}@example.com",
        "shop": shop,
        "version": generator.choice(VERSIONS),
        "date": date,
        "stars": max(round(5 - sum(STAR_COSTS.get(one, 0) for one in said) - generator.random()), 1),
        "text": generator.choice(OPENINGS) + "".join(f"{one.passage}. " for one in said) + f"Order {number}.",
        "said": said,
    }


def write_reviews(size):
    generator = random.Random(0)
    return [write_review(generator, number) for number in range(size)]


def as_predictions(reviews):
    """Return the table that `absc analyze` would write if its model made no mistake."""
    rows = []
    for number, review in enumerate(reviews, 1):
        cells = {name: cell for name, cell in review.items() if name != "said"}
        cells |= {"input_row": number, "text_column": "text"}
        for one in review["said"]:
            start = review["text"].index(one.passage) + one.passage.index(one.aspect)
            found = {"aspect": one.aspect, "start": start, "end": start + len(one.aspect), "label": one.label}
            heads = {"implicit": False, "opinion": None, "request": one.is_request}
            themed = {"theme": one.theme, "bare_verdict": one is VERDICT}
            rows.append(cells | found | {"score": 0.9, **SCORES} | heads | themed)
        if not review["said"]:
            rows.append(cells)
    return pd.DataFrame(rows, dtype=object)
