"""The folder that a training run writes to."""

import json
import os
from pathlib import Path
from typing import Any

from absc import checkpoints
from absc.precision import recorded_precision, with_precision
from absc_preprocessing.errors_absc import InputError, excerpt

RESULTS_FILE = "results.json"
UNFINISHED_FILE = "unfinished.json"  # says which run is under way, from before its first step until its last file
# What saving or Trainer writes into a config, apart from the model's settings.
INCIDENTAL = ("architectures", "dtype", "transformers_version", "use_cache")

Identity = dict[str, Any]


def check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"--output_dir {folder}: {nearest} is not a folder that you can write to. Choose another.")


def read_json(path: Path) -> dict[str, Any]:
    """Empty where there is no such file."""
    try:
        found = json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError:
        found = None
    if not isinstance(found, dict):
        raise InputError(f"{path} is damaged. Delete it, or restore it.")
    return found


def read_record(folder: Path) -> dict[str, Any]:
    return read_json(folder / RESULTS_FILE)


def check_output_folder(folder: Path, overwrite: bool, resume_from: str | None) -> None:
    check_writable(folder)
    if resume_from is not None and not (Path(resume_from) / "trainer_state.json").is_file():
        raise InputError(
            f"--resume_from_checkpoint {resume_from} has no trainer_state.json. Give a checkpoint-N folder."
        )
    names = {path.name for path in folder.glob("*")} - {f".{UNFINISHED_FILE}.draft"}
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


def differences(saved: Identity, current: Identity) -> list[str]:
    return [key for key in sorted({*saved, *current}) if key not in INCIDENTAL and saved.get(key) != current.get(key)]


def find_restart(folder: Path, identity: Identity, overwrite: bool) -> Path | None:
    """The checkpoint from which an unfinished run of this identity goes on. A precision of None fits any."""
    saved, checkpoint = read_json(folder / UNFINISHED_FILE), checkpoints.last_whole(folder)
    if not saved or checkpoint is None:
        return None
    saved = with_precision(saved)
    if not (changed := differences(saved, identity | {"precision": identity["precision"] or saved["precision"]})):
        return checkpoint
    if not overwrite:
        raise InputError(
            f"{folder} holds an unfinished run that differs in {excerpt(changed, 200)}. To go on, use its flags and "
            "data. To start again, add --overwrite_output_dir."
        )
    return None


def find_precision(checkpoint: Path) -> str | None:
    """That of the run which wrote a checkpoint-N folder, as long as the folder lies where it was written."""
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
    checkpoints.write_durably(folder / UNFINISHED_FILE, json.dumps(identity, indent=2))


def write_record(folder: Path, record: dict[str, Any]) -> None:
    checkpoints.write_durably(folder / RESULTS_FILE, json.dumps(record, indent=2) + "\n")


def end_run(folder: Path) -> None:
    (folder / UNFINISHED_FILE).unlink()


def check_same_model(checkpoint: Path, config: Any, processor: Any) -> None:
    """Trainer would load a checkpoint's weights into any model whose shapes fit, such as one with other labels."""
    for name, current in (("config.json", config), ("processor_config.json", processor)):
        saved, built = json.loads((checkpoint / name).read_bytes()), json.loads(current.to_json_string())
        for settings in (saved, built):
            (settings.get("encoder_config") or {}).pop("transformers_version", None)
        if "tagger" in built:
            saved.setdefault("tagger", False)  # a run may have begun before the setting existed
        if changed := differences(saved, built):
            raise InputError(
                f"{checkpoint} comes from another run: its {name} differs in {excerpt(changed)}. "
                "Resume with the flags and the data that it was trained with."
            )
