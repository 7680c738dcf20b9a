"""Implements `absc export`: writes the graphs, checks them against the source model, and adds a card."""

import json
import logging
import warnings
from collections.abc import Mapping
from pathlib import Path

from absc.data.readers import Reading, read_file
from absc.export.agreement import CHECK_REVIEWS, Agreement, AgreementTask, make_requests, measure_agreement
from absc.hub.cards import write_card
from absc.hub.terms import read_training_data
from absc.models.checkpoint_code import describe_files, list_user_classes
from absc.models.loading import load
from absc.models.onnx_model import FORMAT_VERSION, MANIFEST, ExportedModel
from absc.models.records import DATA_FACTS, read_record
from absc.utils.extras import require
from absc.utils.files import filling, list_content, owning
from absc_preprocessing.errors_absc import InputError

logger = logging.getLogger(__name__)

# Every size of this batch differs from 1 and from the others, or the exporter would take it as fixed.
EXAMPLE_TEXTS = ["The old soup was hot, but the cake and tea were not.", "Very slow lift there.", "A good red bike."]
EXAMPLE_ASPECTS = [["old soup", "cake", "tea"], ["slow lift"], ["bike"]]
INHERITED_FACTS = ("backbone", *DATA_FACTS, "teacher", "teacher_data", "selected_on", "hyperparameters")
TOLERANCE = 1e-3  # of a probability, in float32
FLOAT32_CHANGED_SHARE = 0.01  # of the results, since rounding may break a tie the other way


def check_empty(folder: Path) -> None:
    if list_content(folder):
        raise InputError(f"{folder} is not empty. Choose another --output_dir, or delete it.")


def check_float32(agreements: Mapping[AgreementTask, Agreement]) -> None:
    """Refuse a float32 export whose probabilities or results are not its source's."""
    outcome = "so it was not kept. Try the versions of torch, onnxscript and onnxruntime in constraints.txt."
    difference = max(agreement.largest_difference for agreement in agreements.values())
    if difference > TOLERANCE:
        raise InputError(f"The export's probabilities differ from its source's by {difference:.2g}, {outcome}")
    for task, agreement in agreements.items():  # a span that only one side finds has no probability to compare
        if agreement.clearly_exceeds(FLOAT32_CHANGED_SHARE):
            raise InputError(f"The export changes {agreement.changed_share:.1%} of the {task.name}, {outcome}")


def check_int8(agreements: Mapping[AgreementTask, Agreement], max_changed_share: float | None) -> None:
    """Refuse an int8 export that changes too many of its source's results. A share that the user gives is exact."""
    for task, agreement in agreements.items():
        limit = task.max_changed_share if max_changed_share is None else max_changed_share
        if agreement.clearly_exceeds(limit) if max_changed_share is None else agreement.changed_share > limit:
            raise InputError(
                f"In int8, {agreement.results_changed:,} of the {agreement.results:,} results for {task.name} change "
                f"({agreement.changed_share:.1%}). The limit is {limit:.1%}, so the export was not kept. Export "
                "without --int8, or accept the loss with a higher --max_changed_share."
            )


def export(
    checkpoint: str, folder: Path, int8: bool, reviews: Reading | None = None, max_changed_share: float | None = None
) -> dict[AgreementTask, Agreement]:
    """Write the export, whole or not at all, and return its agreement with the source on each task.

    Args:
        reviews: What to check the export on. By default, the package's own reviews.
        max_changed_share: The share of results that int8 may change. By default, each task's own limit.
    """
    require("onnx", "onnx", "onnxruntime", "onnxscript")
    check_empty(folder)  # before anything in it is touched
    with owning(folder):
        check_empty(folder)  # again, as another command may have filled it before the lock was held
        return write_export(checkpoint, folder, int8, reviews or read_file(CHECK_REVIEWS), max_changed_share)


def write_export(
    checkpoint: str, folder: Path, int8: bool, reviews: Reading, max_changed_share: float | None
) -> dict[AgreementTask, Agreement]:
    from absc.export.onnx_graphs import write_graphs

    if any(names := list_user_classes(checkpoint, {})):
        raise InputError(
            f"{checkpoint} has code of its author's own, in {describe_files(names)}, and only the package's own "
            "models can be exported. Serve the checkpoint itself, with `absc serve --trust_remote_code`."
        )
    source = load(checkpoint, device="cpu", dtype="float32")
    if isinstance(source.model, ExportedModel):
        raise InputError(f"{checkpoint} is an export already. Give the checkpoint that it was made from.")

    # The scores are the source's, so the export's card takes only where the model came from.
    record = {name: value for name, value in read_record(Path(checkpoint)).items() if name in INHERITED_FACTS}

    with filling(folder) as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "This model was trained on")  # both sides get the same parses
        logger.info("Exporting %s, which may take some minutes", checkpoint)
        requests = make_requests(reviews, source.model.config)
        expected = {task: source(some) for task, some in requests.items()}  # first, so that a bad review fails early
        write_graphs(source.model, source.processor(EXAMPLE_TEXTS, EXAMPLE_ASPECTS, return_tensors="pt"), scratch, int8)
        manifest = {
            "format_version": FORMAT_VERSION,
            "int8": int8,
            "files": sorted(path.name for path in scratch.iterdir()),
            "training_data": read_training_data(Path(checkpoint)),  # whose terms a push names
        }
        (scratch / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
        source.model.config.save_pretrained(scratch)
        source.processor.save_pretrained(scratch)

        exported = load(scratch)
        agreements = {
            task: measure_agreement(task, expected[task], exported(some), exported(some, batch_size=1))
            for task, some in requests.items()
        }
        if int8:
            check_int8(agreements, max_changed_share)
        else:
            check_float32(agreements)
    write_card(folder, source.model.config, source.processor, record)
    return agreements
