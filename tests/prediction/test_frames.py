"""`absc.predict`."""

import pandas as pd
import pytest
from datasets import ClassLabel, Dataset, DatasetDict
from helpers import DOCUMENTS, run_cli, write_jsonl

import absc

CRASHES, PIZZA, FORTUNE, _, NOON = (row["text"] for row in DOCUMENTS)
REVIEWS = [
    {"id": number, "Label": "mine", "review": text} for number, text in enumerate([CRASHES, NOON, PIZZA, FORTUNE])
]


@pytest.fixture(scope="module")
def pipe(all_heads):
    return absc.load(all_heads)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keywords", "flags"),
    [({}, []), ({"topics": ["price"]}, ["--topic", "price"]), ({"aspects": "pizza"}, ["--aspect", "pizza"])],
)
def test_it_gives_what_the_command_writes(all_heads, tmp_path, keywords, flags):
    source = write_jsonl(tmp_path / "in", REVIEWS)
    run_cli("predict", all_heads, "--input_file", source, "--output_file", tmp_path / "out.parquet", *flags)
    table = absc.predict(all_heads, pd.DataFrame(REVIEWS), **keywords).reset_index(drop=True)
    written = pd.read_parquet(tmp_path / "out.parquet")
    pd.testing.assert_frame_equal(table, written.astype(table.dtypes), atol=1e-5)
    assert table["aspect"].notna().any()
    pd.testing.assert_frame_equal(absc.predict(all_heads, source, **keywords).reset_index(drop=True), table)


def test_a_files_rows_are_numbered_as_the_command_numbers_them_and_a_broken_one_stays(pipe, tmp_path):
    (tmp_path / "in.csv").write_text(f"id,text\n007,{PIZZA}\n\n8,Café, cold\n9,{NOON}\n", encoding="cp1252")
    with pytest.raises(absc.InputError, match='`encoding="cp1252"`'):
        absc.predict(pipe, tmp_path / "in.csv")
    with pytest.warns(UserWarning, match="1 of 3 rows are bad"):
        table = absc.predict(pipe, tmp_path / "in.csv", encoding="cp1252")
    assert (table["id"].tolist(), table["input_row"].tolist()) == (["007", "007", "8", "9"], [1, 1, 2, 3])


def test_a_dataset_dict_gives_a_dataset_dict(pipe):
    splits = DatasetDict(train=Dataset.from_list(REVIEWS[:2]), test=Dataset.from_list(REVIEWS[2:]))
    tables = absc.predict(pipe, splits)
    assert isinstance(tables, DatasetDict)
    assert {name: table[:] for name, table in tables.items()} == {
        name: absc.predict(pipe, split)[:] for name, split in splits.items()
    }
    assert list(absc.predict(pipe, splits, split="test")) == ["test"]


def test_blank_and_bad_rows_keep_their_place_and_the_frame_its_index_and_types(pipe):
    texts = [None, PIZZA, " ", "x" * 100_001, NOON]
    frame = pd.DataFrame({"text": texts, 7: pd.Categorical(list("aabbb"))}, index=[10, 10, 30, 40, 50])
    given = frame.copy()
    with pytest.warns(UserWarning, match="1 of 5 rows are bad. Row 4 was rejected: the text has 100,001 characters"):
        table = absc.predict(pipe, frame)
    statuses = ["blank text", "ok", "ok", "blank text", "rejected", "no aspect found"]
    assert [status.partition(":")[0] for status in table["status"]] == statuses
    assert (table.index.tolist(), table["input_row"].tolist()) == ([10, 10, 10, 30, 40, 50], [1, 2, 2, 3, 4, 5])
    assert (table[7].dtype, table["start"].dropna().tolist()) == (frame[7].dtype, [4, 28])
    pd.testing.assert_frame_equal(frame, given)
    assert absc.report(table, group_by="7").table["reviews"].tolist() == [2, 2, 1, 1]
    assert absc.predict(pipe, frame[:0]).columns.tolist() == table.columns.tolist()


def test_a_dataset_gives_a_dataset_with_its_features(pipe):
    data = Dataset.from_dict({"text": [NOON, PIZZA, ""], "shop": [0, 1, 0]}).cast_column(
        "shop", ClassLabel(names=["N", "S"])
    )
    table = absc.predict(pipe, data.select([2, 1, 0]))
    assert table.features["shop"] == data.features["shop"]
    assert absc.predict(pipe, data.select([])).features == table.features
    assert table[:]["aspect"] == [None, "pizza", "wait", None]
    assert absc.report(table, group_by="shop").table["shop"].tolist() == ["(all)", "(all)", "S", "S"]


def test_a_table_may_name_its_aspects(pipe):
    table = absc.predict(pipe, pd.DataFrame({"text": [PIZZA] * 2, "thing": ["wait", "pizza"]}), aspect_column="thing")
    assert table["label"].tolist() == ["negative", "positive"]


def test_mistakes_are_named(pipe, tagger):
    frame = pd.DataFrame(REVIEWS)
    for checkpoint, table, keywords, message in [
        (pipe, frame, {"text_column": "body"}, "no column 'body'"),
        (pipe, [PIZZA], {}, "Give a pandas DataFrame"),
        (pipe, frame, {"topics": [1]}, "topics is"),
        (pipe, frame, {"topics": "price", "aspects": "tea"}, "one or the other"),
        (pipe, frame, {"batch_size": 2}, "absc.load"),
        (tagger, frame, {"topics": "price"}, "no topics head"),
        (frame, frame, {}, "checkpoint is a DataFrame"),
    ]:
        with pytest.raises(ValueError, match=message):
            absc.predict(checkpoint, table, **keywords)
