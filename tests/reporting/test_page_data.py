"""What the report's page holds, and how it keeps to its size."""

import json
import random

from reviews import read_page
from shop_reviews import CAFE, CHARGED, as_predictions, write_reviews

import absc
from absc.reporting.page import as_json


def make_page(reviews, folder, **columns):
    absc.report(as_predictions(reviews), folder / "report.html", **columns)
    return read_page(folder)


def held_reviews(page):
    return {copy[0] for batch in page["texts"] for _, copies in batch for copy in copies}


def test_it_holds_only_the_columns_that_were_asked_for(tmp_path):
    content = json.dumps(make_page(write_reviews(40), tmp_path, group_by="shop"))
    assert ["Order 39" in content, "South" in content] == [True, True]
    assert ["example.com" in content, "4.100" in content, "2025-" in content] == [False, False, False]


def test_it_fills_its_room_and_keeps_texts_of_a_rare_theme(tmp_path, monkeypatch):
    monkeypatch.setattr("absc.reporting.page.DATA_BYTES", 60_000)
    generator = random.Random(0)
    reviews = write_reviews(600)
    for review in reviews:
        review["text"] += generator.randbytes(150).hex()
    page = make_page(reviews, tmp_path)
    size = len(as_json(read_page(tmp_path, unpacked=False)))
    assert 57_000 < size < 60_400  # the notes come on top
    held = held_reviews(page)
    assert f"the text of {len(held)} of the 600 reviews" in page["notes"][0]
    assert sum(CAFE in reviews[number]["said"] for number in held) >= 20
    assert len(page["counts"]["reviews"]["mentions"]) == 600


def test_a_huge_review_displaces_no_other_and_copies_are_stored_once(tmp_path, monkeypatch):
    monkeypatch.setattr("absc.reporting.page.DATA_BYTES", 60_000)
    huge, other = write_reviews(2)
    assert huge["said"] == [CHARGED]
    huge["text"] += random.Random(0).randbytes(60_000).hex()
    page = make_page([huge, *[other] * 50], tmp_path)
    assert held_reviews(page) == set(range(1, 51))
    assert sum(map(len, page["texts"])) == 1
