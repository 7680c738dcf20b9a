import copy

import pytest
import torch
from helpers import run_cli
from safetensors.torch import load_file
from torch import nn
from torch.testing import assert_close

from absc import AbscTrainer
from absc.training.sparse_embeddings import UsedRowsUpdate, clip_gradients, update_used_rows

BATCHES = [[1, 2, 2, 0], [3, 1], [0], [7, 7, 7], [2, 9]]  # 0 pads, and a row must keep moving after its last use


def new_optimizer(model, **options):
    return torch.optim.AdamW(model.parameters(), lr=0.1, weight_decay=0.2, **options)


def take_steps(model, optimizer, batches, clip):
    norms = []
    for ids in batches:
        for _ in range(2):  # as under gradient accumulation
            model(torch.tensor(ids)).square().sum().backward()
        norms.append(clip())
        optimizer.step()
        optimizer.zero_grad()
    return norms


@pytest.mark.parametrize("max_norm", [0.5, torch.inf])
@pytest.mark.parametrize("fused", [True, None])
def test_it_gives_the_weights_and_the_state_of_plain_adamw_and_resumes_its_run(fused, max_norm):
    torch.manual_seed(0)
    plain = nn.Sequential(nn.Embedding(12, 5, padding_idx=0), nn.Linear(5, 2))
    plain_optimizer = new_optimizer(plain, fused=fused)
    starts = []
    expected_norms = []
    for batches in (BATCHES[:2], BATCHES[2:]):
        starts.append(copy.deepcopy((plain, plain_optimizer.state_dict())))
        clip = lambda: nn.utils.clip_grad_norm_(plain.parameters(), max_norm)  # noqa: E731
        expected_norms += take_steps(plain, plain_optimizer, batches, clip)

    for first, (model, state) in zip((0, 2), starts, strict=True):
        optimizer = new_optimizer(model, fused=fused)
        update_used_rows(model[0], optimizer)
        optimizer.load_state_dict(state)
        norms = take_steps(model, optimizer, BATCHES[first:], lambda model=model: clip_gradients(model, max_norm))
        assert_close(norms, expected_norms[first:])
        assert_close(model.state_dict(), plain.state_dict())
        assert_close(optimizer.state_dict()["state"], plain_optimizer.state_dict()["state"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "updates"),
    [
        (["--model", "sir-onepass", "--layer_decay", 0.5, "--gradient_checkpointing"], 3),
        (["--model", "textgt", "--max_grad_norm", 0, "--gradient_accumulation_steps", 2], 3),
        (["--optim", "sgd"], 0),
    ],
)
def test_a_run_ends_with_the_weights_of_dense_updates(backbone, train_file, tmp_path, monkeypatch, flags, updates):
    calls, update = [], UsedRowsUpdate.__call__
    monkeypatch.setattr(UsedRowsUpdate, "__call__", lambda *arguments: calls.append(update(*arguments)))
    flags = ["train", "--backbone", backbone("roberta"), "--train_file", train_file, *flags, "--select_on", "last"]
    # A large epsilon keeps Adam from making whole steps of the rounding in gradients that are really zero.
    flags += ["--max_steps", 3, "--learning_rate", 0.01, "--weight_decay", 0.5, "--adam_epsilon", 1e-3, "--output_dir"]
    assert run_cli(*flags, tmp_path / "sparse").code == 0
    monkeypatch.setattr("absc.training.run.SparseEmbeddingsTrainer", AbscTrainer)
    assert run_cli(*flags, tmp_path / "dense").code == 0
    assert len(calls) == updates
    assert_close(*(load_file(tmp_path / name / "model.safetensors") for name in ("sparse", "dense")))
