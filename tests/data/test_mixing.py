import json
import random
import re
from collections import Counter

import pytest
from helpers import DOCUMENTS, assert_refused, run_cli, write_jsonl

from absc.data import named_sets
from absc.data.epochs import draw_epoch
from absc.data.features import with_parses
from absc.data.joining import join_documents
from absc.data.mixing import MixedSet, Source, draw_documents, mix_sources
from absc.data.run_data import load_data
from absc.data.topic_sampling import OTHER_NAMES
from absc.training.config import TrainConfig
from absc.training.preparing import prepare
from absc.training.recipes import read_recipe
from absc.training.run import complete_config
from absc_preprocessing.document_absc import Document, read_document
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.features_absc import IGNORED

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
    assert sorted(Counter(document.text for document in drawn).values()) == [2] * 7 + [3] * 3


def test_joined_documents_keep_their_layers_and_parses(parser):
    parts = with_parses(READ[:3], parser)
    joined = join_documents(parts)

    def words(span):
        return joined.text[slice(*span)]

    pairs = [(words(o.span), [words(joined.aspects[n].spans[0]) for n in o.aspects]) for o in joined.opinions]
    assert pairs[2:] == [("great", ["pizza"]), ("long", ["wait"]), ("cost me a fortune", [])]
    assert [words(topic.passage) for topic in joined.topics] == [part.text for part in parts]
    assert joined.parse[:-1] == next(iter(parser([joined.text])))[:-1]


@pytest.mark.parametrize("is_named", [False, True])
def test_questions_are_true_to_their_texts(parser, is_named):
    partial = READ[2]._replace(text="It cost me a fortune!", complete=frozenset())
    epoch = draw_epoch([Source([*READ, partial], 30, is_named)], parser, with_topics=True)

    def asked(text, mentioned):
        return {t.name for doc in epoch if doc.text == text for t in doc.topics if t.mentioned == mentioned}

    assert asked(partial.text, False) == set()
    assert asked(READ[2].text, True) == {"price", *(OTHER_NAMES["price"] if is_named else ())} & asked(
        READ[2].text, True
    )
    assert (len(asked(READ[2].text, True)) > 1) == is_named
    assert asked(READ[1].text, True) >= {"food", "pizza", "wait"}
    assert asked(READ[1].text, False) >= {"price", "stability", "camera"}
    assert asked(READ[1].text, False).isdisjoint(asked(READ[1].text, True))


@pytest.mark.parametrize("recipe", ["general", "general-base", "general-multilingual", "general-research"])
def test_the_general_recipes_leave_the_unseen_domains_out(recipe):
    mix = TrainConfig.from_settings({**read_recipe(recipe), "output_dir": "out"}).mix
    assert mix.keys() <= set(named_sets.NAMES)
    assert [mix.get(name, 0) for name in ("oats_hotels", "dmaste_book", "dmaste_grocery")] == [0, 0, 0]


def test_flags_change_a_recipes_weights_and_heads_and_the_card_lists_the_sets(backbone, tmp_path):
    own = write_jsonl(tmp_path / "own.jsonl", DOCUMENTS)
    mix = "mix:\n  sample_reviews: 0.05\n  sample: 1\nmix_heads:\n  sample_reviews: [classifier, tagger]\n"
    (tmp_path / "recipe.yaml").write_text(f"model: sir-onepass\n{mix}")
    flags = ["train", tmp_path / "recipe.yaml", "--backbone", backbone("bert"), "--max_steps", 1, "--join", 2]
    flags += ["--config_overrides", "opinions=true,topics=true", "--output_dir", tmp_path / "out"]
    result = run_cli(*flags, "--mix", f"sample=0,{own}=2", "--mix_heads", f"{own}=opinions+topics", "--select_on=last")
    assert result.code == 0, result.err
    record = json.loads(result.out)
    assert record["mix"] == {"sample_reviews": 0.05, "sample": 0, "own.jsonl": 2}
    assert record["mix_heads"] == {"sample_reviews": "classifier+tagger", "own.jsonl": "opinions+topics"}
    card = (tmp_path / "out" / "README.md").read_text().replace("\\", "")
    assert "| sample_reviews | 0.05 | classifier, tagger | model-written and model-labelled for syntax-absc |" in card
    assert "| own.jsonl | 2 | opinions, topics |" in card
    assert "| sample |" not in card


