import csv
import hashlib
import os
import re
import zipfile
from collections import Counter
from pathlib import Path

import pytest
from helpers import ROOT, SAMPLE, rows, run_cli, serve

from absc.data import fetching, named_sets, parsers
from absc.data.readers.examples import label_of
from absc.data.readers.labels import Labeller
from absc.data.splits import hold_out, text_key
from absc.evaluation.metrics import score
from absc.hub.terms import find_terms
from absc.training.recipes import read_recipe
from absc_preprocessing.errors_absc import InputError

DATA = os.environ.get("ABSC_DATA_DIR")
SAMPLE_KEYS = {text_key(example.text) for example in SAMPLE}
OWN_KEYS = {
    text_key(example.text) for name in named_sets.SAMPLE_FILES for example in named_sets.read_sample(name).examples
}
# negative, neutral, positive
COUNTS = {
    ("laptop14", "train"): (870, 464, 994),
    ("laptop14", "test"): (128, 169, 341),
    ("rest14", "train"): (807, 637, 2164),
    ("rest14", "test"): (196, 196, 728),
    ("rest15", "train"): (256, 36, 912),
    ("rest15", "test"): (182, 34, 326),
    ("rest16", "train"): (439, 69, 1240),
    ("rest16", "test"): (117, 30, 469),
    ("twitter", "train"): (1560, 3127, 1561),
    ("twitter", "test"): (173, 346, 173),
    ("mams", "train"): (2764, 5042, 3380),
    ("mams", "validation"): (325, 604, 403),
    ("laptop14_corenlp", "train"): (851, 455, 976),
    ("laptop14_corenlp", "test"): (128, 167, 337),
    ("rest14_corenlp", "train"): (807, 637, 2164),
    ("rest14_corenlp", "test"): (196, 196, 727),
    ("twitter_corenlp", "test"): (169, 336, 172),
    ("laptop14_xml", "train"): (866, 460, 987),
    ("laptop14_xml", "test"): (128, 169, 341),
    ("rest14_xml", "train"): (805, 633, 2164),
    ("rest14_xml", "test"): (196, 196, 728),
    ("mams", "test"): (329, 607, 400),
}


@pytest.mark.slow
@pytest.mark.skipif(not DATA, reason="set ABSC_DATA_DIR to a folder with the benchmarks")
@pytest.mark.parametrize(("name", "split"), COUNTS)
def test_a_benchmark_has_its_published_counts_and_shares_no_text_with_the_sample(name, split):
    examples = Labeller().examples(named_sets.read_split(name, split))
    counts = Counter(map(label_of, examples))
    assert (counts["negative"], counts["neutral"], counts["positive"]) == COUNTS[name, split]
    assert OWN_KEYS.isdisjoint(map(text_key, {example.text for example in examples}))


def listed_files():
    sources = Path(DATA or "", "SOURCES.tsv")
    listed = csv.DictReader(sources.read_text().splitlines(), delimiter="\t") if sources.is_file() else ()
    sizes = {source["path"]: int(source["examples"]) for source in listed if source["examples"]}
    # The test above reads the large training files, and their formats come here with the other splits.
    read = {named_sets.BENCHMARKS[name]["splits"][split]["path"] for name, split in COUNTS if split == "train"}
    return [(path, size) for path, size in sizes.items() if path not in read]


@pytest.mark.slow
@pytest.mark.parametrize(("path", "count"), listed_files())
def test_a_listed_file_converts_with_its_count_and_true_offsets(path, count):
    result = run_cli("convert", Path(DATA, path), "--skip_bad_rows")
    left_out = sum(map(int, re.findall(r": (\d+) (?:conflict labels left out|bad rows skipped)", result.err)))
    found = rows(result)
    assert len(found) == count - left_out
    assert result.err.count("Skipped") <= 6 * path.startswith("arts")
    assert all(row["text"][row["start"] : row["end"]] == row["aspect"] and row["label"] for row in found)


