"""The one-pass model's optional heads, and their losses. They read the states that the first stage left.

For an opinion-aspect pair and for a topic, the first logit detects it, and the others give its label.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from .configuration_sir_absc import SirOnePassConfig
from .dropout_sir_absc import CheapDropout
from .loss_sir_absc import IGNORED, cross_entropy
from .packing_sir_absc import compact, masked_mean, take

TAGS = 3  # a word is in no span, continues one, or begins one
ABSENT, FIRST_CLASS = 0, 2  # targets of a detection. The one between them is "present, with no known label"
COSINE_SCALE = 10
GAP_EDGES = (1, 2, 3, 4, 6, 9, 13, 19, 28, 42)  # in subwords between an opinion and an aspect


def is_known(targets: Tensor) -> Tensor:
    """Return which targets count. They are whole numbers, or else have a last dimension of probabilities."""
    return (targets[..., 0] if targets.is_floating_point() else targets) != IGNORED


def detection_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Return the (N,) losses of (N, 1 + classes) logits, as `cross_entropy` does for plain classes."""
    logits = logits.float()
    if targets.is_floating_point():
        is_there, labels, entries = targets[:, 0].clamp(min=0), targets[:, 1:].clamp(min=0), targets.shape[1]
    else:
        is_there, entries = (targets > ABSENT).float(), 1
        labels = torch.where(targets >= FIRST_CLASS, targets - FIRST_CLASS, IGNORED)
    presence = nn.functional.binary_cross_entropy_with_logits(logits[:, 0], is_there, reduction="none")
    return (
        (presence + nn.functional.cross_entropy(logits[:, 1:], labels, reduction="none")) * is_known(targets) * entries
    )


class LossTerm(NamedTuple):
    """Describes one term of the one-pass model's loss, beside the classifier's."""

    head: str  # the config's field that adds it
    targets: str  # the input that holds them
    logits: str  # the output's field
    function: Callable[[Tensor, Tensor], Tensor]
    weight: float  # beside the classifier's 1. Most of a tagger's targets are easy, so its mean loss is small


LOSS_TERMS = {
    "tagger": LossTerm("tagger", "span_tags", "tag_logits", cross_entropy, 8),
    "opinion_tagger": LossTerm("opinions", "opinion_tags", "opinion_tag_logits", cross_entropy, 8),
    "pairs": LossTerm("opinions", "pair_targets", "pair_logits", detection_loss, 2),
    "topics": LossTerm("topics", "topic_targets", "topic_logits", detection_loss, 4),
    "requests": LossTerm("requests", "request_targets", "request_logits", cross_entropy, 1),
}


