"""From what Hydra composed to the config of a run: only the parts that are used, checked and complete."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from framework.config import fine_tuning
from framework.config.catalog import BY_FORM
from framework.config.overrides import key_of
from framework.config.parts import PartResolver
from framework.config.sizing import solve_widths
from framework.config.unused import notice_idle_options, top_level_keys, why_unused
from framework.core.errors import ConfigError, OptionError, suggest
from framework.core.messages import collected_notices, notice
from framework.core.options import Effect, options_of, options_with
from framework.core.registry import Part, components, lookup
from framework.store.saved_model import SavedModel
from framework.tasks import Slot
from framework.tasks.assembly import NO_DECODER
from framework.tasks.batches import open_reader
from framework.training.distillation import check_teacher
from framework.training.job import Job
from framework.training.settings import Settings, settings_of
from framework.training.solver import LinearSolver
from framework.training.transfer import check_transfer, inherited_parts, open_source


class SeveralFolds(ConfigError):
    """One run was asked for, but the config stands for one in each fold."""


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

    @property
    def open_folds(self) -> range:
        """The folds that it stands for, if it has `data.folds` and names no `data.fold`."""
        data = self.config["data"]
        return range(1, 1 + (0 if data.get("fold") else data.get("folds") or 0))

    def refuse_open_folds(self) -> None:
        """A run has one test split."""
        if self.open_folds:
            raise SeveralFolds(
                "data.folds: that takes one run for each fold, which `seqlab train` makes in a grid. For a single "
                "run, name its fold, as in data.fold=1."
            )


def absolute(path: str) -> str:
    """A path that means the same from any folder."""
    return os.path.abspath(os.path.expanduser(path))


def resolve(
    composed: dict[str, Any],
    overrides: Sequence[str],
    choices: Mapping[str, Any],
    raw: str = "",
    experiment: Mapping[str, Any] | None = None,
) -> Plan:
    """`choices` are the chosen files by group, and `raw` is the config's text before interpolation.

    `experiment` is what the chosen experiment's own file says.
    """
    with collected_notices() as notices:
        resolver = _Resolver(composed, [key_of(override) for override in overrides], raw, choices)
        resolver.experiment = experiment or {}
        config = resolver.config()
        job = Job(config)
        job.dry_run()
        if (job.options.max_steps or 0) > 0 and not resolver.is_typed("data", "batch_size"):
            config["data"]["batch_size"] = job.task.reader.rows_in_a_batch()  # Smaller ones would only learn less.
        check_teacher(config["teacher"], job.task)
        if config["parameters"]:
            solve_widths(config, resolver.is_typed)
        if config["init"]:
            check_transfer(open_source(config["init"]), job.task)
    names = {group: choices[group] for group in ("model", "data", "experiment") if choices.get(group)}
    if config["init"] and "model" not in resolver.typed:
        names["model"] = os.path.basename(config["init"])
    reasons = {
        override: why_unused(resolver, key_of(override), names["model"], resolver.variables) for override in overrides
    }
    used = [override for override, reason in reasons.items() if not reason and key_of(override) != "run_dir"]
    return Plan(config, used, names, {key: reason for key, reason in reasons.items() if reason}, list(notices))


class _Resolver(PartResolver):
    def __init__(self, composed: dict[str, Any], typed: list[str], raw: str, choices: Mapping[str, Any]) -> None:
        super().__init__(composed, typed)
        self.choices = choices
        self.experiment: Mapping[str, Any] = {}
        self.variables = set(re.findall(r"\$\{(\w+)", raw)) - set(top_level_keys())  # A user's own, for interpolation.

    def config(self) -> dict[str, Any]:
        for key in self.composed:
            if key not in (*top_level_keys(), *self.variables) and not self.typed_under(key):
                raise ConfigError(f"{key}: no such key. {suggest(key, top_level_keys())}")
        for group in ("model", "experiment"):
            if self.composed.get(group) and not self.typed_under(f"{group}."):
                raise ConfigError(f"{group}: a file in this group must start with the line `# @package _global_`.")
        settings = settings_of(self.composed)
        self.resolved["task"] = None  # It stands first in a run's config, though it depends on the data.
        data = self.part("data", "data", self.composed.get("data"))
        task = self.part("task", "task", self._task_for(data))
        paths = ((name, data.options[name]) for name in options_with(data.component, Effect.LOCATION))
        places = {name: absolute(path) for name, path in paths if path and isinstance(path, str)}
        self.resolved["data"] |= places
        self._complete("data", data)

        source = open_source(settings.init) if settings.init else None
        if not (source or self.names_encoder):
            raise ConfigError(
                "init: this model has no encoder of its own. Name a run or a published checkpoint, as in "
                "init=sentence-transformers/all-MiniLM-L6-v2 or init=facebook/dinov2-small."
            )
        if (other := task.component.without_decoder()) and self._lacks_decoder(source):
            kept = {
                n: v
                for n, v in task.options.items()
                if n in options_of(lookup("task", other)) or self.is_typed("task", n)
            }
            task = self.part("task", "task", kept | {"name": other})
            notice(f"The model has no decoder, so it learns to continue each source with its target (task={other}).")
        slots = task.component.slots(open_reader(task, data), task.options)
        inherited = inherited_parts(source, slots) if source else {}
        chosen = {"task": task, "data": data}
        for key, slot in slots.items():
            if source and key in inherited and not (slot.kind == "head" and key in self.typed):
                node = fine_tuning.inherited_node(self, slot.kind, key, source.config[inherited[key]])
                if slot.kind == "head" and self.experiment.get("init") and self.experiment.get(key):
                    node.update({name: self.composed[key][name] for name in self.experiment[key]})
            else:
                node = self._node(key, slot)
            if key == "head" and not self.names_encoder:
                node = fine_tuning.linear_head(self, node)
            if key == "encoder" and isinstance(node, dict) and node.get("causal", False) is None:
                node = node | {"causal": task.component.needs_causal}
            chosen[key] = self.part(slot.kind, key, node)
            self._complete(key, chosen[key])
        for kind in ("optimizer", "schedule"):
            chosen[kind] = self.part(kind, kind, self.composed.get(kind))
        notice_idle_options(self, chosen)
        if issubclass(chosen["optimizer"].component, LinearSolver):
            fine_tuning.refuse_loop_options(self)
        if source:
            fine_tuning.refuse_other_model(self)
            fine_tuning.fit_rate(self, self.choices, settings.freeze)
        top = {name: getattr(settings, name) for name in options_of(Settings)}
        top["parameters"] = settings.parameter_count
        if settings.init and os.path.exists(absolute(settings.init)):
            top["init"] = absolute(settings.init)
        top["teacher"] = settings.teacher and absolute(settings.teacher)
        return self.resolved | {"trainer": self.composed.get("trainer")} | top

    @property
    def names_encoder(self) -> bool:
        """A probe has only options for that of `init=`."""
        return "name" in (self.composed.get("encoder") or ())

    def _task_for(self, data: Part[Any]) -> Any:
        """The chosen task or the one that replaces it on this data, with the options that were meant for that one."""
        node = self.composed.get("task")
        chosen: Any = lookup("task", node["name"]) if isinstance(node, dict) and "name" in node else None
        if not (node and chosen and (other := chosen.replacement_for(data))):
            return node
        meant = (name for name in node if name not in options_of(chosen) or self.is_typed("task", name))
        return {name: node[name] for name in meant} | {"name": other}

    def _lacks_decoder(self, source: SavedModel | None) -> bool:
        """The default model's decoder is not added to a language model that `init=` names."""
        if source and "decoder" in source.config:
            return False
        writes = source and source.task().needs_causal
        if writes and not any(map(self.typed_under, ("model", "decoder", "experiment"))):
            return True
        return not (isinstance(own := self.composed.get("decoder"), dict) and own.get("name"))

    def _node(self, key: str, slot: Slot) -> Any:
        own = self.composed.get(key)
        if key == "decoder" and not (isinstance(own, dict) and own.get("name")):
            raise ConfigError(NO_DECODER)
        if slot.form is None:
            return own
        self.aliases[f"{BY_FORM[slot.kind]}.{slot.form}"] = key
        offered = (self.composed.get(BY_FORM[slot.kind]) or {}).get(slot.form) or _first_for(slot)
        node = offered | ({"name": own} if isinstance(own, str) else own or {})
        return self._with_positions(key, node) if slot.kind == "embedding" else node

    def _with_positions(self, key: str, node: dict[str, Any]) -> dict[str, Any]:
        """The top-level `positions` take the place of an embedding's own, unless those are typed."""
        if not (self.composed.get("positions") and "name" in node) or self.is_typed(key, "positions"):
            return node
        if "positions" not in options_of(lookup("embedding", node["name"], key)):
            return node
        if added := self.added_positions():
            chosen = self.part_at_top("positions", added)
            return node | {"positions": chosen if len(chosen) > 1 else chosen["name"]}
        return node | {"positions": "auto"}

    def _complete(self, key: str, part: Part[Any]) -> None:
        if hasattr(part.component, "complete_options"):
            try:
                self.resolved[key] = {"name": part.name} | part.component.complete_options(self.resolved[key])
            except OptionError as error:
                raise ConfigError(f"{key}.{error}") from None


def _first_for(slot: Slot) -> dict[str, Any]:
    """Where a model offers nothing for a form of data, such as a plug-in's, a component that says it is for that."""
    forms = {name: getattr(c, "reads", getattr(c, "predicts", None)) for name, c in components(slot.kind).items()}
    return next(({"name": name} for name, form in forms.items() if form == slot.form), {})
