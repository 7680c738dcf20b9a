"""TextGT's block (equations 4 to 7), its ablations and the other constructions, as sequences of three kinds of step."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from transformers.modeling_layers import GradientCheckpointingLayer

from .configuration_textgt import TextGtConfig
from .graph_textgt import Graph, find_convolution, two_layer_mlp

Step = Literal["graph", "middle", "transformer"]

REPEATED: dict[str, tuple[Step, ...]] = {
    "textgt": ("graph", "middle", "transformer"),
    "graph_only": ("graph", "middle", "graph"),
    "transformer_only": ("transformer", "middle", "transformer"),
    "no_middle": ("graph", "transformer"),
    "transformer_first": ("transformer", "middle", "graph"),
    "parallel": ("graph", "transformer"),
}
STACKED: dict[str, tuple[Step, Step]] = {
    "graph_then_transformer": ("graph", "transformer"),
    "transformer_then_graph": ("transformer", "graph"),
}


class BlockPlan(NamedTuple):
    """The steps of one block, and whether a residual connection goes around them."""

    steps: Sequence[Step]
    skip: bool = True


def plan_blocks(config: TextGtConfig) -> list[BlockPlan]:
    """Lay out `config.block`: one block repeated, or a stack of one kind of step and then a stack of the other."""
    depth = config.num_hidden_layers
    if config.block in REPEATED:
        return [BlockPlan(REPEATED[config.block])] * depth
    first, second = STACKED[config.block]
    return [BlockPlan([first] * depth), BlockPlan(["middle"], skip=False), BlockPlan([second] * depth)]


class GraphStep(nn.Module):
    """Equation 4, and the edge update of equation 12."""

    def __init__(self, config: TextGtConfig) -> None:
        super().__init__()
        self.conv = find_convolution(config.conv)(config)
        self.edge_mlp = two_layer_mlp(config.hidden_size) if config.edge_update else None

    def forward(self, nodes: Tensor, edges: Tensor, graph: Graph) -> tuple[Tensor, Tensor]:
        updated = self.conv(nodes, edges, graph)
        if not isinstance(updated, Tensor) or updated.dim() != 2 or updated.shape[1] != nodes.shape[1]:
            raise ValueError(f"{type(self.conv).__name__}.forward must return one tensor of the shape of `nodes`.")
        if self.edge_mlp is not None:
            edges = self.edge_mlp(edges + nodes.index_select(0, graph.sources) + nodes.index_select(0, graph.targets))
        return updated, edges


class TransformerStep(nn.Module):
    """Equation 6: a post-norm Transformer layer over the sentence's subwords."""

    def __init__(self, config: TextGtConfig) -> None:
        super().__init__()
        size = config.hidden_size
        self.heads = config.num_attention_heads
        self.query = nn.Linear(size, size)
        self.key = nn.Linear(size, size)
        self.value = nn.Linear(size, size)
        self.output = nn.Linear(size, size)
        self.attention_dropout = nn.Dropout(config.attention_dropout)
        self.attention_norm = nn.LayerNorm(size)
        self.feed_forward = two_layer_mlp(size, config.dropout)
        self.feed_forward_norm = nn.LayerNorm(size)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, nodes: Tensor, graph: Graph, eager: bool) -> tuple[Tensor, Tensor | None]:
        queries, keys, values = (
            graph.unpack(projection(nodes)).unflatten(2, (self.heads, -1)).transpose(1, 2)  # (B, heads, L, d)
            for projection in (self.query, self.key, self.value)
        )
        visible = graph.mask[:, None, None]
        weights = None
        if eager:
            scores = queries @ keys.transpose(2, 3) * queries.shape[3] ** -0.5
            weights = scores.masked_fill(~visible, torch.finfo(scores.dtype).min).softmax(-1)
            context = self.attention_dropout(weights) @ values
            weights = weights * graph.mask[:, None, :, None]
        else:
            rate = self.attention_dropout.p if self.training else 0.0
            context = nn.functional.scaled_dot_product_attention(queries, keys, values, visible, rate)
        context = graph.pack(context.transpose(1, 2).flatten(2))
        nodes = self.attention_norm(nodes + self.dropout(self.output(context)))
        return self.feed_forward_norm(nodes + self.dropout(self.feed_forward(nodes))), weights


def middle_step(config: TextGtConfig) -> nn.Module:
    """Equation 5, and the dropout that the authors' code adds."""
    return nn.Sequential(nn.LayerNorm(config.hidden_size), nn.ReLU(), nn.Dropout(config.dropout))


class TextGtBlock(GradientCheckpointingLayer):
    """Equations 4 to 7, or the steps of a variant."""

    def __init__(self, config: TextGtConfig, plan: BlockPlan) -> None:
        super().__init__()
        builders = {"graph": GraphStep, "middle": middle_step, "transformer": TransformerStep}
        self.steps = nn.ModuleList(builders[step](config) for step in plan.steps)
        self.is_papers_block = config.block == "textgt"
        self.skip = plan.skip
        self.join = nn.Sequential(nn.ReLU(), nn.Dropout(config.dropout)) if config.block == "parallel" else None

    def forward(self, nodes: Tensor, edges: Tensor, graph: Graph, eager: bool) -> tuple[Tensor, ...]:
        """Returns the nodes, the edges, and under `eager` the attention weights of each Transformer step."""
        if not self.is_papers_block:
            return self.run_variant(nodes, edges, graph, eager)
        convolution, middle, transformer = self.steps
        states, edges = convolution(nodes, edges, graph)  # equation 4, (N, D)
        states = middle(states)  # equation 5
        states, weights = transformer(states, graph, eager)  # equation 6
        states = states + nodes  # equation 7
        return (states, edges) if weights is None else (states, edges, weights)

    def run_variant(self, nodes: Tensor, edges: Tensor, graph: Graph, eager: bool) -> tuple[Tensor, ...]:
        """Run an ablation or another construction: any steps, in a row or side by side."""
        outputs: list[Tensor] = []
        attentions = []
        for step in self.steps:
            states = outputs[-1] if outputs and self.join is None else nodes
            if isinstance(step, GraphStep):
                states, edges = step(states, edges, graph)
            elif isinstance(step, TransformerStep):
                states, weights = step(states, graph, eager)
                if weights is not None:
                    attentions.append(weights)
            else:
                states = step(states)
            outputs.append(states)
        states = outputs[-1] if self.join is None else self.join(sum(outputs))
        return states + nodes if self.skip else states, edges, *attentions


def build_blocks(config: TextGtConfig) -> nn.ModuleList:
    blocks = nn.ModuleList(TextGtBlock(config, plan) for plan in plan_blocks(config))
    graph_steps = [module for module in blocks.modules() if isinstance(module, GraphStep)]
    if graph_steps:
        graph_steps[-1].edge_mlp = None  # nothing would read its edges
    return blocks
