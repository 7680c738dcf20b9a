"""CSV, xlsx, Parquet and `datasets`, as people save them."""

import io
import json
import zipfile

import pytest
from datasets import ClassLabel, Dataset, DatasetDict
from helpers import TRAINING_ROWS, assert_refused, rows, run_cli
from openpyxl import Workbook

from absc.data.readers import Input, read_rows

HEADER = ["Review", "Aspect Term", "Polarity"]
CELLS = [['The café was "fine", really', "café", "positive"], ["NA", "NA", "neutral"], ["null\nagain", "null", "NEG"]]
EXPECTED = [
    {"text": CELLS[0][0], "aspect": "café", "start": 4, "end": 8, "label": "positive"},
    {"text": "NA", "aspect": "NA", "start": 0, "end": 2, "label": "neutral"},
    {"text": "null\nagain", "aspect": "null", "start": 0, "end": 4, "label": "negative"},
]
CLEAN = """Review,Aspect Term,Polarity
"The café was ""fine"", really",café,positive
NA,NA,neutral
"null
again",null,NEG
"""


def separated(by):
    return CLEAN.replace(", really", "\0").replace(",", by).replace("\0", ", really")


def workbook(**sheets):
    book, saved = Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, grid in sheets.items():
        sheet = book.create_sheet(title)
        for cells in grid:
            sheet.append(cells)
    book.save(saved)
    return saved.getvalue()


