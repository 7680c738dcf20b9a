import json
import random
from collections import Counter

import pytest
from helpers import DOCUMENTS, assert_refused, run_cli, write_jsonl

from absc.data import named_sets
from absc.data.joining import join_documents, join_parses
from absc.data.lessons import draw_epoch
from absc.data.mixing import MixedSet, Source, draw_documents, mix_sources
from absc.data.questions import OTHER_NAMES
from absc.training.config import TrainConfig
from absc.training.recipes import read_recipe
from absc_preprocessing.document_absc import Document, read_document

READ = [read_document(row) for row in DOCUMENTS]


def texts(*words):
    return [Document(text) for text in words]


def test_no_validation_or_test_text_of_any_set_is_learned_from():
    sets = [
        MixedSet(
            "a",
            1,
            {
                "train": texts("Kept.", "It's (odd)", "In b's test", "Own test", "In a's dev"),
                "validation": texts("In a's dev"),
            },
        ),
        MixedSet("b", 2, {"train": texts("in a 's dev", "Kept."), "test": texts("In b's test")}),
        MixedSet("c", 0, {"test": texts("It 's -LRB- odd -RRB-")}),
    ]
    assert mix_sources(sets, ["own test"]) == [Source(texts("Kept."), 1), Source(texts("Kept."), 2)]


def test_a_weight_is_the_number_of_passes():
    drawn = draw_documents(Source(texts(*"abcdefghij"), 2.3), random.Random(0))
    assert sorted(Counter(drawn).values()) == [2] * 7 + [3] * 3


def test_joined_documents_keep_their_layers_and_parses(parser):
    parts = READ[:3]
    joined, parse = join_documents(parts), join_parses(parts, list(parser(part.text for part in parts)))

    def words(span):
        return joined.text[slice(*span)]

    pairs = [(words(o.span), [words(joined.aspects[n].spans[0]) for n in o.aspects]) for o in joined.opinions]
    assert pairs[2:] == [("great", ["pizza"]), ("long", ["wait"]), ("cost me a fortune", [])]
    assert [words(topic.passage) for topic in joined.topics] == [part.text for part in parts]
    assert parse[:-1] == next(iter(parser([joined.text])))[:-1]


@pytest.mark.parametrize("is_named", [False, True])
def test_questions_are_true_to_their_texts(parser, is_named):
    partial = READ[2]._replace(text="It cost me a fortune!", complete=frozenset())
    epoch = draw_epoch([Source([*READ, partial], 30, is_named)], parser, with_topics=True)

    def asked(text, mentioned):
        return {t.name for doc, _ in epoch if doc.text == text for t in doc.topics if t.mentioned == mentioned}

    assert asked(partial.text, False) == set()
    assert asked(READ[2].text, True) == {"price", *(OTHER_NAMES["price"] if is_named else ())} & asked(
        READ[2].text, True
    )
    assert (len(asked(READ[2].text, True)) > 1) == is_named
    assert asked(READ[1].text, True) >= {"food", "pizza", "wait"}
    assert asked(READ[1].text, False) >= {"price", "stability", "camera"}
    assert asked(READ[1].text, False).isdisjoint(asked(READ[1].text, True))


@pytest.mark.parametrize("recipe", ["general", "general-base", "general-multilingual"])
def test_the_general_recipes_leave_the_unseen_domains_out(recipe):
    mix = TrainConfig.from_settings({**read_recipe(recipe), "output_dir": "out"}).mix
    assert mix.keys() <= set(named_sets.NAMES)
    assert [mix[name] for name in ("oats_hotels", "dmaste_book", "dmaste_grocery")] == [0, 0, 0]


def test_a_flag_changes_a_recipes_weights_and_the_card_lists_the_sets(backbone, tmp_path):
    own = write_jsonl(tmp_path / "own.jsonl", DOCUMENTS)
    (tmp_path / "recipe.yaml").write_text("model: sir-onepass\nmix:\n  sample_reviews: 0.05\n  sample: 1\n")
    flags = ["train", tmp_path / "recipe.yaml", "--backbone", backbone("bert"), "--max_steps", 1, "--join", 2]
    flags += ["--config_overrides", "opinions=true,topics=true", "--output_dir", tmp_path / "out"]
    result = run_cli(*flags, "--mix", f"sample=0,{own}=2", "--select_on", "last")
    assert result.code == 0, result.err
    assert json.loads(result.out)["mix"] == {"sample_reviews": 0.05, "sample": 0, "own.jsonl": 2}
    card = (tmp_path / "out" / "README.md").read_text().replace("\\", "")
    assert "| sample_reviews | 0.05 | model-written and model-labelled for syntax-absc | MIT |" in card
    assert "| own.jsonl | 2 |" in card
    assert "| sample |" not in card


@pytest.mark.parametrize(
    ("mix", "fragment"),
    [
        ("sample=x", "not a number"),
        ("sample=0", "with a weight"),
        ("dmaste_book", "no train split"),
        ("smaple", "smaple"),
    ],
)
def test_a_bad_mix_is_refused(backbone, tmp_path, mix, fragment):
    assert_refused(run_cli("train", "--backbone", backbone("bert"), "--mix", mix, "--output_dir", tmp_path), fragment)


def test_a_mistyped_set_is_refused_before_any_is_read(tmp_path):
    result = run_cli("train", "general", "--mix", "cebabb=0", "--output_dir", tmp_path / "out")
    assert_refused(result, "cebabb", "Did you mean cebab?")
    assert "dmaste" not in result.err
