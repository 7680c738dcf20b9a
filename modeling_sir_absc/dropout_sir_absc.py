"""Dropout that is cheap on a CPU, where PyTorch's own spends most of its time drawing a double for each value."""

import torch
from torch import Tensor, nn

LEVELS = 2**16


class CheapDropout(nn.Dropout):
    """Draws 16 bits for each value, four at a time. So the rate is rounded to a multiple of 1/65,536."""

    def forward(self, values: Tensor) -> Tensor:
        dropped = round(self.p * LEVELS)
        if not (self.training and values.is_cpu and 0 < dropped < LEVELS) or torch.compiler.is_compiling():
            return super().forward(values)
        count = values.numel()
        bits = torch.empty((count + 3) // 4, dtype=torch.int64).random_(-(2**63), None).view(torch.int16)[:count]
        scales = torch.ge(bits, dropped - LEVELS // 2, out=values.new_empty(count))
        return values * scales.mul_(LEVELS / (LEVELS - dropped)).view(values.shape)
