"""Defines a minimal new model: a sentence-pair classifier over the mean of its tokens. See docs/extending.md."""

import re

from torch import nn
from transformers import AutoConfig, AutoModel, PreTrainedConfig, PreTrainedModel
from transformers.modeling_outputs import SequenceClassifierOutput


class MeanPoolConfig(PreTrainedConfig):
    model_type = "mean-pool"
    _auto_class = "AutoConfig"
    layout = "pair"  # the inputs that the processor makes
    max_pieces = 128  # the longest input
    settings_depend_on_backbone = False  # so they can be checked before the backbone is loaded

    encoder_config: dict | None = None
    relations: list[str] | None = None  # the processor's vocabulary, which every config stores
    dropout: float = 0.1

    def __post_init__(self, **kwargs):
        super().__post_init__(**kwargs)
        self.auto_map = {
            "AutoConfig": "modeling_mean_pool.MeanPoolConfig",
            "AutoModelForSequenceClassification": "modeling_mean_pool.MeanPoolClassifier",
        }
        self.custom_pipelines = {
            "text-classification": {"impl": "pipeline_absc.AbscPipeline", "pt": ["AutoModelForSequenceClassification"]}
        }

    def setting_names(self):
        return ("dropout",)

    def unused_settings(self):
        """Return the settings that have no effect, given the values of the others."""
        return []


class MeanPoolClassifier(PreTrainedModel):
    config_class = MeanPoolConfig
    _auto_class = "AutoModelForSequenceClassification"
    backbone_parameters = re.compile(r"^encoder\.")
    accepts_loss_kwargs = False

    def __init__(self, config):
        super().__init__(config)
        self.encoder = AutoModel.from_config(AutoConfig.for_model(**config.encoder_config), add_pooling_layer=False)
        self.dropout = nn.Dropout(config.dropout)
        self.classifier = nn.Linear(self.encoder.config.hidden_size, config.num_labels)
        self.post_init()

    @classmethod
    def from_backbone(cls, backbone, **fields):
        source = AutoModel.from_pretrained(backbone, add_pooling_layer=False)
        model = cls(MeanPoolConfig(encoder_config=source.config.to_diff_dict(), **fields))
        model.encoder.load_state_dict(source.state_dict())
        return model

    def get_input_embeddings(self):
        return self.encoder.get_input_embeddings()

    def forward(self, input_ids, attention_mask, token_type_ids, labels=None, return_dict=True):
        states = self.encoder(input_ids, attention_mask, token_type_ids).last_hidden_state
        weights = attention_mask[..., None]
        logits = self.classifier(self.dropout((states * weights).sum(1) / weights.sum(1)))
        loss = None if labels is None else nn.functional.cross_entropy(logits, labels)
        return SequenceClassifierOutput(loss=loss, logits=logits)
