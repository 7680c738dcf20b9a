"""Times our models against the stock sentence-pair model, from raw text, on the CPU: python -m benchmarks.speed

Run it on an idle machine. `python -m benchmarks.bare` is the mode for a GPU.
"""

import json
import tempfile
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import torch
from transformers import AutoConfig

from absc.export.exporting import export
from absc.training.provenance import current_commit, describe_hardware
from absc.utils.devices import has_native_bfloat16
from benchmarks import contenders
from benchmarks.timing import PRECISIONS, Contender, Row, ceiling_share, ceilings, time_contenders

CPU = torch.device("cpu")
STOCK = "stock"
MODEL_FOR_SET = {"rest14": "sir", "mams": "sir-onepass"}
TASKS = ("training", "prediction")
ROUNDS = {"training": 8, "prediction": 4}


class Entry(NamedTuple):
    contender: str
    precision: str


def line_up(
    task: str, setting: contenders.Setting, checkpoint: Path, precisions: Sequence[str]
) -> dict[Entry, Callable[[], Contender]]:
    kind = MODEL_FOR_SET[setting.dataset]
    stock = contenders.stock_training if task == "training" else contenders.stock_prediction
    ours = contenders.our_training if task == "training" else contenders.our_prediction
    builders: dict[Entry, Callable[[], Contender]] = {}
    for precision in precisions:
        builders[Entry(STOCK, precision)] = partial(stock, setting, precision)
        builders[Entry(kind, precision)] = partial(ours, setting, checkpoint, precision)
    if task == "prediction" and kind == "sir-onepass":
        export(str(checkpoint), checkpoint / "int8", int8=True, max_changed_share=1)  # only its speed counts
        builders[Entry(kind, "int8")] = partial(ours, setting, checkpoint / "int8", "float32")
    if task == "prediction" and find_spec("setfit"):
        builders[Entry("SetFit's polarity model", "float32")] = partial(contenders.setfit_prediction, setting)
    return builders


def measure(setting: contenders.Setting, tasks: Sequence[str], precisions: Sequence[str]) -> Row:
    commit = current_commit()
    width = AutoConfig.from_pretrained(setting.backbone).hidden_size
    trials = [ceilings(width)]
    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as folder:
        contenders.save_untrained(setting, MODEL_FOR_SET[setting.dataset], Path(folder))
        for task in tasks:
            results = time_contenders(line_up(task, setting._replace(rounds=ROUNDS[task]), Path(folder), precisions))
            trials.append(ceilings(width))  # again, as the first may have fallen in a slow spell
            for entry, result in results.items():
                # An export's layers cannot be counted, and do the work of its source's.
                operations = result.operations or results[entry._replace(precision=precisions[0])].operations
                rows.append({"task": task, **entry._asdict(), **result._asdict(), "operations": operations})
    limits = {precision: max(trial[precision] for trial in trials) for precision in trials[0]}
    for row in rows:
        row["ceiling_share"] = ceiling_share(row["operations"], row["per_second"], limits[row["precision"]])
    return {
        "dataset": setting.dataset,
        "backbone": setting.backbone,
        **({"texts": setting.texts} if setting.texts else {}),
        "commit": commit,
        "hardware": describe_hardware(CPU, 1),
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "ceiling_gflops": {precision: round(limit / 1e9) for precision, limit in limits.items()},
        "rows": rows,
    }


def main() -> None:
    native = PRECISIONS if has_native_bfloat16(CPU) else ("float32",)
    flags = ArgumentParser(description=__doc__)
    flags.add_argument("--backbone", default="FacebookAI/roberta-base")
    flags.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    flags.add_argument("--datasets", nargs="+", choices=MODEL_FOR_SET, default=list(MODEL_FOR_SET))
    flags.add_argument("--precisions", nargs="+", choices=PRECISIONS, default=native, help="default: the CPU's own")
    flags.add_argument("--texts", type=int, help="use only so many texts of each split, for a quick look")
    flags.add_argument("--output_dir", type=Path, help="for a file of each set. The docs show benchmarks/speeds")
    options = flags.parse_args()
    for dataset in options.datasets:
        setting = contenders.Setting(options.backbone, dataset, 0, options.texts)
        record = measure(setting, options.tasks, options.precisions)
        print(text := json.dumps(record, indent=2))
        if options.output_dir:
            options.output_dir.mkdir(parents=True, exist_ok=True)
            task = f"-{options.tasks[0]}" if len(options.tasks) == 1 else ""
            name = f"{dataset}-{record['instructions'].lower()}{task}.json"
            (options.output_dir / name).write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