def prepare_run(folder, **settings):
    config = TrainConfig.from_settings({"output_dir": folder / "out", "select_on": "last", **settings})
    return prepare(config, complete_config(config)[0], seed=0)


@pytest.mark.parametrize(
    ("heads", "columns"),
    [
        ("classifier", {"label"}),
        ("tagger+topics", {"span_tags", "topic_targets"}),
        ("opinions", {"opinion_tags", "pair_targets"}),
    ],
)
def test_a_set_gives_targets_to_its_own_heads_alone_also_when_joined_or_negated(all_heads, tmp_path, heads, columns):
    file = write_jsonl(tmp_path / "own.jsonl", DOCUMENTS)
    prepared = prepare_run(tmp_path, backbone=all_heads, mix={file: 1}, mix_heads={file: heads}, join=2, negate=1)
    rows = prepared.rows["train"].to_dict()
    names = ("label", "span_tags", "opinion_tags", "pair_targets", "topic_targets")
    assert {name for name in names if any(target != IGNORED for row in rows[name] for target in row)} == columns
    assert bool(prepared.data.splits["train"]) == (heads == "classifier")


def test_a_new_head_that_no_set_may_teach_is_refused(backbone, tmp_path):
    file = write_jsonl(tmp_path / "own.jsonl", DOCUMENTS)
    model = {"model": "sir-onepass", "backbone": backbone("bert"), "config_overrides": "topics=true"}
    with pytest.raises(InputError, match=r"no topics for the topics head.*--mix_heads"):
        prepare_run(tmp_path, **model, mix={file: 1}, mix_heads={file: "classifier"})


def test_a_set_that_does_not_teach_the_classifier_neither_trains_nor_validates_it(monkeypatch):
    def read_set(name, weight, *_):
        return MixedSet(name, weight, {"train": READ[1:2], "validation": READ[:1]})

    monkeypatch.setattr("absc.data.run_data.read_set", read_set)
    settings = {"mix": "mams,rest14", "mix_heads": "mams=tagger", "output_dir": "out"}
    data = load_data(TrainConfig.from_settings(settings), with_heads=True)
    assert (len(data.training_documents()), len(data.scored["validation"])) == (2, 2)
    assert {name: len(examples) for name, examples in data.splits.items()} == {"train": 2, "validation": 1}


@pytest.mark.parametrize(
    ("mix", "mix_heads", "message"),
    [
        ("sample=x", None, "not a number"),
        ("sample=0", None, "with a weight"),
        ("dmaste_book", None, "no train split"),
        ("smaple", None, "smaple"),
        ("dmaste_book", "mams=tagger", "mams is not in --mix"),
        ("dmaste_book", "dmaste_book=tagger+topic", "no head 'topic'. Use classifier, tagger, opinions, topics"),
        ("sample", "sample=", "a name or a head is blank"),
        ("sample", "tagger", "NAME=HEAD"),
    ],
)
def test_a_bad_mix_is_refused(mix, mix_heads, message):
    with pytest.raises(InputError, match=message):
        load_data(TrainConfig.from_settings({"mix": mix, "mix_heads": mix_heads, "output_dir": "out"}))


def test_a_mistyped_set_is_refused_before_any_is_read(tmp_path):
    result = run_cli("train", "general", "--mix", "cebabb=0", "--output_dir", tmp_path / "out")
    assert_refused(result, "cebabb", "Did you mean cebab?")
    assert "corpus_open" not in result.err.partition("absc: error: ")[0]


def test_a_run_logs_a_few_lines_and_one_progress_bar(all_heads, tmp_path):
    file = write_jsonl(tmp_path / "own.jsonl", DOCUMENTS)
    flags = ["--backbone", all_heads, "--validation_file", file, "--select_on", "last"]
    result = run_cli(
        "train", *flags, "--mix", "sample_reviews=0.01", "--max_steps", 1, "--output_dir", tmp_path / "out"
    )
    assert json.loads(result.out)["hyperparameters"]["steps"] == 1
    assert set(re.findall(r"([^\r\n]*?) *\d+%\|", result.err)) == {"Training:"}
    assert result.err.count("\n") <= 12
