"""Markup, entities, emoji and glued sentences change nothing, but in a stored checkpoint."""

import csv
import json

import pytest
from helpers import CASES, ROOT, rounded

import absc
from absc_preprocessing.text_absc import compose, tidy

TWINS = {
    "Great screen.<br /><br />Battery is awful &amp; it broke": "Great screen. Battery is awful & it broke",
    "The camera😍 is superb but the battery👎🏽is awful": "The camera is superb but the battery is awful",
    "friendly staff.we liked the garden!all good,really": "friendly staff. we liked the garden! all good, really",
    '<p>The <a href="x">caf&eacute;</a> is &amp;quot;ok&#34;&lt;BR&gt;I think</p>': 'The café is "ok" I think',
    "Nice app ❤️ 👩‍🍳🇫🇷": "Nice app",
    "[h1]Great music[/h1]The [B]controls[/B] are awful.": "Great music The controls are awful.",
    "[list][*]awful controls[*]nice graphics[/list]": "awful controls nice graphics",
    '[quote="a b"]See [url=http://x.example]this[/url][/quote][img]http://x.example/a.png[/img]': "See this",
    "\ufeffThe \u202ebattery\u200f is\u200b \u2066awful\u2069\u200d.": "The battery is awful.",
}


def read_case(name, column="text"):
    with (CASES / name).open(encoding="utf-8") as file:
        return [row[column] for row in csv.DictReader(file)]


@pytest.mark.parametrize("scraped", TWINS)
def test_a_scraped_text_has_its_twins_parse(parser, scraped):
    parse, twin = parser([scraped, TWINS[scraped]])
    assert parse._replace(starts=[], ends=[]) == twin._replace(starts=[], ends=[])
    for word, start, end in zip(parse.words, parse.starts, parse.ends, strict=True):
        assert scraped[start:end] == word or "&" in scraped[start:end]


@pytest.mark.parametrize(
    "text",
    [
        "See amazon.com or www.shop.example/a.bc",
        "Mail me@shop.example",
        "e.g. the U.S.A., 3.5mm, 1,000",
        "a <b and c> d &x;",
        "It [sic] has [1] fault",
        "[I]t is tight in size [S], and the [code] on the item[s] fails",
        "[Size] runs small [Color] is nice",
        "\u06a9\u062a\u0627\u0628\u200c\u0647\u0627",  # Persian is spelt with this joiner
    ],
)
def test_addresses_numbers_and_signs_stay(parser, text):
    assert parser.prepare(text).text == text


@pytest.mark.filterwarnings("ignore:This checkpoint has no tagging head")
def test_the_aspects_found_are_words_at_their_offsets(trained):
    texts = read_case("html_breaks.csv") + read_case("glued.csv") + ["👍👍", "<br>"]
    results = absc.load(trained("sir"))(texts)
    found = [[text[r["start"] : r["end"]] for r in some] for text, some in zip(texts, results, strict=True)]
    assert found[:6:2] == found[1:6:2]
    assert found[2] == ["camera", "battery"]
    assert found[6:] == [["staff", "garden"], [], ["app"], [], []]


@pytest.mark.filterwarnings("ignore:This checkpoint has no tagging head")
def test_bbcode_and_invisible_marks_are_no_part_of_an_aspect(trained):
    def find(name):
        return [[result["aspect"] for result in results] for results in pipe(read_case(name, "review"))]

    pipe = absc.load(trained("sir"))
    as_html = [result["aspect"] for result in pipe("<ul><li>awful controls<li>nice graphics</ul>")]
    assert find("bbcode.csv") == [["soundtrack"], ["controls"], as_html, ["controls"]]
    assert find("invisible_marks.csv") == [["battery"]] * 6


def test_the_heads_give_a_twins_answers(all_heads):
    def unplaced(results):
        return [(result["aspect"], result["scores"], len(result["opinions"])) for result in results]

    scraped, twin = absc.load(all_heads)(
        ["<p>Crashes😡a lot,but the <b>camera</b> is superb.", "Crashes a lot, but the camera is superb."]
    )
    assert list(map(list, unplaced(scraped))) == rounded(unplaced(twin)) != []


def test_an_aspect_that_is_only_an_emoji_gets_an_answer_and_a_warning(checkpoint):
    with pytest.warns(UserWarning, match="'🍕' is markup or emoji"):
        [result] = absc.load(checkpoint)({"text": "The 🍕 was good.", "aspects": ["🍕"]})
    assert (result["start"], result["end"]) == (4, 5)


def test_a_stored_processor_keeps_its_preprocessing_when_it_is_saved_again(tmp_path):
    for version, words in ((1, ["tea👍"]), (2, ["tea"])):
        absc.load(ROOT / "tests" / "fixtures" / f"format-{version}" / "onepass-heads").save_pretrained(tmp_path)
        assert json.loads((tmp_path / "processor_config.json").read_text())["format_version"] == version
        assert absc.load(tmp_path).processor.parser(["tea👍"])[0].words == words


@pytest.mark.parametrize("sign", ["!", "😍", "(?", "a"])
def test_the_tokenizer_never_gets_a_long_run(sign):
    traced = tidy(compose(f"Tea {sign * 10_000} ok"))
    assert max(map(len, traced.text.split(" "))) == 500
    assert "  " not in traced.text


@pytest.mark.filterwarnings("ignore:This checkpoint has no tagging head")
@pytest.mark.parametrize("sign", ["!", "😍", "x"])
def test_a_long_run_is_no_aspect(trained, uncleaned_parser, sign):
    pipe = absc.load(trained("sir"))
    pipe.processor.parser = uncleaned_parser
    [found] = pipe([f"The tea was good. The {sign * 600} was bad."])
    assert [result["aspect"] for result in found] == ["tea"]
