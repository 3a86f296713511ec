"""From what Hydra composed to the config of a run: only the parts that are used, checked and complete."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from framework.artifacts.transfer import inherited_parts, open_source, rehearse_transfer
from framework.core.errors import ConfigError, OptionError, suggest
from framework.core.messages import collected_notices, notice
from framework.core.options import options_of
from framework.core.registry import KINDS, Part, components, lookup, no_such_option, slot_kind
from framework.experiments.catalog import BY_FORM, CONF, GROUPS
from framework.experiments.overrides import key_of, mapping_from
from framework.tasks import Slot
from framework.tasks.task import open_reader
from framework.training.job import Job
from framework.training.settings import Settings, settings_of

_PARTS = (*KINDS, "columns", "target_embedding", "sentence_head")
_KEYS = (*options_of(Settings), *GROUPS, *_PARTS, *BY_FORM.values())
_PATHS = ("train", "val", "test", "folder")
_FINE_TUNING = 0.04  # Adam's rate times the width: 5e-5 for BERT-base, and 3e-4 at width 128.


@dataclass(frozen=True)
class Plan:
    """A run that has not started."""

    config: dict[str, Any]
    overrides: list[str]  # Those that have an effect, as typed.
    names: dict[str, str]  # The model, the data and any experiment.
    unused: dict[str, str]  # For each override that has none, why.
    notices: list[str]

    def refuse_unused(self) -> None:
        """A setting that is silently ignored would make the result mean something else."""
        for reason in self.unused.values():
            raise ConfigError(reason)


def absolute(path: str) -> str:
    """A path that means the same from any folder."""
    return os.path.abspath(os.path.expanduser(path))


def resolve(composed: dict[str, Any], overrides: Sequence[str], choices: Mapping[str, Any], raw: str = "") -> Plan:
    """`choices` are the chosen files by group, and `raw` is the config's text before interpolation."""
    with collected_notices() as notices:
        resolver = _Resolver(composed, [key_of(override) for override in overrides], raw, choices)
        config = resolver.config()
        job = Job(config)
        job.rehearse()
        if config["init"]:
            rehearse_transfer(open_source(config["init"]), job.task)
    names = {group: choices[group] for group in ("model", "data", "experiment") if choices.get(group)}
    if config["init"] and "model" not in resolver.typed:
        names["model"] = os.path.basename(config["init"])
    reasons = {override: resolver.why_unused(key_of(override), names["model"]) for override in overrides}
    used = [override for override, reason in reasons.items() if not reason and key_of(override) != "run_dir"]
    return Plan(config, used, names, {key: reason for key, reason in reasons.items() if reason}, list(notices))


