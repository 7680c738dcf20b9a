"""What a checkpoint's folder says of its run and its settings."""

from pathlib import Path
from typing import Any

from absc.utils.files import read_json

RESULTS_FILE = "results.json"
DATA_FACTS = ("dataset", "extra_data", "mix", "mix_heads")  # in a record, what its model learned from
MODEL_CONFIG = "absc_config.json"  # beside an adapter, where a config.json would make transformers look for weights
BACKBONE, BACKBONE_REVISION = "started_from", "started_from_revision"  # in that config
# What saving or Trainer writes into a config, apart from the model's settings.
INCIDENTAL = ("architectures", "dtype", "transformers_version", "use_cache", BACKBONE, BACKBONE_REVISION)
# What format 1 had for the fields that came later, and for the one that has been renamed.
LATER_FIELDS = {"opinions": False, "topics": False, "requests": False, "topic_bias": 0, "embedding_size": None}
FIRST_PIPELINES = {"absc": {"impl": "pipeline_absc.AbscPipeline", "pt": ["AutoModelForSequenceClassification"]}}


def comparable(config: dict[str, Any]) -> dict[str, Any]:
    """Return a config.json's settings as every release writes them, so that a run or job resumes after an upgrade."""
    unset = {name for name, default in LATER_FIELDS.items() if config.get(name) == default}
    if not config.get("topics") or config.get("topic_head") == "cross_attention":
        unset.add("topic_head")
    if config.get("model_type") != "textgt" and config.get("encoder_config") is None:
        unset.add("encoder_config")
    settings = {name: value for name, value in config.items() if name not in (*INCIDENTAL, *unset)}
    if encoder := settings.get("encoder_config"):
        settings["encoder_config"] = {name: value for name, value in encoder.items() if name != "transformers_version"}
    if "custom_pipelines" in settings:
        settings["custom_pipelines"] = FIRST_PIPELINES
    return settings


def read_record(folder: Path) -> dict[str, Any]:
    return read_json(folder / RESULTS_FILE)


def differences(saved: dict[str, Any], current: dict[str, Any]) -> list[str]:
    """Return the names of the settings that differ."""
    return [key for key in sorted({*saved, *current}) if key not in INCIDENTAL and saved.get(key) != current.get(key)]