# One split in each format: its texts, opinions and topics.
LAYER_COUNTS = {
    ("dmaste_book", "validation"): (159, 523, 0),
    ("aste_laptop14", "validation"): (219, 304, 0),
    ("acos_rest16", "validation"): (171, 192, 241),
    ("asqp_rest16", "validation"): (316, 474, 445),
    ("memd_clothing", "validation"): (233, 269, 352),
    ("mams_acsa", "validation"): (400, 0, 759),
    ("cebab", "validation"): (1660, 0, 4859),
    ("aware", "validation"): (317, 0, 271),
    ("oats_hotels", "test"): (130, 226, 237),
    ("rest16_xml", "test"): (675, 0, 803),
    ("rest16_fr", "test"): (668, 0, 917),
    ("mabsa_zh", "test"): (538, 0, 736),
}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "split"), LAYER_COUNTS)
def test_a_set_with_opinions_or_topics_has_its_counts(name, split):
    if not DATA or not Path(DATA, named_sets.BENCHMARKS[name]["splits"][split]["path"]).is_file():
        pytest.skip("set ABSC_DATA_DIR to a folder with this set")
    documents = Labeller().documents(named_sets.read_split(name, split))
    opinions = sum(len(document.opinions) for document in documents)
    topics = sum(len(document.topics) for document in documents)
    assert (len(documents), opinions, topics) == LAYER_COUNTS[name, split]


def test_the_docs_say_of_each_set_whether_commercial_use_is_allowed():
    page = (ROOT / "docs" / "data.md").read_text(encoding="utf-8").partition("## Named sets")[2]
    listed = dict(re.findall(r"^\| `([\w-]+)` \|.*\| (yes|no|unclear) \|$", page, re.MULTILINE))
    public = {name: entry["commercial"] for name, entry in named_sets.BENCHMARKS.items()}
    assert listed == dict.fromkeys(named_sets.SAMPLE_FILES, "yes") | named_sets.CORPUS_SETS | public


def test_a_set_that_labels_semevals_texts_inherits_their_terms():
    derived = {
        name: entry["commercial"] for name, entry in named_sets.BENCHMARKS.items() if "Pontiki" in entry["credit"]
    }
    assert {"rest15", "acos_rest16", "mabsa_de"} <= derived.keys()
    assert set(derived.values()) == {"no"}


@pytest.mark.slow
@pytest.mark.skipif(not DATA, reason="set ABSC_DATA_DIR to a folder with the benchmarks")
@pytest.mark.parametrize("name", ["acos_rest16", "mams"])
def test_a_set_with_texts_of_a_non_commercial_set_names_it_and_is_not_cleared(name):
    own, semeval = ({text.text for text in named_sets.read_split(n, "train").texts} for n in (name, "rest14"))
    letters = [{re.sub(r"\W", "", text.lower()) for text in texts} for texts in (own, semeval)]
    assert len(letters[0] & letters[1]) > 50
    assert "SemEval" in named_sets.BENCHMARKS[name]["terms"]
    assert named_sets.BENCHMARKS[name]["commercial"] != "yes"


def list_learned_sets(recipe):
    return [name for name, weight in read_recipe(recipe)["mix"].items() if float(weight)]


@pytest.mark.parametrize("recipe", ["general", "general-base", "general-multilingual"])
def test_a_general_recipe_learns_only_from_sets_that_allow_commercial_use(recipe):
    assert read_recipe(recipe).keys().isdisjoint({"dataset", "train_file", "extra_data"})
    assert {find_terms(name).commercial for name in list_learned_sets(recipe)} == {"yes"}


def test_the_research_recipe_adds_sets_and_the_docs_name_those_that_are_not_cleared():
    sets = list_learned_sets("general-research")
    assert set(sets) > set(list_learned_sets("general"))
    page = (ROOT / "docs" / "general.md").read_text(encoding="utf-8")
    assert [name for name in sets if find_terms(name).commercial != "yes" and f"`{name}`" not in page] == []


