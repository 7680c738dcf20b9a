"""Checks the folder that a training run writes to, and finds the checkpoint from which it resumes."""

import json
from pathlib import Path
from typing import Any

from transformers.utils import PROCESSOR_NAME

from absc.models.records import MODEL_CONFIG, RESULTS_FILE, comparable, differences, read_record
from absc.training import checkpoints
from absc.training.precision import recorded_precision, with_precision
from absc.utils.files import list_content, read_json, write_durably
from absc_preprocessing.errors_absc import InputError, excerpt

UNFINISHED_FILE = "unfinished.json"  # says which run is under way, from before its first step until its last file

Identity = dict[str, Any]


def check_output_folder(folder: Path, overwrite: bool, resume_from: str | None) -> None:
    if resume_from is not None and not (Path(resume_from) / "trainer_state.json").is_file():
        raise InputError(
            f"--resume_from_checkpoint {resume_from} has no trainer_state.json. Give a checkpoint-N folder."
        )
    names = list_content(folder)
    if overwrite or not names or UNFINISHED_FILE in names:
        return
    if "config.json" in names:
        raise InputError(
            f"{folder} holds a finished model. Choose another --output_dir, or add --overwrite_output_dir."
        )
    if resume_from is None:
        raise InputError(
            f"{folder} is not empty. Choose another --output_dir, add --overwrite_output_dir, or go on from an "
            f"unfinished run with --resume_from_checkpoint {folder / 'checkpoint-N'}."
        )


def find_restart(folder: Path, identity: Identity, overwrite: bool) -> Path | None:
    """Return the checkpoint from which an unfinished run of this identity resumes. A precision of None fits any."""
    saved, checkpoint = read_json(folder / UNFINISHED_FILE), checkpoints.last_whole(folder)
    if not saved or checkpoint is None:
        return None
    written = saved.keys()
    saved = with_precision(saved)
    if saved["precision"] == "float16" and identity["precision"] == "float32" and "precision" not in written:
        saved["precision"] = "float32"  # --fp16 on a CPU, which had no effect
    if not (changed := differences(saved, identity | {"precision": identity["precision"] or saved["precision"]})):
        return checkpoint
    if not overwrite:
        raise InputError(
            f"{folder} holds an unfinished run that differs in {excerpt(changed, 200)}. To go on, use its flags, "
            "data and code. To start again, add --overwrite_output_dir."
        )
    return None


def find_begun_format(folder: Path, resume_from: str | None) -> int | None:
    """Return the processor's format in the checkpoint that the run resumes from, if there is one."""
    checkpoint = None if resume_from is None else Path(resume_from)
    if checkpoint is None and (folder / UNFINISHED_FILE).exists():
        checkpoint = checkpoints.last_whole(folder)
    return None if checkpoint is None else read_json(checkpoint / PROCESSOR_NAME).get("format_version")


def began_without_corrections(folder: Path, overwrite: bool) -> bool:
    saved = {} if overwrite else read_json(folder / UNFINISHED_FILE)
    return bool(saved) and not saved.get("corrections")


def find_precision(checkpoint: Path) -> str | None:
    """Return the precision of the run that wrote a checkpoint-N folder, if that still lies where it was written."""
    if identity := read_json(checkpoint.parent / UNFINISHED_FILE):
        return with_precision(identity)["precision"]
    record = read_record(checkpoint.parent)
    return recorded_precision(record) if record else None


def begin_run(folder: Path, identity: Identity, restart: Path | None, chosen: bool) -> None:
    """Remove the checkpoints that Trainer would wrongly take for this run's, unless the restart is `chosen`."""
    for checkpoint in [] if chosen else checkpoints.list_checkpoints(folder):
        if restart is None or not checkpoints.is_whole(checkpoint):
            checkpoints.remove(checkpoint)
    folder.mkdir(parents=True, exist_ok=True)
    write_durably(folder / UNFINISHED_FILE, json.dumps(identity, indent=2))


def write_record(folder: Path, record: dict[str, Any]) -> None:
    write_durably(folder / RESULTS_FILE, json.dumps(record, indent=2) + "\n")


def end_run(folder: Path) -> None:
    (folder / UNFINISHED_FILE).unlink()


def check_same_model(checkpoint: Path, config: Any, processor: Any) -> None:
    """Refuse another model's checkpoint. Trainer would load any whose shapes fit, even with other labels."""
    config_file = MODEL_CONFIG if (checkpoint / MODEL_CONFIG).exists() else "config.json"
    for name, current in ((config_file, config), (PROCESSOR_NAME, processor)):
        saved = comparable({"tagger": False} | json.loads((checkpoint / name).read_bytes()))
        built = comparable({"tagger": False} | json.loads(current.to_json_string()))
        saved["languages"] = built["languages"] = None  # which an older checkpoint lacks, and no weight depends on
        saved["auto_map"] = built["auto_map"] = None  # in which only a save names a user's classes
        if changed := differences(saved, built):
            raise InputError(
                f"{checkpoint} comes from another run: its {name} differs in {excerpt(changed)}. "
                "Resume with the flags and the data that it was trained with."
            )
