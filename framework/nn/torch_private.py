"""The private names of torch that seqlab cannot do without. A test fails if a release of torch moves one."""

import ctypes
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.fx import Graph
from torch.nn.modules import module as _modules

sigmoid_slope = torch.ops.aten.sigmoid_backward  # (factor, s) -> factor * s * (1 - s)
tanh_slope = torch.ops.aten.tanh_backward  # (factor, t) -> factor * (1 - t * t)
layer_norm_backward = torch.ops.aten.native_layer_norm_backward
multiply_each, lerp_each, subtract_each = torch._foreach_mul_, torch._foreach_lerp_, torch._foreach_sub_  # In place.
NormWithStatistics = nn.modules.batchnorm._NormBase  # Batch and instance normalization, of any rank.


def has_hooks(module: nn.Module) -> bool:
    """Whether calling a module runs more than its `forward`: a hook, or a compiled form."""
    forward = module._forward_hooks or module._forward_pre_hooks
    return bool(forward or module._backward_hooks or module._backward_pre_hooks or module._compiled_call_impl)


def has_global_hooks() -> bool:
    """Whether a hook is set on all modules at once, as profilers do."""
    forward = _modules._global_forward_hooks or _modules._global_forward_pre_hooks
    return bool(forward or _modules._global_backward_hooks or _modules._global_backward_pre_hooks)


def has_plain_parameters(module: nn.Module) -> bool:
    """Whether none of a module's own parameters is of a tensor subclass, as quantized and sharded ones are."""
    return all(p is None or type(p) in (nn.Parameter, Tensor) for p in module._parameters.values())


def is_transformed() -> bool:
    """Whether this runs under `torch.func`, such as `vmap` or `jacrev`."""
    return torch._C._are_functorch_transforms_active()


def scan(step: Callable[..., list[Tensor]], module: nn.Module, state: list[Tensor], inputs: list[Tensor]) -> Any:
    """A loop over the first dimension of the inputs, which `torch.export` keeps as one.

    `step` takes the state and one item of each input, and gives the next state and an output. Besides those it may
    use the tensors of `module`. The result is the last state, and then all outputs.
    """
    from torch._higher_order_ops.scan import scan_op
    from torch.nn.utils.stateless import _reparametrize_module

    own = dict([*module.named_parameters(), *module.named_buffers()])

    def body(*tensors: Tensor) -> list[Tensor]:
        passed = len(state) + len(inputs)
        with _reparametrize_module(module, dict(zip(own, tensors[passed:], strict=True))):
            return step(list(tensors[: len(state)]), list(tensors[len(state) : passed]))

    return scan_op(body, state, inputs, tuple(own.values()))


def compile_with_rewrite(function: Callable[..., Any], rewrite: Callable[[Graph], None], version: str) -> Any:
    """`torch.compile`, which first gives `rewrite` the forward graph and the backward one.

    Compiled code is kept on disk, and is used again for the same `version`.
    """
    from torch._inductor.custom_graph_pass import CustomGraphPass
    from torch._inductor.pattern_matcher import stable_topological_sort

    class Rewrite(CustomGraphPass):
        def __call__(self, graph: Graph) -> None:
            rewrite(graph)
            stable_topological_sort(graph)
            graph.eliminate_dead_code()

        def uuid(self) -> str:
            return version

    options: Any = {"post_grad_custom_pre_pass": Rewrite()}
    return torch.compile(function, options=options)


def is_autocasting() -> bool:
    """Whether autocast is on for any kind of device."""
    return torch._C._is_any_autocast_enabled()


def onednn_linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`F.linear` of a matrix by oneDNN, without a gradient. It is slow unless the weight has no gaps in memory."""
    weight = weight if weight.T.is_contiguous() else weight.contiguous()
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


def cpu_has_bfloat16() -> bool:
    """Whether the processor multiplies bfloat16 natively."""
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


def let_mkl_choose_threads() -> None:
    """Let MKL use fewer threads than it may, as it does when torch starts. Not every build of torch exposes it."""
    if set_dynamic := getattr(ctypes.CDLL(torch._C.__file__), "MKL_Set_Dynamic", None):
        set_dynamic(1)