def describe_labels(entries):
    counts = Counter(entry.label for entry in entries)
    return ", ".join(f"{counts[label]:,} {label}" for label in ("positive", "negative", "neutral"))


def test_the_sample_is_what_its_card_says():
    folder = ROOT / "absc" / "data" / "sample"
    card = (folder / "README.md").read_text()
    documents = Labeller().documents(named_sets.read_split("sample", "train"))
    aspects = [aspect for document in documents for aspect in document.aspects]
    opinions = [opinion for document in documents for opinion in document.opinions]
    topics = [topic for document in documents for topic in document.topics]
    sizes = {file.stem: len(file.read_bytes().splitlines()) for file in folder.glob("*.jsonl")}
    reviews, verdicts = sizes.pop("reviews"), sizes.pop("verdicts")
    facts = [
        f"| {len(documents):,}: {sum(sizes.values())} sentences, {reviews} whole reviews and {verdicts} short verdicts",
        f"{sum(len(document.aspects) > 1 for document in documents)} have two or more aspects",
        f"{sum(not document.opinions for document in documents)} have no opinion",
        f"| {len(aspects):,}: {describe_labels(aspects)}",
        f"| {len(opinions):,}: {describe_labels(opinions)}",
        f"{sum(not opinion.aspects for opinion in opinions)} have no aspect word",
        f"| {len(topics):,}: {describe_labels(topics)}",
        f"| {len({name for opinion in opinions for name in opinion.topics})} different ones",
        f"{sum(opinion.request for opinion in opinions)} are requests",
        f"{sum(aspect.label is None for aspect in aspects)} with no label",
        *(f"{domain} ({size})" for domain, size in sizes.items()),
    ]
    assert [fact for fact in facts if fact not in card] == []


def test_the_hard_cases_are_what_the_card_says():
    folder = ROOT / "absc" / "data" / "sample"
    documents = Labeller().documents(named_sets.read_split("sample_hard_cases", "train"))
    sizes = {file.stem: len(file.read_bytes().splitlines()) for file in folder.glob("hard_cases/*")}
    assert len(documents) == sum(sizes.values())
    facts = [f"Its {len(documents):,} model-written", *(f"| `{kind}` | {size} |" for kind, size in sizes.items())]
    assert [fact for fact in facts if fact not in (folder / "README.md").read_text()] == []


def test_the_texts_of_many_domains_are_what_the_card_says():
    folder = ROOT / "absc" / "data" / "sample"
    documents = Labeller().documents(named_sets.read_split("sample_domains", "train"))
    opinions = [opinion for document in documents for opinion in document.opinions]
    lists = {frozenset(topic.name for topic in document.topics) for document in documents}
    assert (len(lists), set(map(len, lists))) == (len(list(folder.glob("domains/*"))), {10})
    assert SAMPLE_KEYS.isdisjoint(text_key(document.text) for document in documents)
    for document in documents:
        mentioned = {topic.name for topic in document.topics if topic.mentioned}
        assert mentioned == {name for opinion in document.opinions for name in opinion.topics}, document.place
    facts = [
        f"| {len(documents):,} short ones, of which {sum(not document.opinions for document in documents)} have no",
        f"| {len(lists)}, each in a file",
        f"| {len(opinions):,}, of which {sum(opinion.request for opinion in opinions)} are requests",
        f"with {len(frozenset.union(*lists))} different names",
    ]
    assert [fact for fact in facts if fact not in (folder / "README.md").read_text()] == []


@pytest.mark.parametrize("name", named_sets.SAMPLE_FILES)
def test_a_sample_names_its_own_files_and_lacks_the_docs_example(name):
    documents = Labeller().documents(named_sets.read_split(name, "train"))
    assert all((ROOT / "absc" / "data" / document.place.partition(",")[0]).is_file() for document in documents)
    assert not any("wasn't so great" in document.text for document in documents)


