"""A device that needs no hardware. Its tensors compute on the CPU, but claim to be elsewhere and act like it.

Like a GPU it refuses to mix its tensors with the CPU's, and to give them to NumPy. Like Apple's it has no float64.
"""

from contextlib import contextmanager

import torch
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map

DEVICE = torch.device("meta")  # The one other device that a CPU build of torch lets a tensor claim.
_ATEN = torch.ops.aten
_TAKES_CPU_INDICES = (
    _ATEN.index.Tensor,
    _ATEN.index_put.default,
    _ATEN.index_put_.default,
    _ATEN._index_put_impl_.default,
)


class Elsewhere(torch.Tensor):
    @staticmethod
    def __new__(cls, values):
        if values.dtype == torch.float64:
            raise TypeError("The pretend device has no float64.")
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset(), "dtype": values.dtype}
        tensor = torch.Tensor._make_wrapper_subclass(cls, values.shape, device=DEVICE, **layout)
        tensor.held = values
        return tensor

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __repr__(self):
        return f"Elsewhere({self.held})"

    def tolist(self):
        return self.held.tolist()

    @classmethod
    def __torch_dispatch__(cls, operation, types, arguments=(), options=None):
        return _run(operation, arguments, dict(options or {}))


def _run(operation, arguments, options):
    tensors = [leaf for leaf in tree_leaves((arguments, options)) if isinstance(leaf, torch.Tensor)]
    there = any(isinstance(tensor, Elsewhere) for tensor in tensors)
    target = options.get("device")
    if not (there or target == DEVICE):
        return operation(*arguments, **options)
    indices = (
        tree_leaves(arguments[1]) if operation in _TAKES_CPU_INDICES and isinstance(arguments[0], Elsewhere) else []
    )
    strays = [t for t in tensors if not isinstance(t, Elsewhere) and t.ndim and not any(t is i for i in indices)]
    if there and strays and operation is not _ATEN.copy_.default:
        raise RuntimeError(f"{operation} got tensors on the pretend device and on the CPU.")
    inner = tree_map(lambda leaf: leaf.held if isinstance(leaf, Elsewhere) else leaf, (arguments, options))
    result = operation(*inner[0], **inner[1] | ({"device": torch.device("cpu")} if target else {}))
    if target and target != DEVICE:
        return result
    if operation is _ATEN.copy_.default:
        return arguments[0]
    wrapped = tree_map(lambda leaf: Elsewhere(leaf) if isinstance(leaf, torch.Tensor) else leaf, result)
    return return_and_correct_aliasing(operation, arguments, options, wrapped) if there else wrapped


class _Creation(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        return _run(operation, arguments, dict(options or {}))


class _Literals(torch.overrides.TorchFunctionMode):
    """Tensors made from Python's numbers are filled past the dispatcher."""

    def __torch_function__(self, function, types, arguments=(), options=None):
        options = dict(options or {})
        if function is torch.Tensor.new_tensor and isinstance(arguments[0], Elsewhere):
            return Elsewhere(arguments[0].held.new_tensor(*arguments[1:], **options))
        if function in (torch.tensor, torch.as_tensor) and options.get("device") == DEVICE:
            return function(*arguments, **options | {"device": None}).to(DEVICE)
        if function in (torch.Tensor.__getitem__, torch.Tensor.__setitem__) and isinstance(arguments[0], Elsewhere):
            index = arguments[1] if isinstance(arguments[1], tuple) else (arguments[1],)
            index = tuple(torch.tensor(part, dtype=torch.long) if isinstance(part, list) else part for part in index)
            values = [
                torch.tensor(v, dtype=arguments[0].dtype) if isinstance(v, int | float) else v for v in arguments[2:]
            ]
            arguments = (arguments[0], index, *values)
        return function(*arguments, **options)


@contextmanager
def pretending():
    """Inside, `.to(DEVICE)` and `device=DEVICE` give tensors on the pretend device."""
    with _Creation(), _Literals():
        yield


def moved(model):
    """A model on the pretend device, with tied weights still tied."""
    twins = {}
    for module in model.modules():
        for name, tensor in [*module.named_parameters(recurse=False), *module.named_buffers(recurse=False)]:
            twin = Elsewhere(tensor.detach().clone())
            is_parameter = isinstance(tensor, torch.nn.Parameter)
            made = torch.nn.Parameter(twin, tensor.requires_grad) if is_parameter else twin
            setattr(module, name, twins.setdefault(tensor, made))
    return model
