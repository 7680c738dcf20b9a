"""One matcher finds a named aspect, whichever way it is asked for."""

import json

import pytest
from helpers import CASES, ROOT

import absc
from absc_preprocessing.document_absc import read_document, resolve_aspects
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.text_absc import Terms, find_mentions


@pytest.fixture(scope="module")
def pipe():
    return absc.load(ROOT / "tests/fixtures/format-2/onepass-heads")


@pytest.mark.parametrize(
    ("name", "text", "mention"),
    [
        ("battery", "The BATTERIES are awful.", "BATTERIES"),
        ("screen", "Two screens.", "screens"),
        ("steak knife", "Blunt steak-knives.", "steak-knives"),
        ("salesman", "Pushy salesmen.", "salesmen"),
        ("glass of wine", "Small glasses of wine.", "glasses of wine"),
        ("wi-fi", "The Wi - Fi drops.", "Wi - Fi"),
        ("chef's menu", "The chef\u2019s\n menu.", "chef\u2019s\n menu"),
        ("Straße", "Eine große STRASSE.", "STRASSE"),
        ("içecek", "İçecek soğuktu.", "İçecek"),
        ("battery", "The \u202abat\xadtery\u200f is awful.", "bat\xadtery"),
        ("battery", "❤️battery", "battery"),
        ("battery", "The _battery_ is awful.", "battery"),
        ("电池", "这个电池很差", "电池"),
        ("iPhone", "这个iPhone很好", "iPhone"),
        ("バッテリー", "バッテリーが弱い", "バッテリー"),
        ("배터리", "배터리가 약해요", "배터리"),
        ("อาหาร", "ร้านนี้อาหารอร่อย", "อาหาร"),
        ("app", "I am happy.", None),
        ("app", "An apple.", None),
        ("S2", "The S23 is fast.", None),
        ("tery", "The bat\xadtery is awful.", None),
        ("कम", "पानी की कमी", None),
        ("IT", "I like its case.", None),
        ("new", "Good news.", None),
    ],
)
def test_a_name_and_a_list_of_terms_match_the_same_whole_words(name, text, mention):
    spans = [span for span, _ in Terms([(name, "topic")]).find(text)]
    assert [text[start:end] for start, end in spans] == ([mention] if mention else [])
    assert find_mentions(text, name, in_words=False) == spans


def test_the_closest_spelling_is_preferred():
    text = "Soups, Soup, soup, soup."
    assert resolve_aspects(text, ["soup", "SOUP", {"aspect": "soup", "occurrence": 1}]) == [
        ((13, 17),),
        ((7, 11),),
        ((19, 23),),
    ]


def test_the_pipeline_and_the_processor_find_a_plural(pipe):
    body = json.loads((CASES / "plural_aspects.json").read_text())
    [text], [name] = body["inputs"], body["parameters"]["aspects"]
    [[listed]] = pipe([text], aspects=[name])
    assert (listed["aspect"], listed["start"], listed["end"]) == ("batteries", 4, 13)
    assert pipe({"text": text, "aspects": [name]}) == [listed]
    assert pipe.processor(text, name) == pipe.processor(text, {"start": 4, "end": 13})


def test_a_part_of_a_word_is_answered_only_by_its_offsets(pipe):
    [request] = json.loads((CASES / "inside_word.json").read_text())["inputs"]
    for ask in (lambda: pipe(request), lambda: pipe.processor(request["text"], request["aspects"])):
        with pytest.raises(InputError, match="'app' is only a part of 'happy'"):
            ask()
    assert pipe([request["text"]], aspects=request["aspects"]) == [[]]
    assert pipe({**request, "aspects": [{"start": 6, "end": 9}]})[0]["aspect"] == "app"


def test_a_labelled_document_may_mark_a_part_of_a_word():
    document = read_document({"text": "Nice bigscreen.", "aspects": [{"aspect": "screen", "label": "positive"}]})
    assert document.aspects[0].spans == ((8, 14),)
