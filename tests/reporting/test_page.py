"""The report's page in a real browser, compared with the reviews that it was made from."""

import os
import re
import shutil
from statistics import fmean

import pandas as pd
import pytest
from helpers import write_jsonl
from playwright.sync_api import expect, sync_playwright
from reviews import MARKUP, PREDICTIONS, predicted, report
from shop_reviews import CAFE, CHARGED, DARK_MODE, FRIENDLY, LATE, VERDICT, VERSIONS, as_predictions, write_reviews

import absc
from absc.reporting.wording import percent

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM = os.environ.get("ABSC_CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)
REVIEWS = write_reviews(700)
COLUMNS = {"group_by": ["shop", "version"], "date_column": "date", "period": "month", "rating_column": "stars"}
DESKTOP, PHONE, PAPER = 1280, 360, 688  # the last is A4, less the page's margins
READ_REVIEWS = """(items) => items.map((item) => {
    const all = (selector) => [...item.querySelectorAll(selector)].map((element) => element.textContent);
    return [all(".text")[0], all(".facts > *"), all("mark")];
})"""
FIND_BROKEN_WORDS = """(headings) => headings.flatMap((heading) => {
    const [range, text] = [new Range(), document.createTreeWalker(heading, NodeFilter.SHOW_TEXT).nextNode()];
    return [...heading.textContent.matchAll(/(?<![^ ])[A-Za-z]+(?![^ ])/g)].filter((word) => {
        range.setStart(text, word.index);
        range.setEnd(text, word.index + word[0].length);
        return range.getClientRects().length > 1;
    });
})"""


@pytest.fixture(scope="module")
def tab():
    if CHROMIUM is None:
        pytest.skip("install Chromium, or name it in ABSC_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM).new_page(offline=True)


@pytest.fixture
def show(tab):
    """Open a page offline. It must ask for nothing else, and raise no error."""
    events = []
    listeners = {
        "request": lambda request: request.is_navigation_request() or events.append(request.url),
        "console": lambda message: events.append(message.text),
        "pageerror": lambda error: events.append(error),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def show(path, address="", width=DESKTOP):
        tab.goto("about:blank")
        tab.emulate_media(media="null")
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(path.as_uri() + address)
        tab.wait_for_selector("main[aria-busy=false], iframe")
        return tab

    yield show
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert events == []


@pytest.fixture(scope="module")
def year(tmp_path_factory):
    path = tmp_path_factory.mktemp("year") / "report.html"
    absc.report(as_predictions(REVIEWS), path, **COLUMNS)
    return path


def saying(said, reviews=REVIEWS, **cells):
    return [review for review in reviews if said in review["said"] and cells.items() <= review.items()]


def with_words(*words, reviews=REVIEWS):
    return [review for review in reviews if {*words} <= {*re.findall(r"\w+", review["text"].lower())}]


def in_months(first, last):
    return [review for review in REVIEWS if first <= review["date"][:7] <= last]


def as_shown(reviews, said=None):
    return sorted(
        [
            review["text"].replace("\u202e", ""),
            [f"{review['stars']} ★", review["date"], f"shop: {review['shop']}", f"version: {review['version']}"],
            [said.passage] if said else [],
        ]
        for review in reviews
    )


def opened(page):
    """Return every review in the panel, with its facts and its marked passages."""
    expect(page.locator("#panel")).to_be_visible()
    while (more := page.locator("#panel .more")).is_visible():
        more.click()
    return sorted(page.locator("#panel .review").evaluate_all(READ_REVIEWS))


def search(page, words):
    page.get_by_label("Search the reviews").fill(words)
    page.keyboard.press("Enter")


def entry(page, name):
    return page.locator("a.entry", has=page.locator(".name", has_text=name)).first


def cells_of(page, said):
    return page.locator(".comparison").first.locator("tr", has_text=said.theme).locator("td")


def test_the_costliest_theme_comes_first_and_bare_verdicts_stand_apart(show, year):
    page = show(year)
    names = ["wrong charges", "late delivery", MARKUP, "Bare verdicts", "Other, with no theme"]
    expect(page.locator("#complaints .name")).to_have_text(names)
    first = entry(page, "wrong charges")
    expect(first.locator(".example")).to_have_text(CHARGED.passage)
    share = len(saying(CHARGED)) / len(REVIEWS)
    table = pd.read_csv(year.with_suffix(".table.csv")).query("aspect == 'wrong charges'")
    cost, low, high = table[["star_cost", "star_cost_low", "star_cost_high"]].iloc[0]
    expect(first.locator(".cost > *")).to_have_text([f"{cost:.2f} ★", "", f"{low:.2f} to {high:.2f}"])
    for place in (
        first.locator(".share"),
        page.locator("#findings li").first,
        page.locator("#all tr", has_text="wrong"),
    ):
        expect(place).to_contain_text(percent(share))
    widths = [bar.bounding_box()["width"] for bar in page.locator("#complaints .share .bar").all()]
    assert widths[0] / widths[1] == pytest.approx(len(saying(CHARGED)) / len(saying(LATE)), rel=0.02)

    complaining = [review for review in REVIEWS if any(said.label == "negative" for said in review["said"])]
    themed = [review for review in complaining if {CHARGED, LATE, CAFE} & {*review["said"]}]
    coverage = f"cover {percent(len(themed) / len(complaining))} of the {len(complaining)} reviews"
    expect(page.locator("#coverage")).to_contain_text(coverage)
    expect(page.locator("#requests .name")).to_have_text(["dark mode"])
    expect(page.locator("#praise .name")).to_have_text(["friendly staff"])


@pytest.mark.slow
@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_a_finding_a_bar_a_cell_and_a_point_open_their_whole_reviews(show, year, width):
    page = show(year, width=width)
    groups = page.locator(".comparison").first.locator("thead th").all_text_contents()[1:]
    october = page.locator("figure", has_text="late delivery").first.get_by_label(re.compile("^2025-10"))
    for link, reviews, said in [
        (page.locator("#findings a").first, saying(CHARGED), CHARGED),
        (entry(page, "dark mode"), saying(DARK_MODE), DARK_MODE),
        (entry(page, "Bare verdicts"), saying(VERDICT), VERDICT),
        (cells_of(page, FRIENDLY).nth(groups.index("South")), saying(FRIENDLY, shop="South"), FRIENDLY),
        (october, saying(LATE, in_months("2025-10", "2025-10")), LATE),
    ]:
        link.click()
        assert opened(page) == as_shown(reviews, said)
        expect(page.locator("#panel-count")).to_contain_text(re.compile(f"^{len(reviews)} reviews, or "))
        assert page.locator("#panel-body").evaluate("(body) => body.scrollWidth") <= width
        page.go_back()
        expect(page.locator("#panel")).to_be_hidden()
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert (page.locator("img").count(), page.title()) == (0, "What the reviews say: the DataFrame")


@pytest.mark.slow
@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_the_search_finds_whole_words_in_any_order(show, year, width):
    page = show(year, width=width)
    for words, reviews in {
        "card": with_words("card"),  # and not "cards"
        "CAFE": saying(CAFE),
        "很": [review for review in REVIEWS if "很" in review["text"]],
        "it's c++": [review for review in REVIEWS if "c++" in review["text"]],
        "</script>": [review for review in REVIEWS if MARKUP in review["text"]],
        '"week late"': saying(LATE),
        '"late week"': [],
        "parc": [],
        "order 17": [REVIEWS[17]],
        "late, twice": with_words("late", "twice"),
    }.items():
        search(page, words)
        expect(page.get_by_role("status")).to_contain_text(f"Filtered to {len(reviews)} of 700 reviews")
    expect(entry(page, "wrong charges").locator(".figure")).to_have_text("100%")
    page.locator("#scope .read").click()
    assert opened(page) == as_shown(with_words("late", "twice"))
    expect(page.locator("#panel .review").first.locator("b")).to_have_text(["twice", "late"])


@pytest.mark.slow
def test_the_filters_apply_to_everything_and_last_through_back_and_reload(show, year):
    page = show(year)
    search(page, "order")
    search(page, "late")
    page.get_by_label("shop", exact=True).select_option("South")
    page.get_by_label("From", exact=True).select_option("2025-09")
    chosen = [review for review in with_words("late", reviews=in_months("2025-09", "9")) if review["shop"] == "South"]
    charged = saying(CHARGED, chosen)
    share = percent(len(charged) / len(chosen))
    expect(entry(page, "wrong charges").locator(".share")).to_have_text(f"{share}{len(charged)} reviews")
    expect(page.locator("#findings")).to_contain_text(f"{share} of these reviews complain of “wrong charges”")
    expect(page.locator("#findings")).to_contain_text(f"{fmean(review['stars'] for review in chosen):.1f} stars")
    expect(cells_of(page, CHARGED)).to_have_text([share])
    expect(page.locator("figure").first.locator(".point")).to_have_count(4)
    expect(page.locator(".cost, [data-verdict], .change, .findings li")).to_have_count(0)  # those are of all reviews

    entry(page, "wrong charges").click()
    page.reload()
    assert opened(page) == as_shown(charged, CHARGED)
    page.go_back()
    expect(page.get_by_label("From", exact=True)).to_have_value("2025-09")
    page.go_back()
    page.go_back()
    expect(page.get_by_role("status")).to_have_text(f"Filtered to {len(saying(LATE))} of 700 reviews, with “late”.")
    expect(page.get_by_label("shop", exact=True)).to_have_value("")
    page.go_back()
    expect(page.get_by_label("Search the reviews")).to_have_value("order")
    page.get_by_role("link", name="Clear the filter").click()
    expect(page.locator("a .cost")).to_have_count(3)


def test_an_address_from_another_report_shows_all_reviews(show, year):
    page = show(year, "#by.shop=West&from=1999&order=constructor&lines=x&open=complaint&topic=999")
    expect(page.locator("#panel")).to_be_hidden()
    expect(page.locator("#scope")).to_have_text("Read 700 reviews")


def test_the_keyboard_searches_opens_reviews_and_reads_a_chart(show, year):
    page = show(year, width=PHONE)
    page.keyboard.press("Tab")
    page.keyboard.type("twice")
    expect(page.get_by_role("status")).to_contain_text(f"Filtered to {len(saying(CHARGED))} of")  # with no Enter
    for key in ["Tab"] * 5 + ["Enter"]:
        page.keyboard.press(key)
    assert opened(page) == as_shown(saying(CHARGED))
    page.keyboard.press("Escape")
    expect(page.locator("#scope .read")).to_be_focused()
    page.go_back()
    expect(page.locator("#panel")).to_be_visible()

    page = show(year)
    page.get_by_label("Lines").focus()
    for key in ["Tab", "End", "ArrowLeft"]:
        page.keyboard.press(key)
    november = in_months("2025-11", "2025-11")
    late = saying(LATE, november)
    value = f"2025-11: {percent(len(late) / len(november))} ({len(late)} of {len(november)} reviews)"
    expect(page.locator(".readout").first).to_have_text(value)
    page.keyboard.press("Enter")
    assert opened(page) == as_shown(late, LATE)


def test_each_group_gets_a_verdict_and_versions_keep_their_order(show, year):
    page = show(year)
    shops, versions = (table.locator("thead th").all_text_contents()[1:] for table in page.locator(".comparison").all())
    assert (shops, versions) == (["South", "North", MARKUP], VERSIONS)
    for said, verdicts in {CHARGED: ["more", "less"], FRIENDLY: ["less", "more"], LATE: ["same", "same"]}.items():
        assert [cell.get_attribute("data-verdict") for cell in cells_of(page, said).all()] == [*verdicts, "untested"]
    page.get_by_label("shop", exact=True).select_option("North")
    expect(cells_of(page, FRIENDLY)).to_have_attribute("data-verdict", "more")


def test_a_complaint_that_ended_opens_its_earlier_reviews(show, tmp_path):
    reviews = [review for review in REVIEWS if review["date"] < "2025-07" or CHARGED not in review["said"]]
    absc.report(as_predictions(reviews), tmp_path / "report.html", **COLUMNS)
    page = show(tmp_path / "report.html")
    page.locator("#trends .finding", has_text=re.compile("wrong charges.* fell .*: 0%")).first.locator("a").click()
    assert opened(page) == as_shown(saying(CHARGED, reviews), CHARGED)


def test_many_versions_show_the_largest_and_then_all_in_their_order(show, tmp_path):
    versions = [f"1.{minor}" for minor in range(1, 21)]
    sizes = [1, 3] * 10
    cells = [version for version, size in zip(versions, sizes, strict=True) for _ in range(size)]
    reviews = [review | {"version": version} for review, version in zip(REVIEWS, cells, strict=False)]
    absc.report(as_predictions(reviews), tmp_path / "report.html", group_by="version")
    page = show(tmp_path / "report.html", width=PHONE)
    compared = page.locator(".comparison thead th + th")
    expect(compared).to_have_text(versions[1:16:2])
    page.get_by_text("Compare all 20 groups").click()
    page.get_by_text("Show all 20 groups").click()
    expect(compared).to_have_text(versions)
    expect(page.get_by_role("region", name="By version", exact=True).locator("tbody th")).to_have_text(versions)


def test_a_chart_marks_the_change_and_a_thin_period_does_not_set_its_scale(show, year):
    page = show(year)
    rise = page.locator("figure").first
    expect(rise.locator("figcaption, .change")).to_have_text(["late delivery", "rose from 2025-09"])
    dots = [dot.bounding_box() for dot in rise.locator(".dot").all()]
    assert dots[8]["x"] < rise.locator(".change rect").bounding_box()["x"] < dots[9]["x"]
    months = [in_months(month, month) for month in sorted({review["date"][:7] for review in REVIEWS})]
    shares = pd.Series([len(saying(LATE, month)) / len(month) for month in months])
    assert shares.corr(pd.Series([dot["y"] for dot in dots])) < -0.999
    rise.get_by_text("All values").click()
    expect(rise.locator("td")).to_contain_text(list(map(percent, shares)))

    charges = page.locator("figure", has_text="wrong charges")
    expect(charges.locator(".axis.share").last).to_have_text(re.compile("^[3-5]0%"))
    expect(charges.locator(".thin .beyond")).to_have_count(1)
    page.get_by_label("Lines").select_option("By version")
    expect(charges.locator(".series")).to_have_count(3)
    expect(page.get_by_label("Lines")).to_be_visible()


def test_the_main_complaint_has_a_chart_however_many_others_changed_and_a_change_in_few_reviews_is_last(show, tmp_path):
    def said_in(number):
        risen = [LATE._replace(theme=f"rise {theme}") for theme in range(9)]
        return [CHARGED, *[CAFE._replace(theme="brief")] * (number < 12), *risen * (number >= 60)]

    months = ["2025-01"] * 12 + ["2025-02"] * 48 + ["2025-03"] * 40
    text = f"{CHARGED.passage}. {LATE.passage}. {CAFE.passage}."
    reviews = [{"date": f"{month}-15", "text": text, "said": said_in(number)} for number, month in enumerate(months)]
    absc.report(as_predictions(reviews), tmp_path / "report.html", date_column="date", period="month")
    page = show(tmp_path / "report.html")
    page.locator("#trends .more").click()
    risen = [f"rise {theme}" for theme in range(9)]
    expect(page.locator("figcaption")).to_have_text([*risen, "Any complaint", "wrong charges", "brief"])


@pytest.mark.slow
def test_paper_names_the_filter_and_breaks_no_heading(show, year):
    page = show(year, "#search=order&by.version=4.10", width=PAPER)
    printed = page.pdf(format="A4")
    assert printed.count(b"/Type /Page\n") in range(2, 7)
    assert year.name.encode() not in printed  # no link gives away the sender's path
    page.emulate_media(media="print")
    expect(page.get_by_label("Search the reviews")).to_be_hidden()
    expect(page.get_by_role("status")).to_be_visible()
    expect(page.get_by_role("status")).to_contain_text("with “order”, where version is 4.10")
    assert page.evaluate("document.documentElement.scrollWidth") == PAPER
    assert page.locator("th, h2").evaluate_all(FIND_BROKEN_WORDS) == []


def test_a_page_that_must_cut_texts_says_so_and_still_counts_all_reviews(show, tmp_path, monkeypatch):
    monkeypatch.setattr("absc.reporting.page.DATA_BYTES", 40_000)
    absc.report(as_predictions(REVIEWS), tmp_path / "report.html", **COLUMNS)
    page = show(tmp_path / "report.html", "#by.shop=South")
    entry(page, "wrong charges").click()
    shown, charged = opened(page), as_shown(saying(CHARGED, shop="South"), CHARGED)
    assert 0 < len(shown) < len(charged)
    assert all(review in charged for review in shown)
    expect(page.locator("#panel-count")).to_contain_text(re.compile(f"^{len(charged)} reviews, or "))
    expect(page.locator("#panel-cut")).to_contain_text(f"{len(shown)} of {len(charged)}")
    page.get_by_text("Close").click()
    search(page, "charged")
    status = page.get_by_role("status").text_content()
    found, searched, others = map(int, re.search(r"to (\d+) .* covers the (\d+) .* other (\d+)", status).groups())
    assert (found, searched + others) == (len(shown), sum(review["shop"] == "South" for review in REVIEWS))


def test_without_themes_groups_dates_or_ratings_it_lists_the_aspects(show, tmp_path):
    report(write_jsonl(tmp_path / "in", PREDICTIONS), tmp_path)
    page = show(tmp_path / "report.html")
    expect(page.locator("#complaints .name")).to_have_text(["battery", "wi-fi", MARKUP])
    expect(page.locator(".cost, .grouping, #trends, #requests, #coverage, #filters select")).to_have_count(0)
    names = page.locator("#all tbody th")
    expect(names).to_have_text(["screen", "battery", "wi-fi", MARKUP, "=1+1"])
    page.get_by_label("Order").focus()
    page.keyboard.press("ArrowDown")
    expect(names.first).to_have_text("battery")
    expect(page.get_by_label("Order")).to_be_focused()
    page.locator("#all tbody a").first.click()
    died = ["Fine day. The battery died. We left.", [], ["The battery died"]]
    assert opened(page) == [["Both Batteries last for days.", [], ["Both Batteries last for days"]], *[died] * 3]
    expect(page.locator("#panel")).to_contain_text("Written as: battery, Batteries")


def test_each_text_column_is_shown_with_its_own_passages(show, tmp_path):
    [row] = predicted(1, [("pay", "negative", "low")], pros="pay low.")
    frame = pd.DataFrame([row | {"text_column": "text"}, row | {"text_column": "pros", "label": "positive"}])
    absc.report(frame, tmp_path / "report.html")
    page = show(tmp_path / "report.html", "#open=praise")
    expect(page.locator("#panel .column, #panel mark")).to_have_text(["text", "pros", "pay low"])


def test_no_texts_direction_reorders_the_figures_beside_it(show, tmp_path):
    said = [("\u202ebattery", "negative", "weak\u202e"), ("\u05e1\u05d5\u05dc\u05dc\u05d4", "negative", "bad")]
    rows = [row for n in range(8) for row in predicted(n, said * (n < 3), shop="\u202eNorth", stars="4/5")]
    rows += predicted(8, said[1:], shop="\u05e1\u05d5", stars="4/5")
    absc.report(pd.DataFrame(rows), tmp_path / "report.html", group_by="shop", rating_column="stars")
    page = show(tmp_path / "report.html", "#open=complaint")
    expect(page.locator("#summary")).to_contain_text("with 4.0 of 5 stars on average")
    assert "\u202e" not in page.locator("body").text_content()
    read_lefts = """(item) => {
        const [node, range] = [item.firstChild, new Range()];
        item.style.whiteSpace = "nowrap";
        return [...node.data.matchAll(/[0-9%()\u05e1]/g)].map(({ index }) => {
            range.setStart(node, index);
            range.setEnd(node, index + 1);
            return range.getBoundingClientRect().left;
        });
    }"""
    finding = page.locator("#findings li > span", has_text="\u05e1").first.evaluate(read_lefts)
    page = show(tmp_path / "report.html", "#by.shop=\u05e1\u05d5&open=complaint")
    for lefts in (finding, page.locator("#panel-count").evaluate(read_lefts)):
        assert len(lefts) > 3
        assert lefts == sorted(lefts)


def test_a_notebook_shows_it_in_a_frame_that_has_no_address(show, tmp_path):
    cell = absc.report(pd.DataFrame(PREDICTIONS))._repr_html_()
    (tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{cell}", encoding="utf-8")
    page = show(tmp_path / "notebook.html")
    frame = page.frame_locator("iframe")
    frame.get_by_label("Search the reviews").fill("cafe")
    expect(frame.locator("#complaints .name")).to_have_text(["wi-fi"])
    frame.locator("a.entry").click()
    expect(frame.locator("#panel .text")).to_have_text(["No WiFi at the café."])
    frame.get_by_text("Close").click()
    expect(frame.locator("#panel")).to_be_hidden()
    assert (page.locator("body > *").count(), page.url) == (1, (tmp_path / "notebook.html").as_uri())
