"""This checkout against an earlier commit, on the CPU: python -m benchmarks.commits COMMIT

Each side runs its own `absc train` and `absc.load` with their defaults, and they take turns on the same batches, so a
machine whose speed drifts slows both alike. Run it on an idle machine.
"""

import json
import os
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import torch

from absc.training.provenance import current_commit, describe_hardware
from benchmarks import contenders
from benchmarks.timing import Row, ceilings

ROOT = Path(__file__).parents[1]
BASE, SMALL = "FacebookAI/roberta-base", "sentence-transformers/all-MiniLM-L6-v2"
PREDICTION_TURNS = 5


class Race(NamedTuple):
    task: str
    model: str
    backbone: str
    dataset: str
    turns: int  # that are timed
    warm_up: int = 1
    flags: Sequence[str] = ()


RACES = {
    "train-sir": Race("training", "sir", BASE, "rest14", turns=16, warm_up=4),
    "train-onepass": Race("training", "sir-onepass", BASE, "mams", turns=16, warm_up=4),
    "train-demo": Race("training", "sir-onepass", SMALL, "sample", 100, 4, ["--config_overrides=tagger=true"]),
    "predict-sir": Race("prediction", "sir", BASE, "rest14", PREDICTION_TURNS),
    "predict-onepass": Race("prediction", "sir-onepass", BASE, "mams", PREDICTION_TURNS),
}


def check_out(commit: str, folder: Path) -> Path:
    """A commit's files, in a folder that works as an entry of PYTHONPATH."""
    archive = subprocess.run(["git", "-C", ROOT, "archive", commit], check=True, capture_output=True).stdout
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    (folder / "absc_preprocessing").symlink_to("preprocessing")
    return folder


def runner_arguments(race: Race, folder: Path) -> list[str]:
    """What `runner.py` takes. Its files are made in `folder`, which the sides share: neither gets as far as a save."""
    if race.task == "training":
        flags = [f"--{name}={getattr(race, name)}" for name in ("model", "backbone", "dataset")]
        quiet = ["--select_on=last", "--save_strategy=no", "--use_cpu", "--overwrite_output_dir"]
        return ["train", *flags, *race.flags, *quiet, f"--output_dir={folder}"]
    setting = contenders.Setting(race.backbone, race.dataset, race.turns)
    contenders.save_untrained(setting, race.model, folder)
    requests = contenders.requests_of(setting.read("test"))
    turns = [requests[:8]] * race.warm_up + contenders.deal(requests, race.turns)
    (folder / "requests.json").write_text(json.dumps(turns))
    return ["predict", str(folder), str(folder / "requests.json")]


def take_turn(runner: subprocess.Popen[str]) -> float:
    assert runner.stdin is not None and runner.stdout is not None
    print(file=runner.stdin, flush=True)
    if not (seconds := runner.stdout.readline()):
        raise SystemExit("One side has stopped. Its message is above.")
    return float(seconds)


def time_sides(race: Race, trees: Sequence[Path]) -> list[float]:
    """The seconds that the code in each tree took."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        command = [sys.executable, str(Path(__file__).with_name("runner.py")), *runner_arguments(race, Path(folder))]
        runners = []
        for tree in trees:
            environment = os.environ | {"PYTHONPATH": str(tree), "TQDM_DISABLE": "1"}
            runner = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, text=True
            )
            runners.append(stack.enter_context(runner))
            for _ in range(race.warm_up):
                take_turn(runner)
        laps = [[take_turn(runner) for runner in runners] for _ in range(race.turns)]
    return [sum(seconds) for seconds in zip(*laps, strict=True)]


def measure(race: Race, earlier: Path) -> Row:
    before, now = time_sides(race, [earlier, ROOT])
    row = {name: getattr(race, name) for name in ("task", "model", "backbone", "dataset")}
    row |= {"seconds_before": round(before, 1), "seconds_now": round(now, 1), "ratio": round(before / now, 2)}
    print(json.dumps(row), file=sys.stderr)
    return row


def main() -> None:
    flags = ArgumentParser(description=__doc__)
    flags.add_argument("commit")
    flags.add_argument("--races", nargs="+", choices=RACES, default=list(RACES))
    options = flags.parse_args()
    record = {
        "against": options.commit,
        "commit": current_commit(),
        "hardware": describe_hardware(torch.device("cpu"), 1),
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "product_gflops": {name: round(rate / 1e9) for name, rate in ceilings(768).items()},
    }
    with tempfile.TemporaryDirectory() as folder:
        earlier = check_out(options.commit, Path(folder) / "earlier")
        rows = [measure(RACES[name], earlier) for name in options.races]
    print(json.dumps({**record, "rows": rows}, indent=2))


if __name__ == "__main__":
    main()
