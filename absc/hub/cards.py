"""A checkpoint's model card: its family's card from model_cards/, with the facts of its own run."""

import json
import logging
import re
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCard, ModelCardData

from absc.data.named_sets import BENCHMARKS, SAMPLE
from absc.models.families import family_of
from absc.models.onnx_model import holds_export
from absc.models.settings import settings_in_use
from absc.utils.markdown import table
from absc.utils.sources import hub_name

logger = logging.getLogger(__name__)

CARD = "README.md"
TAG = "syntax-absc"
NAMING_LINE = re.compile(rb'^checkpoint = ".*"', re.MULTILINE)
SELECTION = {
    "validation": "These weights did best on the validation split.",
    "last": "These are the weights of the last step. No score was used to choose them.",
    "test": "**These weights did best on the test split, which inflates its scores.**",
    "training": "These weights were saved while training went on.",
}
METRICS = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
    "span_f1": "Span F1",
    "span_sentiment_f1": "Span and sentiment F1",
}
SAMPLE_SOURCE = {"credit": "model-written and model-labelled for syntax-absc", "terms": "MIT"}

Record = Mapping[str, Any]


def describe_model(config: Any, processor: Any, record: Record, base: str) -> str:
    datasets, parser = [record.get("dataset"), *record.get("extra_data", ())], processor.parser.nlp.meta
    sources = [SAMPLE_SOURCE if name == SAMPLE else BENCHMARKS.get(name or "", {}) for name in datasets]
    facts = {
        "Model": family_of(config).name,
        "Base model or vectors": hub_name(base) or Path(base).name or "not recorded",
        "Labels": ", ".join(config.id2label.values()),
        "Training data": "; ".join(name or "not recorded" for name in datasets),
        "Its credit": "; ".join(source.get("credit", "not recorded") for source in sources),
        "Its terms": "; ".join(source.get("terms", "not recorded") for source in sources),
        "Parser": f"spaCy's {parser['lang']}_{parser['name']} {parser['version']}, included",
        "Its licence": parser.get("license") or "not stated",
        "Trained on": "supplied parses, which it needs as input too" if processor.supplied_parses else "its parses",
        "Longest input": f"{processor.max_length} pieces. A longer text is cut to a window around the aspect",
    }
    return table(("", ""), facts.items())


def measured(record: Record) -> dict[str, dict[str, float]]:
    found = {
        split: {name: record[prefix + name] for name in METRICS if record.get(prefix + name) is not None}
        for split, prefix in (("validation", "validation_"), ("test", ""))
    }
    return {split: scores for split, scores in found.items() if {"accuracy", "macro_f1"} <= scores.keys()}


def describe_results(record: Record) -> str:
    selection = SELECTION.get(record.get("selected_on", ""), "")
    if averaged := record.get("averaged"):
        selection = f"These weights are the mean of the last {len(averaged)} checkpoints. No score was used for that."
    rows = [(split, *(f"{100 * x:.1f}" for x in scores.values())) for split, scores in measured(record).items()]
    if not rows:
        return f"No score is recorded. {selection}".strip()
    header = ("Split", *METRICS.values())[: len(rows[0])]
    return f"In per cent, from one run. {selection}\n\n{table(header, rows)}"


def make_card(folder: Path, config: Any, processor: Any, record: Record) -> ModelCard:
    family = ModelCard(files("absc.model_cards").joinpath(f"{config.model_type}.md").read_text(encoding="utf-8"))
    introduction, *parts = re.split(r"^## (.+)\n", family.text, flags=re.MULTILINE)
    sections = {title: text.strip() for title, text in zip(parts[::2], parts[1::2], strict=True)}
    base, kind = record.get("backbone") or processor.tokenizer.name_or_path, family_of(config).name
    settings = settings_in_use(config)
    settings = {
        name: value for name, value in (settings | record.get("hyperparameters", {})).items() if value is not None
    }
    use = re.sub(r'checkpoint = ".*"', lambda _: f"checkpoint = {json.dumps(str(folder))}", sections["Use"])
    if holds_export(folder):
        use = use.replace("from transformers import pipeline", "import absc  # with the onnx extra")
        use = re.sub(r"pipeline\(model=.*", "absc.load(checkpoint)", use)
    if getattr(config, "tagger", False):
        use = use.replace(
            "\n```", '\nprint(pipe("The pizza was great but the wait was long."))  # finds the aspects\n```'
        )
    if kind == "baseline":
        introduction += "This checkpoint is the paper's sentence-pair baseline, which has no [g] and uses no syntax."
    body = {
        "Use": use,
        "This checkpoint": describe_model(config, processor, record, base),
        "Results": describe_results(record),
        "Settings and hyperparameters": table(("Name", "Value"), settings.items()),
        "Limits": sections["Limits"],
    }
    dataset = record.get("dataset") or "unnamed"
    results = [
        EvalResult(
            task_type="text-classification",
            task_name="Aspect-based sentiment",
            dataset_type=re.sub(r"[^\w.-]+", "-", dataset, flags=re.ASCII),
            dataset_name=dataset,
            dataset_split=split,
            metric_type=name,
            metric_name=METRICS[name],
            metric_value=round(value, 4),
            metric_args={"selected_on": record.get("selected_on")},
        )
        for split, scores in measured(record).items()
        for name, value in scores.items()
    ]
    data = ModelCardData(
        library_name="transformers",
        language=processor.parser.nlp.lang.replace("xx", "multilingual"),
        tags=family.data.get("tags"),
        base_model=hub_name(base),
        inference=False,  # the Hub's widget runs no custom code
        model_name=folder.absolute().name,
        eval_results=results or None,
    )
    text = "\n\n".join([introduction.strip(), *(f"## {title}\n\n{content}" for title, content in body.items())])
    return ModelCard(f"---\n{data.to_yaml()}\n---\n\n{text}\n")


def write_card(folder: Path, config: Any, processor: Any, record: Record) -> None:
    """A README.md that is not one of these cards stays as it is."""
    path = folder / CARD
    if path.exists() and path.stat().st_size and f"- {TAG}".encode() not in path.read_bytes().splitlines():
        logger.warning("%s is not a card of %s, so it is left as it is.", path, TAG)
    else:
        make_card(folder, config, processor, record).save(path)


def card_for_repo(folder: Path, repo_id: str) -> bytes:
    """The folder's card, with any edits, and the repo's name in its snippet."""
    return NAMING_LINE.sub(f'checkpoint = "{repo_id}"'.encode(), (folder / CARD).read_bytes())
