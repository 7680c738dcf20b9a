"""A RoBERTa layer with SIR-ABSC's attention, over packed tokens. Shapes are as in `attention_sir_absc.py`."""

import torch
from torch import Tensor, nn
from transformers.models.roberta.modeling_roberta import RobertaLayer

from .attention_sir_absc import SirAbscSelfAttention
from .configuration_sir_absc import SirAbscConfig
from .dropout_sir_absc import CheapDropout
from .scope_sir_absc import Scope


def autocast_once(states: Tensor) -> Tensor:
    """Cast the states to autocast's type. Autocast itself would make a copy for each linear layer that reads them."""
    device = states.device.type
    # torch 2.11 cannot compile is_autocast_available.
    has_autocast = torch.compiler.is_compiling() or torch.amp.is_autocast_available(device)
    if has_autocast and torch.is_autocast_enabled(device):
        return states.to(torch.get_autocast_dtype(device))
    return states


class InPlaceGelu(nn.GELU):
    """Overwrites its input when no gradient is recorded, which saves allocating a layer's largest tensor twice."""

    def forward(self, values: Tensor) -> Tensor:
        is_recorded = torch.is_grad_enabled() or torch.compiler.is_compiling()
        return super().forward(values) if is_recorded else torch.ops.aten.gelu_(values)


class SirAbscLayer(RobertaLayer):
    def __init__(self, config: SirAbscConfig, layer_idx: int) -> None:
        super().__init__(config, layer_idx=layer_idx)
        self.attention.self = SirAbscSelfAttention(config, layer_idx)
        if config.hidden_act == "gelu":
            self.intermediate.intermediate_act_fn = InPlaceGelu()
        for part in (self.attention.output, self.output):
            part.dropout = CheapDropout(config.hidden_dropout_prob)

    def forward(self, states: Tensor, paths: Tensor | None, scope: Scope) -> tuple[Tensor | None, ...]:
        """Return the new (N, D) states, then the fields of `Weights`. A token that is not updated keeps its state."""
        rows = None if scope.updated is None else scope.updated.pack(scope.tokens.rows)
        inputs = states if rows is None else states.index_select(0, rows)
        sources = autocast_once(states)
        context, weights = self.attention.self(sources if rows is None else inputs, sources, paths, scope)
        outputs = self.finish(context, inputs)
        return outputs if rows is None else states.index_copy(0, rows, outputs.to(states.dtype)), *weights

    def finish(self, context: Tensor, inputs: Tensor) -> Tensor:
        return self.feed_forward_chunk(self.attention.output(context, inputs))
