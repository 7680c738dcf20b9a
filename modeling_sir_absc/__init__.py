"""SIR-ABSC: RoBERTa with a [g] token that gathers the words near an aspect in the dependency tree."""

from .configuration_sir_absc import SirAbscConfig
from .modeling_sir_absc import SirAbscForSequenceClassification, SirAbscModel

__all__ = ["SirAbscConfig", "SirAbscForSequenceClassification", "SirAbscModel"]
