"""A DataFrame, a Dataset and a DatasetDict give the results of a file with the same rows."""

import pandas as pd
import pytest
from datasets import ClassLabel, Dataset, DatasetDict
from helpers import HEAD_DOCUMENTS, TRAINING_ROWS, Killed, assert_refused, kill_at, run_cli, write_jsonl
from safetensors.torch import load_file
from torch.testing import assert_close

import absc
from absc.training import run

TRAIN, TEST, MORE = TRAINING_ROWS[:12], TRAINING_ROWS[12:18], TRAINING_ROWS[18:22]


def as_dataset(rows):
    return Dataset.from_list(rows).cast_column("label", ClassLabel(names=["positive", "neutral", "negative"]))


def weights(folder):
    return load_file(folder / "model.safetensors")


@pytest.fixture
def quickly(backbone):
    return {"backbone": backbone("bert"), "model": "baseline", "max_steps": 2, "learning_rate": 0.01}


@pytest.mark.slow
def test_every_kind_of_data_trains_the_same_model(quickly, tmp_path):
    rows = {"train_file": TRAIN, "test_file": TEST, "extra_data": MORE}
    kinds = {
        "files": {name: write_jsonl(tmp_path / f"{name}.jsonl", some) for name, some in rows.items()},
        "frames": {name: pd.DataFrame([*some, {}]) for name, some in rows.items()},  # with a blank row
        "splits": {
            "dataset": DatasetDict(test=as_dataset(TEST), train=as_dataset(TRAIN)),
            "extra_data": [as_dataset(MORE[:2]), pd.DataFrame(MORE[2:])],
        },
    }
    records = {kind: absc.train(**quickly, **data, output_dir=tmp_path / kind) for kind, data in kinds.items()}
    for kind in ("frames", "splits"):
        assert_close(weights(tmp_path / kind), weights(tmp_path / "files"), rtol=0, atol=0)
        assert (records[kind]["accuracy"], records[kind]["num_examples"]) == (records["files"]["accuracy"], len(TEST))
    assert records["splits"]["dataset"] == "dataset (in memory)"
    assert TRAIN[0]["text"] not in records["frames"]["command"]


@pytest.mark.slow
def test_a_resumed_run_notices_that_the_table_has_changed(quickly, tmp_path, monkeypatch, caplog):
    frame, settings = pd.DataFrame(TRAIN), {**quickly, "output_dir": tmp_path, "select_on": "last"}
    kill_at(monkeypatch, run, "finish", 1)
    with pytest.raises(Killed):
        absc.train(dataset=frame, **settings)
    frame.loc[0, "label"] = "neutral" if TRAIN[0]["label"] != "neutral" else "positive"
    with pytest.raises(absc.InputError, match=r"differs in .*data.*add `overwrite_output_dir=True`"):
        absc.train(dataset=frame, **settings)
    with caplog.at_level("INFO", "absc"):
        absc.train(dataset=Dataset.from_list(TRAIN), **settings)
    assert "Resuming from" in caplog.text


@pytest.mark.slow
def test_every_kind_of_data_gets_the_same_scores_from_all_the_heads(all_heads, tmp_path):
    placed = {
        "text": "Nice tea.",
        "aspects": [{"start": 5, "end": 8, "label": "positive"}],
    }  # only it has offsets
    documents = [*HEAD_DOCUMENTS, placed]
    file, rows = write_jsonl(tmp_path / "rows.jsonl", documents), Dataset.from_list(documents)
    expected = absc.evaluate(all_heads, test_file=file)
    assert {"accuracy", "triplet_f1", "request_recall", "topic_accuracy"} <= expected.keys()
    for data in (
        file,
        rows,
        rows.to_pandas(),
        pd.DataFrame(documents),
        DatasetDict(train=rows.take(1), test=rows),
    ):
        assert absc.evaluate(all_heads, dataset=data) == expected
    loaded = Dataset.from_json(str(file), cache_dir=tmp_path / "cache")  # it keeps objects with differing keys as JSON
    loaded.save_to_disk(tmp_path / "saved")
    loaded.to_parquet(tmp_path / "rows.parquet")
    for data in (loaded, tmp_path / "saved", tmp_path / "rows.parquet"):
        assert absc.evaluate(all_heads, test_file=data) == expected
    splits = DatasetDict(train=rows.take(1), dev=rows)
    assert absc.evaluate(all_heads, dataset=splits, split="validation") == expected
    with pytest.raises(absc.InputError, match=r"no test split. Choose another with `split`"):
        absc.evaluate(all_heads, dataset=splits)


def test_a_bad_row_is_named_with_its_own_words_and_the_callers_way_to_skip_it(trained, tmp_path):
    rows = [{"text": "Good tea.", "aspect": "the --sheet flag", "label": "positive"}]
    with pytest.raises(absc.InputError, match=r"dataset \(in memory\), test row 1: .*'the --sheet flag'"):
        absc.evaluate(trained("sir"), dataset={"test": pd.DataFrame(rows)})
    file = write_jsonl(tmp_path / "my --sheet rows.jsonl", rows)
    with pytest.raises(absc.InputError, match=r"my --sheet rows.jsonl, line 1: .* `skip_bad_rows=True` leaves"):
        absc.evaluate(trained("sir"), test_file=file)
    assert_refused(run_cli("evaluate", trained("sir"), "--test_file", file), " --skip_bad_rows leaves")
