"""A resolved config as the objects that train it. Everything here is checked before any data is read."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch
from torch import nn

from framework.core.errors import ConfigError, OptionError, suggest
from framework.core.plugins import load_plugins
from framework.core.registry import Part, parts_from_config
from framework.nn.heads import PooledHead
from framework.nn.torch_private import NormWithStatistics
from framework.tasks import PooledTask, build_task
from framework.training.lora import add_adapters
from framework.training.progress import Budget
from framework.training.settings import SHARDED, lora_options, settings_of, trainer_options
from framework.training.solver import LinearSolver
from framework.training.stock import Stock


class Job:
    """What to train, and how."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        self.config = config
        self.settings = settings_of(config)
        self.task = build_task(config)
        self.monitor, self.higher = self.task.monitored(self.settings.monitor)
        self.selects = True  # Whether validation picks the model to keep. If not, that is the last.
        self.small_steps = False  # Whether they turn out to be too small to gain from bfloat16 on a CPU.
        self.optimizer = Part.from_config("optimizer", config.get("optimizer"))
        self.solves = issubclass(self.optimizer.component, LinearSolver)  # In place of gradient descent.
        self.schedule = Part.from_config("schedule", config.get("schedule"))()
        self.options, self.lightning_arguments = trainer_options(config)
        reader = self.task.reader  # A limit or a fold says which rows to train on, for every model alike.
        wanted = self.settings.refit is True or (
            self.settings.refit and not (reader.val or reader.limit or reader.folds)
        )
        self.refits = bool(wanted) and not self.options.fast_dev_run  # Whether a second run follows this one.
        self.sharded = self.lightning_arguments.get("strategy") in SHARDED
        if self.sharded and self.optimizer.name == "muon":
            raise ConfigError("optimizer: muon needs each matrix whole, so it cannot train a sharded model. Use adamw.")
        self.lora = lora_options(self.settings.lora)
        self.callbacks = parts_from_config("callback", self.settings.callbacks or [], "callbacks")
        loggers = parts_from_config("logger", self.settings.logger or [], "logger")
        self.loggers = [logger for logger in loggers if self.options.logger or logger.name != "tensorboard"]

    def __deepcopy__(self, _: object) -> "Job":
        return self  # Weight averaging copies a whole LightningModule, and needs only its weights.

    def __getstate__(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """For another process. A reader may hold open files, so the task is built there again."""
        return dict(self.config), self.task.state()

    def __setstate__(self, state: tuple[dict[str, Any], dict[str, Any]]) -> None:
        config, fields = state
        load_plugins(config.get("plugins") or ())
        Job.__init__(self, config)
        self.task.adopt(fields)

    def dry_run(self) -> nn.Module:
        """Build the model without data or memory, to find the options that do not fit together."""
        try:
            self.task.reader.check()
        except OptionError as error:
            raise ConfigError(f"data.{error}") from None
        with torch.device("meta"):
            model = self.task.build()
            if self.lora:
                add_adapters(model, self.lora, trained=())
            self.freeze(model)
        if self.solves:
            self._check_solvable(model)
        for part in [*self.callbacks, *self.loggers]:
            if issubclass(part.component, Stock):
                part.component.check(part.options, self.task.reports)
        return model

    def _check_solvable(self, model: nn.Module) -> None:
        if not isinstance(self.task, PooledTask):
            raise ConfigError(
                f'task: "{self.task.parts["task"].name}" has no linear probe, which gives a label, several labels or '
                "a number for a whole input. To fine-tune instead, leave model= out and keep init=."
            )
        learned = (name for name, parameter in model.named_parameters() if parameter.requires_grad)
        others = [name for name in learned if not name.startswith(("head.output.", "head.query", "head.attention."))]
        if self.optimizer().pair_epochs:
            if self.task.targets != "label" or not others or self.settings.teacher:
                raise ConfigError(
                    "optimizer.pair_epochs: that takes one label for each row, an encoder that is not in `freeze`, and "
                    "no teacher. Use model=setfit as it is, or else model=linear_probe."
                )
            others = [name for name in others if not name.startswith(("embedding.", "encoder."))]
        if others or type(model.head) is not PooledHead or self.lora or self.callbacks:
            what = "callbacks" if self.callbacks else others[0] if others else "this head"
            raise ConfigError(
                f"optimizer: lbfgs solves for the output layer of a frozen model, and has no use for {what}. "
                "Use model=linear_probe as it is, or choose optimizer=adamw."
            )

    def freeze(self, model: nn.Module) -> None:
        """Keep the parts in `freeze` as they are, running statistics included."""
        names = [self.settings.freeze] if isinstance(self.settings.freeze, str) else self.settings.freeze or []
        parts = {name: module for name, module in model.named_modules() if name}
        for name in names:
            if name not in parts:
                near = parts if "." in name else dict(model.named_children())
                raise ConfigError(f'freeze: the model has no part "{name}". {suggest(name, near)}')
            for module in parts[name].requires_grad_(False).modules():
                if isinstance(module, NormWithStatistics):
                    module.eval()
        if not any(parameter.requires_grad for parameter in model.parameters()):
            raise ConfigError("freeze: no part of the model is left to train.")

    @property
    def planned_steps(self) -> int:
        """A teacher's probabilities say more than labels do, so a student goes on gaining for longer."""
        return self.settings.planned_steps or self.task.usual_steps * (3 if self.settings.teacher else 1)

    def budget(self, batches: int) -> Budget:
        """The limits for epochs of so many batches. A refit takes half of any time."""
        budget = Budget.plan(self.options, batches, self.planned_steps)
        return replace(budget, seconds=budget.seconds / 2) if self.refits and budget.seconds else budget

    def batch_limit(self, split: str) -> float | None:
        """The most batches of a split to use, or their share. The test split waits for any refit."""
        options = self.options
        limits = {"train": options.limit_train_batches, "val": options.limit_val_batches}
        limits |= {"test": 0} if self.refits else {}
        return int(options.fast_dev_run) or limits.get(split, options.limit_test_batches)
