"""Defines `TrainConfig`, which the command line, recipes, studies and `absc.train` all fill. It imports no torch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import partial
from typing import Any, Self

from absc.data.flags import read_options
from absc.data.readers import ReadOptions
from absc.data.splits import DataOptions, dataset_name
from absc.models.families import ModelOptions, find_family, find_model, model_name
from absc.training.recipes import NEGATABLE, SWITCHES, as_flags, format_pairs
from absc.utils import values
from absc.utils.user_code import class_path, module_name, refuse_class
from absc_preprocessing.errors_absc import InputError

SELECTIONS = ("validation", "last", "test")
DEFAULT_MODEL = "sir"
READ_FLAGS = [option.name for option in fields(ReadOptions) if option.name != "split"]
EXCLUSIVE = (("backbone", "vectors"), ("dataset", "train_file"))
# For the settings that are not plain text.
CONVERTERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys((*SWITCHES, *NEGATABLE), values.switch),
    **dict.fromkeys(("join", "average_last", "max_length", "num_proc"), values.positive),
    **dict.fromkeys(("lora_rank", "early_stopping_patience"), values.positive),
    **dict.fromkeys(("new_learning_rate", "new_weight_decay"), values.rate),
    "layer_decay": values.factor,
    "negate": values.share,
    "extra_words": values.count,
    "labels": values.label_list,
    "label_map": values.label_map,
    "mix": values.weights,
    "mix_heads": values.head_lists,
    "dataset": dataset_name,
    "extra_data": lambda source: [source],
    "model": model_name,
    "processor": class_path,
    "code": module_name,
    "select_on": partial(values.choice, choices=SELECTIONS),
}


def convert(name: str, value: Any) -> Any:
    """Return a setting's checked value, from its text or from a Python value."""
    try:
        if name == "labels" and isinstance(value, list | tuple):
            return values.label_list(value)
        if name == "label_map" and isinstance(value, Mapping):
            return values.label_map(value)
        if name == "mix" and isinstance(value, Mapping):
            return values.weights(value)
        if name == "mix_heads" and isinstance(value, Mapping):
            return values.head_lists(value)
        if name == "config_overrides" and isinstance(value, Mapping):
            return format_pairs(value)
        if name == "extra_data" and isinstance(value, list | tuple):
            return list(map(values.as_text, value))
        refuse_class(value)
        if isinstance(value, list | tuple | Mapping):
            raise InputError(f"it takes one value, and not {value!r}")
        return CONVERTERS.get(name, str)(values.as_text(values.check_plain(value)))
    except InputError as error:
        raise InputError(f"argument --{name}: {error}. See `absc train --help`.") from None


@dataclass(kw_only=True)
class TrainConfig(DataOptions, ModelOptions):
    """Holds the settings of a run. Each field is the flag of `absc train` with its name, but for the last three.

    Args:
        trainer_flags: The flags for `transformers.TrainingArguments`.
        uses_vectors: The model has word vectors in place of a backbone. `fill_defaults` finds that out.
        code_digest: A digest of the user's own code, if the run has any. `complete_config` works it out.
    """

    output_dir: str
    overwrite_output_dir: bool = False
    config_overrides: str = ""
    join: int | None = None
    new_learning_rate: float | None = None
    new_weight_decay: float | None = None
    layer_decay: float | None = None
    average_last: int | None = None
    lora_rank: int | None = None
    early_stopping_patience: int | None = None
    coupled_weight_decay: bool | None = None
    balanced_loss: bool | None = None
    parser: str | None = None
    num_proc: int | None = None
    trainer_flags: list[str] = field(default_factory=list)
    uses_vectors: bool = False
    code_digest: str | None = None

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any], trainer_flags: Sequence[str] = ()) -> Self:
        """Build it from flags' names and values, as text or as Python's. Those that are not ours go to Trainer."""
        names = {option.name for option in fields(cls)} - {"reading", "trainer_flags", "uses_vectors", "code_digest"}
        given = {name: value for name, value in settings.items() if value is not None}
        ours = {name: convert(name, value) for name, value in given.items() if name in names}
        reading = {name: value for name, value in given.items() if name in READ_FLAGS}
        others = {name: value for name, value in given.items() if name not in ours and name not in reading}
        for first, second in EXCLUSIVE:
            if first in ours and second in ours:
                raise InputError(f"--{second} is not allowed with --{first}. Drop one.")
        if "dataset" not in ours and "train_file" not in ours and not any(ours.get("mix", {}).values()):
            raise InputError("Training data is required. Give --dataset or --train_file, or --mix with a weight.")
        if "output_dir" not in ours:
            raise InputError("--output_dir is required. Name the folder for the checkpoint.")
        return cls(**ours, reading=read_options(reading), trainer_flags=[*as_flags(others), *trainer_flags])

    def own_flags(self) -> dict[str, Any]:
        """Return the value of each flag that is not Trainer's, as unfinished.json holds them."""
        flags = asdict(self)
        reading = flags.pop("reading")
        del flags["trainer_flags"]
        return {"command": "train", **flags, **{name: reading[name] for name in READ_FLAGS}}

    def fill_defaults(self, start: Mapping[str, Any] | None) -> None:
        """Fill in the defaults that depend on other settings, or on the checkpoint that the run starts from."""
        inherited = find_family(start or {})
        family = find_model(self.model or (inherited.name if inherited else DEFAULT_MODEL))
        if inherited is not None and (inherited.model_type, inherited.fields) != (family.model_type, family.fields):
            raise InputError(f"--backbone {self.backbone} is a {inherited.name} checkpoint. Drop --model {self.model}.")
        self.model = family.name
        self.uses_vectors = bool(self.vectors) or (start or {}).get("encoder") in ("linear", "bilstm")
        if not self.uses_vectors:
            self.backbone = self.backbone or family.backbone
            if self.new_learning_rate is None:
                self.new_learning_rate = family.new_learning_rate
            return
        if not family.takes_vectors:
            raise InputError(f"--model {self.model} cannot use --vectors. Give --backbone, or use --model textgt.")
        if self.layer_decay:
            raise InputError("--layer_decay is for a backbone's layers, and word vectors have none. Drop it.")
        if self.lora_rank:
            raise InputError("--lora_rank is for a backbone's layers, and word vectors have none. Drop it.")
        if self.coupled_weight_decay is None:
            self.coupled_weight_decay = True
