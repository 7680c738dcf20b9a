"""TextGT (Yin and Zhong, "TextGT: A Double-View Graph Transformer on Text for Aspect-Based Sentiment Analysis").

An encoder gives each subword a state, blocks of graph convolution and self-attention refine the sentence's subwords,
and the classifier reads the mean of the aspect's.

Shapes: B examples, L tokens, N subwords of sentences in all, and D hidden size.
"""

import re
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers import initialization as init
from transformers.modeling_outputs import BaseModelOutputWithPooling, SequenceClassifierOutput
from transformers.utils import can_return_tuple

from .backbone_textgt import build_encoder, encoder_fields, load_encoder, read_family, token_types
from .blocks_textgt import build_blocks
from .configuration_textgt import PAPER_CONVOLUTIONS, TextGtConfig
from .extending_textgt import ExtensibleModel
from .graph_textgt import Graph, build_graph, find_convolution
from .loss_textgt import LossOptions, classifier_loss
from .products_textgt import with_fastest_products


class WordFeatures(nn.Module):
    """The embeddings of a word's part of speech and of its clipped position relative to the aspect."""

    def __init__(self, config: TextGtConfig) -> None:
        super().__init__()
        if not config.tags:
            raise ValueError("TextGT needs the processor's parts of speech. Pass tags=processor.tags.")
        self.max_offset = config.max_offset
        self.size = config.tag_size + config.offset_size
        self.tags = nn.Embedding(len(config.tags), config.tag_size, padding_idx=0)
        self.offsets = nn.Embedding(2 * config.max_offset + 2, config.offset_size, padding_idx=0)

    def forward(self, tag_ids: Tensor, aspect_offsets: Tensor, graph: Graph) -> Tensor:
        rows = (aspect_offsets.clamp(-self.max_offset, self.max_offset) + self.max_offset + 1) * graph.mask
        return torch.cat([self.tags(tag_ids), self.offsets(rows)], -1)


def without_autocast(device_type: str) -> AbstractContextManager[Any]:
    is_on = torch.amp.is_autocast_available(device_type) and torch.is_autocast_enabled(device_type)
    return torch.autocast(device_type, enabled=False) if is_on else nullcontext()


def run_bilstm(lstm: nn.LSTM, states: Tensor, mask: Tensor) -> Tensor:
    """Run a BiLSTM over (B, L, X) so that neither direction starts in the padding.

    The backward direction reads a copy whose padding stands first. A packed sequence would need the lengths on the
    host, and cannot be exported.
    """
    columns = torch.arange(mask.shape[1], device=mask.device)
    padding = (~mask).sum(1, keepdim=True)

    def shifted(values: Tensor, index: Tensor) -> Tensor:
        return values.gather(1, index[..., None].expand_as(values))

    inputs = torch.cat([states, shifted(states, (columns - padding).clamp(min=0))])
    # Under bfloat16 autocast, cuDNN may run an LSTM in float16, where gradients underflow without a gradient scaler.
    with without_autocast(inputs.device.type):
        outputs = lstm(inputs.to(next(lstm.parameters()).dtype))[0]
    forward, backward = outputs.unflatten(0, (2, -1)).unflatten(3, (2, -1)).unbind()
    return torch.cat([forward[:, :, 0], shifted(backward[:, :, 1], (columns + padding) * mask)], 2)


class VectorEncoder(nn.Module):
    """Equations 1 and 2: frozen word vectors and word features, through a linear layer or a BiLSTM."""

    vectors: Tensor

    def __init__(self, config: TextGtConfig) -> None:
        super().__init__()
        # A buffer, so that no optimizer or reload can unfreeze it.
        self.register_buffer("vectors", torch.empty(config.vocab_size, config.vector_size))
        self.features = WordFeatures(config)
        self.dropout = nn.Dropout(config.input_dropout)
        size = config.vector_size + self.features.size
        self.lstm = None
        if config.encoder == "bilstm":
            self.lstm = nn.LSTM(size, config.lstm_size, batch_first=True, bidirectional=True)
            self.lstm_dropout = nn.Dropout(config.lstm_dropout)
            size = 2 * config.lstm_size
        self.projection = nn.Linear(size, config.hidden_size)

    def forward(
        self,
        graph: Graph,
        tag_ids: Tensor,
        aspect_offsets: Tensor,
        input_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        **_: Any,
    ) -> tuple[Tensor, None]:
        words = self.vectors[input_ids] if inputs_embeds is None else inputs_embeds
        states = torch.cat([words, self.features(tag_ids, aspect_offsets, graph)], -1)
        nodes = self.dropout(graph.pack(states))
        if self.lstm is not None:
            nodes = self.lstm_dropout(graph.pack(run_bilstm(self.lstm, graph.unpack(nodes), graph.mask)))
        return self.projection(nodes), None