def test_a_download_is_checked_cached_and_repaired(tmp_path, monkeypatch):
    monkeypatch.delenv("ABSC_DATA_DIR", raising=False)
    monkeypatch.setenv("ABSC_CACHE_DIR", str(tmp_path / "cache"))
    source = {"path": "set/train.raw", "upstream": "file", "sha256": hashlib.sha256(b"right").hexdigest()}
    with serve(tmp_path) as address:
        monkeypatch.setattr(fetching, "UPSTREAM", address)
        (tmp_path / "file").write_bytes(b"wrong")
        with pytest.raises(InputError, match="sha256 differs"):
            fetching.fetch(**source)
        (tmp_path / "file").write_bytes(b"right")
        assert fetching.fetch(**source) == b"right"
        (tmp_path / "cache/data/set/train.raw").write_bytes(b"rig")
        assert fetching.fetch(**source) == b"right"
    assert fetching.fetch(**source) == b"right"
    with pytest.raises(InputError, match=r"could not be downloaded.*ABSC_DATA_DIR"):
        fetching.fetch(**{**source, "path": "set/test.raw"})


def test_a_data_folder_must_hold_the_published_file(tmp_path, monkeypatch):
    monkeypatch.setenv("ABSC_DATA_DIR", str(tmp_path))
    with pytest.raises(InputError, match=r"train\.raw is missing"):
        named_sets.read_split("rest14", "train")
    (tmp_path / "rest14").mkdir()
    (tmp_path / "rest14" / "train.raw").write_text("$T$\ntea\n-1\n")
    with pytest.raises(InputError, match="sha256 differs"):
        named_sets.read_split("rest14", "train")


def test_a_missing_parser_comes_from_the_release_or_else_from_conda(tmp_path, monkeypatch):
    monkeypatch.setenv("ABSC_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "xx_test_web_sm-3.8.0").mkdir()
    with zipfile.ZipFile(tmp_path / "xx_test_web_sm-3.8.0/xx_test_web_sm-3.8.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("xx_test_web_sm/xx_test_web_sm-3.8.0/config.cfg", "from the release")
    with serve(tmp_path) as address:
        monkeypatch.setattr(parsers, "RELEASES", address)
        assert (parsers.locate_pipeline("xx_test_web_sm") / "config.cfg").read_text() == "from the release"
        with pytest.raises(InputError, match=r"404.*is on PATH.*spacy download xx_test_web_md"):
            parsers.locate_pipeline("xx_test_web_md")
        client = tmp_path / "mamba"
        client.write_text('#!/bin/sh\nd="$9/xx_test_web_md-3.8.0"; /bin/mkdir -p "$d"; echo "$@" > "$d/config.cfg"\n')
        client.chmod(0o755)
        arguments = (parsers.locate_pipeline("xx_test_web_md") / "config.cfg").read_text().split()
    assert {"--no-deps", "conda-forge", "spacy-model-xx_test_web_md=3.8.0"} <= set(arguments)


def test_the_validation_split_keeps_a_text_on_one_side():
    twins = [example._replace(text=f" {example.text.upper()}".replace(",", " ,")) for example in SAMPLE]
    train, validation = hold_out(SAMPLE + twins)
    texts = [{text_key(example.text) for example in side} for side in (train, validation)]
    assert len(train) + len(validation) == 2 * len(SAMPLE)
    assert not texts[0] & texts[1]
    assert len(texts[1]) == round(len(texts[0] | texts[1]) / 10)
    assert sorted(map(repr, hold_out(twins + SAMPLE)[1])) == sorted(map(repr, validation))


def test_scores_on_a_case_worked_by_hand():
    # F1 of the three classes: 2/4, 0/1 and 4/5.
    assert score([0, 0, 2, 2, 2], [0, 1, 0, 2, 2]) == pytest.approx({"accuracy": 3 / 5, "macro_f1": 1.3 / 3})
