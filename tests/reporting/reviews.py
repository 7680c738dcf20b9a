"""Tables of predictions for the tests of the report."""

import base64
import csv
import json
import random
import re
import zlib
from collections import Counter

from helpers import CASES, run_cli, write_jsonl

MARKUP = "</script><img src=x onerror=\"document.title='run'\"><!-- $js"
SAID = [
    *[("Fine day. The battery died. We left.", "battery", "negative", "Phone 10")] * 3,
    ("Both Batteries last for days.", "Batteries", "positive", "Phone 9"),
    *[(f"Sharp screen, take {number}.", "screen", "positive", "Phone 9") for number in range(25)],
    ("The wi-fi is there.", "wi-fi", "neutral", "Phone 9"),
    ("No WiFi at the café.", "WiFi", "negative", "Phone 10"),
    (f"👩‍🍳 {MARKUP} is odd", MARKUP, "negative", MARKUP),
    ("=1+1 was shown", "=1+1", "neutral", "=2"),
]
SCORES = dict.fromkeys(("score_negative", "score_neutral", "score_positive"), 0.3)
PREDICTIONS = [
    {"product": product, "Said": text, "input_row": number, "aspect": aspect, "start": text.index(aspect)}
    | {"end": text.index(aspect) + len(aspect), "label": label, **SCORES}
    for number, (text, aspect, label, product) in enumerate(SAID, 1)
]


def report(source, folder, *flags):
    """The table."""
    result = run_cli("report", source, "--output_file", folder / "report.html", *flags)
    assert result.code == 0, result.err
    with (folder / "report.table.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def unpack(packed):
    return json.loads(zlib.decompress(base64.b64decode(packed)))


def read_page(folder, unpacked=True):
    """Return the data that the page draws."""
    data = json.loads(re.search('application/json">(.*?)</script>', (folder / "report.html").read_text())[1])
    return data | {"counts": unpack(data["counts"]), "texts": list(map(unpack, data["texts"]))} if unpacked else data


def group_sizes(page):
    """Return the number of reviews in each group of the page's first column of groups."""
    return Counter(page["groups"][0]["names"][group] for group in page["counts"]["reviews"]["group"][0])


def period_sizes(page):
    return [page["counts"]["reviews"]["period"].count(period) for period in range(len(page["trends"]["periods"]))]


def report_case(name, folder, *flags):
    """The table and the page of a file of reviews in tests/cases, as if each complained of its text's second word."""
    with (CASES / name).open(encoding="utf-8", newline="") as file:
        reviews = list(csv.DictReader(file))
    rows = []
    for number, cells in enumerate(reviews, 1):
        word = re.match(r"\S+ (\S+)", [*cells.values()][-1])
        found = {"aspect": word[1], "start": word.start(1), "end": word.end(1), "label": "negative"}
        rows.append({**cells, "input_row": number, **found})
    return report(write_jsonl(folder / "in.jsonl", rows), folder, *flags), read_page(folder)


TOPICS = ["battery", "screen", "price", "sound", "camera", "case", "cable", "manual", "delivery", "support"]


def predicted(number, said, **cells):
    """The rows of one review. `said` has each aspect with its label and opinion, or with no opinion if it is one."""
    text = " ".join(f"{aspect} {opinion or 'here'}." for aspect, _, opinion in said) or "We left."
    rows = []
    for aspect, label, opinion in said:
        start = text.index(f"{aspect} {opinion or 'here'}.")
        found = {"status": "ok", "aspect": aspect, "start": start, "end": start + len(aspect), "label": label}
        rows.append(found | {"score": 0.9, **SCORES, "implicit": opinion is None, "opinion": opinion or aspect})
    nothing = dict.fromkeys(["status", "aspect", "start", "end", "label", "score", *SCORES, "implicit", "opinion"])
    return [{**cells, "text": text, "input_row": number, **row} for row in rows or [nothing]]


def generate(seed, size=3000, planted=False):
    """A year of reviews of three products.

    If `planted`, complaints about the battery double from September on, and Cedar gets more complaints of every kind.
    Birch has a poor screen all year, and its share of the reviews grows from a tenth to two thirds.
    """
    generator = random.Random(seed)
    rows = []
    for number in range(1, size + 1):
        month = generator.randint(1, 12)
        [product] = generator.choices(["Alder", "Birch", "Cedar"], [1, 0.2 + 0.35 * (month - 1) if planted else 1, 1])
        rates = {topic: 0.12 / rank for rank, topic in enumerate(TOPICS, 1)}
        if planted:
            rates["battery"] *= 2 if month >= 9 else 1
            rates["screen"] *= 7 if product == "Birch" else 1
            rates = {topic: rate * (3 if product == "Cedar" else 1) for topic, rate in rates.items()}
        said = [(topic, "negative", "weak") for topic, rate in rates.items() if generator.random() < rate]
        stars = 2 if said else 5
        said += [("design", "positive", "lovely")] * (generator.random() < 0.3)
        date = f"2025-{month:02}-{generator.randint(1, 28):02}"
        rows += predicted(number, said, product=product, shop=generator.choice("NS"), date=date, stars=stars)
    return rows
