"""SIR-ABSC with a mask of one's own for [g]."""

import torch

from modeling_sir_absc import SirAbscForSequenceClassification


class TreeOrWindowSir(SirAbscForSequenceClassification):
    """In layer n, from 0, [g] reads the words within n hops of the aspect, and always the two on either side."""

    def forward(self, **inputs):
        hops = inputs["distances"][:, None]  # (batch, 1, tokens), and -1 outside the text
        steps = inputs["surface_distances"][:, None]
        layers = torch.arange(self.config.num_hidden_layers, device=hops.device)[:, None]  # (layers, 1)
        g_mask = (hops >= 0) & ((hops <= layers) | (steps <= 2))  # (batch, layers, tokens)
        return super().forward(**inputs, g_mask=g_mask)
