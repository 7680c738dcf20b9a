"""Float32 prediction through the fastest matrix product that the CPU has.

PyTorch multiplies float32 matrices with MKL, which leaves AVX-512 unused on AMD's processors. oneDNN uses it, and gives
the same values within rounding. The layers stay plain `nn.Linear`, so adapters, hooks and quantisers find them as ever.

Each model package has its own copy of this file, because packages that ship in a checkpoint cannot import each other.
"""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

P = ParamSpec("P")
T = TypeVar("T")

MIN_MULTIPLICATIONS = 2**24  # a smaller product gains less than it costs to set oneDNN up for its shape


def onednn_linear(input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """The operator that `torch.compile` uses. Through `to_mkldnn`, the public way, copies cost a tenth of the time."""
    return torch.ops.mkldnn._linear_pointwise(input, weight, bias, "none", [], "")


@cache
def onednn_is_faster() -> bool:
    capabilities: Any = getattr(torch.cpu, "get_capabilities", dict)()  # an older torch cannot tell
    if "AMD" not in capabilities.get("cpu_name", "") or torch.backends.cpu.get_cpu_capability() != "AVX512":
        return False
    one = torch.ones(1, 1, dtype=torch.float32, device="cpu")
    try:  # the operator is private, and a checkpoint must outlive it
        onednn_linear(one, one, None)
    except (AttributeError, RuntimeError):
        return False
    return True


def is_plain_float32(tensor: Tensor) -> bool:
    """A subclass, such as a quantised or a sharded weight, has a product of its own."""
    if type(tensor) not in (Tensor, nn.Parameter) or tensor.layout != torch.strided or tensor.is_nested:
        return False
    return tensor.is_cpu and tensor.dtype == torch.float32 and tensor.is_contiguous()


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """As `nn.functional.linear`, for use without gradients."""
    is_large = input.dim() >= weight.dim() == 2 and input.numel() * weight.shape[0] >= MIN_MULTIPLICATIONS
    is_wanted = is_large and torch.backends.mkldnn.enabled
    if is_wanted and all(is_plain_float32(tensor) for tensor in (input, weight, bias) if tensor is not None):
        return onednn_linear(input, weight, bias)
    return nn.functional.linear(input, weight, bias)


class OneDnnProducts(TorchFunctionMode):
    """Sends this thread's linear layers to `linear`."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        chosen = linear if function is nn.functional.linear else function
        return chosen(*args, **kwargs or {})


def with_fastest_products(method: Callable[P, T]) -> Callable[P, T]:
    """Training, autocast, compilation and export keep PyTorch's own products."""

    @wraps(method)
    def wrapped(*args: P.args, **kwargs: P.kwargs) -> T:
        is_recorded = torch.compiler.is_compiling() or torch.jit.is_tracing() or torch.is_grad_enabled()
        if is_recorded or torch.is_autocast_enabled("cpu") or not onednn_is_faster():
            return method(*args, **kwargs)
        with OneDnnProducts():
            return method(*args, **kwargs)

    return wrapped
