"""The ways in which other tools ask, and the work that a request takes."""

import random
import shutil
import sys

import pandas
import pyarrow
import pytest
import spacy
from helpers import CASES, assert_refused, random_forest, run_cli, write_jsonl

import absc
from absc_preprocessing.document_absc import Document
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.features_absc import choose_window, grow_window
from absc_preprocessing.parsing_absc import Parser
from absc_preprocessing.requests_absc import Defaults, request_to_document
from absc_preprocessing.trees_absc import Parse, named_paths, walk_part, walk_tree

TEXT = "Good tea, bad cake, more cake."


@pytest.fixture(scope="module")
def pipe(tagger):
    return absc.load(tagger)


@pytest.mark.parametrize("key", ["aspect", "span", "term", "target"])
def test_one_aspect_under_another_tools_key_is_answered(pipe, key):
    assert pipe({"text": TEXT, key: "cake"}) == pipe({"text": TEXT, "aspects": ["cake"]})
    assert [result["start"] for result in pipe({"text": TEXT, key: "cake", "ordinal": 1})] == [25]


def test_a_key_that_names_no_aspect_is_not_passed_over(pipe):
    with pytest.raises(InputError, match=r"Text 1: .*'soup' is not in the text"):
        pipe([TEXT, {"text": TEXT, "text_pair": "soup"}])
    with pytest.raises(InputError, match="not one aspect"):
        pipe({"text": TEXT, "term": "tea", "span": "cake"})
    with pytest.warns(UserWarning, match="'positive' is not in its text"):
        assert pipe({"text": TEXT, "target": "positive"}) == pipe({"text": TEXT, "target": 2}) == pipe(TEXT)


@pytest.mark.parametrize(
    ("extra", "nearest"),
    [
        ({"topic": ["price"]}, "topics"),
        ({"topic": "price"}, "topics"),
        ({"topcis": ["price"]}, "topics"),
        ({"parses": "1\ttea"}, "parse"),
        ({"aspects": ["tea"], "Topics": ["price"]}, "topics"),
        ({"aspcts": ["tea"]}, "aspects"),
        ({"text-pair": "tea"}, "text_pair"),
        ({"aspect": "cake", "occurence": 1}, "occurrence"),
    ],
)
def test_a_misspelt_key_is_refused_with_the_nearest(pipe, extra, nearest):
    with pytest.raises(InputError, match=f"unknown key '{[*extra][-1]}'. Did you mean '{nearest}'"):
        pipe({"text": TEXT, **extra})


def test_a_misspelt_keyword_is_refused_with_the_nearest(pipe):
    with pytest.raises(InputError, match="Did you mean topics"):
        pipe(TEXT, topic=["price"])


def test_a_rows_other_columns_are_no_misspellings(pipe):
    row = {"text": TEXT, "aspects": ["tea"]}
    others = {"stars": 2, "topic": 7, "aspect_id": "a1", "text_id": "t1", "phrase": "x", "parsed": True, 0: "x"}
    assert pipe(row | others) == pipe(row)


@pytest.mark.parametrize(
    "column",
    [
        {"texts": ["a"], "topic_id": "t1", "next": "page 2", "text_a": "a"},
        {"toxic": "no", "optics": "good", "specs": ["8 GB"]},
        {"parser": "v2", "parsed": "2024-03-05", "sparse": "yes"},
        {"occurrences": 3, "recurrence": 1},
    ],
)
def test_a_column_that_only_resembles_a_key_is_ignored(column):
    row = {"text": TEXT, **column}
    assert request_to_document(row, Defaults()) == Document(TEXT)


def test_a_rows_own_topic_is_ignored_where_something_else_is_asked(pipe):
    row = {"text": TEXT, "topic": "billing"}
    assert pipe(row | {"aspects": ["tea"]}) == pipe(row, aspects="tea") == pipe(TEXT, aspects="tea")
    assert pipe([row], text_pair="tea") == pipe([TEXT], text_pair="tea")


def test_a_data_frame_of_arrow_columns_is_its_rows(pipe):
    frame = pandas.read_csv(CASES / "arrow_frame.csv", dtype_backend="pyarrow", engine="pyarrow")
    assert pipe(frame.rename(columns={"review": "text"})) == pipe(list(frame["review"]))
    requests = [{"text": TEXT, "aspect": "cake", "occurrence": 0}, {"text": TEXT, "aspects": ["tea"]}]
    assert pipe(
        pyarrow.Table.from_struct_array(pyarrow.array(requests)).to_pandas(types_mapper=pandas.ArrowDtype)
    ) == pipe(requests)


