"""Aspect-based sentiment with syntax-aware transformers.

>>> pipe = absc.load("outputs/demo")
>>> pipe({"text": "Sharp screen, mushy keys.", "aspects": ["screen", "keys"]})
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from absc.building import from_backbone
    from absc.explaining import Explanation, explain
    from absc.loading import load
    from absc.trainer import AbscTrainer
    from absc_preprocessing.installing import load_parser
    from absc_preprocessing.pipeline_absc import AbscPipeline
    from absc_preprocessing.processing_absc import AbscProcessor

__version__ = "0.1.0"
__all__ = [
    "AbscPipeline",
    "AbscProcessor",
    "AbscTrainer",
    "Explanation",
    "explain",
    "from_backbone",
    "load",
    "load_parser",
]

# Imported on first use, so that `absc --help` and `absc convert` start without torch.
_HOMES = {
    "AbscPipeline": "absc_preprocessing.pipeline_absc",
    "AbscProcessor": "absc_preprocessing.processing_absc",
    "AbscTrainer": "absc.trainer",
    "Explanation": "absc.explaining",
    "explain": "absc.explaining",
    "from_backbone": "absc.building",
    "load": "absc.loading",
    "load_parser": "absc_preprocessing.installing",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'absc' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
