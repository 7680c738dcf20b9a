"""The table of models. Reading it imports no torch, so the command line can use it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

from absc_preprocessing.errors_absc import InputError

ROBERTA = "FacebookAI/roberta-base"
BERT = "google-bert/bert-base-uncased"


@dataclass(frozen=True)
class Family:
    """A model that `--model` names.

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
    """The family of a config.json's content, or None for another project's model."""
    for family in FAMILIES.values():
        has_fields = all(config.get(name, value) == value for name, value in family.fields.items())
        if config.get("model_type") == family.model_type and has_fields:
            return family
    return None


def family_of(config: Any) -> Family:
    """Goes by the config's values, as one that was loaded as remote code is no instance of the installed class."""
    if (family := find_family(config.to_dict())) is None:
        raise InputError(f"A {config.model_type!r} model is none of syntax-absc's: {', '.join(FAMILIES)}.")
    return family


@dataclass(kw_only=True)
class ModelOptions:
    """The model that a run starts from. Each field is the flag of `absc train` with its name."""

    model: str | None = None
    backbone: str | None = None
    vectors: str | None = None
    extra_words: int = 50_000
    max_length: int | None = None
