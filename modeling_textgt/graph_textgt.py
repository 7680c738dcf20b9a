"""The graph of subwords as a list of edges, the paper's three convolutions over it, and a user's own.

The paper writes each convolution over a batch x n x n x d tensor. A tree has n - 1 edges, so the same functions are
computed here edge by edge. Shapes: B examples, L tokens, N nodes in the whole batch, E edges, D hidden size.
"""

import re
from typing import NamedTuple

import torch
from torch import Tensor, nn

from .configuration_textgt import PAPER_CONVOLUTIONS, TextGtConfig


class Graph(NamedTuple):
    """Holds a batch's subwords as the N nodes of one graph with E edges. Special tokens and padding are not nodes.

    Every edge of the tree is there in both directions, and every node has an edge to itself.
    """

    mask: Tensor  # (B, L) bool: the tokens that are nodes
    places: Tensor  # (N,) each node's index among the B * L tokens
    sources: Tensor  # (E,) node indices
    targets: Tensor  # (E,)
    labels: Tensor  # (E,) each edge's row in the tensor of edge features

    def pack(self, states: Tensor) -> Tensor:
        """Turn (B, L, X) states of tokens into (N, X) states of nodes."""
        return states.flatten(0, 1).index_select(0, self.places)

    def unpack(self, nodes: Tensor) -> Tensor:
        """Turn (N, X) states of nodes into (B, L, X), with zeros off the graph."""
        flat = nodes.new_zeros(self.mask.numel(), nodes.shape[1]).index_copy(0, self.places, nodes)
        return flat.unflatten(0, self.mask.shape)

    def collect(self, messages: Tensor) -> Tensor:
        """Turn (E, ...) messages into the (N, ...) sums of those that arrive at each node."""
        return messages.new_zeros(self.places.shape[0], *messages.shape[1:]).index_add(0, self.targets, messages)