def span_means(states: Tensor, rows: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
    """Return the (C, D) means of C spans of columns. `rows` (C, L) places each span's sentence among the states."""
    columns = torch.arange(rows.shape[1], device=rows.device)
    chosen, valid = compact((starts[:, None] <= columns) & (columns < ends[:, None]))
    return masked_mean(take(states, rows.gather(1, chosen)), valid)


class OpinionHead(nn.Module):
    """Tags the words that judge, and scores each opinion with each aspect, and with "no aspect"."""

    def __init__(self, config: SirOnePassConfig) -> None:
        super().__init__()
        size = config.hidden_size
        self.dropout = CheapDropout(config.pooled_dropout)
        self.tagger = nn.Linear(size, TAGS)
        self.gaps = nn.Embedding(1 + 2 * (len(GAP_EDGES) + 1), size)  # no aspect, one before, or one after
        self.dense = nn.Linear(3 * size, size)
        self.classifier = nn.Linear(size, 1 + config.num_labels)

    def tag(self, states: Tensor) -> Tensor:
        """(N, D) -> (N, 3)."""
        return self.tagger(self.dropout(states))

    def forward(self, states: Tensor, rows: Tensor, pairs: Tensor) -> tuple[Tensor, Tensor]:
        """Return the (C, 1 + classes) logits of C pairs, and their (C, D) states, which the requests head reads.

        Args:
            states: (N, D), from the last layer.
            rows: (C, L), where each pair's sentence is among the states.
            pairs: (C, 4), the first column and the end of the opinion, then of the aspect. "No aspect" is 0, 0.
        """
        opinion_start, opinion_end, aspect_start, aspect_end = pairs.unbind(1)
        opinion = span_means(states, rows, opinion_start, opinion_end)
        aspect = span_means(states, rows, aspect_start, aspect_end)  # zeros for no aspect

        gap = torch.maximum(aspect_start - opinion_end, opinion_start - aspect_end)
        bucket = 1 + (gap[:, None] >= pairs.new_tensor(GAP_EDGES)).sum(1)
        bucket = bucket + (aspect_start > opinion_start) * (len(GAP_EDGES) + 1)
        bucket = bucket * (aspect_end > 0)

        joined = self.dropout(torch.cat([opinion, aspect, opinion * aspect], 1))
        hidden = nn.functional.gelu(self.dense(joined) + self.gaps(bucket))
        return self.classifier(hidden), hidden


class BiEncoderTopicHead(nn.Module):
    """Compares the mean state of a topic's name, which is encoded by itself, with the tokens of a passage.

    Shapes: each of R rows asks T questions of one encoded sentence, which together read M of its tokens.
    """

    def __init__(self, config: SirOnePassConfig) -> None:
        super().__init__()
        size = config.hidden_size
        self.dropout = CheapDropout(config.pooled_dropout)
        self.dense = nn.Linear(3 * size, size // 2)
        self.classifier = nn.Linear(size // 2, 1 + config.num_labels)

    def attend(self, tokens: Tensor, names: Tensor, is_read: Tensor) -> Tensor:
        """Return the (R, T, M) weights with which (R, T, D) names attend to (R, M, D) tokens, by their cosine."""
        scores = COSINE_SCALE * normalize(names, dim=2) @ normalize(tokens, dim=2).mT
        return scores.masked_fill(~is_read, torch.finfo(scores.dtype).min).softmax(-1)

    def forward(self, states: Tensor, rows: Tensor, names: Tensor, passages: Tensor) -> Tensor:
        """Return the (R, T, 1 + classes) logits.

        Args:
            states: (N, D), from the last layer.
            rows: (R, L), where each row's sentence is among the states.
            names: (R, T, D).
            passages: (R, T, 2), the first column and the end of each question's passage.
        """
        columns = torch.arange(rows.shape[1], device=rows.device)
        read, valid = compact(((passages[..., :1] <= columns) & (columns < passages[..., 1:])).any(1))
        is_read = (passages[..., :1] <= read[:, None]) & (read[:, None] < passages[..., 1:]) & valid[:, None]
        tokens = take(states, rows.gather(1, read))
        focus = self.attend(tokens, names, is_read).to(tokens.dtype) @ tokens
        whole = (is_read / is_read.sum(2, keepdim=True).clamp(min=1)).to(tokens.dtype) @ tokens
        # The name by itself is no input, as it would tell only how common that name was in training.
        joined = self.dropout(torch.cat([focus, whole, focus * names], 2))
        logits = self.classifier(nn.functional.gelu(self.dense(joined)))
        cosine = (normalize(focus, dim=2) * normalize(names, dim=2)).sum(2, keepdim=True)
        return torch.cat([logits[..., :1] + COSINE_SCALE * (cosine - 0.5), logits[..., 1:]], 2)


class CrossAttentionTopicHead(nn.Module):
    """Marks a topic's name, and classifies it after it has gone through the backbone's layers."""

    def __init__(self, config: SirOnePassConfig) -> None:
        super().__init__()
        self.marker = nn.Embedding(1, config.embedding_size or config.hidden_size)  # added as a token type is
        self.dropout = CheapDropout(config.pooled_dropout)
        self.classifier = nn.Linear(config.hidden_size, 1 + config.num_labels)

    def forward(self, means: Tensor) -> Tensor:
        """(..., D) -> (..., 1 + classes)."""
        return self.classifier(self.dropout(means))
