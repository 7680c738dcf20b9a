"""Training without `absc train`: `Dataset.map`, the stock Trainer, and an Accelerate loop."""

import multiprocessing
import os
import runpy
import sys

import pytest
import torch
from accelerate.state import AcceleratorState
from datasets import Dataset
from helpers import HEAD_DOCUMENTS, ROOT, free_port, write_jsonl
from torch.testing import assert_close

import absc
from absc.models.heads import HEADS


@pytest.mark.parametrize("name", ["all_heads", "sir"])
def test_a_map_batch_gives_the_rows_of_a_list_even_if_the_first_batch_has_no_label(request, trained, name):
    pipe = absc.load(trained(name) if name == "sir" else request.getfixturevalue(name))
    encode, config = pipe.processor.encode_documents, pipe.model.config
    documents = [{"text": "We left.", "aspects": [], "opinions": [], "topics": []}, *HEAD_DOCUMENTS]
    data = Dataset.from_list(documents)
    rows = data.map(encode, batched=True, batch_size=1, fn_kwargs={"config": config}, remove_columns=data.column_names)
    assert rows[:] == dict(encode(documents, config))
    with pytest.raises(absc.InputError, match="batched=True"):
        encode(documents[1], config)
    with pytest.raises(absc.InputError, match="Text 0: the row has one `aspect`"):
        encode({"text": ["Good tea."], "aspect": ["tea"], "label": ["positive"]}, config)


@pytest.fixture
def example(backbone, tmp_path, monkeypatch):
    """name -> the variables of that example, after it has written its model to tmp_path / "out"."""
    documents = write_jsonl(tmp_path / "documents.jsonl", HEAD_DOCUMENTS * 5)
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(sys, "argv", ["", backbone("roberta"), str(documents), str(tmp_path / "out")])
    return lambda name: runpy.run_path(str(ROOT / "examples" / name))


def assert_all_heads_were_trained(folder):
    """A bias starts at 0, and weight decay does not move it."""
    model = absc.load(folder).model
    for layer in (model.classifier, *(getattr(model, head.name) for head in HEADS)):
        biases = [weights for name, weights in layer.named_parameters() if name.endswith("bias")]
        assert biases
        assert any(bias.any() for bias in biases)


@pytest.mark.slow
def test_the_stock_trainer_trains_and_scores_all_the_heads(example, tmp_path):
    scope = example("train_heads.py")
    assert_all_heads_were_trained(tmp_path / "out")
    scores = scope["trainer"].evaluate(scope["rows"]["train"])
    assert {"eval_accuracy", *(f"eval_{name}_f1" for name in scope["model"].label_names[1:])} <= scores.keys()


@pytest.mark.slow
@pytest.mark.parametrize("processes", [1, 2])
def test_an_accelerate_loop_trains_all_the_heads(example, tmp_path, processes):
    """The processes are forks with a launcher's variables, which spares each of them the imports."""
    port = free_port()

    def work(rank):
        ranks = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": processes, "LOCAL_WORLD_SIZE": processes}
        variables = {**ranks, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port} if processes > 1 else {}
        os.environ.update({name: str(value) for name, value in variables.items()})
        AcceleratorState._reset_state(reset_partial_state=True)
        scope = example("accelerate_loop.py")
        aspects = sum(map(len, scope["rows"]["test"]["label"]))
        assert scope["total"] == aspects > 0  # each is counted once, though the last batch is filled up
        assert isinstance(scope["model"], torch.nn.parallel.DistributedDataParallel) == (processes > 1)
        torch.save([weights.data for weights in scope["model"].parameters()], tmp_path / f"{rank}.pt")

    forks = [multiprocessing.get_context("fork").Process(target=work, args=[n], daemon=True) for n in range(processes)]
    for fork in forks:
        fork.start()
    for fork in forks:
        fork.join(timeout=600)
    assert [fork.exitcode for fork in forks] == [0] * processes
    assert_all_heads_were_trained(tmp_path / "out")
    for rank in range(processes):
        assert_close(torch.load(tmp_path / f"{rank}.pt"), list(absc.load(tmp_path / "out").model.parameters()))
