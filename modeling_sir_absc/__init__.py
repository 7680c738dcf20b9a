"""SIR-ABSC: RoBERTa with a [g] token that gathers the words near an aspect in the dependency tree."""

from .configuration_sir_absc import SirAbscConfig, SirOnePassConfig
from .modeling_sir_absc import SirAbscForSequenceClassification, SirAbscModel
from .onepass_sir_absc import SirOnePassForSequenceClassification, SirOnePassModel

__all__ = [
    "SirAbscConfig",
    "SirAbscForSequenceClassification",
    "SirAbscModel",
    "SirOnePassConfig",
    "SirOnePassForSequenceClassification",
    "SirOnePassModel",
]
