"""Components by kind and name, and building them from config."""

import dataclasses
import importlib
import inspect
import typing
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from framework.core.errors import ConfigError, OptionError, suggest
from framework.core.messages import notice
from framework.core.options import REQUIRED, Option, check_value, options_of

T = TypeVar("T")
Class = TypeVar("Class", bound=type)

KINDS = [
    *("data", "input", "task", "tokenizer", "embedding", "positions", "cell", "score", "mixer", "mlp"),
    *("normalization", "encoder", "decoder", "head", "optimizer", "schedule", "callback", "logger"),
]
_ALSO_SERVES = {"mixer": "cell"}  # Any cell is a mixer.

_components: dict[str, dict[str, type]] = defaultdict(dict)
_modules: dict[str, list[str]] = defaultdict(list)


def register_module(module: str, *kinds: str) -> None:
    """Name a module that registers built-in components of some kinds, to be imported when one is asked for."""
    for kind in kinds:
        _modules[kind].append(module)


def register_kind(kind: str) -> None:
    """Add a kind of component. Its base class names it in `kind`, and an option of type `Part[Base]` holds one."""
    if not kind.isidentifier():
        raise ConfigError(f'register_kind: "{kind}" is to be a config key, so it can have only letters, digits and _.')
    if kind not in KINDS:
        KINDS.append(kind)


def is_built_in(component: type) -> bool:
    """Whether a class is one of seqlab's own."""
    return component.__module__.startswith("framework.")


def register(kind: str, name: str) -> Callable[[Class], Class]:
    """Make a class available to configs as `<kind>=<name>`. A user's class wins over a built-in of that name."""
    if kind not in KINDS:
        raise ConfigError(
            f'register: there is no kind of component "{kind}". {suggest(kind, KINDS)} '
            "A new kind needs register_kind first."
        )

    def add(component: Class) -> Class:
        if any(p.kind is p.VAR_KEYWORD for p in inspect.signature(component).parameters.values()):
            raise ConfigError(f'The {kind} "{name}" needs a constructor that names its options, without **kwargs.')
        taken, winner = _components[kind].get(name, component), component
        if is_built_in(taken) != is_built_in(component):  # Either may have been imported first.
            winner = taken if is_built_in(component) else component  # type: ignore[assignment]
            notice(f'Your {kind} "{name}" ({winner.__name__}) is used in place of the built-in one.')
        # A notebook cell that runs twice defines the same class again.
        elif (taken.__module__, taken.__name__) != (component.__module__, component.__name__):
            raise ConfigError(f'The {kind} "{name}" is already registered by {taken.__module__}. Rename one.')
        _components[kind][name] = winner
        return component

    return add


def components(kind: str) -> dict[str, type]:
    """The registered components that can serve as one kind."""
    for module in _modules[kind]:
        importlib.import_module(module)
    offers = [*_components[_ALSO_SERVES.get(kind, kind)].items(), *_components[kind].items()]
    users_last = sorted(offers, key=lambda offer: not is_built_in(offer[1]))
    return dict(sorted(dict(users_last).items()))


def lookup(kind: str, name: str, key: str = "") -> type:
    """The class behind a name."""
    if name not in (known := components(kind)):
        raise ConfigError(
            f'{key or kind}: there is no {kind} "{name}". {suggest(name, known)} '
            "If it comes from a plug-in, name its file with --plugins."
        )
    return known[name]


def slot_kind(option: Option) -> str | None:
    """The kind of component that an option holds, if its type is `Part[...]`, a list of those, or either or None."""
    annotations = [option.annotation]
    for annotation in annotations:
        if typing.get_origin(annotation) is Part:
            return str(typing.get_args(annotation)[0].kind)
        annotations += typing.get_args(annotation)
    return None


def holds_list(option: Option) -> bool:
    """Whether an option that holds parts holds several."""
    return any(typing.get_origin(form) is list for form in (option.annotation, *typing.get_args(option.annotation)))


def no_targets(key: str, kind: str) -> str:
    """The message for Hydra's way to name a class."""
    return (
        f'{key}._target_: a config names no code. Put @seqlab.register("{kind}", "NAME") before your class, load its '
        f"file with plugins=[FILE], and choose it by that name. `seqlab list {kind}` shows the built-in ones."
    )