def test_a_data_frame_is_its_rows(pipe):
    requests = [{"text": TEXT, "aspects": ["tea", "cake"]}, {"text": "Great tea."}]
    assert pipe(pandas.DataFrame(requests)) == pipe(requests)
    requests = [{"text": TEXT, "aspect": "cake", "start": 25, "end": 29}, {"text": "Great tea."}]
    assert pipe(pandas.DataFrame(requests)) == pipe(requests)
    with pytest.raises(InputError, match="'review'"):
        pipe(pandas.DataFrame({"review": [TEXT]}))


@pytest.mark.parametrize("seed", range(10))
def test_work_near_the_aspect_gives_what_the_whole_text_gives(seed):
    rng = random.Random(seed)
    heads, sentences = [], []
    for number in range(12):
        first, tree = len(heads), random_forest(rng, rng.randint(1, 9))
        heads += [head if head < 0 else first + head for head in tree]
        sentences += [number] * len(tree)
    relations = rng.choices("abc", k=len(heads))
    aspect = sorted(rng.sample(range(len(heads)), rng.randint(1, 2)))
    sizes, mentions = rng.choices([1, 1, 2], k=len(heads)), [range(word, word + 1) for word in aspect]
    window = choose_window(sizes, sentences, mentions, 10)
    assert window == grow_window(sizes, sentences, mentions, 10)

    parse, (hops, paths) = Parse([], [], [], heads, relations, [], sentences), walk_tree(heads, relations, aspect)
    assert walk_part(parse, aspect, window) == (hops[window.start : window.stop], paths[window.start : window.stop])
    assert {path for path in paths if not path.isdigit()} <= named_paths(parse, aspect)


@pytest.mark.parametrize("name", ["sir", "onepass", "textgt-linear"])
def test_ten_times_the_text_and_the_aspects_take_ten_times_the_steps(trained, name):
    def count_steps(sentences):
        text = " ".join(f"The tea{number} was good, I think." for number in range(sentences))
        aspects, steps = [f"tea{number}" for number in range(sentences)], []
        sys.setprofile(lambda frame, event, _: "_absc" in frame.f_code.co_filename and steps.append(event))
        try:
            processor(text, aspects)
        finally:
            sys.setprofile(None)
        return len(steps)

    processor = absc.load(trained(name)).processor
    processor.max_length = 32
    assert count_steps(200) < 12 * count_steps(20)


def test_a_damaged_parser_is_blamed_on_no_row(tagger, tmp_path):
    copy = shutil.copytree(tagger, tmp_path / "model")
    (copy / "parser.msgpack").write_bytes((copy / "parser.msgpack").read_bytes()[:5000])
    (tmp_path / "out.csv").write_text("old")
    files = [
        "--input_file",
        write_jsonl(tmp_path / "in.jsonl", [{"text": TEXT}]),
        "--output_file",
        tmp_path / "out.csv",
    ]
    assert_refused(run_cli("predict", copy, *files, "--overwrite"), "parser.msgpack", "Copy the checkpoint again")
    assert [path.read_text() for path in tmp_path.glob("*.csv")] == ["old"]


@pytest.mark.parametrize(
    ("line", "packages"),
    [
        ('segmenter = "pkuseg"', "spacy-pkuseg"),
        ('@tokenizers = "spacy.ja.JapaneseTokenizer"', "sudachipy sudachidict-core"),
        ('@architectures = "spacy-curated-transformers.RobertaTransformer.v1"', "spacy-curated-transformers"),
    ],
)
def test_a_package_that_a_parser_needs_is_named(tmp_path, line, packages):
    (tmp_path / "config.cfg").write_text(line)
    for attempt in (lambda: absc.load_parser(str(tmp_path)), lambda: Parser(line, b"", "")(["Tea"])):
        with pytest.raises(InputError, match=f"pip install {packages}$"):
            attempt()


@pytest.mark.slow
def test_a_morphologizer_gives_the_parts_of_speech():
    nlp = spacy.blank("fr")
    nlp.add_pipe("parser").add_label("nsubj")
    morphologizer = nlp.add_pipe("morphologizer")
    for label in ("Gender=Fem|POS=NOUN", "POS=VERB|Tense=Pres", "Gender=Masc|POS=NOUN"):
        morphologizer.add_label(label)
    nlp.initialize()
    parser = Parser.from_spacy(nlp)
    assert parser.tags == ["NOUN", "VERB"]
    assert set(parser(["La soupe est froide"])[0].tags) <= {"NOUN", "VERB"}
