"""`absc export`."""

import json
import logging
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absc.data import named_sets
from absc.data.readers import Example, read_file
from absc.hub.cards import write_card
from absc.models.loading import load
from absc.models.onnx_model import FORMAT_VERSION, MANIFEST, ExportedModel, require
from absc.models.records import read_record
from absc.utils.files import check_writable
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.pipeline_absc import AbscPipeline

logger = logging.getLogger(__name__)

# Every size of this batch differs from 1 and from the others, or the exporter would take it as fixed.
EXAMPLE_TEXTS = ["The old soup was hot, but the cake and tea were not.", "Very slow lift there.", "A good red bike."]
EXAMPLE_ASPECTS = [["old soup", "cake", "tea"], ["slow lift"], ["bike"]]
INHERITED_FACTS = ("backbone", "dataset", "selected_on", "hyperparameters")
SAMPLE_STEP = 8
TOLERANCE = 1e-3  # of a probability, in float32


def compare(source: AbscPipeline, exported: AbscPipeline, examples: Sequence[Example]) -> dict[str, Any]:
    """How far the export is from its source, and how far from itself when each aspect runs alone."""
    requests = [example.to_request() for example in examples]
    runs = (source(requests), exported(requests), exported(requests, batch_size=1))
    expected, batched, alone = ([result for [result] in run] for run in runs)

    def changed(first: Sequence[dict[str, Any]], second: Sequence[dict[str, Any]]) -> int:
        return sum(a["label"] != b["label"] for a, b in zip(first, second, strict=True))

    differences = (
        abs(score - found["scores"][label])
        for run in (batched, alone)
        for wanted, found in zip(expected, run, strict=True)
        for label, score in wanted["scores"].items()
    )
    return {
        "num_examples": len(examples),
        "labels_changed": changed(expected, batched),
        "labels_changed_by_batching": changed(batched, alone),
        "largest_difference": max(differences),
    }


def export(checkpoint: str, folder: Path, int8: bool, check_file: str | None = None) -> dict[str, Any]:
    """Write the export, whole or not at all, and return its agreement with the source."""
    require("onnx", "onnxruntime", "onnxscript")
    from absc.export.onnx_graphs import write_graphs

    check_writable(folder)
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Choose another --output_dir, or delete it.")
    sample = named_sets.read_split(named_sets.SAMPLE, "train").examples[::SAMPLE_STEP]
    examples = sample if check_file is None else read_file(check_file).examples
    source = load(checkpoint, device="cpu", dtype="float32")
    if isinstance(source.model, ExportedModel):
        raise InputError(f"{checkpoint} is an export already. Give the checkpoint that it was made from.")

    # The scores are the source's, so the export's card takes only where the model came from.
    record = {name: value for name, value in read_record(Path(checkpoint)).items() if name in INHERITED_FACTS}

    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=folder) as name, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "This model was trained on")  # both sides get the same parses
        scratch = Path(name)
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
        for path in sorted(scratch.iterdir(), key=lambda path: path.name == "config.json"):  # it loads from then on
            path.rename(folder / path.name)
    write_card(folder, source.model.config, source.processor, record)
    return agreement
