"""Aspect-based sentiment with syntax-aware transformers.

>>> pipe = absc.load("outputs/demo")
>>> pipe({"text": "Great screen, flimsy keys.", "aspects": ["screen", "keys"]})
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from absc.models.registering import register as _register

if TYPE_CHECKING:
    from absc.analysis.analyzing import analyze
    from absc.data.parsers import load_parser
    from absc.evaluation.scores import Scores
    from absc.evaluation.scoring import evaluate
    from absc.explanation.explaining import Explanation, explain
    from absc.models.building import from_backbone
    from absc.models.loading import load
    from absc.prediction.frames import predict
    from absc.reporting.writing import Report, report
    from absc.training.interface import TrainingRecord, train
    from absc.training.trainer import AbscTrainer
    from absc_preprocessing.errors_absc import InputError
    from absc_preprocessing.pipeline_absc import AbscPipeline
    from absc_preprocessing.processing_absc import AbscProcessor

__version__ = "0.1.0"
__all__ = [
    "AbscPipeline",
    "AbscProcessor",
    "AbscTrainer",
    "Explanation",
    "InputError",
    "Report",
    "Scores",
    "TrainingRecord",
    "analyze",
    "evaluate",
    "explain",
    "from_backbone",
    "load",
    "load_parser",
    "predict",
    "report",
    "train",
]

# Imported on first use, so that `absc --help` and `absc convert` start without torch.
_HOMES = {
    "AbscPipeline": "absc_preprocessing.pipeline_absc",
    "AbscProcessor": "absc_preprocessing.processing_absc",
    "AbscTrainer": "absc.training.trainer",
    "Explanation": "absc.explanation.explaining",
    "InputError": "absc_preprocessing.errors_absc",
    "Report": "absc.reporting.writing",
    "Scores": "absc.evaluation.scores",
    "TrainingRecord": "absc.training.interface",
    "analyze": "absc.analysis.analyzing",
    "evaluate": "absc.evaluation.scoring",
    "explain": "absc.explanation.explaining",
    "from_backbone": "absc.models.building",
    "load": "absc.models.loading",
    "load_parser": "absc.data.parsers",
    "predict": "absc.prediction.frames",
    "report": "absc.reporting.writing",
    "train": "absc.training.interface",
}


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if not TYPE_CHECKING:  # a type checker that saw this would accept any misspelt name

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'absc' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)


_register()
