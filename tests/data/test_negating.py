import json
import random

import pytest
from helpers import DOCUMENTS, assert_refused, document, run_cli, write_jsonl

from absc.data.negating import negate
from absc_preprocessing.document_absc import read_document


def negated(parser, row):
    """The new text, with the label of each aspect and opinion."""
    copy = negate(read_document(row), parser([row["text"]])[0], random.Random(0))
    if copy is None:
        return None
    aspects = {copy.text[slice(*aspect.spans[0])]: aspect.label for aspect in copy.aspects}
    return copy.text, aspects | {copy.text[slice(*opinion.span)]: opinion.label for opinion in copy.opinions}


@pytest.mark.parametrize(
    ("text", "opinion", "new_text", "new_opinion"),
    [
        ("The soup was good.", "good", "The soup was not good.", "not good"),
        ("The soup was very good.", "good", "The soup was not very good.", "not very good"),
        ("They serve an excellent soup.", "excellent", "They serve a not so excellent soup.", "not so excellent"),
        ("I love the soup.", "love", "I do not love the soup.", "not love"),
        ("I would recommend the soup.", "recommend", "I would not recommend the soup.", "not recommend"),
        ("The soup was not bad.", "not bad", "The soup was bad.", "bad"),
        ("The soup wasn\u2019t bad.", "bad", "The soup was bad.", "bad"),
        ("The soup wasnt bad.", "bad", "The soup was bad.", "bad"),
        ("Good soup.", "Good", "Not so good soup.", "Not so good"),
        ("We ate the soup. Not bad.", "Not bad", "We ate the soup. Bad.", "Bad"),
        ("You won't regret the soup.", "won't regret", "You will regret the soup.", "will regret"),
    ],
)
def test_an_opinion_is_reversed_with_its_aspect(parser, text, opinion, new_text, new_opinion):
    found = negated(parser, document(text, {"soup": ("positive", opinion)}))
    assert found == (new_text, {"soup": "negative", new_opinion: "negative"})


def test_the_negative_opinion_is_the_one_reversed_and_the_others_move_with_their_words(parser):
    row = document(
        "The wait was long but the pizza was great.",
        {"wait": ("negative", "long"), "pizza": ("positive", "great")},
        service="negative",
    )
    text, labels = negated(parser, row)
    assert text == "The wait was not long but the pizza was great."
    assert labels == dict.fromkeys(("wait", "not long", "pizza", "great"), "positive")
    copy = negate(read_document(row), parser([row["text"]])[0], random.Random(0))
    assert (copy.topics, "topics" in copy.complete) == ((), False)


def test_all_opinions_on_the_aspect_are_reversed(parser):
    row = document("The soup was hot and tasty.", {"soup": ("positive", "hot")})
    row["opinions"].append({"text": "tasty", "label": "positive", "aspects": [0]})
    assert negated(parser, row)[0] == "The soup was not hot and not tasty."


@pytest.mark.parametrize(
    ("text", "label", "opinion"),
    [
        ("The soup was okay.", "neutral", "okay"),
        ("The soup was never good.", "negative", "good"),
        ("The soup was not only good but cheap.", "positive", "good"),
        ("The soup was good, though I did not finish it.", "positive", "good"),
        ("The soup isn 't good.", "negative", "good"),
        ("The soup ain't good.", "negative", "good"),
        ("It was a well-made soup.", "positive", "made"),
        ("It is the most tasty soup.", "positive", "tasty"),
        ("She loved the soup.", "positive", "loved"),
        ("The soup is a bit salty.", "negative", "salty"),
        ("The soup is pretty good.", "positive", "good"),
        ("They make such great soup.", "positive", "great"),
        ("I am more than satisfied with the soup.", "positive", "satisfied"),
        ("I also recommend the soup.", "positive", "recommend"),
        ("The soup is always very tasty.", "positive", "tasty"),
        ("The soup could be hotter and fresh.", "negative", "fresh"),
        ("Would you recommend the soup?", "positive", "recommend"),
        ("The soup is not just cold, it is frozen.", "negative", "cold"),
        ("It came with not-so-fresh soup.", "negative", "not-so-fresh"),
        ("We had the soup (not good).", "negative", "not good"),
        ("It was a not unpleasant soup.", "positive", "not unpleasant"),
        ("The soup was awful because it came from a tin.", "negative", "awful"),
    ],
)
def test_a_text_with_no_safe_edit_gets_no_copy(parser, text, label, opinion):
    assert negated(parser, document(text, {"soup": (label, opinion)})) is None


@pytest.mark.parametrize(
    "flags", [["--model", "baseline"], ["--model", "sir-onepass", "--config_overrides", "opinions=true"]]
)
def test_a_run_learns_from_the_copies(backbone, tmp_path, flags):
    file = write_jsonl(tmp_path / "rows.jsonl", DOCUMENTS[1:2])
    flags = [*flags, "--backbone", backbone("bert"), "--train_file", file, "--select_on", "last", "--max_steps", 1]
    result = run_cli("train", *flags, "--negate", 1, "--output_dir", tmp_path / "out")
    assert "train: 4 examples in 2 texts; 1 negative, 3 positive" in result.err
    assert json.loads(result.out)["hyperparameters"]["negate"] == 1


def test_a_text_in_another_language_gets_no_copy(backbone, tmp_path):
    row = document("Le service est excellent.", {"service": ("positive", "excellent")})
    flags = ["--model", "baseline", "--backbone", backbone("bert"), "--select_on", "last", "--negate", 1]
    file = write_jsonl(tmp_path / "rows.jsonl", [row, document("Du pain sec.", {"pain": ("negative", "sec")})])
    assert_refused(run_cli("train", *flags, "--train_file", file, "--output_dir", tmp_path / "out"), "English texts")


def test_data_without_opinions_is_refused(backbone, train_file, tmp_path):
    flags = ["--backbone", backbone("bert"), "--train_file", train_file, "--output_dir", tmp_path]
    assert_refused(run_cli("train", *flags, "--negate", 1), "--negate found no opinion", "--mix aste_laptop14")
    assert_refused(run_cli("train", *flags, "--negate", 2), "--negate", "from 0 to 1")
