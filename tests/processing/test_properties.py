"""Seeded property tests: whatever is written in a format is read back, and offsets, words and subwords line up."""

import csv
import io
import json
from functools import cache
from xml.sax.saxutils import escape, quoteattr

import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer

import absc
from absc.data.readers import read_bytes
from absc.data.readers.examples import label_of
from absc.data.readers.spreadsheets import defuse, restore
from absc_preprocessing.document_absc import Document
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.features_absc import IGNORED, sentence_words
from absc_preprocessing.text_absc import Terms, compose
from absc_preprocessing.trees_absc import BEGIN, OTHER, read_spans, tag_words

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)

AWKWARD = [
    "NA",
    "null",
    "tea",
    "Tea",
    "cafe\u0301",
    "café",
    "👩‍🍳",
    '"',
    "'s",
    "a,b",
    "x;y",
    "|",
    "<s>",
    "&",
    "=1",
    "...",
    "中文",
]
WORDS = st.sampled_from(AWKWARD) | st.text(st.characters(categories=["Lu", "Ll", "Lo", "Nd"]), min_size=1, max_size=8)


@st.composite
def examples(draw, gaps=(" ", "  ", "\n", "\t", "\xa0"), most=8):
    """A text, the offsets of some of its words, a label, and the numbers of those words."""
    words = draw(st.lists(WORDS, min_size=1, max_size=most))
    first = draw(st.integers(0, len(words) - 1))
    last = draw(st.integers(first, min(first + 1, len(words) - 1)))
    text, bounds = "", []
    for word in words:
        text += draw(st.sampled_from(gaps)) if text else ""
        bounds.append((len(text), len(text) + len(word)))
        text += word
    label = draw(st.sampled_from(["negative", "neutral", "positive"]))
    return text, bounds[first][0], bounds[last][1], label, list(range(first, last + 1))


def as_dicts(rows):
    return [{"text": t, "aspect": t[a:b], "from": a, "to": b, "label": label} for t, a, b, label, _ in rows]


def as_csv(rows, delimiter):
    writer = csv.DictWriter(out := io.StringIO(), as_dicts(rows)[0], delimiter=delimiter)
    writer.writeheader()
    writer.writerows(as_dicts(rows))
    return out.getvalue()


def as_xml(rows):
    sentences = (
        f"<sentence><text>{escape(t)}</text><aspectTerm term={quoteattr(t[a:b])} from='{a}' to='{b}' "
        f"polarity='{label}'/></sentence>"
        for t, a, b, label, _ in rows
    )
    return f"<sentences>{''.join(sentences)}</sentences>"


def as_xlsx(rows):
    with xlsxwriter.Workbook(out := io.BytesIO(), {"strings_to_formulas": False, "in_memory": True}) as book:
        sheet = book.add_worksheet()
        for number, cells in enumerate([as_dicts(rows)[0], *(row.values() for row in as_dicts(rows))]):
            sheet.write_row(number, 0, list(cells))
    return out.getvalue()


def as_parquet(rows):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(as_dicts(rows)), out := io.BytesIO())
    return out.getvalue()


WRITERS = {
    **{f"csv{by!r}": lambda rows, by=by: as_csv(rows, by) for by in ",;\t"},
    "jsonl": lambda rows: "\n".join(json.dumps(row, ensure_ascii=False) for row in as_dicts(rows)),
    "json": lambda rows: json.dumps(as_dicts(rows), indent=2),
    "arts": lambda rows: json.dumps(dict(enumerate(as_dicts(rows)))),
    "xml": as_xml,
    "xlsx": as_xlsx,
    "parquet": as_parquet,
}
LINE_WRITERS = {
    "marked": lambda t, a, b, label, _: f"{t[:a]}$T${t[b:]}\n{t[a:b]}\n{label}\n",
    "pyabsa": lambda t, a, b, label, _: f"{t[:a]}[B-ASP]{t[a:b]}[E-ASP]{t[b:]} $LABEL$ {label}\n",
    "aste": lambda t, a, b, label, words: f"{t}####{[(words, [0], label)]}\n",
}
ENCODINGS = st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])


