"""Runs the speed benchmark with only torch and transformers, for any GPU: python -m benchmarks.bare [--compile]

Weights, tokens and trees are random. The lengths follow lengths.json, which counts the texts and aspects of each
training set by their number of RoBERTa subwords. bfloat16 is by autocast, and the default where it is native.
"""

import json
import random
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import RobertaConfig, RobertaForSequenceClassification

from absc.training.provenance import current_commit, describe_hardware
from absc.utils.devices import has_native_bfloat16
from benchmarks.timing import PRECISIONS, Contender, ceiling_share, ceilings, plan_epoch, time_contenders, training_step
from modeling_sir_absc import (
    SirAbscConfig,
    SirAbscForSequenceClassification,
    SirOnePassConfig,
    SirOnePassForSequenceClassification,
)
from modeling_textgt import TextGtConfig, TextGtForSequenceClassification

LENGTHS = json.loads(Path(__file__).with_name("lengths.json").read_text())
KINDS = ("stock", "sir", "sir-onepass", "textgt")
RELATIONS = [str(number) for number in range(100)]
VOCABULARY = 50_265

Features = dict[str, list[int]]


def build_model(kind: str, width: int, depth: int) -> Any:
    sizes = {"hidden_size": width, "num_attention_heads": max(1, width // 64)}
    fields = {**sizes, "num_hidden_layers": depth, "intermediate_size": 4 * width, "vocab_size": VOCABULARY}
    if kind == "stock":
        return RobertaForSequenceClassification(RobertaConfig(**fields, num_labels=3))
    if kind == "sir":
        return SirAbscForSequenceClassification(SirAbscConfig(**fields, relations=RELATIONS))
    if kind == "sir-onepass":
        return SirOnePassForSequenceClassification(SirOnePassConfig(**fields, relations=RELATIONS))
    encoder = {"encoder": "transformer", "encoder_config": RobertaConfig(**fields).to_dict()}
    return TextGtForSequenceClassification(TextGtConfig(**sizes, **encoder, num_hidden_layers=3, relations=RELATIONS))


def hops_from(heads: Sequence[int], start: int) -> list[int]:
    """Return the distances in a tree whose every head comes before its dependent."""
    hops: dict[int, int] = {}
    while start >= 0:
        hops[start], start = len(hops), heads[start]
    return [hops[word] if word in hops else hops.setdefault(word, hops[head] + 1) for word, head in enumerate(heads)]


def invent_text(kind: str, length: int, aspect_sizes: Sequence[int], rng: random.Random) -> list[Features]:
    """Return a row for each aspect, in the model's layout."""
    ids = [rng.randrange(5, VOCABULARY) for _ in range(length)]
    heads = [-1, *(rng.randrange(max(0, word - 6), word) for word in range(1, length))]
    rows = []
    for size in aspect_sizes:
        first = rng.randrange(length)
        aspect, g = ids[first : first + size], [0] * (kind == "sir")
        head, tail = [0, *g], [2] if kind == "sir-onepass" else [2, 2, *g, *aspect, 2]
        row = {"input_ids": head + ids + tail, "attention_mask": [1] * (len(head) + length + len(tail))}
        words = {} if kind == "stock" else {"relation_ids": [rng.randrange(1, len(RELATIONS)) for _ in ids]}
        offsets, zeros = [word - first for word in range(length)], [0] * length
        if kind == "textgt":
            words |= {"word_index": list(range(length)), "head_index": heads, "aspect_offsets": offsets}
            words |= {"tag_ids": zeros, "token_type_ids": zeros}
        elif kind != "stock":
            words |= {"distances": hops_from(heads, first), "surface_distances": list(map(abs, offsets))}
        row |= {name: [filler(name)] * len(head) + x + [filler(name)] * len(tail) for name, x in words.items()}
        if kind == "sir":
            row["aspect_mask"] = [0] * (length + 5) + [1] * len(aspect) + [0]
            row["g_token_mask"] = [0, 1, *zeros, 0, 0, 1] + [0] * (len(aspect) + 1)
        rows.append(row)
    return rows


def filler(name: str) -> int:
    return -1 if name.endswith(("distances", "index")) else int(name == "input_ids")


def invent_set(kind: str, dataset: str) -> list[list[Features]]:
    rng, texts = random.Random(0), []
    sizes, counts = zip(*LENGTHS[dataset]["aspects_by_pieces"].items(), strict=True)
    for length, (number, aspects) in LENGTHS[dataset]["texts_and_aspects_by_pieces"].items():
        for index in range(number):
            chosen = rng.choices(sizes, counts, k=(aspects + index) // number)
            texts.append(invent_text(kind, int(length), list(map(int, chosen)), rng))
    return texts


def pad(rows: Sequence[Features]) -> dict[str, Tensor]:
    length = max(len(row["input_ids"]) for row in rows)
    return {
        name: torch.tensor([row[name] + [filler(name)] * (length - len(row[name])) for row in rows]) for name in rows[0]
    }


def contender(options: Namespace, kind: str, grouped: bool, training: bool) -> Contender:
    torch.manual_seed(0)
    model, texts = build_model(kind, options.width, options.depth).to(options.device), invent_set(kind, options.dataset)
    rows = [row for text in texts for row in text]
    units = texts if kind == "sir-onepass" else [[row] for row in rows]
    lengths, size = [len(unit[0]["input_ids"]) for unit in units], round(options.batch_size * len(units) / len(rows))
    warm_up, rounds = (
        [pad([row for index in batch for row in units[index]]) for batch in batches]
        for batches in plan_epoch(lengths, max(1, size), grouped, options.rounds, padded=kind in ("stock", "textgt"))
    )
    if options.compile:
        torch._dynamo.config.capture_dynamic_output_shape_ops = True
    if options.compile or options.device != "cpu":
        warm_up += rounds  # any shape may cause another compilation, or another choice of a GPU's kernels
    if training:
        step = training_step(model, options.precision, options.compile)
        return Contender(lambda x: step({**x, "labels": x["input_ids"][:, 2] % 3}), warm_up, rounds, passes=3)
    forward, device = torch.compile(model.eval(), dynamic=True) if options.compile else model.eval(), model.device

    @torch.no_grad()
    def predict(batch: Mapping[str, Tensor]) -> int:
        with torch.autocast(device.type, torch.bfloat16, enabled=options.precision == "bfloat16"):
            return len(forward(**{name: tensor.to(device) for name, tensor in batch.items()}).logits.tolist())

    return Contender(predict, warm_up, rounds)


def main() -> None:
    flags = ArgumentParser(description=__doc__)
    flags.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    flags.add_argument("--dataset", choices=LENGTHS, default="mams")
    flags.add_argument("--models", nargs="+", choices=KINDS, default=KINDS)
    flags.add_argument("--tasks", nargs="+", choices=("training", "prediction"), default=("training", "prediction"))
    flags.add_argument("--precision", choices=PRECISIONS)
    flags.add_argument("--compile", action="store_true")
    for name, default in {"batch_size": 32, "rounds": 30, "width": 768, "depth": 12}.items():
        flags.add_argument(f"--{name}", type=int, default=default)
    options = flags.parse_args()
    if options.precision is None:
        options.precision = "bfloat16" if has_native_bfloat16(torch.device(options.device)) else "float32"
    limit, rows = ceilings(options.width, options.device)[options.precision], []
    for task in options.tasks:
        builders = {
            f"{kind}, {'grouped by length' if grouped else 'random batches'}": partial(
                contender, options, kind, grouped, task == "training"
            )
            for kind in options.models
            for grouped in ((False, True) if kind == "stock" else (True,))
        }
        for name, result in time_contenders(builders, count=not options.compile).items():
            share = ceiling_share(result.operations, result.per_second, limit)
            rows.append({"task": task, "contender": name, **result._asdict(), "ceiling_share": share})
    hardware = describe_hardware(torch.device(options.device), 1)
    record = {**vars(options), "commit": current_commit(), "hardware": hardware, "ceiling_gflops": round(limit / 1e9)}
    print(json.dumps({**record, "rows": rows}, indent=2))


if __name__ == "__main__":
    main()
