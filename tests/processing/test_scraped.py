"""Markup, entities and glued sentences change nothing, and emoji become words, but in a stored checkpoint."""

import csv
import json
import pickle
from itertools import groupby

import pytest
from helpers import CASES, ROOT, rounded

import absc
from absc_preprocessing.text_absc import EMOJI, compose, tidy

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
MARKED_UP = [text for text in TWINS if not EMOJI.search(text)]


def read_case(name, column="text"):
    with (CASES / name).open(encoding="utf-8") as file:
        return [row[column] for row in csv.DictReader(file)]


@pytest.mark.parametrize(("scraped", "version"), [*((text, 2) for text in TWINS), *((text, 4) for text in MARKED_UP)])
def test_a_scraped_text_has_its_twins_parse(parser, scraped, version):
    """Format 2 also drops emoji."""
    parse, twin = parser.in_format(version)([scraped, TWINS[scraped]])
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
    pipe = absc.load(trained("sir"))
    pipe.processor.parser = pipe.processor.parser.in_format(2)  # which drops the emoji
    results = pipe(texts)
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
        ["<p>Crashes&nbsp;a lot,but the <b>camera</b> is superb.", "Crashes a lot, but the camera is superb."]
    )
    assert list(map(list, unplaced(scraped))) == rounded(unplaced(twin)) != []


def test_an_aspect_that_is_only_an_emoji_gets_an_answer_and_a_warning_where_it_is_not_read(checkpoint, recwarn):
    pipe, request = absc.load(checkpoint), {"text": "The 🍕 was good.", "aspects": ["🍕"]}
    [read] = pipe(request)
    assert not [warning for warning in recwarn if "emoji" in str(warning.message)]
    pipe.processor.parser = pipe.processor.parser.in_format(2)
    with pytest.warns(UserWarning, match="'🍕' is markup or emoji"):
        [unread] = pipe(request)
    assert (read["start"], read["end"]) == (unread["start"], unread["end"]) == (4, 5)


@pytest.fixture(params=["parser", "splitter"])
def reader(request, parser):
    return parser if request.param == "parser" else absc.load_parser("blank:en")


# A text -> each part of it, with the words that the model reads there
SIGNS = {
    "battery👎🏽is bad": {"battery": "battery", "👎🏽": "thumbs down", "is": "is", "bad": "bad"},
    "Tea 👍👍👍🍕": {"Tea": "Tea", "👍👍👍": "thumbs up", "🍕": "slice of pizza"},
    "Cafe\u0301 ★★☆☆☆": {"Cafe\u0301": "Café", "★★☆☆☆": "2 stars"},
    "⭐\ufe0f ⭐\ufe0f ⭐\ufe0f ok": {"⭐\ufe0f ⭐\ufe0f ⭐\ufe0f": "3 stars", "ok": "ok"},
    "🌟 Love it": {"🌟": "star", "Love": "Love", "it": "it"},
    "Only 2⭐\ufe0f": {"Only": "Only", "2⭐\ufe0f": "2 stars"},
    "Pixel 5 ★★☆": {"Pixel": "Pixel", "5": "5", "★★☆": "2 stars"},
    "❤\ufe0f ♥ ☹ 🖤": {"❤\ufe0f": "heart", "♥": "heart", "☹": "frowning face", "🖤": "black heart"},
    "Acme® &#128078;": {"Acme": "Acme", "&#128078;": "thumbs down"},
}


def test_emoji_and_stars_are_read_as_words_at_their_own_offsets(reader):
    for (text, expected), parse in zip(SIGNS.items(), reader(SIGNS), strict=True):
        parts = groupby(zip(parse.starts, parse.ends, parse.words, strict=True), key=lambda word: word[:2])
        assert {text[slice(*span)]: " ".join(word[2] for word in words) for span, words in parts} == expected


def test_a_scraped_button_is_dropped_and_a_real_wish_for_more_is_kept(reader):
    texts = ["Low pay.Show More", "Low payShow More", "Low pay... Read more\n", "Please show more", "Show More maps"]
    assert [parse.words[-1] for parse in reader(texts)] == [".", "pay", "...", "more", "maps"]
    assert reader.in_format(3)(texts)[0].words[-1] == "More"


@pytest.mark.parametrize("gap", ["\n", " \r\n\r\n", "<br />", "</li><li>", "\u2028"])
def test_a_line_break_ends_a_sentence_but_not_in_an_earlier_format(reader, gap):
    text = f"{gap}good pay and{gap}long hours{gap}"
    [parse], [earlier] = reader([text]), pickle.loads(pickle.dumps(reader.in_format(3)))([text])
    assert [text[start:end] for start, end in zip(parse.starts, parse.ends, strict=True)] == parse.words
    assert (parse.sentences, earlier.sentences) == ([0, 0, 0, 1, 1], [0] * 5)
    assert all(head < 0 or parse.sentences[head] == own for head, own in zip(parse.heads, parse.sentences, strict=True))


@pytest.mark.parametrize(
    ("version", "name", "words"),
    [
        (1, "onepass-heads", ["tea👍"]),
        (2, "onepass-heads", ["tea"]),
        (3, "onepass-no-parser", ["tea"]),
        (4, "onepass-requests", ["tea", "thumbs", "up"]),
        (5, "onepass-requests", ["tea", "thumbs", "up"]),
    ],
)
def test_a_stored_processor_keeps_its_preprocessing_when_it_is_saved_again(tmp_path, version, name, words):
    absc.load(ROOT / "tests" / "fixtures" / f"format-{version}" / name).save_pretrained(tmp_path)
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
