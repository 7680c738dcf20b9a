"""Measures what asking about topics costs, on the CPU: python -m benchmarks.topic_costs CHECKPOINT...

The kinds of request take turns on the same raw reviews. Run it on an idle machine.
"""

import json
from argparse import ArgumentParser
from collections import Counter
from functools import partial
from pathlib import Path

import torch

import absc
from absc.data.named_sets import read_split
from absc.training.provenance import current_commit, describe_hardware
from benchmarks.timing import Row, timed

REVIEWS = 100
ROUNDS = 3


def measure(checkpoint: Path) -> Row:
    """Return the seconds that each kind of request takes for all the reviews."""
    pipe = absc.load(checkpoint, device="cpu")
    texts = [document.text for document in read_split("dmaste_electronics", "validation").documents[:REVIEWS]]
    counts = Counter(topic.name for document in read_split("sample", "train").documents for topic in document.topics)
    names = [name for name, _ in counts.most_common(100)]
    calls = {
        "finding": partial(pipe, texts),
        "finding_and_eight_topics": partial(
            pipe, [r for text in texts for r in (text, {"text": text, "topics": names[:8]})]
        ),
        "one_topic": partial(pipe, texts, topics=names[:1]),
    }
    if pipe.model.config.topic_head == "bi_encoder":
        calls["hundred_topics"] = partial(pipe, texts, topics=names)
    pipe(texts[:8])
    rounds = [{name: timed(call)[1] for name, call in calls.items()} for _ in range(ROUNDS)]
    seconds = {name: round(sum(times[name] for times in rounds) / ROUNDS, 2) for name in calls}
    return {"topic_head": pipe.model.config.topic_head, "has_parser": pipe.processor.parser.has_tree, **seconds}


if __name__ == "__main__":
    flags = ArgumentParser(description=__doc__)
    flags.add_argument("checkpoints", nargs="+", type=Path)
    rows = list(map(measure, flags.parse_args().checkpoints))
    hardware = describe_hardware(torch.device("cpu"), 1)
    print(json.dumps({"commit": current_commit(), "hardware": hardware, "reviews": REVIEWS, "rows": rows}, indent=2))
