"""`absc report`, and its page in a real browser."""

import csv
import json
import os
import re
import shutil

import pytest
from helpers import ROOT, TAGGED, assert_refused, run_cli, write_jsonl
from playwright.sync_api import expect, sync_playwright

from absc.data.writers import WRITERS
from absc.reporting.mentions import Mention, cut_sentence
from absc.reporting.tally import tally

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM = os.environ.get("ABSC_CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)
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


@pytest.mark.parametrize("suffix", WRITERS)
def test_the_table_merges_spellings_and_ranks_by_mentions_from_every_format(tmp_path, suffix):
    WRITERS[suffix](tmp_path / "in", {name: {type(value)} for name, value in PREDICTIONS[0].items()}, PREDICTIONS)
    table = report(tmp_path / "in", tmp_path)
    assert [(row["aspect"], row["mentions"]) for row in table] == [
        ("screen", "25"),
        ("battery", "4"),
        ("wi-fi", "2"),
        (MARKUP, "1"),
        ("'=1+1", "1"),
    ]
    assert [table[1][f"{name}_share"] for name in ("negative", "neutral", "positive")] == ["0.75", "0.0", "0.25"]
    assert table[1]["spellings"] == "battery; Batteries"


def test_the_most_negative_come_first_on_request_and_one_mention_does_not_win(tmp_path):
    table = report(write_jsonl(tmp_path / "in", PREDICTIONS), tmp_path, "--sort", "negative")
    assert [row["aspect"] for row in table[:4]] == ["battery", MARKUP, "wi-fi", "screen"]


def test_groups_follow_the_whole_and_dates_count_as_months(tmp_path):
    days = ["2024-06-01", "2024-05-31T10:00:00", "2024-05-01", None]
    source = write_jsonl(tmp_path / "in", [{"Day": day, **row} for day, row in zip(days, PREDICTIONS, strict=False)])
    found = [(row["day"], row["mentions"]) for row in report(source, tmp_path, "--group_by", "day")]
    assert found == [("(all)", "4"), ("2024-05", "2"), ("2024-06", "1"), ("(blank)", "1")]


def test_it_reads_what_predict_wrote_beside_the_users_own_labels_and_topics(tagger, tmp_path):
    given = [{"title": "Great tea", "text": row["text"], "Label": "mine", "topic": "own"} for row in TAGGED]
    (tmp_path / "terms").write_text("food: pizza, tea")
    flags = ["--input_file", write_jsonl(tmp_path / "in", given), "--output_file", tmp_path / "out.csv"]
    run_cli("predict", tagger, *flags)
    assert len(report(tmp_path / "out.csv", tmp_path)) == 6
    run_cli("predict", tagger, *flags, "--terms_file", tmp_path / "terms")
    [food] = report(tmp_path / "out.csv", tmp_path)
    assert (food["aspect"], food["positive_mentions"], food["spellings"]) == ("food", "2", "pizza; tea")


@pytest.mark.parametrize("source", sorted(ROOT.glob("tests/fixtures/*/predictions/*")), ids=lambda path: path.name)
def test_stored_predictions_still_open(source, tmp_path):
    table = report(source, tmp_path, "--group_by", "shop")
    assert [(row["shop"], row["aspect"], row["negative_mentions"], row["positive_mentions"]) for row in table] == [
        ("(all)", "pizza", "0", "1"),
        ("(all)", "tea", "0", "1"),
        ("(all)", "wait", "1", "0"),
        ("'=north", "pizza", "0", "1"),
        ("'=north", "wait", "1", "0"),
        ("south", "tea", "0", "1"),
    ]


def test_mistakes_are_named(tmp_path):
    def refused(content, *flags, output="report.html"):
        return run_cli(
            "report", write_jsonl(tmp_path / "a.table.csv", content), "--output_file", tmp_path / output, *flags
        )

    assert_refused(refused(TAGGED), "no column 'input_row'", "absc predict")
    assert_refused(refused(PREDICTIONS, "--group_by", "shop"), "no column 'shop'", "--group_by", "'product'")
    assert_refused(refused([{**PREDICTIONS[0], "Said": "Other words"}]), "line 1", "'battery'")
    assert_refused(refused([{**PREDICTIONS[0], "aspect": None}]), "no row has an aspect")
    assert_refused(refused(PREDICTIONS, output="a.html"), "is the input file")
    assert_refused(refused(PREDICTIONS, output="a.csv"), "no web page")


def test_a_long_sentence_is_cut_at_words():
    before, aspect, after = cut_sentence("word " * 100 + "tea" + " word" * 100, 500, 503)
    assert (before[:6], aspect, after[-6:]) == ("…word ", "tea", " word…")
    assert cut_sentence("Bad. tea is e.g. cold! Yes.", 5, 8) == ("", "tea", " is e.g. cold!")
    assert cut_sentence("ok. Mr. Li's tea was cold. we left", 13, 16) == ("Mr. Li's ", "tea", " was cold.")


def test_words_that_only_look_like_plurals_stay_apart():
    words = ["GP", "GPS", "new", "news", "fish", "fishes", "tea", "TEAS", "teas", "teas", "wait staff", "waitstaffs"]
    topics = tally(Mention("1", "", None, "neutral", ("", word, "")) for word in words)
    assert sorted(topic.name for topic in topics) == ["GP", "GPS", "fish", "new", "news", "teas", "wait staff"]


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("install Chromium, or name it in ABSC_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, tmp_path):
    """The page, offline. It must ask for nothing else, and raise no error."""
    report(write_jsonl(tmp_path / "in", PREDICTIONS), tmp_path, "--group_by", "product")
    page, events, address = browser.new_page(offline=True), [], (tmp_path / "report.html").as_uri()
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(error))
    page.goto(address)
    yield page
    assert events == [address]
    page.close()


def test_the_page_ranks_sorts_and_groups(page):
    names = page.locator("button.name")
    expect(names).to_have_text(["screen", "battery", "wi-fi", MARKUP, "=1+1"])
    negative, positive = (part.bounding_box() for part in page.locator(".topic").nth(1).locator(".bar > *").all())
    assert negative["width"] / positive["width"] == pytest.approx(3, rel=0.02)
    page.get_by_label("Order").select_option("negative")
    expect(names.first).to_have_text("battery")
    expect(page.locator("#group option")).to_have_text(["All", MARKUP, "=2", "Phone 9", "Phone 10"])
    page.locator("#group").select_option(label="Phone 10")
    expect(page.locator(".topic .count")).to_have_text(["3", "1"])


def test_a_bar_opens_its_sentences_with_the_aspect_marked(page):
    page.get_by_role("button", name="negative: 3 of 4").click()
    expect(page.locator("li")).to_have_text(["The battery died."])
    expect(page.locator("mark")).to_have_text(["battery"])
    page.get_by_role("button", name="screen").click()
    expect(page.locator(".topic").first.locator("h2")).to_have_text(["positive: 3 of 25more", "By product"])
    page.get_by_role("button", name="more", exact=True).click()
    expect(page.locator(".topic").first.locator("li")).to_have_count(20)


def test_the_search_finds_spellings_and_sentences(page):
    page.get_by_label("Search").fill("BATTERIES")
    expect(page.locator("button.name")).to_have_text(["battery"])
    page.get_by_label("Search").fill("cafe")
    expect(page.locator("li")).to_have_text(["No WiFi at the café."])
    page.get_by_label("Search").fill("(zzz")
    expect(page.get_by_role("status")).to_have_text("Nothing matches.")


def test_users_text_stays_text(page):
    page.locator("button.name").nth(3).click()
    expect(page.locator("mark")).to_have_text([MARKUP])
    assert (page.locator("img").count(), page.title()) == (0, "Sentiment by aspect: in")


def test_a_spreadsheets_changes_and_a_typed_label_leave_the_report_as_it_is(tmp_path):
    rows = [
        *PREDICTIONS[:4],
        PREDICTIONS[0] | {"Said": "Open 24/7, and 7 days.", "input_row": 5, "aspect": "24/7", "start": 5, "end": 9},
        PREDICTIONS[0] | {"Said": "7 for the 007 film.", "input_row": 6, "aspect": "007", "start": 10, "end": 13},
    ]
    changes = {"24/7": "24-Jul", "007": "7", "positive": "Positive", "negative": "NEG "}
    saved = [{"label": None} | {name: changes.get(cell, cell) for name, cell in row.items()} for row in rows]
    tables = []
    for content in (rows, saved):
        WRITERS[".csv"](tmp_path / "in.csv", dict.fromkeys(content[0]), content)
        tables.append(report(tmp_path / "in.csv", tmp_path))
    assert tables[0] == tables[1]
    assert {row["aspect"] for row in tables[0]} == {"battery", "24/7", "007"}


def read_page(folder):
    return json.loads(re.search('application/json">(.*?)</script>', (folder / "report.html").read_text())[1])


def test_the_page_has_the_largest_groups_and_fits_its_size(tmp_path, monkeypatch):
    rows = [PREDICTIONS[0] | {"product": f"shop {n}", "input_row": n} for n in (*range(300), 299)]
    rows += [PREDICTIONS[0] | {"Said": f"w{n:06}", "aspect": f"w{n:06}", "start": 0, "end": 7} for n in range(200)]
    source = write_jsonl(tmp_path / "in.jsonl", rows)
    assert len({row["product"] for row in report(source, tmp_path, "--group_by", "product")}) == 302
    page = read_page(tmp_path)
    sizes = {view["name"]: sum(sum(line["counts"]) for line in view["lines"]) for view in page["views"]}
    assert (len(sizes), sizes["(all)"], sizes["shop 299"], sizes["(other)"]) == (102, 501, 2, 201)
    assert "100 largest of 301 groups" in page["note"]

    monkeypatch.setattr("absc.reporting.writing.PAGE_BYTES", 30_000)
    report(source, tmp_path, "--group_by", "product")
    page = read_page(tmp_path)
    assert len(json.dumps(page, separators=(",", ":"))) < 31_000
    assert (page["mentions"], page["aspects"], page["topics"][0]["name"]) == (501, 201, "battery")
    assert "most mentioned aspects" in page["note"]


def test_stored_predictions_with_opinions_and_topics_still_open(tmp_path):
    folder = ROOT / "tests" / "fixtures" / "format-1" / "predictions-heads"
    opinions, topics = (report(folder / name, tmp_path) for name in ("opinions.csv", "topics.csv"))
    assert [(row["aspect"], row["negative_mentions"]) for row in opinions] == [
        ("Crashes", "1"),
        ("camera", "0"),
        ("cost me a fortune .", "1"),
    ]
    assert [(row["aspect"], row["positive_mentions"]) for row in topics] == [("price", "2")]