class NearZeroLinear(nn.Linear):
    """Starts near zero, so that its output does not drown the pretrained embeddings that it is added to."""

    def reset_parameters(self) -> None:
        nn.init.normal_(self.weight, std=1e-3)


class TransformerEncoder(nn.Module):
    """Equation 3: a pretrained transformer over `[CLS] sentence [SEP] aspect [SEP]`."""

    def __init__(self, config: TextGtConfig, fields: dict[str, Any]) -> None:
        super().__init__()
        self.backbone = build_encoder(fields, config._attn_implementation)
        size = self.backbone.config.hidden_size
        self.features = WordFeatures(config) if config.encoder_features else None
        if self.features is not None:
            width = self.backbone.get_input_embeddings().embedding_dim
            self.feature_projection = NearZeroLinear(self.features.size, width, bias=False)
        self.dropout = nn.Dropout(config.input_dropout)
        self.pooler = nn.Linear(size, size)  # ours for every family, as some have none
        self.projection = nn.Linear(size, config.hidden_size)

    def forward(
        self,
        graph: Graph,
        tag_ids: Tensor,
        aspect_offsets: Tensor,
        attention_mask: Tensor | None,
        token_type_ids: Tensor,
        input_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        inputs = token_types(self.backbone, token_type_ids)
        if self.features is None:
            inputs |= {"input_ids": input_ids, "inputs_embeds": inputs_embeds}
        else:
            # The backbone's width is fixed, so the features are projected and added, which equals joining them to
            # the word's embedding and mapping the whole back to that width.
            features = self.feature_projection(self.features(tag_ids, aspect_offsets, graph))
            words = self.backbone.get_input_embeddings()(input_ids) if inputs_embeds is None else inputs_embeds
            inputs["inputs_embeds"] = words + features
        states = self.backbone(**inputs, attention_mask=attention_mask).last_hidden_state
        return self.projection(self.dropout(graph.pack(states))), self.dropout(self.pooler(states[:, 0]).tanh())


class TextGtPreTrainedModel(ExtensibleModel):
    """What the bare model and the classifier share: initialisation, and starting from vectors or a backbone."""

    config: TextGtConfig
    config_class = TextGtConfig
    base_model_prefix = "textgt"
    # Found in the names of the parameters that come from the backbone. All others are new.
    backbone_parameters = re.compile(r"\btextgt\.encoder\.backbone\.")
    started_from: str | None = None  # the backbone of a model whose other layers are new
    started_from_revision: str | None = None
    supports_gradient_checkpointing = True
    _no_split_modules = ["TextGtBlock"]
    _supports_sdpa = True

    def _init_weights(self, module: nn.Module) -> None:
        """PyTorch's defaults, as in the authors' code. The backbone initialises itself."""
        if isinstance(module, VectorEncoder):
            init.zeros_(module.vectors)
        elif callable(reset := getattr(module, "reset_parameters", None)):
            reset()

    def get_input_embeddings(self) -> nn.Module:
        """Return the backbone's embeddings, or a frozen view of the word vectors."""
        encoder = self.base_model.encoder
        if isinstance(encoder, VectorEncoder):
            return nn.Embedding.from_pretrained(encoder.vectors)
        return encoder.backbone.get_input_embeddings()

    def set_input_embeddings(self, value: nn.Embedding) -> None:
        encoder = self.base_model.encoder
        if isinstance(encoder, VectorEncoder):
            encoder.vectors = value.weight.detach()
            self.config.vocab_size = value.num_embeddings
        else:
            encoder.backbone.set_input_embeddings(value)
            self.config.encoder_config = {**(self.config.encoder_config or {}), "vocab_size": value.num_embeddings}

    @classmethod
    def from_vectors(cls, vectors: Tensor, **fields: Any) -> Self:
        """Start a model from frozen word vectors.

        Args:
            vectors: One row for each id of the processor's tokenizer.
            fields: Any fields of `TextGtConfig`, with `relations=processor.relations` and `tags=processor.tags`.
        """
        model = cls(cls.config_class(**fields, vocab_size=vectors.shape[0], vector_size=vectors.shape[1]))
        model.base_model.encoder.vectors.copy_(vectors)
        return model.eval()

    @classmethod
    def from_backbone(
        cls, backbone: str, *, revision: str | None = None, attn_implementation: str | None = None, **fields: Any
    ) -> Self:
        """Start a model from any pretrained encoder, with the authors' Laptop settings.

        Args:
            backbone: A Hub name or a folder.
            revision: The backbone's branch, tag or commit on the Hub.
            attn_implementation: `"sdpa"`, which is the default, or `"eager"`.
            fields: Any fields of `TextGtConfig`, with `relations=processor.relations` and `tags=processor.tags`.
        """
        read_family(backbone, revision)
        source = load_encoder(backbone, revision)
        size = source.config.hidden_size
        defaults = {
            "encoder": "transformer",
            "encoder_config": encoder_fields(source),
            "hidden_size": size,
            "num_hidden_layers": 3,
            "num_attention_heads": source.config.num_attention_heads if size % 6 else 6,
            "input_dropout": 0.5,
            "dropout": 0.5,
            "attention_dropout": 0.2,
        }
        model = cls(cls.config_class(**defaults | fields, attn_implementation=attn_implementation))
        model.take_weights(source)
        model.started_from_revision = revision
        return model.eval()

    def take_weights(self, source: PreTrainedModel) -> None:
        """Copy a pretrained encoder's weights, with its pooler's if it has one."""
        self.started_from = source.name_or_path
        encoder = self.base_model.encoder
        encoder.backbone.load_state_dict(source.state_dict(), strict=False)
        if (pooler := getattr(source, "pooler", None)) is not None:
            encoder.pooler.load_state_dict(getattr(pooler, "dense", pooler).state_dict())  # ALBERT's is a bare layer

    def list_user_classes(self) -> list[type]:
        """Return the classes of this model, its config and its convolution, as far as a user wrote them."""
        is_own = self.config.conv not in PAPER_CONVOLUTIONS
        return super().list_user_classes() + [self.base_model.convolution_class] * is_own


class TextGtModel(TextGtPreTrainedModel):
    """The encoder, the blocks and the pooling. Its inputs come from `AbscProcessor`."""

    _auto_class = "AutoModel"
    _keys_to_ignore_on_load_unexpected = [r"^classifier\."]

    def __init__(self, config: TextGtConfig) -> None:
        super().__init__(config)
        config.validate()  # from_pretrained sets its keyword arguments after the config has checked itself
        if not config.relations:
            raise ValueError("TextGT needs the processor's relations. Pass relations=processor.relations.")
        self.convolution_class = find_convolution(config.conv)
        fields = config.encoder_config
        self.encoder = VectorEncoder(config) if fields is None else TransformerEncoder(config, fields)
        self.self_loop = len(config.relations)  # the table's last row
        uses_edges = config.block != "transformer_only"
        self.edge_embeddings = nn.Embedding(self.self_loop + 1, config.edge_size, padding_idx=0) if uses_edges else None
        self.blocks = build_blocks(config)
        self.pooled_size = config.hidden_size
        if isinstance(self.encoder, TransformerEncoder):
            self.pooled_size += self.encoder.pooler.out_features
        self.post_init()

    def check_layout(self, given: dict[str, Tensor | None], others: dict[str, Any]) -> dict[str, Tensor]:
        """Return the layout's inputs, and refuse missing or foreign ones. Word vectors take no token types."""
        if self.config.layout == "word_graph":
            others = {**others, "token_type_ids": given.pop("token_type_ids")}
        faults = [f"{name} is missing" for name, value in given.items() if value is None]
        faults += [f"{name} does not belong" for name, value in others.items() if value is not None]
        if faults:
            raise ValueError(
                f"This model takes the {self.config.layout!r} layout, but {', '.join(faults)}. Make the inputs with "
                "the checkpoint's own AutoProcessor, not a bare tokenizer or another model's processor. For a "
                'pipeline, call pipeline("text-classification", model=NAME_OR_FOLDER, trust_remote_code=True).'
            )
        return {name: value for name, value in given.items() if value is not None}

    @can_return_tuple
    @with_fastest_products
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        word_index: Tensor | None = None,
        head_index: Tensor | None = None,
        relation_ids: Tensor | None = None,
        tag_ids: Tensor | None = None,
        aspect_offsets: Tensor | None = None,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
        inputs_embeds: Tensor | None = None,
        **others: Any,
    ) -> BaseModelOutputWithPooling:
        """Encode a batch. All tensors but `inputs_embeds` are (B, L), padded on the right.

        Hidden states are (B, L, D), and attentions (B, heads, L, L), one for each Transformer layer of the blocks.
        Both are zero outside the sentence.
        """
        if input_ids is not None and inputs_embeds is not None:
            raise ValueError("Pass exactly one of input_ids and inputs_embeds.")
        words = {"input_ids": input_ids} if inputs_embeds is None else {"inputs_embeds": inputs_embeds}
        given = {
            **words,
            "token_type_ids": token_type_ids,
            "word_index": word_index,
            "head_index": head_index,
            "relation_ids": relation_ids,
            "tag_ids": tag_ids,
            "aspect_offsets": aspect_offsets,
        }
        inputs = self.check_layout(given, others)
        keep_states = self.config.output_hidden_states if output_hidden_states is None else output_hidden_states
        keep_attentions = self.config.output_attentions if output_attentions is None else output_attentions

        graph = build_graph(
            inputs.pop("word_index"), inputs.pop("head_index"), inputs.pop("relation_ids"), self.self_loop
        )
        nodes, cls = self.encoder(graph, **inputs, attention_mask=attention_mask)
        edges = None
        if self.edge_embeddings is not None:  # equation 9
            edges = self.edge_embeddings(torch.arange(self.self_loop + 1, device=nodes.device))
            if self.config.edge_update:  # from one row for each relation to one for each edge
                edges = edges.index_select(0, graph.labels)
                graph = graph._replace(labels=torch.arange(edges.shape[0], device=edges.device))

        history = [nodes]
        attentions: list[Tensor] = []
        eager = bool(keep_attentions) or self.config._attn_implementation == "eager"
        for block in self.blocks:
            nodes, edges, *weights = block(nodes, edges, graph, eager)
            if keep_states:
                history.append(nodes)
            if keep_attentions:
                attentions += weights

        states = graph.unpack(nodes)
        aspect = (graph.mask & (inputs["aspect_offsets"] == 0))[..., None]
        pooled = (states * aspect).sum(1) / aspect.sum(1)  # equation 8
        return BaseModelOutputWithPooling(
            last_hidden_state=states,
            pooler_output=pooled if cls is None else torch.cat([pooled, cls], -1),
            hidden_states=tuple(map(graph.unpack, history)) if keep_states else None,
            attentions=tuple(attentions) if keep_attentions else None,
        )


