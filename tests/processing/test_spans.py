import random
import unicodedata

import pytest

from absc_preprocessing.document_absc import resolve_aspect, resolve_aspects
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.text_absc import check_text, compose

SOUP = "The soup at noon was lovely but the soup at night was cold."
DESSERT = unicodedata.normalize("NFD", "👩‍🍳 The crème brûlée was divine")


@pytest.mark.parametrize(
    ("text", "aspect", "spans"),
    [
        (SOUP, "soup", [(4, 8)]),
        (SOUP, {"aspect": "soup", "occurrence": 1}, [(36, 40)]),
        (SOUP, {"aspect": None, "start": 36, "end": 40, "spans": None}, [(36, 40)]),
        (SOUP, {"spans": [[36, 40], [4, 8]]}, [(4, 8), (36, 40)]),
        ("The price was fair but the rice was dry.", "rice", [(27, 31)]),
        ("The price of the Rice.", "rice", [(17, 21)]),
        ("Tea is tea.", "tea", [(7, 10)]),
        ("Tea is tea.", {"aspect": "TEA", "occurrence": 1}, [(7, 10)]),
        ("Tea, tea, tea.", {"aspect": "tea", "occurrence": 1}, [(10, 13)]),
        ("Nice bigscreen.", {"aspect": "screen", "start": 8, "end": 14}, [(8, 14)]),
        ("Loved the patio/bar-area!", "bar", [(16, 19)]),
        ("  ## Wow ## the  curry was superb", "the curry", [(12, 22)]),
        ("İİ then C++ (beta).", "c++ (beta)", [(8, 18)]),
        (DESSERT, "crème brûlée", [(8, 23)]),
        ("The crème was divine", unicodedata.normalize("NFD", "crème"), [(4, 9)]),
    ],
)
def test_an_aspect_resolves_to_offsets_in_the_callers_text(text, aspect, spans):
    assert list(resolve_aspect(text, aspect)) == spans


@pytest.mark.parametrize(
    ("aspect", "message"),
    [
        ("price", "'price' is not in the text"),
        (" ", "the aspect is ' '"),
        (None, "the aspect is None"),
        ({"label": "positive"}, "Give words from the text"),
        ({"aspect": "soup", "occurence": 1}, "unknown key 'occurence'"),
        ({"aspect": "The", "occurrence": 1}, "in exact case.*the last is 0"),
        ({"aspect": "soup", "occurrence": 2}, "the last is 1"),
        ({"aspect": "soup", "occurrence": -1}, "whole number from 0"),
        ({"start": 4}, "both start and end"),
        ({"start": 8, "end": 4}, "no span of the text"),
        ({"start": 4, "end": 400}, "no span of the text"),
        ({"start": 3, "end": 4}, "only whitespace"),
        ({"aspect": "soup", "start": 0, "end": 3}, "give 'The', not the aspect 'soup'"),
        ({"spans": []}, "list of"),
    ],
)
def test_a_wrong_aspect_is_a_value_error(aspect, message):
    with pytest.raises(ValueError, match=message):
        resolve_aspect(SOUP, aspect)


@pytest.mark.parametrize(
    ("text", "message"), [(" \n", "at least one word"), (7, "is 7"), ("a" * 100_001, "limit"), ("a\ud83d", "offset 1")]
)
def test_a_text_that_cannot_be_parsed_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        check_text(text)


def test_too_many_aspects_are_refused():
    with pytest.raises(InputError, match="1,001 aspects"):
        resolve_aspects(SOUP, ["soup"] * 1001)


@pytest.mark.parametrize("seed", range(30))
def test_words_cover_any_text_and_point_back_into_it(uncleaned_parser, seed):
    rng = random.Random(seed)
    parts = [
        "tea",
        "n't",
        " ",
        "  ",
        "\n",
        "\u00a0",
        ".",
        ",",
        "(",
        ")",
        "e\u0301",
        "\u1112\u1161\u11ab",
        "🍳",
        "'s",
        "-",
    ]
    text = "".join(rng.choices(parts, k=25)) + "x"
    assert compose(text).text == unicodedata.normalize("NFC", text)
    [parse] = uncleaned_parser([text])
    slices = ["".join(text[start:end].split()) for start, end in zip(parse.starts, parse.ends, strict=True)]
    assert [unicodedata.normalize("NFC", piece) for piece in slices] == parse.words
    assert "".join(slices) == "".join(text.split())
    assert all(word.strip() for word in parse.words)
