"""The report's page in a real browser."""

import os
import re
import shutil

import pandas as pd
import pytest
from helpers import write_jsonl
from playwright.sync_api import expect, sync_playwright
from reviews import MARKUP, PREDICTIONS, generate, predicted, report

import absc

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM = os.environ.get("ABSC_CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("install Chromium, or name it in ABSC_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def show(browser):
    """Opens a page offline. It must ask for nothing else, and raise no error."""
    page, events = browser.new_page(offline=True), []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(error))

    def show(path):
        page.goto(path.as_uri())
        events.remove(path.as_uri())
        return page

    yield show
    assert events == []
    page.close()


@pytest.fixture
def page(show, tmp_path):
    report(write_jsonl(tmp_path / "in", PREDICTIONS), tmp_path, "--group_by", "product")
    return show(tmp_path / "report.html")


@pytest.fixture(scope="module")
def year(tmp_path_factory):
    """A page with every section, and with a thin product whose name is markup."""
    rows = generate(0, planted=True)
    said = [(MARKUP, "negative", MARKUP), ("crashes", "negative", None)]
    for number in range(5000, 5025):
        rows += predicted(number, said, product=MARKUP, shop="N", date="2026-01-01", stars=1)
    path = tmp_path_factory.mktemp("year") / "report.html"
    absc.report(pd.DataFrame(rows), path, group_by=["product", "shop"], date_column="date", rating_column="stars")
    return path


def test_it_opens_with_the_main_complaints_as_shares_of_reviews(page):
    expect(page.locator("#findings li").first).to_contain_text("15% of the reviews have a complaint")
    expect(page.locator("#complaints .name")).to_have_text(["battery", "wi-fi", MARKUP])
    expect(page.locator("#complaints .facts").first).to_have_text("3.1% to 24% · 3 reviews")
    expect(page.locator("#complaints li")).to_have_text(["The battery died."])
    first, second, _ = (bar.bounding_box()["width"] for bar in page.locator("#complaints .bar").all())
    assert first / second == pytest.approx(3, rel=0.02)


def test_the_full_list_sorts_and_groups(page):
    names = page.locator("#lines .name")
    expect(names).to_have_text(["screen", "battery", "wi-fi", MARKUP, "=1+1"])
    page.get_by_label("Order").select_option("complaints")
    expect(names.first).to_have_text("battery")
    expect(page.locator("#group option")).to_have_text(["All", MARKUP, "=2", "Phone 9", "Phone 10"])
    page.locator("#group").select_option(label="Phone 10")
    expect(page.locator("#lines .figure")).to_have_text(["75%", "\u2013", "25%", "\u2013"])
    expect(page.locator("#view")).to_have_text("Shares of 4 reviews where product is Phone 10, too few to rely on.")


def test_the_search_finds_spellings_and_sentences(page):
    page.get_by_label("Search").fill("BATTERIES")
    expect(page.locator("#lines .name")).to_have_text(["battery"])
    page.get_by_label("Search").fill("cafe")
    expect(page.locator("#lines li")).to_have_text(["No WiFi at the café."])
    page.get_by_label("Search").fill("(zzz")
    expect(page.get_by_role("status")).to_have_text("Nothing matches.")


def test_the_keyboard_reaches_sentences_and_groups(page):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("Tab", "Tab", "Enter")
    expect(page.locator("#complaints mark:visible")).to_have_text(["battery", "WiFi"])
    press("Tab", "Tab", "Tab", "Enter")
    expect(page.locator("#praise li:visible")).to_have_count(20)
    expect(page.locator("#praise li").nth(3)).to_be_focused()
    press("Tab", "Tab")
    expect(page.get_by_role("region", name="By product")).to_be_focused()
    press("Tab", "Tab", "Tab", "Tab", "Space")
    expect(page.locator("#lines h3")).to_have_text(["positive: 25 mentions", "By product"])


