"""Times this checkout against an earlier commit, on the CPU: python -m benchmarks.commits COMMIT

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
from typing import Any, NamedTuple

import torch

from absc.training.provenance import current_commit, describe_hardware
from benchmarks import contenders
from benchmarks.timing import Row, ceilings

ROOT = Path(__file__).parents[1]
BASE, SMALL = "FacebookAI/roberta-base", "sentence-transformers/all-MiniLM-L6-v2"
RUNNER = Path(__file__).with_name("runner.py")
PREDICTION_TURNS = 5
REVIEWS_IN_A_TURN = 128
FINDING = "finding aspects and opinions"


class Comparison(NamedTuple):
    task: str
    model: str
    backbone: str
    dataset: str
    turns: int  # that are timed
    warm_up: int = 1
    variant: str = ""  # the config's overrides in training. In prediction the aspects are given, unless it is FINDING
    checkpoint: Path | None = None  # for FINDING, where an untrained tagger would find nonsense


COMPARISONS = {
    "train-sir": Comparison("training", "sir", BASE, "rest14", turns=16, warm_up=4),
    "train-onepass": Comparison("training", "sir-onepass", BASE, "mams", turns=16, warm_up=4),
    "train-demo": Comparison("training", "sir-onepass", SMALL, "rest14_xml", 100, 4, "tagger=true"),
    "train-heads": Comparison("training", "sir-onepass", SMALL, "acos_rest16", 66, 4, "opinions=true,topics=true"),
    "predict-sir": Comparison("prediction", "sir", BASE, "rest14", PREDICTION_TURNS),
    "predict-onepass": Comparison("prediction", "sir-onepass", BASE, "mams", PREDICTION_TURNS),
    "predict-reviews": Comparison("prediction", "sir-onepass", SMALL, "dmaste_electronics", 6, variant=FINDING),
}


def check_out(commit: str, folder: Path) -> Path:
    """Write a commit's files into a folder that works as an entry of PYTHONPATH."""
    archive = subprocess.run(["git", "-C", ROOT, "archive", commit], check=True, capture_output=True).stdout
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    (folder / "absc_preprocessing").symlink_to("preprocessing")
    return folder


def runner_arguments(comparison: Comparison, folder: Path) -> list[str]:
    """Return what `runner.py` takes, and make the files that it names in `folder`."""
    if comparison.task == "training":
        flags = [f"--{name}={getattr(comparison, name)}" for name in ("model", "backbone", "dataset")]
        flags += [f"--config_overrides={comparison.variant}"] if comparison.variant else []
        return ["train", *flags, "--select_on=last", "--save_strategy=no", "--use_cpu"]
    setting = contenders.Setting(comparison.backbone, comparison.dataset, comparison.turns)
    requests: Sequence[Any]
    if comparison.variant == FINDING:
        checkpoint = comparison.checkpoint
        requests = [text[0].text for text in setting.read("train")[: comparison.turns * REVIEWS_IN_A_TURN]]
    else:
        checkpoint = folder
        contenders.save_untrained(setting, comparison.model, folder)
        requests = contenders.requests_of(setting.read("test"))
    turns = [requests[:8]] * comparison.warm_up + contenders.deal(requests, comparison.turns)
    (folder / "requests.json").write_text(json.dumps(turns))
    return ["predict", str(checkpoint), str(folder / "requests.json")]


def read_line(runner: subprocess.Popen[str]) -> Any:
    assert runner.stdout is not None
    if not (line := runner.stdout.readline()):
        raise SystemExit("One side has stopped. Its message is above.")
    return json.loads(line)


def take_turn(runner: subprocess.Popen[str]) -> float:
    print(file=runner.stdin, flush=True)
    return read_line(runner)


def time_sides(comparison: Comparison, trees: Sequence[Path]) -> list[float]:
    """Return the seconds that the code in each tree took."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        command = [sys.executable, str(RUNNER), *runner_arguments(comparison, Path(folder))]
        runners = []
        for number, tree in enumerate(trees):
            own = [f"--output_dir={folder}/{number}"] if comparison.task == "training" else []  # a run locks its folder
            environment = os.environ | {"PYTHONPATH": str(tree), "TQDM_DISABLE": "1"}
            runner = subprocess.Popen(
                [*command, *own], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, text=True
            )
            runners.append(stack.enter_context(runner))
        for tree, runner in zip(trees, runners, strict=True):
            for origin in read_line(runner):
                if not Path(origin).resolve().is_relative_to(tree.resolve()):
                    raise SystemExit(f"The side for {tree} imports {origin}. Install this checkout: pip install -e .")
            for _ in range(comparison.warm_up):
                take_turn(runner)
        turns = [[take_turn(runner) for runner in runners] for _ in range(comparison.turns)]
    return [sum(seconds) for seconds in zip(*turns, strict=True)]


def measure(comparison: Comparison, earlier: Path) -> Row:
    before, now = time_sides(comparison, [earlier, ROOT])
    row = {name: getattr(comparison, name) for name in ("task", "model", "variant", "backbone", "dataset")}
    row |= {"seconds_before": round(before, 1), "seconds_now": round(now, 1), "ratio": round(before / now, 2)}
    print(json.dumps(row), file=sys.stderr)
    return row


def main() -> None:
    flags = ArgumentParser(description=__doc__)
    flags.add_argument("commit")
    flags.add_argument("--comparisons", nargs="+", choices=COMPARISONS, default=list(COMPARISONS))
    flags.add_argument("--checkpoint", type=Path, help="for predict-reviews: from `absc train`, and both sides load it")
    options = flags.parse_args()
    comparisons = {name: COMPARISONS[name] for name in options.comparisons}
    if reviews := comparisons.get("predict-reviews"):
        if options.checkpoint is None:
            flags.error("predict-reviews needs a trained model. Give --checkpoint, or leave it out of --comparisons.")
        backbone = json.loads((options.checkpoint / "results.json").read_bytes())["backbone"]
        comparisons["predict-reviews"] = reviews._replace(checkpoint=options.checkpoint, backbone=backbone)
    record = {
        "against": options.commit,
        "commit": current_commit(),
        "hardware": describe_hardware(torch.device("cpu"), 1),
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "product_gflops": {name: round(rate / 1e9) for name, rate in ceilings(768).items()},
    }
    with tempfile.TemporaryDirectory() as folder:
        earlier = check_out(options.commit, Path(folder) / "earlier")
        rows = [measure(comparison, earlier) for comparison in comparisons.values()]
    print(json.dumps({**record, "rows": rows}, indent=2))


if __name__ == "__main__":
    main()
