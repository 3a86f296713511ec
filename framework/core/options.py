"""Constructors as schemas: a component's options are its keyword-only arguments."""

import dataclasses
import inspect
import re
import typing
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from functools import cache
from typing import Annotated, Any, Protocol, runtime_checkable

from annotated_types import Ge, Gt, Le, Lt

from framework.core.errors import ConfigError

Count = Annotated[int, Gt(0)]
Natural = Annotated[int, Ge(0)]
Positive = Annotated[float, Gt(0)]
NonNegative = Annotated[float, Ge(0)]
Rate = Annotated[float, Ge(0), Lt(1)]
Share = Annotated[float, Gt(0), Le(1)]

REQUIRED: Any = inspect.Parameter.empty


class Effect(Enum):
    """What an option changes, as in `Annotated[Count, Effect.TRAINING]`. One that says nothing may change anything."""

    LOCATION = "says where files are, whose content counts instead"
    TRAINING = "acts on prepared data, and leaves it as it is"
    VIEW = "changes what a model is shown, but not which rows it is judged on"
    INCIDENTAL = "changes how a run is carried out, but not what it is a run of"
    SCORING = "changes what a score measures, so runs that differ in it are ranked apart"


@dataclass(frozen=True)
class Option:
    """One keyword-only argument of a constructor."""

    name: str
    annotation: Any
    default: Any
    doc: str


@cache
def options_of(component: type) -> dict[str, Option]:
    """Read the options from the signature, and their docs from the `Options:` sections of the class."""
    constructor = inspect.getattr_static(component, "__init__")
    generated = dataclasses.is_dataclass(component) and constructor.__code__.co_filename == "<string>"
    hints = typing.get_type_hints(component if generated else constructor, include_extras=True)
    docs = {name: doc for base in reversed(component.__mro__) for name, doc in _option_docs(base).items()}
    return {
        name: Option(name, hints.get(name, Any), parameter.default, docs.get(name, ""))
        for name, parameter in inspect.signature(constructor).parameters.items()
        if parameter.kind is parameter.KEYWORD_ONLY
    }


@runtime_checkable
class Completing(Protocol):
    """A component that settles some options when a new run is planned."""

    def complete_options(self, options: dict[str, Any]) -> dict[str, Any]:
        """A class method. A stored config does not pass through it."""


@runtime_checkable
class Idling(Protocol):
    """A component of which some options have no effect beside others."""

    def idle_options(self, options: Mapping[str, Any]) -> dict[str, str]:
        """A class method that gives each of those with the reason."""


def options_with(component: type, *effects: Effect) -> frozenset[str]:
    """The options that declare any of these effects, in a class or in one that it extends."""
    declared = (
        option for base in component.__mro__[:-1] if "__init__" in vars(base) for option in options_of(base).values()
    )
    return frozenset(
        option.name for option in declared if any(e in typing.get_args(option.annotation) for e in effects)
    )


def summary_of(component: type) -> str:
    """The first paragraph of a component's docstring."""
    return " ".join(inspect.cleandoc(component.__doc__ or "").split("\n\n")[0].split())


def _option_docs(component: type) -> dict[str, str]:
    _, _, section = inspect.cleandoc(component.__dict__.get("__doc__") or "").partition("Options:\n")
    entries = re.findall(r"^ {4}(\w+): (.*(?:\n {8}.*)*)", section, re.MULTILINE)
    return {name: " ".join(doc.split()) for name, doc in entries}


def check_value(key: str, annotation: Any, value: Any) -> Any:
    """Return the value as its annotation wants it, or raise an error that names the key."""
    from pydantic import ValidationError

    adapter = _adapter(annotation)
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        problems = error.errors()
    # A column or a label called 1 arrives as a number. In `{1: 5}` the value may be meant as one.
    keyed = {str(name): item for name, item in value.items()} if isinstance(value, dict) else value
    for form in (keyed, _numbers_as_text(value)):
        with suppress(ValidationError):
            return adapter.validate_python(form)
    wanted = dict.fromkeys(problem["msg"].removeprefix("Input should be ") for problem in problems)
    raise ConfigError(f"{key}: found {value!r}, but it should be {' or '.join(wanted)}.")


@cache
def _adapter(annotation: Any) -> Any:
    from pydantic import ConfigDict, TypeAdapter

    config = ConfigDict(strict=True, arbitrary_types_allowed=True, allow_inf_nan=False)
    return TypeAdapter(annotation, config=config)


def _numbers_as_text(value: Any) -> Any:
    if isinstance(value, list):
        return [_numbers_as_text(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _numbers_as_text(item) for key, item in value.items()}
    return str(value) if type(value) in (int, float) else value