def test_groups_are_ranked_and_thin_ones_look_thin(show, year):
    page = show(year)
    rows = page.locator(".groups").first.locator("tbody tr")
    expect(rows.locator("th")).to_have_text(["Cedar", "Birch", "Alder", MARKUP])
    expect(rows.nth(1).locator(".stands-out")).to_have_count(1)
    expect(rows.last.locator("td").nth(1)).to_have_css("background-image", re.compile("gradient"))
    expect(rows.first.locator("td").nth(1)).to_have_css("background-image", "none")
    expect(page.locator("#complaints .facts").first).to_contain_text("2.0 ★")
    expect(page.locator("#complaints .sum")).to_contain_text("25 reviews")


def test_a_chart_follows_its_figures_and_crosses_groups_with_time(show, year):
    page = show(year)
    chart = page.locator("figure", has_text="Complaints about battery").first
    chart.get_by_text("Figures").click()
    expect(chart.locator("td")).to_have_count(13)
    counts = [cell.replace(",", "").split(" of ") for cell in chart.locator("td").all_text_contents()]
    heights = [-float(dot.get_attribute("cy")) for dot in chart.locator("circle").all()]
    assert pd.Series(heights).corr(pd.Series([int(count) / int(total) for count, total in counts])) > 0.999
    expect(chart.locator(".thin-point")).to_have_count(1)
    page.get_by_label("Lines").select_option("By shop")
    expect(chart.locator("circle")).to_have_count(25)


@pytest.mark.slow
@pytest.mark.parametrize("width", [1280, 360])
def test_nothing_runs_off_the_screen_and_users_text_stays_text(show, year, width):
    page = show(year)
    page.set_viewport_size({"width": width, "height": 700})
    page.get_by_label("Lines").select_option("By product")
    page.evaluate("for (const details of document.querySelectorAll('details')) details.open = true")
    expect(page.locator("#lines mark").get_by_text(MARKUP)).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert (page.locator("img").count(), page.title()) == (0, "What the reviews say: the DataFrame")


@pytest.mark.slow
def test_it_prints_with_its_sentences_and_whole_tables(show, year):
    page = show(year)
    closed = page.locator(".entry:not([open])").count()
    assert page.pdf(format="A4").count(b"/Type /Page\n") in range(2, 8)
    assert (page.locator(".entry .content").count(), page.locator(".entry:not([open])").count()) == (closed + 2, closed)
    page.set_viewport_size({"width": 718, "height": 1000})  # A4, less its margins
    page.emulate_media(media="print")
    expect(page.get_by_label("Search")).to_be_hidden()
    assert page.evaluate("document.documentElement.scrollWidth") == 718


def test_no_texts_direction_reorders_the_figures_beside_it(show, tmp_path):
    said = [("\u202ebattery", "negative", "weak\u202e"), ("\u05e1\u05d5\u05dc\u05dc\u05d4", "negative", "bad")]
    rows = [row for n in range(8) for row in predicted(n, said * (n < 3), shop="\u202eNorth", stars="4/5")]
    absc.report(pd.DataFrame(rows), tmp_path / "report.html", group_by="shop", rating_column="stars")
    page = show(tmp_path / "report.html")
    expect(page.locator("#summary")).to_contain_text("with 4.0 of 5 stars on average")
    assert "\u202e" not in page.locator("body").text_content()
    lefts = page.locator("#findings li").first.evaluate(
        """(item) => {
            const node = item.firstChild, range = document.createRange();
            item.style.whiteSpace = "nowrap";
            return [...node.data.matchAll(/[0-9%()\u05e1]/g)].map(({ index }) => {
                range.setStart(node, index);
                range.setEnd(node, index + 1);
                return range.getBoundingClientRect().left;
            });
        }"""
    )
    assert len(lefts) == len("38%(38%)*(38%)")
    assert lefts == sorted(lefts)


def test_a_notebook_shows_it_in_a_frame_of_its_own(show, tmp_path):
    cell = absc.report(pd.DataFrame(PREDICTIONS))._repr_html_()
    (tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{cell}", encoding="utf-8")
    page = show(tmp_path / "notebook.html")
    expect(page.frame_locator("iframe").locator("#complaints .name")).to_have_text(["battery", "wi-fi", MARKUP])
    assert page.locator("body > *").count() == 1
