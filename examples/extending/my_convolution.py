"""A graph convolution of one's own for TextGT."""

import torch
from torch import nn

from modeling_textgt import register_convolution


class MeanConv(nn.Module):
    """Joins each node with the mean of its neighbours and their edges, much as GraphSAGE does."""

    def __init__(self, config):
        super().__init__()
        self.edge = nn.Linear(config.edge_size, config.hidden_size)
        self.output = nn.Linear(2 * config.hidden_size, config.hidden_size)

    def forward(self, nodes, edges, graph):
        messages = nodes[graph.sources] + self.edge(edges)[graph.labels]  # one row for each edge
        degrees = graph.collect(torch.ones_like(messages[:, :1]))
        return self.output(torch.cat([nodes, graph.collect(messages) / degrees], 1))


register_convolution("mean", MeanConv)
