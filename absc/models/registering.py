"""Makes the installed classes known to transformers and peft, as soon as those are imported.

`import absc` must not import torch, so what is registered is a stand-in that imports its class on first use.
"""

from functools import partial
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from wrapt import lazy_import, register_post_import_hook

from absc.models.families import FAMILIES, Family

# transformers runs a registered class even under trust_remote_code=True, unless its module's name begins like this.
# That option must go on running the checkpoint's own code, which may be a subclass's or a later release's.
STAND_IN_MODULE = "transformers.absc"


def register_models(family: Family, *_: ModuleType) -> None:
    from transformers import AutoModel, AutoModelForSequenceClassification

    classifier = family.model_class
    encoder = resolve_name(family.class_path.replace("ForSequenceClassification", "Model"))
    AutoModel.register(classifier.config_class, encoder, exist_ok=True)
    AutoModelForSequenceClassification.register(classifier.config_class, classifier, exist_ok=True)


class ConfigStandIn:
    family: Family

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        return cls.family.model_class.config_class(*args, **kwargs)

    @classmethod
    def from_dict(cls, fields: dict[str, Any], **options: Any) -> Any:
        classifier = cls.family.model_class.__name__
        [saved_by, *_] = fields.get("architectures") or [classifier]
        if saved_by not in (classifier, classifier.replace("ForSequenceClassification", "Model")):
            raise ValueError(
                f"This checkpoint was saved by the class {saved_by}, which syntax-absc does not have. Pass "
                f"trust_remote_code=True to run its own code, or load it with {saved_by}.from_pretrained."
            )
        return cls.family.model_class.config_class.from_dict(fields, **options)


class AbscProcessor:
    """Stands in for the class of this name, which is how `AutoProcessor` finds it."""

    __module__ = STAND_IN_MODULE

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        return resolve_name("absc_preprocessing.processing_absc:AbscProcessor").from_pretrained(*args, **kwargs)


def register_config(family: Family, module: ModuleType) -> None:
    stand_in = type(ConfigStandIn.__name__, (ConfigStandIn,), {"family": family, "__module__": STAND_IN_MODULE})
    module.AutoConfig.register(family.model_type, stand_in, exist_ok=True)


def register_processor(module: ModuleType) -> None:
    module.AutoProcessor.register(ConfigStandIn, AbscProcessor, exist_ok=True)


def register_task(module: ModuleType) -> None:
    """Register `pipeline("absc", ...)`, which needs no trust. The stock task is left to the stock models."""
    from transformers import AutoModelForSequenceClassification

    pipeline = lazy_import("absc_preprocessing.pipeline_absc", "AbscPipeline")
    task = {"impl": pipeline, "pt": (AutoModelForSequenceClassification,), "type": "text"}
    module.PIPELINE_REGISTRY.supported_tasks["absc"] = task


def register_lora_defaults(module: ModuleType) -> None:
    from absc.models.lora import add_defaults

    add_defaults(module.LoraModel)


def register_phrase_parser(module: ModuleType) -> None:
    module.PHRASE_PARSERS["en"] = lambda: resolve_name("absc.data.parsers:default_parser")()


def register() -> None:
    for family in {family.model_type: family for family in FAMILIES.values()}.values():
        register_post_import_hook(partial(register_config, family), "transformers.models.auto.configuration_auto")
        register_post_import_hook(partial(register_models, family), family.class_path.partition(":")[0])
    register_post_import_hook(register_processor, "transformers.models.auto.processing_auto")
    register_post_import_hook(register_task, "transformers.pipelines")
    register_post_import_hook(register_lora_defaults, "peft")
    register_post_import_hook(register_phrase_parser, "absc_preprocessing.parsing_absc")
