"""Study records and unfinished runs know their data by digests, which must stay as the first release made them."""

import pytest
from helpers import write_jsonl

from absc.data.run_data import load_data
from absc.evaluation import correctness
from absc.models.heads import heads_in
from absc.training.config import TrainConfig
from absc.training.preparing import digest_data

ROWS = [
    {
        "text": "Good café, slow staff, good café.",
        "aspects": [{"spans": [[5, 9], [28, 32]], "label": "positive"}, {"aspect": "staff", "label": "negative"}],
        "opinions": [{"text": "slow", "label": "negative", "aspects": [1]}],
        "topics": [{"topic": "service", "label": "negative"}],
    },
    {"text": "The soup was good and bad.", "aspects": [{"aspect": "soup", "label": "conflict"}]},
    {"text": "We left at noon.", "aspects": []},
    {"text": "Bad tea.", "aspects": [{"aspect": "tea", "label": "negative"}], "not_aspects": ["Bad"]},
]


def load(folder, with_heads):
    file = write_jsonl(folder / "rows.jsonl", ROWS)
    settings = {"train_file": file, "validation_file": file, "output_dir": folder}
    return load_data(TrainConfig.from_settings(settings), with_heads=with_heads)


@pytest.mark.parametrize(
    ("heads", "digest"),
    [([], "b8f52497c3ed6c44"), (["tagger"], "0dd65954f791c240"), (["opinions", "topics"], "6081cc8a1ae1310f")],
)
def test_an_unfinished_runs_data_keeps_its_digest(tmp_path, heads, digest):
    assert digest_data(load(tmp_path, bool(heads)), heads_in(dict.fromkeys(heads, True)))[:16] == digest


def test_a_study_records_examples_keep_their_digest(tmp_path):
    examples = load(tmp_path, with_heads=False).splits["validation"]
    assert correctness.pack([True, False, True], examples) == {"examples": "a6da77eb3dd1632c", "count": 3, "bits": "a0"}
