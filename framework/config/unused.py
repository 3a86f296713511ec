"""Finding the overrides that have no effect, and saying why."""

import re
from collections.abc import Collection
from typing import Any

from framework.config.catalog import BY_FORM, groups
from framework.config.parts import PartResolver
from framework.core.errors import suggest
from framework.core.messages import notice
from framework.core.options import Idling, options_of
from framework.core.registry import Part, lookup, slot_kind
from framework.tasks.batches import open_reader
from framework.training.settings import Settings


def part_keys() -> list[str]:
    """The top-level keys that may hold a component."""
    files = ("model", "experiment", "trainer")
    return [*(group for group in groups() if group not in files), "columns", "target_embedding", "sentence_head"]


def top_level_keys() -> list[str]:
    """All that may stand at the top of a config."""
    return [*options_of(Settings), *groups(), *part_keys(), *BY_FORM.values()]


def notice_idle_options(parts: PartResolver, chosen: dict[str, Part[Any]]) -> None:
    """A typed option that a component has, but cannot use beside its others, such as dropout between one layer."""
    idle: dict[str, Any] = {
        key: p.component.idle_options(p.options) if isinstance(p.component, Idling) else {} for key, p in chosen.items()
    }
    idle["data"] = open_reader(chosen["task"], chosen["data"]).unused_options() | idle["data"]
    holders: dict[str, list[str]] = {}  # For each kind, why each part that holds one cannot use it, or "".
    for key, part in chosen.items():
        for name, option in options_of(lookup(part.kind, part.name)).items():
            if name in idle[key] and parts.is_typed(key, name):
                notice(f"{key}.{name} has no effect: {idle[key][name]}.")
            if kind := slot_kind(option):
                holders.setdefault(kind, []).append(idle[key].get(name, ""))
    for kind, reasons in holders.items():
        if all(reasons) and parts.typed_under(kind) and not (kind == "positions" and parts.added_positions()):
            notice(f"{kind} has no effect: {reasons[0]}.")


def why_unused(parts: PartResolver, typed: str, model: str, variables: Collection[str]) -> str:
    """Nothing, if the override has an effect. `variables` are a user's own keys, for interpolation."""
    key, resolved, known = typed, parts.resolved, top_level_keys()
    for alias, target in parts.aliases.items():
        key = target + key.removeprefix(alias) if f"{key}.".startswith(f"{alias}.") else key
    for refused, reason in parts.refusals.items():
        if key == refused or (key.startswith(f"{refused}.") and refused not in resolved):
            return reason
    root = re.split(r"[.@]", key)[0]
    if "/" in key or root in (*resolved, *variables, "trainer", "hydra", "lora", "callbacks", "logger"):
        return ""
    if root in (*part_keys(), *BY_FORM.values()):
        what = key if root in BY_FORM.values() else root
        task, data = resolved["task"]["name"], resolved["data"]["name"]
        present = ", ".join(name for name in resolved if name in part_keys())
        return (
            f'{typed}: nothing uses it. Model "{model}" has no {what} for task "{task}" on "{data}" data; '
            f"it has: {present}."
        )
    if key in known or (root not in known and root not in parts.composed):  # The latter is a user's own group.
        return ""
    options = [f"{part}.{name}" for part, node in resolved.items() for name in node]
    options += [f"trainer.{name}" for name in parts.composed.get("trainer") or ()]
    same = [option for option in options if option.endswith("." + key.rpartition(".")[2])]
    return f"{typed}: no such key. " + (f'Did you mean "{same[0]}"?' if same else suggest(root, known))