class _Resolver:
    def __init__(self, composed: dict[str, Any], typed: list[str], raw: str, choices: Mapping[str, Any]) -> None:
        self.composed, self.typed, self.choices = composed, typed, choices
        self.variables = set(re.findall(r"\$\{(\w+)", raw)) - set(_KEYS)  # A user's own, for interpolation.
        self.resolved: dict[str, Any] = {}
        self.refusals: dict[str, str] = {}
        self.aliases: dict[str, str] = {}  # Such as `embeddings.text`, for the `embedding` that it became.

    def config(self) -> dict[str, Any]:
        for key in self.composed:
            if key not in (*_KEYS, *self.variables) and not self._typed_under(key):
                raise ConfigError(f"{key}: no such key. {suggest(key, _KEYS)}")
        for group in ("model", "experiment"):
            if self.composed.get(group) and not self._typed_under(f"{group}."):
                raise ConfigError(f"{group}: a file in this group must start with the line `# @package _global_`.")
        settings = settings_of(self.composed)
        task, data = (self._part(kind, kind, self.composed.get(kind)) for kind in ("task", "data"))
        places = {name: absolute(data.options[name]) for name in _PATHS if data.options.get(name)}
        self.resolved["data"] |= places

        slots = task.component.slots(open_reader(task, data), task.options)
        source = open_source(settings.init) if settings.init else None
        inherited = inherited_parts(source, slots) if source else {}
        for key, slot in slots.items():
            keep = source and key in inherited and not (slot.kind == "head" and key in self.typed)
            node = self._inherited(key, source.config[inherited[key]]) if source and keep else self._node(key, slot)
            self._complete(key, self._part(slot.kind, key, node))
        for kind in ("optimizer", "schedule"):
            self._part(kind, kind, self.composed.get(kind))
        if source:
            self._check_model_fits_source()
            self._fit_rate_to_source(settings.freeze)
        top = {name: getattr(settings, name) for name in options_of(Settings)}
        if settings.init and os.path.exists(absolute(settings.init)):
            top["init"] = absolute(settings.init)
        return self.resolved | {"trainer": self.composed.get("trainer")} | top

    def _typed_under(self, key: str) -> bool:
        return any(f"{typed}.".startswith(key if key.endswith(".") else f"{key}.") for typed in self.typed)

    def _node(self, key: str, slot: Slot) -> Any:
        own = self.composed.get(key)
        if key == "decoder" and not (isinstance(own, dict) and own.get("name")):
            raise ConfigError(
                "decoder: this task writes a text, but the model has no decoder. Choose one that has, such as "
                "model=seq2seq_attention or model=transformer, or add decoder=recurrent."
            )
        if slot.form is None:
            return own
        self.aliases[f"{BY_FORM[slot.kind]}.{slot.form}"] = key
        offered = (self.composed.get(BY_FORM[slot.kind]) or {}).get(slot.form) or {}
        return offered | ({"name": own} if isinstance(own, str) else own or {})

    def _inherited(self, key: str, saved: dict[str, Any]) -> dict[str, Any]:
        """The source's component. Only options typed on the command line change it, such as dropout."""
        fixed = [typed for typed in self.typed if typed == key or (key == "tokenizer" and typed.startswith(key))]
        self.refusals |= {typed: f"{typed}: with init=, the {key} comes from that model." for typed in fixed}
        own = self.composed.get(key) if key != "tokenizer" and isinstance(self.composed.get(key), dict) else {}
        changes = {name: value for name, value in (own or {}).items() if f"{key}.{name}" in self.typed}
        # Naming the nested parts keeps them from counting as the top-level cell or score.
        saved = {name: _Explicit(v) if isinstance(v, dict) else v for name, v in saved.items() if name != "vectors"}
        return saved | changes

    def _part(self, kind: str, key: str, node: Any) -> Part[Any]:
        part = Part.from_config(kind, self._known_options(kind, key, node), key)
        self.resolved[key] = part.to_config()
        return part

    def _known_options(self, kind: str, key: str, node: Any) -> Any:
        if not (isinstance(node, dict) and isinstance(node.get("name"), str)):
            return node
        schema = options_of(lookup(kind, node["name"], key))
        kept = {"name": node["name"]}
        for name, value in node.items():
            full = f"{key}.{name}"
            if name in schema:
                inner = slot_kind(schema[name])
                kept[name] = self._nested(inner, full, value) if inner and value else mapping_from(value)
            elif name == "name":
                continue
            elif any(self._typed_under(f"{prefix}.{name}") for prefix in self._spellings(key)):
                self.refusals[full] = no_such_option(key, kind, node["name"], name)
            elif any(name in options_of(other) for other in components(kind).values()):
                notice(f'{full} is dropped: {kind} "{node["name"]}" has no such option.')
            else:
                raise ConfigError(no_such_option(key, kind, node["name"], name))
        return kept

    def _spellings(self, key: str) -> list[str]:
        return [key, *(alias for alias, target in self.aliases.items() if target == key)]

    def _nested(self, kind: str, key: str, node: Any) -> Any:
        """A stack's cell or score: the top-level one, that one with changes, or its own."""
        shared = self.composed.get(kind)
        if isinstance(node, dict) and not isinstance(node, _Explicit) and (node == shared or "name" not in node):
            node = self._part(kind, kind, shared).to_config() | ({} if node == shared else node)
        return self._known_options(kind, key, node)

    def _complete(self, key: str, part: Part[Any]) -> None:
        if hasattr(part.component, "complete_options"):
            try:
                self.resolved[key] = {"name": part.name} | part.component.complete_options(self.resolved[key])
            except OptionError as error:
                raise ConfigError(f"{key}.{error}") from None

    def _check_model_fits_source(self) -> None:
        """A typed model of another kind would only lend its name to the result, unless it brings the decoder."""
        asked, found = (_kind_of(config.get("encoder")) for config in (self.composed, self.resolved))
        if asked != found and "decoder" not in self.resolved:
            self.refusals["model"] = (
                f"model: with init=, the encoder comes from that model, and it is {found}, not {asked}. "
                "Leave model= out."
            )

    def _fit_rate_to_source(self, freeze: str | list[str] | None) -> None:
        """The rates in the packaged files are for training from scratch, and would wreck a trained Transformer."""
        optimizer, encoder = self.resolved["optimizer"], self.resolved["encoder"]
        frozen = "encoder" in ([freeze] if isinstance(freeze, str) else freeze or [])
        if frozen or optimizer["name"] not in ("adam", "adamw") or encoder["name"] != "transformer":
            return
        rate, width = optimizer["lr"], encoder["width"]
        safe = float(f"{_FINE_TUNING / width:.0e}")
        packaged = all((CONF / group / f"{self.choices.get(group)}.yaml").is_file() for group in ("model", "data"))
        if "optimizer.lr" in self.typed or self.choices.get("experiment") or not packaged:
            if width >= 512 and rate > 2.5 * safe:
                notice(f"optimizer.lr={rate:g} may wreck pre-trained weights of width {width}. Try {safe:g}.")
        elif rate > safe:
            optimizer["lr"] = safe
            notice(f"optimizer.lr is {safe:g}, a rate for fine-tuning a Transformer of width {width}.")

    def why_unused(self, typed: str, model: str) -> str:
        """Nothing, if the override has an effect."""
        key = typed
        for alias, target in self.aliases.items():
            key = target + key.removeprefix(alias) if f"{key}.".startswith(f"{alias}.") else key
        for refused, reason in self.refusals.items():
            if key == refused or (key.startswith(f"{refused}.") and refused not in self.resolved):
                return reason
        root = re.split(r"[.@]", key)[0]
        if "/" in key or root in (*self.resolved, *self.variables, "trainer", "hydra"):
            return ""
        if root in (*_PARTS, *BY_FORM.values()):
            what = key if root in BY_FORM.values() else root
            task, data = self.resolved["task"]["name"], self.resolved["data"]["name"]
            parts = ", ".join(name for name in self.resolved if name in _PARTS)
            return (
                f'{typed}: nothing uses it. Model "{model}" has no {what} for task "{task}" on "{data}" data; '
                f"it has: {parts}."
            )
        if key in _KEYS or (root not in _KEYS and root not in self.composed):  # The latter is a user's own group.
            return ""
        options = [f"{part}.{name}" for part, node in self.resolved.items() for name in node]
        options += [f"trainer.{name}" for name in self.composed.get("trainer") or ()]
        same = [option for option in options if option.endswith("." + key.rpartition(".")[2])]
        return f"{typed}: no such key. " + (f'Did you mean "{same[0]}"?' if same else suggest(root, _KEYS))


def _kind_of(encoder: Any) -> str:
    """An encoder's name, with that of its cell if it has one."""
    if not isinstance(encoder, dict):
        return str(encoder)
    cell = encoder.get("cell")
    return f"{encoder.get('name')} ({cell.get('name')})" if isinstance(cell, dict) else str(encoder.get("name"))


class _Explicit(dict[str, Any]):
    """A nested part that is not a reference to the top-level one, even if it looks the same."""
