"""How a fast path takes the place of a plain definition, and when it may.

A definition is marked `@has_fast_path`, and says nothing more about speed. A function in `fast/` is marked
`@fast_path(definition)`, takes the same arguments, and returns `NotImplemented` wherever it does not apply. It must
ask `Exactly` about every module whose code it skips.
"""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, Generic, TypeGuard, TypeVar, cast

import torch
from torch import nn

from framework.core.registry import is_built_in
from framework.nn import torch_private

Function = TypeVar("Function", bound=Callable[..., Any])
Module = TypeVar("Module", bound=nn.Module)


def set_fast(model: Module, fast: bool) -> Module:
    """Allow or forbid all fast paths in a model."""
    for module in model.modules():
        vars(module)["_plain_only"] = not fast
    return model


@contextmanager
def plain_only(model: nn.Module) -> Iterator[None]:
    """Forbid all fast paths for a while. cuDNN, for one, gives no gradient outside training."""
    before = [(module, vars(module).get("_plain_only", False)) for module in model.modules()]
    set_fast(model, False)
    try:
        yield
    finally:
        for module, plain in before:
            vars(module)["_plain_only"] = plain


def compile_steps(cell: nn.Module) -> None:
    """Have a cell's loop over time run through `torch.compile`."""
    vars(cell)["_compiled"] = True


def is_compiled(cell: nn.Module) -> bool:
    """Whether `compile_steps` was asked for."""
    return "_compiled" in vars(cell)


def fast_allowed(module: nn.Module, compilable: bool = False) -> bool:
    """Not with `fast=false`, and not where a tool is reading the model: export, tracing, `torch.func`, profilers."""
    if module.__dict__.get("_plain_only"):
        return False
    if torch.compiler.is_compiling():
        return compilable and not torch.compiler.is_exporting()
    return not (torch.jit.is_tracing() or torch_private.is_transformed() or torch_private.has_global_hooks())


def has_fast_path(definition: Function) -> Function:
    """Mark a method of a module as the plain definition of something that `fast/` may do more quickly."""
    paths: list[tuple[Callable[..., Any], bool]] = []
    onnx_forms: list[Callable[..., Any]] = []

    @wraps(definition)
    def dispatch(module: nn.Module, *arguments: Any, **options: Any) -> Any:
        for path, compilable in paths:
            if fast_allowed(module, compilable):
                result = path(module, *arguments, **options)
                if result is not NotImplemented:
                    return result
        for form in onnx_forms if onnx_forms and torch.onnx.is_in_onnx_export() else ():
            if (result := form(module, *arguments, **options)) is not NotImplemented:
                return result
        return definition(module, *arguments, **options)

    vars(dispatch).update(fast_paths=paths, onnx_forms=onnx_forms)
    return cast(Function, dispatch)


def fast_path(definition: Any, compilable: bool = False) -> Callable[[Function], Function]:
    """Offer a function in place of a definition. Only a `compilable` one is offered to `torch.compile`."""

    def add(path: Function) -> Function:
        definition.fast_paths.append((path, compilable))
        return path

    return add


def onnx_form(definition: Any) -> Callable[[Function], Function]:
    """Offer a function in place of a definition while it is exported, such as a loop that tracing would unroll."""

    def add(form: Function) -> Function:
        definition.onnx_forms.append(form)
        return form

    return add


class Exactly(Generic[Module]):
    """A test of whether a module is one of these very classes, and does only what the class says.

    A subclass fails it, and so does a module with a hook, a parametrization, a quantized weight or a patched method.
    """

    def __init__(self, *classes: type[Module]) -> None:
        self._methods = {kind: _own_methods(kind) for kind in classes}

    def __call__(self, module: object) -> TypeGuard[Module]:
        kind = type(module)
        if not isinstance(module, nn.Module) or kind not in self._methods or torch_private.has_hooks(module):
            return False
        for name, method in self._methods[kind]:
            if name in module.__dict__ or getattr(kind, name) is not method:
                return False
        return torch_private.has_plain_parameters(module) or torch.compiler.is_exporting()  # There they are fakes.


def _own_methods(kind: type) -> list[tuple[str, Any]]:
    functions = inspect.getmembers_static(kind, inspect.isfunction)
    return [(name, method) for name, method in functions if name == "forward" or not hasattr(nn.Module, name)]


def all_built_in(model: nn.Module) -> bool:
    """Whether no code of a user's runs anywhere in a model."""
    return all(
        (is_built_in(type(module)) or type(module).__module__.startswith("torch.nn.modules."))
        and not torch_private.has_hooks(module)
        and not any(callable(value) for value in vars(module).values())  # A patched method, or an observer.
        for module in model.modules()
    )


is_plain_linear = Exactly(nn.Linear)
