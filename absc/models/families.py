"""Lists the models that `--model` names. Reading the table imports no torch, so the command line can use it."""

import inspect
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import Any

from absc.utils import values
from absc.utils.user_code import class_path, import_user_class
from absc_preprocessing.errors_absc import InputError, located

ROBERTA = "FacebookAI/roberta-base"
BERT = "google-bert/bert-base-uncased"
# What training asks of a model of a user's own, and of its config.
MODEL_PARTS = ("from_backbone", "backbone_parameters")
CONFIG_PARTS = ("layout", "max_pieces", "relations", "setting_names", "unused_settings", "settings_depend_on_backbone")


@dataclass(frozen=True)
class Family:
    """Describes a model that `--model` names.

    Args:
        name: The value of `--model`.
        model_type: That of its config, and the name of its card in model_cards/.
        class_path: Its classifier, as `module:Class`.
        backbone: The pretrained encoder that it starts from by default.
        new_learning_rate: The default for the layers that the backbone does not bring, if not the backbone's rate.
        takes_vectors: It can start from word vectors in place of a backbone.
        fields: The config's fields that tell it from another family of the same `model_type`.
    """

    name: str
    model_type: str
    class_path: str
    backbone: str
    new_learning_rate: float | None = None
    takes_vectors: bool = False
    fields: Mapping[str, Any] = field(default_factory=dict)

    @property
    def model_class(self) -> Any:
        return resolve_name(self.class_path)

    def default_config(self) -> Any:
        return self.model_class.config_class(**self.fields)

    def setting_names(self) -> tuple[str, ...]:
        return self.default_config().setting_names()


SIR = "modeling_sir_absc:SirAbscForSequenceClassification"
ONE_PASS = "modeling_sir_absc:SirOnePassForSequenceClassification"
TEXTGT = "modeling_textgt:TextGtForSequenceClassification"
ROWS = (
    Family("sir", "sir-absc", SIR, ROBERTA, fields={"kind": "sir"}),
    Family("baseline", "sir-absc", SIR, ROBERTA, fields={"kind": "baseline"}),
    Family("sir-onepass", "sir-onepass", ONE_PASS, ROBERTA),
    # At the authors' 1e-3, the blocks on top of BERT collapse: each adds the same vector to every word.
    Family("textgt", "textgt", TEXTGT, BERT, new_learning_rate=1e-4, takes_vectors=True),
)
FAMILIES = {family.name: family for family in ROWS}


def find_family(config: Mapping[str, Any]) -> Family | None:
    """Return the family of a config.json's content, or None for another project's model."""
    for family in FAMILIES.values():
        has_fields = all(config.get(name, value) == value for name, value in family.fields.items())
        if config.get("model_type") == family.model_type and has_fields:
            return family
    return None


def model_name(text: str) -> str:
    """Check a value of `--model`, without importing anything."""
    if ":" in text:
        return class_path(text)
    try:
        return values.choice(text, FAMILIES)
    except InputError as error:
        raise InputError(f"{error}, or MODULE:CLASS for a model of your own") from None


def find_model(name: str) -> Family:
    """Return the family that `--model` names. A user's subclass of one of our models gets that model's defaults."""
    if name in FAMILIES:
        return FAMILIES[name]
    with located("--model"):
        own: Any = import_user_class(model_name(name))
        if getattr(own, "_auto_class", None) != "AutoModelForSequenceClassification":
            raise InputError(
                f"{name} is no classifier. Subclass one, such as modeling_sir_absc.SirAbscForSequenceClassification."
            )
        missing = [part for part in MODEL_PARTS if not hasattr(own, part)]
        missing += [f"config_class.{part}" for part in CONFIG_PARTS if not hasattr(own.config_class, part)]
        if missing:
            raise InputError(f"{name} has no {missing[0]}. examples/modeling_mean_pool.py has all that a model needs.")
        # The pipeline and `absc explain` pass options that training does not, so it would fail only afterwards.
        arguments = inspect.signature(own.forward).parameters
        takes_any = any(argument.kind is argument.VAR_KEYWORD for argument in arguments.values())
        if not takes_any and (hasattr(own, "loss_targets") or "return_dict" not in arguments):
            raise InputError(f"The forward of {name} must take options such as return_dict. Give it a **kwargs.")
    config = own.config_class().to_dict()
    if (parent := find_family(config)) is None:
        return Family(name, config["model_type"], name, ROBERTA)
    return replace(parent, name=name, class_path=name)


def backbone_pattern(model: Any) -> re.Pattern[str]:
    """Return the pattern that is found in the names of the parameters which a model's backbone brought."""
    if isinstance(pattern := getattr(model, "backbone_parameters", None), re.Pattern):
        return pattern
    if (family := find_family(model.config.to_dict())) is None:  # which an earlier release's remote code has
        raise InputError(f"A {model.config.model_type!r} model is none of syntax-absc's: {', '.join(FAMILIES)}.")
    return family.model_class.backbone_parameters


@dataclass(kw_only=True)
class ModelOptions:
    """Describes the model that a run starts from. Each field is the flag of `absc train` with its name."""

    model: str | None = None
    processor: str | None = None
    code: str | None = None
    backbone: str | None = None
    vectors: str | None = None
    extra_words: int = 50_000
    max_length: int | None = None
