"""SIR-ABSC's embeddings of tokens and of dependency paths. Shapes are as in `attention_sir_absc.py`."""

import copy
import re

import torch
from torch import Tensor, nn
from transformers.models.roberta.modeling_roberta import RobertaEmbeddings

from .configuration_sir_absc import SirAbscConfig
from .dropout_sir_absc import CheapDropout
from .packing_sir_absc import Packing, find_packing, masked_mean


class SirAbscEmbeddings(RobertaEmbeddings):
    """Adds the embedding of [g] to RoBERTa's."""

    def __init__(self, config: SirAbscConfig) -> None:
        narrow = copy.copy(config)
        narrow.hidden_size = config.embedding_size or config.hidden_size
        super().__init__(narrow)
        self.config = config
        self.dropout = CheapDropout(config.hidden_dropout_prob)
        self.projection = nn.Linear(config.embedding_size, config.hidden_size) if config.embedding_size else None
        if not config.type_vocab_size:
            self.token_type_embeddings: nn.Embedding | None = None
        if config.first_position == 0:
            self.position_embeddings.padding_idx = None  # BERT's row 0 is a real position, and must train
        # A parameter and not a vocabulary entry, so that no text can spell [g].
        has_own = config.uses_syntax and config.g_token == "cls"
        self.g_embedding = nn.Parameter(torch.empty(narrow.hidden_size)) if has_own else None

    def forward(
        self,
        tokens: Packing,
        input_ids: Tensor | None,
        inputs_embeds: Tensor | None,
        token_type_ids: Tensor | None = None,
        g_token_mask: Tensor | None = None,
        aspect_mask: Tensor | None = None,
    ) -> Tensor:
        """Turn (B, L) inputs into the (N, D) first states.

        FSDP and offloading bring a module's weights only while its `forward` runs, so nothing else may read them.
        """
        length = tokens.mask.shape[1]
        if length > self.config.max_pieces:
            raise ValueError(
                f"The input has {length} tokens, and this model takes {self.config.max_pieces}. "
                "Lower the processor's max_length."
            )
        words = self.word_embeddings(input_ids) if inputs_embeds is None else inputs_embeds
        if g_token_mask is not None and aspect_mask is not None:
            g = masked_mean(words, aspect_mask)[:, None] if self.g_embedding is None else self.g_embedding
            words = torch.where(g_token_mask.bool()[..., None], g, words)
        columns = torch.arange(length, device=words.device).expand_as(tokens.mask)
        types = None if token_type_ids is None else tokens.pack(token_type_ids)
        return self.combine(tokens.pack(words), self.positions(tokens.pack(columns)), types)

    def positions(self, columns: Tensor) -> Tensor:
        return self.position_embeddings(columns + self.config.first_position)

    def combine(self, words: Tensor, positions: Tensor, types: Tensor | None = None) -> Tensor:
        """Add up the (N, D) embeddings of words and positions, and those of the (N,) token types."""
        if self.token_type_embeddings is not None:
            words = words + self.token_type_embeddings(words.new_zeros(1, dtype=torch.long) if types is None else types)
        states = self.dropout(self.LayerNorm(words + positions))
        return states if self.projection is None else self.projection(states)


class RelationEmbeddings(nn.Module):
    """Embeds each dependency path, which is the paper's X_dep.

    A path is written `<nsubj >acomp` (up, then down). The ablations of Table 9 give one row to all paths that differ
    only in their labels, or only in their directions.
    """

    def __init__(self, config: SirAbscConfig) -> None:
        super().__init__()
        if not config.relations:
            raise ValueError("DAA needs the processor's paths. Pass relations=processor.relations, or daa='none'.")
        dropped = {"no_label": r"(?<=[<>])\S+", "no_direction": r"[<>]"}.get(config.daa)
        rows: dict[str, int] = {}
        self.rows = (
            [rows.setdefault(re.sub(dropped, "", path), len(rows)) for path in config.relations] if dropped else None
        )
        self.table = nn.Embedding(len(rows or config.relations), config.relation_size, padding_idx=0)

    def forward(self, relation_ids: Tensor) -> tuple[Tensor, Tensor]:
        """Return the embeddings of the distinct paths, which each layer projects once, and each id's row among them."""
        ids = relation_ids if self.rows is None else relation_ids.new_tensor(self.rows)[relation_ids]
        ones = torch.ones_like(ids, dtype=torch.int32).flatten()  # MPS cannot add int64 by index
        uses = ones.new_zeros(self.table.num_embeddings).scatter_add(0, ids.flatten(), ones)
        used = find_packing(uses[None] > 0)
        return self.table(used.places), used.rows[0][ids]
