"""What a checkpoint's folder says of its run and its settings."""

from pathlib import Path
from typing import Any

from absc.utils.files import read_json

RESULTS_FILE = "results.json"
# What saving or Trainer writes into a config, apart from the model's settings.
INCIDENTAL = ("architectures", "dtype", "transformers_version", "use_cache")


def read_record(folder: Path) -> dict[str, Any]:
    return read_json(folder / RESULTS_FILE)


def differences(saved: dict[str, Any], current: dict[str, Any]) -> list[str]:
    """The names of the settings that differ."""
    return [key for key in sorted({*saved, *current}) if key not in INCIDENTAL and saved.get(key) != current.get(key)]
