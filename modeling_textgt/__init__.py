"""TextGT: graph convolutions over the dependency tree, alternating with Transformer layers."""

from .configuration_textgt import TextGtConfig
from .graph_textgt import Graph, register_convolution
from .modeling_textgt import TextGtForSequenceClassification, TextGtModel

__all__ = ["Graph", "TextGtConfig", "TextGtForSequenceClassification", "TextGtModel", "register_convolution"]
