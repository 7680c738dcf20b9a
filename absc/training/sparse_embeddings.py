"""Applies AdamW to only those rows of the word embeddings that training has used.

The table is a third of roberta-base and most of a multilingual model, and a data set uses few of its rows. In a row
that has never had a gradient both moments are zero, so AdamW does no more than decay it. The weights and the
optimizer's state are those of plain AdamW, and either can resume the other's run.
"""

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

MOMENTS = ("exp_avg", "exp_avg_sq")


class UsedRowsUpdate:
    """Updates the table just before AdamW's step. It consumes the sparse gradient, so that AdamW skips the table."""

    def __init__(self, table: Tensor) -> None:
        self.table = table
        self.used: Tensor | None = None  # (rows,) bool

    @torch.no_grad()
    def __call__(self, optimizer: torch.optim.Optimizer, *_: object) -> None:
        table = self.table
        state = optimizer.state[table]
        if table.grad is None:
            return
        gradient = table.grad.coalesce()
        table.grad = None
        if not state:
            state.update(step=torch.tensor(0.0), **{name: torch.zeros_like(table) for name in MOMENTS})
        if self.used is None:  # a resumed run has moments already
            self.used = state["exp_avg"].any(1) | state["exp_avg_sq"].any(1)
        [touched] = gradient.indices()
        self.used[touched] = True
        rows = self.used.nonzero()[:, 0]

        full_tensors = [table, *(state[name] for name in MOMENTS)]
        used_parts = [full.index_select(0, rows) for full in full_tensors]
        weights, first_moments, second_moments = used_parts
        gradients = torch.zeros_like(weights).index_copy_(0, torch.searchsorted(rows, touched), gradient.values())
        [group] = (group for group in optimizer.param_groups if any(member is table for member in group["params"]))
        adamw(
            params=[weights],
            grads=[gradients],
            exp_avgs=[first_moments],
            exp_avg_sqs=[second_moments],
            max_exp_avg_sqs=[],
            state_steps=[state["step"]],
            beta1=group["betas"][0],
            beta2=group["betas"][1],
            **{name: group[name] for name in ("lr", "weight_decay", "eps", "amsgrad", "maximize", "fused")},
        )
        table.mul_(1 - group["lr"] * group["weight_decay"])
        for full, part in zip(full_tensors, used_parts, strict=True):
            full.index_copy_(0, rows, part)


def update_used_rows(embeddings: nn.Embedding, optimizer: torch.optim.AdamW) -> None:
    """Give the embeddings sparse gradients, and have the optimizer update only their used rows."""
    embeddings.sparse = True
    optimizer.register_step_pre_hook(UsedRowsUpdate(embeddings.weight))


def clip_gradients(model: nn.Module, max_norm: float) -> Tensor:
    """Clip gradients as `torch.nn.utils.clip_grad_norm_` does, but accept sparse ones too."""
    gradients = []
    for parameter in model.parameters():
        if parameter.grad is not None and parameter.grad.is_sparse:
            parameter.grad = parameter.grad.coalesce()
            gradients.append(parameter.grad.values())
        elif parameter.grad is not None:
            gradients.append(parameter.grad)
    norm = nn.utils.get_total_norm(gradients)
    scale = max_norm / (norm + 1e-6)
    if scale < 1:
        for gradient in gradients:
            gradient.mul_(scale)
    return norm