class TextGtForSequenceClassification(TextGtPreTrainedModel):
    """TextGT with its classifier: one row of logits for each aspect."""

    _auto_class = "AutoModelForSequenceClassification"
    accepts_loss_kwargs = False  # the loss is a mean, which Trainer must scale for accumulation itself
    loss_targets = {"classifier": "labels"}  # each term of the loss, and the input that holds its targets

    def __init__(self, config: TextGtConfig) -> None:
        super().__init__(config)
        self.textgt = TextGtModel(config)
        self.classifier = nn.Linear(self.textgt.pooled_size, config.num_labels)
        self.post_init()

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        word_index: Tensor | None = None,
        head_index: Tensor | None = None,
        relation_ids: Tensor | None = None,
        tag_ids: Tensor | None = None,
        aspect_offsets: Tensor | None = None,
        labels: Tensor | None = None,
        loss_options: LossOptions | None = None,
        **options: Any,
    ) -> SequenceClassifierOutput:
        """Takes the arguments of `TextGtModel`, and `labels`. Trainer keeps only the columns named here."""
        features = (word_index, head_index, relation_ids, tag_ids, aspect_offsets)
        outputs = self.textgt(input_ids, attention_mask, token_type_ids, *features, return_dict=True, **options)
        logits = self.classifier(outputs.pooler_output)
        return SequenceClassifierOutput(
            loss=None if labels is None else classifier_loss(logits, labels, self.config, loss_options),
            logits=logits,
            hidden_states=outputs.hidden_states,
            attentions=outputs.attentions,
        )
