"""`absc experiment --dry_run`: a study's runs, with their time as a few steps on this machine predict it."""

import logging
import math
import random
import time
import timeit
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import torch
from transformers import TrainingArguments

from absc.data.features import with_parses
from absc.data.negating import add_negated
from absc.data.parsers import DEFAULT_PARSER, load_parser
from absc.data.run_data import RunData, load_data
from absc.data.splits import DataOptions
from absc.models.building import fitting_processor, from_backbone, read_start, vocabularies
from absc.models.families import find_model
from absc.models.heads import heads_in
from absc.models.loading import load_for_run, loading
from absc.models.settings import read_settings
from absc.models.word_vectors import word_tokenizer
from absc.studies.comparing import is_finished
from absc.studies.definition import Study
from absc.studies.planning import Run, describe_cell, plan_runs
from absc.studies.running import check, configure
from absc.training.config import TrainConfig
from absc.training.precision import choose_precision
from absc.training.progress import without_weight_bars
from absc.training.provenance import describe_hardware
from absc.training.run import complete_config
from absc.utils.markdown import table
from absc_preprocessing.document_absc import Aspect, Document
from absc_preprocessing.errors_absc import located
from absc_preprocessing.features_absc import LAYOUTS

TIMED_STEPS = 2  # after one that warms up
SAMPLED_BATCHES = 20  # from whose texts the typical ones are chosen
USUAL_VECTOR_SIZE = 300
SECONDS_IN = {"days": 86_400, "hours": 3_600, "minutes": 60}


def describe_time(seconds: float) -> str:
    unit = next((unit for unit, size in SECONDS_IN.items() if seconds >= 2 * size), None)
    return f"{seconds:.0f} seconds" if unit is None else f"{seconds / SECONDS_IN[unit]:.0f} {unit}"


@contextmanager
def without_notes() -> Iterator[None]:
    """Hide the notes on how each file was read and the bars for loading weights, which every variant would repeat."""
    before = logging.root.manager.disable
    logging.disable(logging.INFO)
    try:
        with without_weight_bars():
            yield
    finally:
        logging.disable(before)


def count_words(texts: Sequence[str]) -> int:
    return sum(len(text.split()) for text in texts)


def list_texts(config: TrainConfig, examples: Sequence[Document]) -> list[str]:
    """Return the texts that the model reads for these examples. The one-pass model reads each only once."""
    texts = [example.text for example in examples]
    is_staged = LAYOUTS[find_model(str(config.model)).default_config().layout].is_staged
    return list(set(texts)) if is_staged else texts


def words_in_epoch(config: TrainConfig, data: RunData) -> float:
    if data.training_documents():
        words = sum(source.weight * count_words([d.text for d in source.documents]) for source in data.sources)
    else:
        words = count_words(list_texts(config, data.splits["train"]))
    return words * (2 if (config.join or 1) > 1 else 1)


def build_stand_in(config: TrainConfig, examples: Sequence[Document]) -> tuple[Any, Any]:
    """Return the run's model and processor, but with blank word vectors, which cost as much as the real ones."""
    name = str(config.model)
    settings = read_settings(name, config.config_overrides)
    if read_start(config.backbone) is not None:
        pipe = load_for_run(str(config.backbone), config, device="cpu")
        return pipe.model, pipe.processor
    if not config.vectors:
        return from_backbone(str(config.backbone), name, parser=config.parser, **settings)
    parser = load_parser(config.parser or DEFAULT_PARSER)
    tokenizer = word_tokenizer(["a"])
    settings |= vocabularies(find_model(name), with_parses(examples, parser))
    with loading(config.vectors):
        model = find_model(name).model_class.from_vectors(torch.zeros(len(tokenizer), USUAL_VECTOR_SIZE), **settings)
    return model, fitting_processor(model.config, tokenizer, parser)


def autocast(device: torch.device, precision: str) -> torch.autocast:
    return torch.autocast(device.type, getattr(torch, precision), enabled=precision != "float32")


def time_step(model: Any, batch: Any, device: torch.device, precision: str) -> float:
    model.to(device).train().get_input_embeddings().requires_grad_(False)  # of which a step updates few rows
    optimizer = torch.optim.AdamW([weights for weights in model.parameters() if weights.requires_grad], fused=True)
    batch = batch.to(device)
    seconds = []
    for _ in range(1 + TIMED_STEPS):
        start = time.perf_counter()
        with autocast(device, precision):
            loss = model(**batch).logits.float().square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()  # which waits for a GPU
        seconds.append(time.perf_counter() - start)
    return min(seconds[1:])


def time_prediction(model: Any, batch: Any, device: torch.device, precision: str) -> float:
    model.to(device).eval()
    batch = batch.to(device)
    with torch.no_grad(), autocast(device, precision):
        return min(timeit.repeat(lambda: model(**batch).logits.cpu(), number=1, repeat=TIMED_STEPS))


def count_evaluations(config: TrainConfig, arguments: TrainingArguments, data: RunData) -> float:
    """Return about how often a run scores its validation or test split while it trains."""
    rows = len(list_texts(config, data.splits["train"])) or len(data.training_documents())
    steps_in_epoch = math.ceil(rows / arguments.per_device_train_batch_size / arguments.gradient_accumulation_steps)
    steps = arguments.max_steps if arguments.max_steps > 0 else steps_in_epoch * arguments.num_train_epochs
    if arguments.eval_strategy == "steps":  # Trainer reads a value under 1 as a share of the run
        return steps / arguments.eval_steps if arguments.eval_steps >= 1 else 1 / arguments.eval_steps
    return steps / steps_in_epoch if arguments.eval_strategy == "epoch" else 0


