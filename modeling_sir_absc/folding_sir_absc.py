"""Computes [g]'s scores and contexts without projecting the tokens that it reads. It only makes equation 2 faster.

These keys and values serve only [g]. So the key projection moves to its few queries, q (W x) = (q W) x, and the value
projection to after the weighted sum. Shapes are as in `attention_sir_absc.py`.
"""

import torch
from torch import Tensor, nn


def can_fold(linear: nn.Module) -> bool:
    """Return whether a layer is only its weight and bias, with no LoRA adapter, quantisation, offloading or hook."""
    hooked = linear._forward_hooks or linear._forward_pre_hooks or hasattr(linear, "_hf_hook")
    if type(linear) is not nn.Linear or hooked:
        return False
    return torch.compiler.is_exporting() or type(linear.weight) is nn.Parameter


def folded_scores(key: nn.Linear, heads: tuple[int, int], queries: Tensor, sources: Tensor) -> Tensor:
    """Return the (A, R, C, H, M) scores of (A, R, C, H, d) queries with (A, M, D) tokens."""
    queries = queries.permute(3, 1, 2, 0, 4)  # (H, R, C, A, d), in which order the folded queries need no copy
    folded = (queries.flatten(1, 3) @ key.weight.unflatten(0, heads)).unflatten(1, queries.shape[1:4])
    # The key's bias would add the same to every score, which softmax ignores.
    scores = sources @ folded.flatten(0, 2).permute(1, 2, 0)  # (A, M, H * R * C)
    return scores.unflatten(2, queries.shape[:3]).permute(0, 3, 4, 2, 1)


def folded_contexts(value: nn.Linear, heads: tuple[int, int], weights: Tensor, sources: Tensor) -> Tensor:
    """Return the (A, R, C, H, d) contexts from (A, R, C, H, M) weights and (A, M, D) tokens. `heads` is (H, d)."""
    sums = (weights.flatten(1, 3) @ sources).unflatten(1, weights.shape[1:4])  # (A, R, C, H, D)
    by_head = sums.flatten(0, 2).transpose(0, 1) @ value.weight.unflatten(0, heads).mT
    contexts = by_head.transpose(0, 1).unflatten(0, weights.shape[:3])
    return contexts + weights.sum(-1, keepdim=True) * value.bias.view(heads)  # dropout moves the sum off 1
