"""`absc export`."""

import json
import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absc.data import named_sets
from absc.data.readers import Example, read_file
from absc.hub.cards import write_card
from absc.models.heads import TAGGER_HEAD, TOPICS_HEAD, heads_of
from absc.models.loading import load
from absc.models.onnx_model import FORMAT_VERSION, MANIFEST, ExportedModel
from absc.models.records import DATA_FACTS, read_record
from absc.utils.extras import require
from absc.utils.files import filling, list_content, owning
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.pipeline_absc import AbscPipeline, Prediction

logger = logging.getLogger(__name__)

# Every size of this batch differs from 1 and from the others, or the exporter would take it as fixed.
EXAMPLE_TEXTS = ["The old soup was hot, but the cake and tea were not.", "Very slow lift there.", "A good red bike."]
EXAMPLE_ASPECTS = [["old soup", "cake", "tea"], ["slow lift"], ["bike"]]
INHERITED_FACTS = ("backbone", *DATA_FACTS, "teacher", "teacher_data", "selected_on", "hyperparameters")
SAMPLE_STEP = 8
EXAMPLE_TOPICS = ["price", "ease of use"]
TOLERANCE = 1e-3  # of a probability, in float32

Answers = Sequence[Sequence[Prediction]]


def list_probabilities(results: Sequence[Prediction]) -> dict[object, float]:
    """Each probability in the results of one request, under what it is about."""
    found: dict[object, float] = {}
    for result in results:
        place = result.get("topic"), result["start"], result["end"]
        found |= {(place, label): score for label, score in result["scores"].items()}
        found |= {(place, o["start"], o["end"], o["label"]): o["score"] for o in result.get("opinions", ())}
        if "topic" in result:
            found[result["topic"]] = result["mentioned"]
    return found


def largest_difference(first: Answers, second: Answers) -> float:
    pairs = zip(map(list_probabilities, first), map(list_probabilities, second), strict=True)
    return max(abs(one[key] - other[key]) for one, other in pairs for key in one.keys() & other.keys())


def count_changed(first: Answers, second: Answers) -> int:
    """A request's first result is that of its aspect."""
    return sum(one[0]["label"] != other[0]["label"] for one, other in zip(first, second, strict=True))


def list_findings(results: Sequence[Prediction]) -> list[object]:
    """The place and the label of each aspect and opinion."""
    return [
        (one["start"], one["end"], one["label"]) for result in results for one in (result, *result.get("opinions", ()))
    ]


def count_changed_texts(first: Answers, second: Answers) -> int:
    return sum(list_findings(one) != list_findings(other) for one, other in zip(first, second, strict=True))


def answer_three_ways(source: AbscPipeline, exported: AbscPipeline, requests: list[Any]) -> list[Answers]:
    """The source's answers, the export's, and the export's when each request runs alone."""
    return [source(requests), exported(requests), exported(requests, batch_size=1)]


def compare(source: AbscPipeline, exported: AbscPipeline, examples: Sequence[Example]) -> dict[str, Any]:
    """How far the export is from its source, and from itself in other batches: on given aspects, and on found ones."""
    heads = heads_of(source.model.config)
    topics = EXAMPLE_TOPICS if TOPICS_HEAD in heads else None
    requests = [{**example.to_request(), "topics": topics} for example in examples]
    expected, batched, alone = answer_three_ways(source, exported, requests)
    agreement: dict[str, Any] = {
        "num_examples": len(examples),
        "labels_changed": count_changed(expected, batched),
        "labels_changed_by_batching": count_changed(batched, alone),
        "largest_difference": max(largest_difference(expected, batched), largest_difference(expected, alone)),
    }
    if TAGGER_HEAD in heads:
        texts = list({example.text: {"text": example.text, "parse": example.parse} for example in examples}.values())
        expected, batched, alone = answer_three_ways(source, exported, texts)
        agreement |= {
            "num_texts": len(texts),
            "texts_changed": count_changed_texts(expected, batched),
            "texts_changed_by_batching": count_changed_texts(batched, alone),
        }
    return agreement


def export(checkpoint: str, folder: Path, int8: bool, check_file: str | None = None) -> dict[str, Any]:
    """Write the export, whole or not at all, and return its agreement with the source."""
    require("onnx", "onnx", "onnxruntime", "onnxscript")
    with owning(folder):
        return write_export(checkpoint, folder, int8, check_file)


def write_export(checkpoint: str, folder: Path, int8: bool, check_file: str | None) -> dict[str, Any]:
    from absc.export.onnx_graphs import write_graphs

    if list_content(folder):
        raise InputError(f"{folder} is not empty. Choose another --output_dir, or delete it.")
    sample = named_sets.read_split(named_sets.SAMPLE, "train").examples[::SAMPLE_STEP]
    examples = sample if check_file is None else read_file(check_file).examples
    source = load(checkpoint, device="cpu", dtype="float32")
    if isinstance(source.model, ExportedModel):
        raise InputError(f"{checkpoint} is an export already. Give the checkpoint that it was made from.")

    # The scores are the source's, so the export's card takes only where the model came from.
    record = {name: value for name, value in read_record(Path(checkpoint)).items() if name in INHERITED_FACTS}

    with filling(folder) as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "This model was trained on")  # both sides get the same parses
        logger.info("Exporting %s, which may take some minutes", checkpoint)
        write_graphs(source.model, source.processor(EXAMPLE_TEXTS, EXAMPLE_ASPECTS, return_tensors="pt"), scratch, int8)
        manifest = {"format_version": FORMAT_VERSION, "int8": int8, "files": sorted(p.name for p in scratch.iterdir())}
        (scratch / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
        source.model.config.save_pretrained(scratch)
        source.processor.save_pretrained(scratch)

        agreement = compare(source, load(scratch), examples)
        if not int8 and agreement["largest_difference"] > TOLERANCE:
            raise InputError(
                f"The export's probabilities differ from {checkpoint}'s by {agreement['largest_difference']:.2g}, so "
                "it was not kept. Try the versions of torch, onnxscript and onnxruntime in constraints.txt."
            )
    write_card(folder, source.model.config, source.processor, record)
    return agreement
