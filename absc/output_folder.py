"""The folder that a training run writes to."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

from absc_preprocessing.errors_absc import InputError, excerpt

# What saving or Trainer writes into a config, apart from the model's settings.
INCIDENTAL = ("architectures", "dtype", "transformers_version", "use_cache")


def check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"--output_dir {folder}: {nearest} is not a folder that you can write to. Choose another.")


def check_output_folder(folder: Path, overwrite: bool, resume_from: str | None) -> None:
    check_writable(folder)
    if resume_from is not None and not (Path(resume_from) / "trainer_state.json").is_file():
        raise InputError(
            f"--resume_from_checkpoint {resume_from} has no trainer_state.json. Give a checkpoint-N folder."
        )
    if overwrite or not folder.exists() or not any(folder.iterdir()):
        return
    if (folder / "config.json").exists():
        raise InputError(
            f"{folder} holds a finished model. Choose another --output_dir, or add --overwrite_output_dir."
        )
    if resume_from is None:
        raise InputError(
            f"{folder} is not empty. Choose another --output_dir, add --overwrite_output_dir, or go on from an "
            f"unfinished run with --resume_from_checkpoint {folder / 'checkpoint-N'}."
        )


def check_same_model(checkpoint: Path, config: Any, processor: Any) -> None:
    """Trainer would load a checkpoint's weights into any model whose shapes fit, such as one with other labels."""
    for name, current in (("config.json", config), ("processor_config.json", processor)):
        saved, built = json.loads((checkpoint / name).read_bytes()), json.loads(current.to_json_string())
        for settings in (saved, built):
            (settings.get("encoder_config") or {}).pop("transformers_version", None)
        if changed := [
            key for key in sorted({*saved, *built}) if key not in INCIDENTAL and saved.get(key) != built.get(key)
        ]:
            raise InputError(
                f"{checkpoint} comes from another run: its {name} differs in {excerpt(changed)}. "
                "Resume with the flags and the data that it was trained with."
            )


def clear_checkpoints(folder: Path) -> None:
    """Remove an earlier run's checkpoint-N folders, which Trainer would take for its own."""
    for checkpoint in folder.glob("checkpoint-*"):
        if checkpoint.is_dir() and checkpoint.name.removeprefix("checkpoint-").isdecimal():
            shutil.rmtree(checkpoint)