SAVED = {
    "clean": CLEAN,
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")},
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    **{f"by {by!r}": separated(by) for by in (";", "\t", "|", ", ")},
    "sep line": f"sep=;\n{separated(';')}",
    "title": f"Reviews,,\nExported today, by the shop\n\n{CLEAN}",
    "empty rows": CLEAN.replace("positive\n", "positive\n\n,,\n  \n") + ",,\n",
    "stray spaces": CLEAN.replace("Polarity", " POLARITY ").replace(",café,positive", ", café , positive "),
    "space after a quote": CLEAN.replace('really",', 'really" ,'),
    "space after two lines": CLEAN.replace('again",', 'again" ,'),
    "two files in one": CLEAN.replace("NA,NA", "Review,Aspect Term,Polarity\nNA,NA"),
    "trailing separators": CLEAN.replace("ity\n", "ity,,\n").replace("neutral", "neutral,,"),
    "xlsx": workbook(Notes=[["Made in May"]], Data=[["Our reviews"], [], HEADER, *CELLS, []]),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_reads_alike_however_it_was_saved(convert, name):
    assert rows(convert(SAVED[name])) == EXPECTED


def test_unusual_columns_are_listed_and_then_named_by_flags(convert):
    content = '\ufeffReview,Topic,Mood\n"Good\ntea",tea,POS\nBad cake,,NEG\nOld lift,lift,NEG\n'
    flags = ["--aspect_column", "topic", "--label_column", "Mood"]
    assert "['Review', 'Topic', 'Mood'] was taken for the aspects" in convert(content).err
    labelled = convert(content.replace("Topic", "Thing"), *flags[2:])
    assert_refused(labelled, "['Review', 'Thing', 'Mood']", "--aspect_column none")
    assert_refused(convert(content, *flags), "line 4", "names no aspect")
    assert [row["aspect"] for row in rows(convert(content, *flags, "--skip_bad_rows"))] == ["tea", "lift"]
    assert rows(convert(content, "--aspect_column", "none"))[1] == {"text": "Bad cake"}


@pytest.mark.parametrize(
    ("content", "flags", "fragments"),
    [
        ("id,opinion\n1,Good tea\n2,Bad cake\n", [], ["['id', 'opinion']", "--text_column", "--format text"]),
        ("id,kind,said\n1,review,Good tea\n", [], ["['id', 'kind', 'said']"]),
        ("Reviews\n\nid,Opinion,stars\n1,Great tea,5\n", [], ["line 3", "['id', 'Opinion', 'stars']"]),
        ("Reviews\nid,Opinion,stars\n1,Great tea,5\n", [], ["line 2", "['id', 'Opinion', 'stars']"]),
        ("review,comment\nGood tea,Thanks\n", [], ["could be in any of", "--text_column"]),
        (CLEAN, ["--label_column", "mood"], ["no column 'mood'", "'Polarity'"]),
        (CLEAN + "Good, hot tea,tea,positive\n", [], ["line 6", "4 cells"]),
        (CLEAN + ",tea,positive\n", [], ["line 6", "the text is ''"]),
        (workbook(A=[HEADER, *CELLS], B=[HEADER, *CELLS]), [], ["['A', 'B']", "--sheet"]),
        (workbook(A=[HEADER, *CELLS]), ["--sheet", "B"], ["no sheet 'B'"]),
        (workbook(A=[HEADER, [], ["Tea", "pie", "positive"]]), [], ["row 3", "'pie'"]),
        (CLEAN, ["--encoding", "klingon"], ["no encoding"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_ambiguous_or_bad_table_is_named(convert, content, flags, fragments):
    assert_refused(convert(content, *flags), *fragments)


def test_a_stray_quote_swallows_no_other_row(convert):
    content = 'text,aspect\n"Great tea, he said,tea\nA 5" screen,screen\n"Fine" cake,cake\n"Old, slow lift",lift\n'
    result = convert(content, "--skip_bad_rows")
    assert [row["text"] for row in rows(result)] == ['A 5" screen', '"Fine" cake', "Old, slow lift"]
    assert "line 2: the line is" in result.err


def test_stray_quotes_neither_join_rows_nor_make_rows_of_fragments(convert):
    texts = ['"Best pizza', "Long wait", 'The screen is 15"', "Fine"]
    content = "id\ttext\n" + "".join(f"{number}\t{text}\n" for number, text in enumerate(texts))
    assert [row["text"] for row in rows(convert(content, "--aspect_column", "none"))] == texts
    content = 'id,review,stars\n1,"One\na 12" screen\nthree, four",2\n2,Fine,5\n'
    result = convert(content, "--aspect_column", "none", "--skip_bad_rows")
    assert (rows(result), result.err.count("Skipped")) == ([{"text": "Fine"}], 3)


@pytest.mark.parametrize(
    "content",
    [
        "Export,Reviews\nDate,2024-05-01\n\nReview,Stars\nGood tea,5\nBad cake,1\n",
        "Feedback\n\nReview\nGood tea\nBad cake\n",
        "id,kind,body\n\na,review,Good tea\nb,review,Bad cake\n",
        "Review,Who\n\nGood tea,me\nBad cake,you\n",
    ],
)
def test_the_header_is_told_from_a_title_and_from_data(convert, content):
    assert rows(convert(content, "--aspect_column", "none")) == [{"text": "Good tea"}, {"text": "Bad cake"}]


def test_columns_of_dates_are_no_offsets_and_rows_of_formulas_are_counted(convert):
    result = convert(workbook(A=[["text", "aspect", "start"], ["Good tea", "tea", "2024-01-01"], ["=A2"]]))
    assert [row["start"] for row in rows(result)] == [5]
    assert "1 aspects matched by name" in result.err
    assert "1 rows of formulas" in result.err


def test_a_folder_keeps_its_cells(tmp_path):
    for name, content in {"LICENSE.txt": "MIT", "b.csv": "id,text\n007,Tea", "c.csv": "id,text\n010,NA"}.items():
        (tmp_path / name).write_text(content)
    assert [tuple(row.cells.values()) for row in read_rows(Input(str(tmp_path)))] == [("007", "Tea"), ("010", "NA")]
    assert_refused(run_cli("evaluate", "model", "--dataset", tmp_path), "no test split", "--split")


@pytest.mark.parametrize(("read", "lost"), [(["a.csv", "b.csv"], "c.txt"), (["train.csv"], "march.csv")])
def test_a_folder_loses_no_file_unless_its_card_chooses(tmp_path, read, lost):
    for name in (*read, lost):
        (tmp_path / name).write_text(f"text\nFrom {name}")
    assert_refused(run_cli("convert", tmp_path), f"would leave out ['{lost}']", "Move them")
    (tmp_path / "README.md").write_text(f"---\nconfigs:\n- config_name: default\n  data_files: {read[0]}\n---\n")
    assert rows(run_cli("convert", tmp_path)) == [{"text": f"From {read[0]}"}]


def test_one_column_keeps_its_commas(convert):
    assert rows(convert('Review\nGood tea, bad cake\n"Two\nlines"\n')) == [
        {"text": "Good tea, bad cake"},
        {"text": "Two\nlines"},
    ]


def test_an_encoding_and_a_sheet_can_be_named(convert):
    assert rows(convert("text\nDobrý čaj\n".encode("cp1250"), "--encoding", "cp1250")) == [{"text": "Dobrý čaj"}]
    content = workbook(A=[HEADER, *CELLS], B=[HEADER, ["The 747 was late", 747, -1]])
    assert [(row["aspect"], row["label"]) for row in rows(convert(content, "--sheet", "b"))] == [("747", "negative")]


def test_a_workbooks_entities_are_not_expanded(convert):
    changed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook(A=[HEADER, *CELLS]))) as source, zipfile.ZipFile(changed, "w") as target:
        for name in source.namelist():
            data = source.read(name)
            if b">NA<" in data:
                data = b'<!DOCTYPE x [<!ENTITY e "NA">]>' + data.replace(b">NA<", b">&e;<")
            target.writestr(name, data)
    assert_refused(convert(changed.getvalue()), "entities are never expanded")


def test_parquet_and_data_sets_give_their_class_names(tmp_path):
    data = Dataset.from_list([{**row, "label": n} for n, row in enumerate(EXPECTED)])
    data = data.cast_column("label", ClassLabel(names=["positive", "neutral", "negative"]))
    data.to_parquet(tmp_path / "file")
    data.save_to_disk(tmp_path / "one")
    DatasetDict(train=data.select([0]), test=data).save_to_disk(tmp_path / "two")
    (tmp_path / "files").mkdir()
    (tmp_path / "files" / "train.csv").write_text(CLEAN, encoding="utf-8")
    for name, *flags in (["file"], ["one"], ["two", "--split", "test"], ["files"]):
        assert rows(run_cli("convert", tmp_path / name, *flags)) == EXPECTED
    assert_refused(run_cli("convert", tmp_path / "two"), "['train', 'test']", "--split")


def test_a_hub_name_goes_to_the_library_and_a_mistyped_path_does_not(monkeypatch):
    asked = []
    monkeypatch.setattr("datasets.load_dataset_builder", lambda *_: type("Builder", (), {"name": "parquet"}))
    monkeypatch.setattr(
        "datasets.load_dataset", lambda *name: asked.append(name) or {"test": Dataset.from_list(EXPECTED)}
    )
    assert rows(run_cli("convert", "owner/reviews:small")) == EXPECTED
    assert_refused(run_cli("convert", "nowhere/reviews.csv"), "No such file")
    assert asked == [("owner/reviews", "small")]


def test_train_and_evaluate_take_a_data_set_with_its_own_splits_and_columns(backbone, tmp_path):
    data = Dataset.from_list(TRAINING_ROWS).rename_column("label", "mood")
    broken = data.add_item({**data[0], "aspect": "nowhere"})
    DatasetDict(train=broken, dev=data.select(range(5)), test=data.select(range(7))).save_to_disk(tmp_path / "set")
    source = ["--dataset", tmp_path / "set", "--label_column", "mood"]
    flags = [*source, "--backbone", backbone("bert"), "--max_steps", 1, "--output_dir", tmp_path / "model"]
    assert_refused(run_cli("train", *flags), f"row {len(broken)}", "--skip_bad_rows")
    result = run_cli("train", *flags, "--skip_bad_rows")
    assert "validation: 5 examples" in result.err
    assert (json.loads(result.out)["dataset"], json.loads(result.out)["num_examples"]) == ("set", 7)
    assert rows(run_cli("evaluate", tmp_path / "model", *source, "--split", "dev", "--json"))[0]["num_examples"] == 5
