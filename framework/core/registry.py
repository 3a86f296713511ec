"""Components by kind and name, and building them from config."""

import inspect
import typing
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from framework.core.errors import ConfigError, OptionError, suggest
from framework.core.options import REQUIRED, Option, check_value, options_of

T = TypeVar("T")
Class = TypeVar("Class", bound=type)

KINDS = (
    *("data", "task", "tokenizer", "embedding", "cell", "score"),
    *("encoder", "decoder", "head", "optimizer", "schedule"),
)

_components: dict[str, dict[str, type]] = defaultdict(dict)


def register(kind: str, name: str) -> Callable[[Class], Class]:
    """Make a class available to configs as `<kind>=<name>`."""
    if kind not in KINDS:
        raise ConfigError(f'register: there is no kind of component "{kind}". {suggest(kind, KINDS)}')

    def add(component: Class) -> Class:
        taken = _components[kind].get(name)
        # A notebook cell that runs twice defines the same class again.
        if taken and (taken.__module__, taken.__name__) != (component.__module__, component.__name__):
            raise ConfigError(f'The {kind} "{name}" is already registered by {taken.__module__}. Rename one.')
        if any(p.kind is p.VAR_KEYWORD for p in inspect.signature(component).parameters.values()):
            raise ConfigError(f'The {kind} "{name}" needs a constructor that names its options, without **kwargs.')
        _components[kind][name] = component
        return component

    return add


def components(kind: str) -> dict[str, type]:
    """The registered components of one kind."""
    return dict(sorted(_components[kind].items()))


def lookup(kind: str, name: str, key: str = "") -> type:
    """The class behind a name."""
    if name not in _components[kind]:
        raise ConfigError(
            f'{key or kind}: there is no {kind} "{name}". {suggest(name, components(kind))} '
            "If it comes from a plug-in, name its file with --plugins."
        )
    return _components[kind][name]


def slot_kind(option: Option) -> str | None:
    """The kind of component that an option holds, if its type is `Part[...]` or `Part[...] | None`."""
    for candidate in (option.annotation, *typing.get_args(option.annotation)):
        if typing.get_origin(candidate) is Part:
            return str(typing.get_args(candidate)[0].kind)
    return None


def no_such_option(key: str, kind: str, name: str, option: str) -> str:
    """The message for an option that a component lacks."""
    known = options_of(lookup(kind, name, key))
    return f'{key}.{option}: no such option of {kind} "{name}". {suggest(option, known)}'


@dataclass(frozen=True)
class Part(Generic[T]):
    """A component whose options are chosen. Its parent calls it with the widths to build it."""

    kind: str
    name: str
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    key: str = field(default="", compare=False)

    @classmethod
    def from_config(cls, kind: str, config: Any, key: str = "") -> "Part[Any]":
        """Check `{name: ..., option: ...}` against the constructor, and fill in the defaults."""
        key = key or kind
        given = {"name": config} if isinstance(config, str) else config
        if not isinstance(given, Mapping) or not isinstance(given.get("name"), str):
            raise ConfigError(f"{key}: found {config!r}, but it should name a {kind}.")
        name = given["name"]
        schema = options_of(lookup(kind, name, key))
        for option in given:
            if option != "name" and option not in schema:
                raise ConfigError(no_such_option(key, kind, name, str(option)))
        options = {option.name: _checked(option, given, key) for option in schema.values()}
        return cls(kind, name, options, key)

    @property
    def component(self) -> type[T]:
        """The registered class."""
        return lookup(self.kind, self.name, self.key)

    def __call__(self, *from_parent: Any) -> T:
        try:
            return self.component(*from_parent, **self.options)
        except OptionError as error:
            raise ConfigError(f"{self.key or self.kind}.{error}") from None

    def to_config(self) -> dict[str, Any]:
        """Plain containers that `from_config` turns into this part again."""
        options = {k: v.to_config() if isinstance(v, Part) else v for k, v in self.options.items()}
        return {"name": self.name, **options}


def _checked(option: Option, given: Mapping[str, Any], parent: str) -> Any:
    key = f"{parent}.{option.name}"
    value = given.get(option.name, option.default)
    if value is REQUIRED:
        raise ConfigError(f"{key}: this option has no default and must be set.")
    if kind := slot_kind(option):
        if value is None and type(None) in typing.get_args(option.annotation):
            return None
        return Part.from_config(kind, value.to_config() if isinstance(value, Part) else value, key)
    if type(value) is type(option.default) and value == option.default:
        return value
    return check_value(key, option.annotation, value)
