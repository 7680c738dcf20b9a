"""Our models against the stock sentence-pair model, from raw text, on the CPU: python -m benchmarks.speed

Run it on an idle machine. `python -m benchmarks.bare` is the mode for a GPU.
"""

import json
import tempfile
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import torch
from transformers import AutoConfig

from absc.exporting import export
from absc.provenance import current_commit, describe_hardware
from benchmarks import contenders
from benchmarks.timing import Contender, Row, ceiling, race

RANDOM, GROUPED = "stock, random batches", "stock, grouped by length"
UNSORTED, SORTED = "stock, batches of 32", "stock, sorted by length"
RACES = {"rest14": "sir", "mams": "sir-onepass"}
TASKS = ("training", "prediction")
ROUNDS = {"training": 8, "prediction": 4}
# task, set, contender, against, the least ratio
TARGETS = (
    ("training", "rest14", "sir", RANDOM, 1.9),
    ("training", "rest14", "sir", GROUPED, 1.1),
    ("training", "mams", "sir-onepass", RANDOM, 4.0),
    ("prediction", "rest14", "sir", SORTED, 1.0),
    ("prediction", "mams", "sir-onepass", SORTED, 2.3),
    ("prediction", "mams", "sir-onepass, int8", UNSORTED, 5.0),
)


def line_up(task: str, setting: contenders.Setting, checkpoint: Path) -> dict[str, Callable[[], Contender]]:
    kind = RACES[setting.dataset]
    if task == "training":
        fair = {f"{GROUPED}, our allocator setting": partial(contenders.stock_training, setting, True, True)}
        return {
            RANDOM: partial(contenders.stock_training, setting, grouped=False),
            GROUPED: partial(contenders.stock_training, setting, grouped=True),
            **(fair if kind == "sir" else {}),
            kind: partial(contenders.our_training, setting, checkpoint),
        }
    builders: dict[str, Callable[[], Contender]] = {
        UNSORTED: partial(contenders.stock_prediction, setting, by_length=False),
        SORTED: partial(contenders.stock_prediction, setting, by_length=True),
        kind: partial(contenders.our_prediction, setting, checkpoint),
    }
    if kind == "sir-onepass":
        export(str(checkpoint), checkpoint / "int8", int8=True)
        builders[f"{kind}, int8"] = partial(contenders.our_prediction, setting, checkpoint / "int8")
    if find_spec("setfit"):
        builders["SetFit's polarity model"] = partial(contenders.setfit_prediction, setting)
    return builders


def judge(rows: Sequence[Row]) -> list[Row]:
    rates = {(row["task"], row["dataset"], row["contender"]): row["per_second"] for row in rows}
    return [
        {
            **{"task": task, "dataset": dataset, "contender": ours, "against": theirs, "target": target},
            "ratio": round(rates[task, dataset, ours] / rates[task, dataset, theirs], 2),
        }
        for task, dataset, ours, theirs, target in TARGETS
        if (task, dataset, ours) in rates
    ]


def measure(setting: contenders.Setting, tasks: Sequence[str]) -> Row:
    commit, limit = current_commit(), ceiling(AutoConfig.from_pretrained(setting.backbone).hidden_size)
    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as folder:
        contenders.save_untrained(setting, RACES[setting.dataset], Path(folder))
        for task in tasks:
            builders = line_up(task, setting._replace(rounds=ROUNDS[task]), Path(folder))
            rows += [{"task": task, "dataset": setting.dataset, **row} for row in race(builders, limit)]
    return {
        "dataset": setting.dataset,
        "backbone": setting.backbone,
        "commit": commit,
        "hardware": describe_hardware(torch.device("cpu"), 1),
        "ceiling_gflops": round(limit / 1e9),
        "rows": rows,
        "targets": judge(rows),
    }


def main() -> None:
    flags = ArgumentParser(description=__doc__)
    flags.add_argument("--backbone", default="FacebookAI/roberta-base")
    flags.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    flags.add_argument("--datasets", nargs="+", choices=RACES, default=list(RACES))
    flags.add_argument("--texts", type=int, help="use only so many texts of each split, for a quick look")
    flags.add_argument("--output_dir", type=Path, help="for a file of each set. The docs show benchmarks/speeds")
    options = flags.parse_args()
    for dataset in options.datasets:
        record = measure(contenders.Setting(options.backbone, dataset, 0, options.texts), options.tasks)
        print(text := json.dumps(record, indent=2))
        if options.output_dir:
            options.output_dir.mkdir(parents=True, exist_ok=True)
            (options.output_dir / f"{dataset}.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
