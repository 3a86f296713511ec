"""Keeps every name of an earlier release importable from the place that it had then."""

import importlib
import sys
from collections.abc import Sequence
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

# For each old module, the modules in which its names are now. An entry `old=module:new` is a name that changed.
MOVED = {
    "artifacts.importing.wordpiece": "artifacts.importing.tokenizer",
    "core.charsets": "files.charsets",
    "core.packing": "files.compression",
    "core.textfile": "files.textfile",
    "experiments": "",
    "experiments.adaptive": "sweeps.adaptive Search=sweeps.adaptive:AdaptiveSearch",
    "experiments.application": "sweeps.application",
    "experiments.catalog": "config.catalog",
    "experiments.comparison": "reports.comparison",
    "experiments.composition": "config.composition",
    "experiments.launching": "sweeps.launching",
    "experiments.leaderboard": "reports.leaderboard Table=reports.leaderboard:TextTable",
    "experiments.overrides": "config.overrides",
    "experiments.planning": "sweeps.planning",
    "experiments.report": "reports.report",
    "experiments.resolution": "config.resolution",
    "experiments.runs": "runs",
    "experiments.scoring": "reports.scoring",
    "experiments.search_space": "sweeps.search_space",
    "experiments.sweepers": "sweeps.sweepers",
    "experiments.sweeps": "sweeps.trials sweeps.resuming",
    "experiments.verdicts": "reports.verdicts",
    "models.assemblies": "Progress=models.assemblies:SearchState",
    "nn": "transformer=nn:stack",
    "nn.attention": "Reread=nn.attention:Memory",
    "nn.blocks": "nn.mlps SelfAttentionLayer=nn.blocks:MixingLayer",
    "nn.cells.kernels": "nn.fast.kernels",
    "nn.cells.scans": "nn.fast.scans",
    "nn.cross_entropy": "nn.fast.cross_entropy",
    "nn.deferred": "nn.fast.deferred",
    "nn.embeddings.positions": "nn.positions Positions=nn.positions:added_positions",
    "nn.lineage": "Lineage=nn.fast.beam_cache:BeamCache",
    "nn.linear": "Linear=nn.mlps:nn.Linear",
    "nn.packing": "nn.fast.packing",
    "nn.state": "nn.fast.beam_cache",
    "nn.transformer": "nn.stack",
    "tasks.layers": "insight.layers",
    "tasks.task": "tasks.batches tasks.assembly Chance=tasks.batches:Rng",
    "tasks.translate": "TargetHabits=tasks.translate:TargetStatistics",
    "training.board": "training.curves",
    "training.devices": "training.precision training.trainer training.cpu",
    "training.module": "training.datamodule",
    "training.signals": "core.signals",
}


def _find(old: str, name: str) -> Any:
    entries = [entry.rpartition("=")[::2] for entry in MOVED[old].split()]
    places = [place for alias, place in entries if alias == name]
    places += [f"{place}:{name}" for alias, place in entries if not alias and not name.startswith("__")]
    for place in places:
        module, _, path = place.partition(":")
        found: Any = importlib.import_module(f"framework.{module}")
        for step in path.split("."):
            found = vars(found).get(step) if found else None
        if found is not None:
            return found
    raise AttributeError(f"module 'framework.{old}' has no attribute '{name}'")


class _Loader(SourceFileLoader):
    """Runs a module's file if it still has one, and sends the names that it lacks to `MOVED`."""

    def exec_module(self, module: ModuleType) -> None:
        if self.path:
            super().exec_module(module)
        vars(module)["__getattr__"] = partial(_find, self.name.removeprefix("framework."))


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        old = name.removeprefix("framework.")
        if old == name or old not in MOVED:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None:
            spec = ModuleSpec(name, None, is_package=any(other.startswith(f"{old}.") for other in MOVED))
        spec.loader = _Loader(name, spec.origin or "")
        return spec


def install() -> None:
    """Have Python's imports consult `MOVED`."""
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