def assert_read_back(content, encoding, rows):
    found = read_bytes(content if isinstance(content, bytes) else content.encode(encoding), "file").examples
    assert [(e.text, *e.aspects[0].spans[0], label_of(e)) for e in found] == [row[:4] for row in rows]


@pytest.mark.parametrize("kind", WRITERS)
@seeded
@given(rows=st.lists(examples(), min_size=1, max_size=4), encoding=ENCODINGS)
def test_rows_survive_every_format(kind, rows, encoding):
    assert_read_back(WRITERS[kind](rows), encoding, rows)


@pytest.mark.parametrize("kind", LINE_WRITERS)
@seeded
@given(rows=st.lists(examples(gaps=" "), min_size=1, max_size=4), encoding=ENCODINGS)
def test_rows_survive_every_format_of_lines(kind, rows, encoding):
    assert_read_back("".join(LINE_WRITERS[kind](*row) for row in rows), encoding, rows)


@pytest.mark.parametrize("kind", WRITERS)
@seeded
@given(rows=st.lists(examples(), min_size=1, max_size=3), place=st.integers(0, 10**6), junk=st.binary(max_size=3))
def test_a_damaged_file_is_read_or_refused_with_its_name(kind, rows, place, junk):
    content = WRITERS[kind](rows)
    data = content if isinstance(content, bytes) else content.encode()
    place %= len(data)
    try:
        found = read_bytes(data[:place] + junk + data[place + 2 :], "file").examples
    except InputError as error:
        assert str(error).startswith("file")
    else:
        assert all(e.text[start:end].strip() for e in found for aspect in e.aspects for start, end in aspect.spans)


@seeded
@given(st.text("'=+-@\t\r 1a"))
def test_defusing_a_cell_can_be_undone(text):
    assert restore(defuse(text)) == text
    assert not defuse(text).lstrip().startswith(("=", "@"))


@seeded
@given(examples())
def test_a_term_is_found_where_it_stands(example):
    text, start, *_ = example
    word = text[start:].split()[0]
    assert (start, start + len(word)) in [span for span, _ in Terms([(word, "topic")]).find(text)]


@pytest.fixture(scope="module")
def processor(backbone, uncleaned_parser):
    parser = uncleaned_parser  # whose words cover all of a text
    return cache(
        lambda family: absc.AbscProcessor(AutoTokenizer.from_pretrained(backbone(family)), parser, "onepass", 96)
    )


@pytest.mark.parametrize("family", ["roberta", "bert", "xlm-roberta"])
@seeded
@given(example=examples(most=60))
def test_offsets_words_and_subwords_line_up(processor, family, example):
    (text, start, end, *_), processor = example, processor(family)
    [parse] = processor.parser([text])
    assert [compose(text[a:b]).text for a, b in zip(parse.starts, parse.ends, strict=True)] == parse.words
    assert "".join(text[a:b] for a, b in zip(parse.starts, parse.ends, strict=True)) == "".join(text.split())
    found = read_spans(parse, {word: tag for word, tag in enumerate(tag_words(parse, [(start, end)])) if tag != OTHER})
    is_wording = any(character.isalnum() for word in parse.covering((start, end)) for character in parse.words[word])
    assert [first <= start < end <= last for first, last in found] == [True] * is_wording

    [builder] = processor.feature_builders([Document(text, parse=parse)])
    words, windows = sentence_words(parse), builder.windows()
    assert {word for window in windows for word in window.words} == set(range(len(words)))
    for window in windows:
        assert len(window.input_ids) <= processor.max_length
        for word, column in zip(window.words, window.columns, strict=True):
            subwords = builder.subwords[words[word]]
            assert window.input_ids[column : column + len(subwords)] == subwords

    row = processor(text, {"start": start, "end": end}, span_tags=True)
    own = [builder.subwords[words[word]] for word in parse.covering((start, end))]
    columns = [column for column, distance in enumerate(row["distances"]) if distance == 0]
    assert [row["input_ids"][column] for column in columns] == [subword for subwords in own for subword in subwords]
    tagged = [column for column, tag in enumerate(row["span_tags"]) if tag not in (0, IGNORED)]
    assert (tagged[0], len(tagged), row["span_tags"][tagged[0]]) == (columns[0], len(own), BEGIN)
