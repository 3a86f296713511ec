"""From the composed config of one component to the part itself, with all the parts that it holds."""

from typing import Any

from framework.config.overrides import mapping_from
from framework.core.errors import ConfigError
from framework.core.messages import notice
from framework.core.options import Option, options_of
from framework.core.registry import Part, components, holds_list, lookup, no_such_option, slot_kind
from framework.nn import AddedPositions

# The root config always has one of these at its top, and a component's default is `${cell}` or `${score}`. One of
# any other kind reaches a component only if it is chosen there.
INTERPOLATED = ("cell", "score")


class Explicit(dict[str, Any]):
    """A nested part that is not a reference to the top-level one, even if it looks the same."""


class PartResolver:
    """`typed` are the keys of the overrides. `resolved` gathers each part that is used, under its key."""

    def __init__(self, composed: dict[str, Any], typed: list[str]) -> None:
        self.composed, self.typed = composed, typed
        self.resolved: dict[str, Any] = {}
        self.refusals: dict[str, str] = {}
        self.aliases: dict[str, str] = {}  # Such as `embeddings.text`, for the `embedding` that it became.

    def typed_under(self, key: str) -> bool:
        """Whether an override sets this key, or something below it."""
        return any(f"{typed}.".startswith(key if key.endswith(".") else f"{key}.") for typed in self.typed)

    def is_typed(self, key: str, option: str) -> bool:
        """Whether an override sets an option of a part, under any of the part's names."""
        spellings = [key, *(alias for alias, target in self.aliases.items() if target == key)]
        return any(self.typed_under(f"{prefix}.{option}") for prefix in spellings)

    def part(self, kind: str, key: str, node: Any) -> Part[Any]:
        """Check a part, and note it as used."""
        part = Part.from_config(kind, self._known_options(kind, key, node, frozenset()), key)
        self.resolved[key] = part.to_config()
        return part

    def added_positions(self) -> Any:
        """The top-level `positions`, if they are of the sort that an embedding adds."""
        chosen = self.composed.get("positions")
        known = isinstance(chosen, dict) and components("positions").get(chosen.get("name", ""))
        return chosen if known and issubclass(known, AddedPositions) else None

    def _known_options(self, kind: str, key: str, node: Any, above: frozenset[str]) -> Any:
        """`above` are the kinds that an enclosing part holds, and hands down itself."""
        if not (isinstance(node, dict) and isinstance(node.get("name"), str)):
            return node
        component = lookup(kind, node["name"], key)
        whole = isinstance(node, Explicit)  # Nothing in it is left to the top level.
        schema, node = options_of(component), dict(node)
        slots = {name: inner for name, option in schema.items() if (inner := slot_kind(option))}
        kept, below = {"name": node["name"]}, above.union(slots.values())
        for name, inner in slots.items():
            if node.get(name) is None and inner not in INTERPOLATED and not self.is_typed(key, name):
                offered = not whole and inner not in above and not (inner == "positions" and self.added_positions())
                node[name] = {} if offered and self.composed.get(inner) else _default(schema[name])
        for name, value in node.items():
            full = f"{key}.{name}"
            if name in slots and isinstance(value, list):
                kept[name] = [self._nested(slots[name], full, item, schema[name], below) for item in value]
            elif name in slots and value is not None:
                kept[name] = self._nested(slots[name], full, value, schema[name], below)
            elif name in schema:
                kept[name] = mapping_from(value)
            elif name == "name":
                continue
            elif self.is_typed(key, name):
                self.refusals[full] = no_such_option(key, kind, node["name"], name)
            elif any(name in options_of(other) for other in components(kind).values()):
                notice(f'{full} is dropped: {kind} "{node["name"]}" has no such option.')
            else:
                raise ConfigError(no_such_option(key, kind, node["name"], name))
        return kept

    def _nested(self, kind: str, key: str, node: Any, option: Option, above: frozenset[str]) -> Any:
        """A part that another holds: the top-level one of its kind, that one with changes, or its own."""
        if isinstance(node, str) and holds_list(option):
            node = self._by_name(kind, node, option, above)
        elif isinstance(node, dict) and not isinstance(node, Explicit):
            shared = self.composed.get(kind) or {}
            if node == shared or "name" not in node:
                node = self._top_level(kind, option, above) | ({} if node == shared else node)
        return self._known_options(kind, key, node, above)

    def _top_level(self, kind: str, option: Option, above: frozenset[str]) -> dict[str, Any]:
        usual, shared = _usual(option), self.composed.get(kind)
        if not shared:
            return dict(usual)
        node = {"name": usual.get("name")} | ({"name": shared} if isinstance(shared, str) else shared)
        if node["name"] is None:
            raise ConfigError(f"{kind}: its options are set, but none is chosen. Add {kind}=NAME.")
        return self.part_at_top(kind, node, above)

    def _by_name(self, kind: str, name: str, option: Option, above: frozenset[str]) -> dict[str, Any]:
        """In a list, a bare name has the options of the top-level part of that name: `cell.reset`, `mixer.window`."""
        for top in dict.fromkeys([kind, getattr(components(kind).get(name), "kind", kind)]):
            shared = self.composed.get(top)
            if isinstance(shared, dict) and shared.get("name", _usual(option).get("name")) == name:
                return self.part_at_top(top, shared | {"name": name}, above)
        return {"name": name}

    def part_at_top(self, kind: str, node: Any, above: frozenset[str] = frozenset()) -> dict[str, Any]:
        """Note a top-level part as used by another, which hands down the kinds `above` itself."""
        self.resolved[kind] = Part.from_config(kind, self._known_options(kind, kind, node, above), kind).to_config()
        return dict(self.resolved[kind])


def _usual(option: Option) -> dict[str, Any]:
    """The first of an option's default parts."""
    default = _default(option)
    return (default[0] if isinstance(default, list) else default) or {}


def _default(option: Option) -> Any:
    """An option's default parts, as config that refers to no other part."""
    default = option.default
    if isinstance(default, list):
        return [Explicit(part.to_config()) for part in default]
    return Explicit(default.to_config()) if isinstance(default, Part) else None
