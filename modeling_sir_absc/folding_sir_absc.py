"""[g]'s scores and contexts, without projecting the tokens that it reads. It only makes equation 2 faster.

These keys and values serve only [g]. So the key projection moves to its few queries, q (W x) = (q W) x, and the value
projection to after the weighted sum. Shapes are as in `attention_sir_absc.py`.
"""

import torch
from torch import Tensor, nn


def can_fold(linear: nn.Module) -> bool:
    """Whether a layer is no more than its weight and bias: no LoRA adapter, quantisation, offloading or hook."""
    hooked = linear._forward_hooks or linear._forward_pre_hooks or hasattr(linear, "_hf_hook")
    if type(linear) is not nn.Linear or hooked:
        return False
    return torch.compiler.is_exporting() or type(linear.weight) is nn.Parameter


def by_head(vectors: Tensor, matrices: Tensor) -> Tensor:
    """(A, R, C, H, X) times each head's matrix (H, X, Y) -> (A, R, C, H, Y)."""
    products = vectors.flatten(0, 2).transpose(0, 1) @ matrices
    return products.transpose(0, 1).unflatten(0, vectors.shape[:3])


def folded_scores(key: nn.Linear, heads: tuple[int, int], queries: Tensor, sources: Tensor) -> Tensor:
    """(A, R, C, H, d) queries and (A, M, D) tokens -> (A, R, C, H, M)."""
    folded = by_head(queries, key.weight.unflatten(0, heads))  # (A, R, C, H, D)
    # The key's bias would add the same to every score, which softmax ignores.
    return (folded.flatten(1, 3) @ sources.transpose(1, 2)).unflatten(1, queries.shape[1:4])


def folded_contexts(value: nn.Linear, heads: tuple[int, int], weights: Tensor, sources: Tensor) -> Tensor:
    """(A, R, C, H, M) weights and (A, M, D) tokens -> (A, R, C, H, d). `heads` is (H, d)."""
    sums = (weights.flatten(1, 3) @ sources).unflatten(1, weights.shape[1:4])  # (A, R, C, H, D)
    contexts = by_head(sums, value.weight.unflatten(0, heads).transpose(1, 2))
    return contexts + weights.sum(-1, keepdim=True) * value.bias.view(heads)  # dropout moves the sum off 1