class Pace(NamedTuple):
    seconds: float  # of one step
    words: int  # in its batch
    prediction_seconds_per_word: float


def choose_typical(examples: Sequence[Document], tokenizer: Any, count: int) -> list[Document]:
    """Return the examples whose length is nearest the mean, which stand for a batch that is grouped by length."""
    lengths = [len(tokenizer.tokenize(example.text)) for example in examples]
    mean = fmean(lengths)
    return [examples[index] for index in sorted(range(len(examples)), key=lambda i: abs(lengths[i] - mean))[:count]]


def make_batch(examples: Sequence[Document], processor: Any) -> tuple[Any, int]:
    """Return a batch with the first aspect of each example, and the number of its words."""
    texts = [example.text for example in examples]
    aspects = [{"spans": example.aspects[0].spans} for example in examples]
    return processor(texts, aspects, return_tensors="pt"), count_words(texts)


def measure_pace(config: TrainConfig, arguments: TrainingArguments, data: RunData) -> Pace:
    """Time batches that have as much padding as the run's own. Evaluations always group their rows by length."""
    by_text = {example.text: example for example in data.splits["train"]}
    for document in () if by_text else data.documents("train"):  # with topics alone, any word serves as the aspect
        start = len(document.text) - len(document.text.lstrip())
        by_text[document.text] = Document(document.text, (Aspect(((start, start + 1),)),))
    size = arguments.per_device_train_batch_size
    sample = random.Random(0).choices(list(by_text.values()), k=SAMPLED_BATCHES * size)
    model, processor = build_stand_in(config, sample[:size])
    grouped, grouped_words = make_batch(choose_typical(sample, processor.tokenizer, size), processor)
    is_grouped = arguments.train_sampling_strategy == "group_by_length"
    batch, words = (grouped, grouped_words) if is_grouped else make_batch(sample[:size], processor)
    device, precision = arguments.device, choose_precision(arguments, config.uses_vectors).precision
    seconds = time_step(model, batch, device, precision)
    return Pace(seconds, words, time_prediction(model, grouped, device, precision) / grouped_words)


class Estimator:
    """Reads each set once, and times each kind of model once. SIR-ABSC's variants count as one kind."""

    def __init__(self) -> None:
        self.data: dict[str, RunData] = {}
        self.paces: dict[tuple[object, ...], Pace] = {}
        self.hardware: set[str] = set()

    def seconds(self, run: Run, folder: Path) -> float:
        config = configure(run, folder)
        origin, arguments = complete_config(config)
        has_heads = bool(heads_in((origin.config or {}) | read_settings(str(config.model), config.config_overrides)))
        source = repr([has_heads, *(getattr(config, option.name) for option in fields(DataOptions))])
        if source not in self.data:
            self.data[source] = load_data(config, with_heads=has_heads)
            if config.negate:
                add_negated(self.data[source], config.negate)
        data = self.data[source]

        settings = config.config_overrides if find_model(str(config.model)).takes_vectors else ""
        batching = arguments.per_device_train_batch_size, arguments.train_sampling_strategy
        kind = config.model, config.backbone, settings, batching, arguments.bf16
        if kind not in self.paces:
            self.paces[kind] = measure_pace(config, arguments, data)
        pace = self.paces[kind]
        self.hardware.add(describe_hardware(arguments.device, 1))
        if arguments.max_steps > 0:
            batches = arguments.max_steps * arguments.gradient_accumulation_steps
        else:
            batches = words_in_epoch(config, data) * arguments.num_train_epochs / pace.words
        judged = data.splits.get("test" if config.select_on == "test" else "validation", [])
        scored_words = count_words(list_texts(config, judged)) * count_evaluations(config, arguments, data)
        return pace.seconds * batches + pace.prediction_seconds_per_word * scored_words


def estimate_study(study: Study, flags: Sequence[str], output: Path, results: Path) -> str:
    """Return a Markdown row for each variant on each data set. It trains no model, and writes nothing to `output`."""
    estimator = Estimator()
    rows = []
    costs: dict[str, float] = {}  # a run that two rows share counts once
    for cell, runs in plan_runs(study, flags).items():
        pending = {seed: run for seed, run in runs.items() if not is_finished(run, results)}
        each = ""
        if pending:
            run = next(iter(pending.values()))
            with located(describe_cell(study, *cell)), without_notes():
                check(run, output / "models" / run.name)
                seconds = estimator.seconds(run, output / "models" / run.name)
            costs |= {run.name: seconds for run in pending.values()}
            each = describe_time(seconds)
        rows.append((*cell, len(runs) - len(pending), ", ".join(map(str, pending)), each))
    listing = table(("Data set", "Variant", "Finished", "Seeds to train", "Each takes"), rows)
    if not costs:
        return f"{listing}\n\nEvery run is finished.\n"
    return (
        f"{listing}\n\nRuns to train: {len(costs)}, in about {describe_time(sum(costs.values()))} on "
        f"{' and '.join(sorted(estimator.hardware))}. "
        "That is a rough figure for the training steps and their evaluations.\n"
    )
