"""The one-pass model's public classes: the encoder, and the classifier with its optional heads and its loss.

Shapes are as in `onepass_encoder_sir_absc.py`.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers.utils import can_return_tuple

from .configuration_sir_absc import SirOnePassConfig
from .dropout_sir_absc import CheapDropout
from .encoder_sir_absc import SirAbscPreTrainedModel
from .heads_sir_absc import LOSS_TERMS, TAGS, BiEncoderTopicHead, CrossAttentionTopicHead, OpinionHead, is_known
from .loss_sir_absc import LossOptions, classifier_loss, mean_over_targets
from .names_sir_absc import DistinctNames, find_distinct_names
from .onepass_encoder_sir_absc import Sentences, SirOnePassEncoder, SirOnePassOutput
from .outputs_sir_absc import SirAbscClassifierOutput
from .packing_sir_absc import find_packing, with_first


@dataclass
class SirOnePassClassifierOutput(SirAbscClassifierOutput):
    """Holds the fields of `SirAbscClassifierOutput`, and the logits of each head whose targets were given.

    Args:
        tag_logits: (S, L, 3), for the BIO tags of aspects.
        opinion_tag_logits: The same for opinions.
        pair_logits: (S, P, 1 + classes), for the `opinion_pairs`.
        request_logits: (S, P, 2), for the `opinion_pairs`.
        topic_logits: (S, Q, 1 + classes), which count at the first subword of each topic's name.
        losses: Each term of `loss` under its name, before it is weighted.
    """

    tag_logits: Tensor | None = None
    opinion_tag_logits: Tensor | None = None
    pair_logits: Tensor | None = None
    topic_logits: Tensor | None = None
    request_logits: Tensor | None = None
    losses: dict[str, Tensor] | None = None


class SirOnePassModel(SirOnePassEncoder):
    """Runs the one-pass model without heads. Checkpoints name it by this module in their `auto_map`."""

    _auto_class = "AutoModel"


class SirOnePassForSequenceClassification(SirAbscPreTrainedModel):
    """Runs the one-pass model with its optional heads, and gives a row of class logits for each aspect."""

    config: SirOnePassConfig
    config_class = SirOnePassConfig
    _auto_class = "AutoModelForSequenceClassification"
    _no_split_modules = SirOnePassModel._no_split_modules

    def __init__(self, config: SirOnePassConfig) -> None:
        super().__init__(config)
        config.settle_heads()
        self.sir = SirOnePassModel(config)
        self.dropout = CheapDropout(config.pooled_dropout)
        self.classifier = nn.Linear(config.hidden_size * (1 + config.uses_syntax), config.num_labels)
        self.tagger = nn.Linear(config.hidden_size, TAGS) if config.tagger else None
        self.opinions = OpinionHead(config) if config.opinions else None
        self.requests = nn.Linear(config.hidden_size, 2) if config.requests else None
        topic_head = BiEncoderTopicHead if config.topic_head == "bi_encoder" else CrossAttentionTopicHead
        self.topics = topic_head(config) if config.topics else None
        terms = {name: term for name, term in LOSS_TERMS.items() if getattr(config, term.head)}
        self.loss_targets = {"classifier": "labels"} | {name: term.targets for name, term in terms.items()}
        self.loss_weights = {"classifier": 1.0} | {name: term.weight for name, term in terms.items()}
        # The stock Trainer counts only a step's labels, which is no measure for the other heads.
        self.accepts_loss_kwargs = not terms
        self.post_init()

    @property
    def label_names(self) -> list[str]:
        """The inputs that hold the targets, in the order of the output's logits, for `TrainingArguments`."""
        return list(self.loss_targets.values())

    def head(self, name: str) -> Any:
        if getattr(self, name) is None:
            kind = "tagging" if name == "tagger" else name
            raise ValueError(f"This model has no {kind} head. Build it with {name}=True.")
        return getattr(self, name)

    def encode(self, input_ids: Tensor, attention_mask: Tensor | None = None) -> Sentences:
        """Run the first stage over (S, L) sentences."""
        return self.sir.encode(input_ids, attention_mask)

    def tag(self, sentences: Sentences) -> Tensor:
        """Return the (S, L, 3) logits of the aspects' BIO tags, which count at the first subword of each word."""
        return find_packing(sentences.mask).unpack(self.tag_states(sentences.states[-1]))

    def tag_states(self, states: Tensor) -> Tensor:
        return self.head("tagger")(self.dropout(states))

    def tag_opinions(self, sentences: Sentences) -> Tensor:
        """Return the logits of the opinions' BIO tags, in the shape of `tag`."""
        return find_packing(sentences.mask).unpack(self.head("opinions").tag(sentences.states[-1]))

    def score_pairs(self, sentences: Sentences, sentence_index: Tensor, opinion_pairs: Tensor) -> Tensor:
        """Return the (C, 1 + classes) logits of C pairs, from each one's sentence number and its two spans' columns.

        The requests head adds two more, for "no request" and "a request".
        """
        rows = find_packing(sentences.mask).rows.index_select(0, sentence_index)
        logits, hidden = self.head("opinions")(sentences.states[-1], rows, opinion_pairs)
        return logits if self.requests is None else torch.cat([logits, self.requests(hidden)], 1)

    def match_topics(
        self, sentences: Sentences, sentence_index: Tensor, topic_states: Tensor, topic_passages: Tensor
    ) -> Tensor:
        """Return the bi-encoder's (R, T, 1 + classes) logits, from the (R, T, D) mean states of encoded names."""
        rows = find_packing(sentences.mask).rows.index_select(0, sentence_index)
        return self.head("topics")(sentences.states[-1], rows, topic_states, topic_passages)

    def ask_topics(
        self,
        sentences: Sentences,
        sentence_index: Tensor,
        topic_ids: Tensor,
        topic_index: Tensor,
        topic_passages: Tensor,
    ) -> Tensor:
        """Return the cross-attention head's (W, Q, 1 + classes) logits, which are equal at each subword of a name."""
        head = self.head("topics")
        marker = head.marker(topic_ids.new_zeros(1))
        return head(self.sir.read_names(sentences, marker, sentence_index, topic_ids, topic_index, topic_passages))

    def classify(
        self,
        sentences: Sentences,
        sentence_index: Tensor,
        distances: Tensor,
        surface_distances: Tensor,
        relation_ids: Tensor,
    ) -> Tensor:
        """Return the logits of A aspects, from each one's (A,) sentence number and (A, L) features."""
        pooled = self.sir.aggregate(sentences, sentence_index, distances, surface_distances, relation_ids)
        return self.classifier(self.dropout(pooled))

    def score_batch_pairs(self, sentences: Sentences, opinion_pairs: Tensor, pair_targets: Tensor) -> Tensor:
        pairs = find_packing(with_first(is_known(pair_targets)))
        return pairs.unpack(
            self.score_pairs(sentences, pairs.places // pair_targets.shape[1], pairs.pack(opinion_pairs))
        )

    def find_names(
        self, input_ids: Tensor | None, attention_mask: Tensor | None, topic_ids: Tensor, topic_index: Tensor
    ) -> DistinctNames:
        if input_ids is None:
            raise ValueError("The topics' names take their special tokens from input_ids. Pass those.")
        first = input_ids[0] if attention_mask is None else input_ids[0, attention_mask[0].bool()]
        return find_distinct_names(topic_ids, topic_index, first[[0, -1]], self.config.max_pieces)

    def match_batch_topics(self, outputs: SirOnePassOutput, names: DistinctNames, passages: Tensor) -> Tensor:
        assert outputs.sentences is not None and outputs.name_vectors is not None
        _, index, questions, slots = names
        rows = torch.arange(len(passages), device=passages.device)
        states, passages = slots.spread(outputs.name_vectors[index]), slots.unpack(questions.pack(passages))
        return questions.unpack(slots.pack(self.match_topics(outputs.sentences, rows, states, passages)))

    def ask_batch_topics(
        self, sentences: Sentences, topic_ids: Tensor, topic_index: Tensor, passages: Tensor
    ) -> Tensor:
        asked = (topic_index >= 0).any(1).nonzero()[:, 0]
        logits = self.ask_topics(sentences, asked, topic_ids[asked], topic_index[asked], passages[asked])
        return logits.new_zeros(len(topic_ids), *logits.shape[1:]).index_copy(0, asked, logits)

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        distances: Tensor | None = None,
        surface_distances: Tensor | None = None,
        relation_ids: Tensor | None = None,
        labels: Tensor | None = None,
        num_items_in_batch: Tensor | int | None = None,
        span_tags: Tensor | None = None,
        opinion_tags: Tensor | None = None,
        opinion_pairs: Tensor | None = None,
        pair_targets: Tensor | None = None,
        topic_ids: Tensor | None = None,
        topic_index: Tensor | None = None,
        topic_passages: Tensor | None = None,
        topic_targets: Tensor | None = None,
        request_targets: Tensor | None = None,
        loss_options: LossOptions | None = None,
        **options: Any,
    ) -> SirOnePassClassifierOutput:
        """Take the arguments of `SirOnePassModel`, a label for each aspect, and the targets that the processor makes.

        The loss is the weighted sum of each head's mean loss. Trainer keeps only the columns named here.
        """
        given = {"tagger": span_tags, "opinion_tagger": opinion_tags, "pairs": pair_targets, "topics": topic_targets}
        given["requests"] = request_targets
        targets = {name: tensor for name, tensor in given.items() if tensor is not None}
        if targets and labels is None and self.training:
            raise ValueError(
                "The batch has the heads' targets, but no labels. Trainer withholds them under label_smoothing_factor "
                "and compute_loss_func, and then drops this model's loss, so the heads would learn nothing. Smooth "
                "labels with absc.AbscTrainer, and override compute_loss for a loss of your own. An aspect without a "
                "label takes -100."
            )
        options |= {"return_dict": True, "pooled_only": True, "output_sentences": bool(targets)}
        names = None
        if topic_ids is not None and topic_index is not None:
            topic_index = torch.where(with_first(topic_index >= 0), topic_index.clamp(min=0), topic_index)
            options["output_sentences"] = True
            if self.config.topic_head == "bi_encoder":
                names = self.find_names(input_ids, attention_mask, topic_ids, topic_index)
                options["name_ids"] = names.ids
        outputs = self.sir(input_ids, attention_mask, distances, surface_distances, relation_ids, **options)
        logits = self.classifier(self.dropout(outputs.pooler_output))

        sentences, head_logits = outputs.sentences, {}
        if span_tags is not None:
            head_logits["tagger"] = self.tag(sentences)
        if opinion_tags is not None:
            head_logits["opinion_tagger"] = self.tag_opinions(sentences)
        if pair_targets is not None and opinion_pairs is not None:
            pair_logits = self.score_batch_pairs(sentences, opinion_pairs, pair_targets)
            head_logits["pairs"] = pair_logits[..., : 1 + self.config.num_labels]
            if request_targets is not None:
                head_logits["requests"] = pair_logits[..., -2:]
        if names is not None and topic_passages is not None:
            head_logits["topics"] = self.match_batch_topics(outputs, names, topic_passages)
        elif topic_ids is not None and topic_index is not None and topic_passages is not None:
            head_logits["topics"] = self.ask_batch_topics(sentences, topic_ids, topic_index, topic_passages)

        losses = {}
        if num_items_in_batch is not None:
            loss_options = {**(loss_options or {}), "counts": {"classifier": num_items_in_batch}}
        if labels is not None:
            labels = labels.flatten(0, logits.dim() - 2)
            losses["classifier"] = classifier_loss(logits.flatten(0, -2), labels, self.config, loss_options)
        for name, target in targets.items():
            total = LOSS_TERMS[name].function(head_logits[name].flatten(0, 1), target.flatten(0, 1)).sum()
            losses[name] = mean_over_targets(total, target, name, loss_options)
        weighted = [self.loss_weights[name] * loss for name, loss in losses.items()]
        return SirOnePassClassifierOutput(
            loss=torch.stack(weighted).sum() if weighted else None,
            logits=logits,
            hidden_states=outputs.hidden_states,
            attentions=outputs.attentions,
            g_attentions=outputs.g_attentions,
            vdc_weights=outputs.vdc_weights,
            losses=losses if targets else None,
            **{LOSS_TERMS[name].logits: value for name, value in head_logits.items()},
        )


# transformers takes these lines for imports. After a failed download it fetches only the missing files that this module
# names itself, so without them every later load would fail too.
INDIRECT_IMPORTS = """
import .attention_sir_absc
import .backbone_sir_absc
import .embeddings_sir_absc
import .extending_sir_absc
import .families_sir_absc
import .folding_sir_absc
import .layers_sir_absc
import .products_sir_absc
import .scope_sir_absc
"""
