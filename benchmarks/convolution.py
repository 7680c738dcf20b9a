"""Times TextGT's convolution over edges against the paper's dense form: python -m benchmarks.convolution

Both run forward and backward on the same subword graphs, and both build their graph inside the timed part. Run it on an
idle machine. It writes benchmarks/convolution.json.
"""

import json
import runpy
import statistics
import time
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import torch
from transformers import AutoTokenizer

from absc import AbscProcessor
from absc.data.named_sets import NAMES, read_split
from absc.data.parsers import load_parser
from absc.training.provenance import current_commit, describe_hardware
from modeling_textgt import TextGtConfig
from modeling_textgt.graph_textgt import CONVOLUTIONS, build_graph

DENSE = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "reference_textgt.py"))
BATCH, WIDTH, REPEATS = 16, 768, 5
LENGTHS = (25, 50, 100, 200, 400)
LONGEST_DENSE = 100
TEXTS_A_ROW = 50


def piece_graphs(texts: Sequence[str], processor: AbscProcessor, length: int) -> list[torch.Tensor]:
    """Return a batch whose rows are the first `length` subwords of consecutive texts.

    It has no padding, which would cost only the dense form.
    """
    rows = [" ".join(texts[start : start + TEXTS_A_ROW]) for start in range(0, BATCH * TEXTS_A_ROW, TEXTS_A_ROW)]
    batch = processor(rows, [{"start": 0, "end": 1}] * BATCH, return_tensors="pt")
    words, heads, relations = (batch[name][:, 1 : length + 1] for name in ("word_index", "head_index", "relation_ids"))
    if (words < 0).any():
        raise SystemExit(f"The set's texts are too short to fill {length} subwords. Choose another --dataset.")
    return [words, heads.masked_fill(heads > words[:, -1:], -1), relations]


def peak_megabytes(step: Callable[[], None]) -> float:
    """Return the most tensor memory that the step holds at once, beyond what existed before it."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], profile_memory=True) as profile:
        step()
    events = sorted(profile.events() or (), key=lambda event: event.time_range.start)
    return max(accumulate(event.self_cpu_memory_usage for event in events)) / 1e6


def measure(name: str, features: Sequence[torch.Tensor], self_loop: int) -> dict[str, Any]:
    config, length = TextGtConfig(conv=name, hidden_size=WIDTH), features[0].shape[1]
    conv = CONVOLUTIONS[name](config).eval()
    for parameter in conv.parameters():
        torch.nn.init.normal_(parameter, std=0.02)
    states = torch.randn(BATCH, length, WIDTH, requires_grad=True)
    table = torch.randn(self_loop + 1, config.edge_size, requires_grad=True)
    inputs = [states, table, *conv.parameters()]

    def edges() -> None:
        graph = build_graph(features[0], features[1], features[2], self_loop)
        torch.autograd.grad(graph.unpack(conv(graph.pack(states), table, graph)).sum(), inputs)

    def dense() -> None:
        labels = DENSE["adjacency"](*features, self_loop)
        embedded = torch.nn.functional.embedding(labels, table)
        torch.autograd.grad(DENSE["CONVOLUTIONS"][name](conv, states, embedded, labels > 0).sum(), inputs)

    steps = {"edges": edges, "dense": dense} if length <= LONGEST_DENSE else {"edges": edges}
    row: dict[str, Any] = {"conv": name, "pieces": length}
    row |= {f"{form}_mb": round(peak_megabytes(step)) for form, step in steps.items()}  # and a warm-up
    seconds: dict[str, list[float]] = {form: [] for form in steps}
    for _ in range(REPEATS):
        for form, step in steps.items():
            start = time.perf_counter()
            step()
            seconds[form].append(time.perf_counter() - start)
    return row | {f"{form}_ms": round(1000 * statistics.median(times)) for form, times in seconds.items()}


def main() -> None:
    flags = ArgumentParser(description=__doc__)
    flags.add_argument("--dataset", choices=NAMES, default="rest14")
    dataset = flags.parse_args().dataset
    commit = current_commit()
    tokenizer = AutoTokenizer.from_pretrained("google-bert/bert-base-uncased")
    processor = AbscProcessor(tokenizer, load_parser("en_core_web_sm"), "graph")
    texts = list(dict.fromkeys(example.text for example in read_split(dataset, "train").examples))
    batches = {length: piece_graphs(texts, processor, length) for length in LENGTHS}
    rows = []
    for name, length in [*(("gin", length) for length in LENGTHS), ("gcn", LONGEST_DENSE), ("gat", LONGEST_DENSE)]:
        rows.append(measure(name, batches[length], len(processor.relations)))
        print(rows[-1])
    record = {"dataset": dataset, "commit": commit, "hardware": describe_hardware(torch.device("cpu"), 1), "rows": rows}
    Path(__file__).with_suffix(".json").write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
