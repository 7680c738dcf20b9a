import json

import pytest
from helpers import Killed, kill_at, run_cli

from absc.training import checkpoints, run


@pytest.mark.slow
@pytest.mark.parametrize("kill", [None, (checkpoints, "seal", 3), (run, "check_finite", 1)])
def test_a_run_stops_once_the_score_has_not_risen_also_after_a_kill(backbone, train_file, tmp_path, monkeypatch, kill):
    flags = ["train", "--backbone", backbone("bert"), "--train_file", train_file, "--output_dir", tmp_path]
    flags += ["--model", "baseline", "--learning_rate", 0, "--num_train_epochs", 9, "--early_stopping_patience", 2]
    if kill:
        with monkeypatch.context() as patch, pytest.raises(Killed):
            kill_at(patch, *kill)
            run_cli(*flags)
    assert json.loads(run_cli(*flags).out)["hyperparameters"]["epochs"] == 3