def build_graph(word_index: Tensor, head_index: Tensor, relation_ids: Tensor, self_loop: int) -> Graph:
    """Link two subwords, both ways, when their words are linked.

    The subwords of one word, and each subword with itself, are linked by the label `self_loop`. The cost is that of
    the edges, and of the tokens times the longest word.

    Args:
        word_index: (B, L) each subword's word, and -1 off the graph. A word's subwords are adjacent.
        head_index: (B, L) the head of that word, or -1.
        relation_ids: (B, L) the word's relation to its head.
    """
    mask = word_index >= 0
    places = mask.flatten().nonzero()[:, 0]
    cells = torch.arange(mask.numel(), device=mask.device).view(mask.shape)
    row_start = cells[:, :1].expand_as(mask).flatten()[places]  # makes the word numbers of different examples distinct
    words = word_index.flatten()[places] + row_start
    heads = head_index.flatten()[places]
    ones = torch.ones_like(words, dtype=torch.int32)  # MPS cannot add int64 by index
    sizes = ones.new_zeros(mask.numel()).index_add(0, words, ones).long()
    firsts = sizes.cumsum(0) - sizes  # each word's first node
    ranks = (cells[:1] < sizes.max()).nonzero()[:, 1]  # up to the longest word

    def to_subwords(linked_words: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
        """Pair node i with the `counts[i]` subwords of `linked_words[i]`."""
        nodes, rank = (ranks < counts[:, None]).nonzero().unbind(1)
        return nodes, firsts[linked_words[nodes]] + rank

    subwords, siblings = to_subwords(words, sizes[words])
    head_words = heads.clamp(min=0) + row_start
    dependents, governors = to_subwords(head_words, sizes[head_words] * (heads >= 0))
    relations = relation_ids.flatten()[places][dependents]
    return Graph(
        mask,
        places,
        sources=torch.cat([siblings, dependents, governors]),
        targets=torch.cat([subwords, governors, dependents]),
        labels=torch.cat([torch.full_like(subwords, self_loop), relations, relations]),
    )


def two_layer_mlp(size: int, dropout: float = 0.0) -> nn.Sequential:
    """Build a two-layer perceptron whose hidden layer is twice as wide as its input and output."""
    return nn.Sequential(nn.Linear(size, 2 * size), nn.ReLU(), nn.Dropout(dropout), nn.Linear(2 * size, size))


# Each convolution maps (N, D) nodes to (N, D). `edges` is the table of relations, or one state for each edge, and is
# projected before it is spread over the edges.


class TextGINConv(nn.Module):
    """A graph isomorphism (GIN) convolution: a perceptron over the sum of the neighbours and their edges."""

    def __init__(self, config: TextGtConfig) -> None:
        super().__init__()
        self.edge = None if config.conv == "gin_paper" else nn.Linear(config.edge_size, config.hidden_size)
        self.mlp = two_layer_mlp(config.hidden_size)

    def forward(self, nodes: Tensor, edges: Tensor, graph: Graph) -> Tensor:
        neighbours = nodes.index_select(0, graph.sources)
        if self.edge is None:
            return self.mlp(graph.collect(neighbours + edges.index_select(0, graph.labels)))  # equations 10 and 11
        messages = (neighbours + self.edge(edges).index_select(0, graph.labels)).relu()
        return self.mlp(nodes + graph.collect(messages))


class TextGCNConv(nn.Module):
    """A graph convolution (GCN) with edge features, normalised by the degrees of both ends of each edge."""

    def __init__(self, config: TextGtConfig) -> None:
        super().__init__()
        self.node = nn.Linear(config.hidden_size, config.hidden_size)
        self.edge = nn.Linear(config.edge_size, config.hidden_size)

    def forward(self, nodes: Tensor, edges: Tensor, graph: Graph) -> Tensor:
        messages = self.node(nodes).index_select(0, graph.sources) + self.edge(edges).index_select(0, graph.labels)
        degrees = graph.collect(torch.ones_like(graph.targets, dtype=torch.int32))
        scale = (degrees[graph.sources] * degrees[graph.targets]).to(messages.dtype).rsqrt()
        return graph.collect(messages.relu() * scale[:, None])


class GlorotLinear(nn.Linear):
    """A linear layer with Glorot's uniform initialisation and a bias of zero."""

    def reset_parameters(self) -> None:
        nn.init.xavier_uniform_(self.weight)
        if self.bias is not None:
            nn.init.zeros_(self.bias)


class TextGATConv(nn.Module):
    """Graph attention (GAT) over each node's neighbours, in which the edge adds to the score."""

    def __init__(self, config: TextGtConfig) -> None:
        super().__init__()
        size = config.hidden_size
        self.heads = config.gat_heads
        self.node = GlorotLinear(size, size, bias=False)
        self.edge = GlorotLinear(config.edge_size, size, bias=False)
        self.scorers = nn.Parameter(torch.empty(3, self.heads, size // self.heads))  # target, source, edge
        self.output = nn.Sequential(GlorotLinear(size, size), nn.LayerNorm(size), nn.ReLU(), nn.Dropout(config.dropout))

    def reset_parameters(self) -> None:
        bound = (6 / sum(self.scorers.shape[1:])) ** 0.5  # Glorot, for each of the three
        nn.init.uniform_(self.scorers, -bound, bound)

    def forward(self, nodes: Tensor, edges: Tensor, graph: Graph) -> Tensor:
        values = self.node(nodes).unflatten(1, (self.heads, -1))
        edges = self.edge(edges).unflatten(1, (self.heads, -1))
        as_target, as_source, as_edge = (
            (x * a).sum(-1) for x, a in zip((values, values, edges), self.scorers, strict=True)
        )
        scores = as_target[graph.targets] + as_source[graph.sources] + as_edge[graph.labels]
        scores = nn.functional.leaky_relu(scores, 0.2)  # (E, heads)

        # A softmax over each node's incoming edges.
        slots = graph.targets[:, None].expand_as(scores)
        highest = torch.full_like(as_target, -torch.inf).scatter_reduce(0, slots, scores.detach(), "amax")
        weights = (scores - highest[graph.targets]).exp()
        weights = weights / graph.collect(weights)[graph.targets]
        return self.output(graph.collect(weights[..., None] * values.index_select(0, graph.sources)).flatten(1))


CONVOLUTIONS: dict[str, type[nn.Module]] = {
    "gin": TextGINConv,
    "gin_paper": TextGINConv,
    "gcn": TextGCNConv,
    "gat": TextGATConv,
}


def register_convolution(name: str, convolution: type[nn.Module]) -> None:
    """Add a graph convolution, which the setting `conv` can then name. A checkpoint that uses it holds its code.

    Args:
        name: The value of `conv` that chooses it.
        convolution: A module class. It is built as `convolution(config)`. Its `forward(nodes, edges, graph)` takes the
            (N, `config.hidden_size`) states of the nodes, a table of edge features of width `config.edge_size`, and
            the `Graph`. `edges[graph.labels]` are the features of each edge. It returns the nodes' new states.

    Examples:
        >>> register_convolution("sage", SageConv)
        >>> model, processor = absc.from_backbone("google-bert/bert-base-uncased", model="textgt", conv="sage")
    """
    if not (isinstance(name, str) and re.fullmatch(r"[a-zA-Z][\w-]*", name)):
        raise ValueError(f"{name!r} is no name for a convolution. Use a letter, and then letters, digits, - or _.")
    if not (isinstance(convolution, type) and issubclass(convolution, nn.Module)):
        raise TypeError(f"{convolution!r} is no convolution. Give a subclass of torch.nn.Module, and not an instance.")
    # The same file may register a name again, as it does when it is reloaded.
    taken = CONVOLUTIONS.get(name, convolution)
    if name in PAPER_CONVOLUTIONS or taken.__module__ != convolution.__module__:
        raise ValueError(f"conv={name!r} is {taken.__module__}.{taken.__name__} already. Choose another name.")
    CONVOLUTIONS[name] = convolution


def find_convolution(name: str) -> type[nn.Module]:
    """Return the class that a value of `conv` stands for."""
    if name not in CONVOLUTIONS:
        raise ValueError(
            f"conv={name!r} is not valid. Use one of {', '.join(CONVOLUTIONS)}. For a convolution of your own, first "
            "import the module that registers it, as `absc train --code MODULE` does, or load its checkpoint with "
            "trust_remote_code=True."
        )
    return CONVOLUTIONS[name]
