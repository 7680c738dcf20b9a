"""Stores a job's finished chunks until its output is complete, so that a stopped job can resume."""

import hashlib
import json
import logging
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from absc.models.checkpoint_code import read_checkpoint_code
from absc.models.onnx_model import ExportedModel
from absc.models.pair_classifiers import PairPipeline
from absc.models.records import comparable, differences
from absc.models.user_models import list_built_classes
from absc.utils.files import list_content, locked, read_json, write_durably
from absc_preprocessing.errors_absc import InputError

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
JOB_FILE = "job.json"
CHANGES = {
    "input": "the input, or how it is read,",
    "model": "--dtype or the model",
    "aspects": "the list of aspects",
    "topics": "the list of topics",
    "format_version": "the version of syntax-absc",
}


def model_digest(pipe: Any) -> str:
    """Return a digest of everything in the pipeline that affects its results. The checkpoint's path does not."""
    model, processor, digest = pipe.model, pipe.processor, hashlib.sha256()
    settings = comparable(json.loads(model.config.to_json_string()))
    vocabulary = processor.tokenizer.get_vocab()
    digest.update(json.dumps([settings, processor.to_dict(), vocabulary], sort_keys=True).encode())
    if not isinstance(pipe, PairPipeline):
        digest.update(processor.parser.weights)
    for source in read_checkpoint_code(list_built_classes(model, processor)):
        digest.update(source)
    for path in model.files.values() if isinstance(model, ExportedModel) else ():
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    for tensor in model.state_dict().values():
        digest.update(tensor.cpu().flatten().view(torch.uint8).numpy())
    return digest.hexdigest()


class ChunkStore:
    """Manages the folder `OUTPUT.unfinished`, which has a description of the job and a file for each finished chunk."""

    def __init__(self, output: Path) -> None:
        self.folder = output.with_name(f"{output.name}.unfinished")

    def path(self, chunk: int) -> Path:
        return self.folder / f"chunk-{chunk}.json"

    @contextmanager
    def begin(self, job: dict[str, Any]) -> Iterator[None]:
        """Lock the folder for this job, and remove it if the block ends without an error."""
        job = {"format_version": FORMAT_VERSION, **job}
        if list_content(self.folder) - {"lock"} and not (self.folder / JOB_FILE).exists():
            raise InputError(
                f"{self.folder} would hold the unfinished predictions, but it has other files. Move it, or choose "
                "another --output_file."
            )
        self.folder.mkdir(parents=True, exist_ok=True)
        with locked(self.folder / "lock"):
            saved, chunks = read_json(self.folder / JOB_FILE), list(self.folder.glob("chunk-*.json"))
            if saved and chunks and (changed := differences(saved, job)):
                raise InputError(
                    f"{self.folder} holds unfinished predictions, and {CHANGES.get(changed[0], changed[0])} has "
                    "changed since they began. Restore it, or delete the folder to start again."
                )
            if saved != job:
                for chunk in chunks:
                    chunk.unlink()
                write_durably(self.folder / JOB_FILE, json.dumps(job))
            elif chunks:
                logger.info("Resuming from %s", self.folder)
            yield
        self.remove()

    def discard(self, job: Mapping[str, Any]) -> None:
        """Remove what a kill left of this job after its output was written. Another job's chunks stay."""
        if read_json(self.folder / JOB_FILE) == {"format_version": FORMAT_VERSION, **job}:
            self.remove()

    def remove(self) -> None:
        for chunk in self.folder.glob("chunk-*.json"):  # first, as chunks with no job file would be someone else's
            chunk.unlink()
        shutil.rmtree(self.folder)

    def save(self, chunk: int, answers: list[Any]) -> None:
        write_durably(self.path(chunk), json.dumps({"answers": answers}))

    def load(self, chunk: int) -> list[Any]:
        if "answers" not in (found := read_json(self.path(chunk))):
            raise InputError(
                f"{self.path(chunk)} is missing. Give an --output_file in a folder that all processes share."
            )
        return found["answers"]