def no_such_option(key: str, kind: str, name: str, option: str) -> str:
    """The message for an option that a component lacks."""
    if option == "_target_":
        return no_targets(key, kind)
    known = options_of(lookup(kind, name, key))
    return f'{key}.{option}: no such option of {kind} "{name}". {suggest(option, known)}'


@dataclass(frozen=True)
class Part(Generic[T]):
    """A component whose options are chosen. Its parent calls it with the widths to build it."""

    kind: str
    name: str
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    key: str = field(default="", compare=False)
    inherited: tuple[str, ...] = field(default=(), compare=False)  # The options whose values are its parent's.

    @classmethod
    def from_config(cls, kind: str, config: Any, key: str = "") -> "Part[Any]":
        """Check `{name: ..., option: ...}` against the constructor, and fill in the defaults."""
        key = key or kind
        given = {"name": config} if isinstance(config, str) else config
        if isinstance(given, Mapping) and "_target_" in given:
            raise ConfigError(no_targets(key, kind))
        if not isinstance(given, Mapping) or not isinstance(given.get("name"), str):
            raise ConfigError(f"{key}: found {config!r}, but it should name a {kind}.")
        name = given["name"]
        component = lookup(kind, name, key)
        schema = options_of(component)
        for option in given:
            if option != "name" and option not in schema:
                raise ConfigError(no_such_option(key, kind, name, str(option)))
        options = {option.name: _checked(option, given, key) for option in schema.values()}
        return cls(kind, name, options, key)

    @classmethod
    def from_checked(cls, kind: str, config: Any, key: str = "") -> "Part[Any]":
        """The same for what `to_config` gave, whose values need no second check unless the component has changed."""
        options = {option: value for option, value in config.items() if option != "name"}
        schema = options_of(lookup(kind, config["name"], key))
        if options.keys() != schema.keys() or any(map(slot_kind, schema.values())):
            return cls.from_config(kind, config, key)
        return cls(kind, config["name"], options, key or kind)

    @property
    def component(self) -> type[T]:
        """The registered class."""
        return lookup(self.kind, self.name, self.key)

    def __call__(self, *from_parent: Any) -> T:
        try:
            return self.component(*from_parent, **self.options)
        except OptionError as error:
            if error.option in self.inherited:  # The parent names it.
                raise
            raise ConfigError(f"{self.key or self.kind}.{error}") from None

    def left_null(self) -> list[str]:
        """The options whose value is None."""
        known = options_of(lookup(self.kind, self.name, self.key))
        return [name for name, option in known.items() if self.options.get(name, option.default) is None]

    def inheriting(self, **values: Any) -> "Part[T]":
        """This part, with its parent's value in each option of the same name that is left null."""
        inherited = {name: values[name] for name in self.left_null() if name in values}
        return dataclasses.replace(self, options={**self.options, **inherited}, inherited=tuple(inherited))

    def within(self) -> "list[Part[Any]]":
        """This part, and all that its options hold."""
        held = (item for value in self.options.values() for item in (value if isinstance(value, list) else [value]))
        return [self, *(part for item in held if isinstance(item, Part) for part in item.within())]

    def to_config(self) -> dict[str, Any]:
        """Plain containers that `from_config` turns into this part again."""
        return {"name": self.name, **{option: _plain(value) for option, value in self.options.items()}}


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value.to_config() if isinstance(value, Part) else value


def _checked(option: Option, given: Mapping[str, Any], parent: str) -> Any:
    key = f"{parent}.{option.name}"
    value = given.get(option.name, option.default)
    if value is REQUIRED:
        raise ConfigError(f"{key}: this option has no default and must be set.")
    if kind := slot_kind(option):
        if value is None and type(None) in typing.get_args(option.annotation):
            return None
        if holds_list(option):
            return parts_from_config(kind, value, key)
        return Part.from_config(kind, _plain(value), key)
    if type(value) is type(option.default) and value == option.default:
        return value
    return check_value(key, option.annotation, value)


def parts_from_config(kind: str, config: Any, key: str) -> list[Part[Any]]:
    """A list of parts. One alone needs no brackets."""
    return [Part.from_config(kind, _plain(item), key) for item in (config if isinstance(config, list) else [config])]
