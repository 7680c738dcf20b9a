"""TextGT: graph convolutions over the dependency tree, alternating with Transformer layers."""

from .configuration_textgt import TextGtConfig
from .modeling_textgt import TextGtForSequenceClassification, TextGtModel

__all__ = ["TextGtConfig", "TextGtForSequenceClassification", "TextGtModel"]
