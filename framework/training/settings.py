"""The top-level keys of a config, and `trainer.*`."""

import re
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Any, Literal, TypeVar, cast

from annotated_types import Ge, Lt

from framework.core.errors import ConfigError, suggest
from framework.core.options import Count, Effect, Natural, NonNegative, Positive, Rate, Share, check_value, options_of

T = TypeVar("T")
Listed = str | dict[str, Any] | list[str | dict[str, Any]] | None

# Lightning's arguments that would take over what seqlab arranges itself.
_OURS = frozenset(
    "plugins default_root_dir barebones use_distributed_sampler reload_dataloaders_every_n_epochs "
    "limit_predict_batches inference_mode model_registry".split()
)
SHARDED = ("fsdp", "model_parallel")  # Two names for torch's FSDP2, under Lightning's ModelParallelStrategy.
# Lightning's arguments that name a class.
_CHOICES: dict[str, list[Any]] = {
    "profiler": [None, "simple", "advanced", "pytorch"],
    "strategy": ["auto", *SHARDED]
    + [
        start + ending
        for start in ("ddp", "ddp_spawn", "ddp_fork", "ddp_notebook")
        for ending in ("", "_find_unused_parameters_true", "_find_unused_parameters_false")
    ],
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The keys at the top of a config.

    Options:
        seed: Decides the starting weights, dropout and the order of the data, but not the held-out rows.
        run_dir: The run's folder, or the parent of a sweep's trials; null is a new one under `outputs/`.
        data_dir: Where named sets are kept; the default is `$SEQLAB_DATA`, or else in the user's cache.
        init: Start from a run, a saved model, or a Hugging Face checkpoint by name or folder.
        teacher: Learn from the probabilities of this run or saved model too, and from `data.unlabelled`.
        parameters: Choose the widths that give about this many parameters, such as `200k` or `1.5M`.
        lora: Train low-rank adapters in place of the weights, as in `lora.rank=8`; null trains the weights.
        freeze: Parts that training leaves alone, such as `[embedding, encoder.blocks.0]`.
        plugins: Python files, packages or modules that register components of your own.
        callbacks: Lightning callbacks, each a name or a mapping with `name` and options, as in `[ema]`.
        logger: Where curves and metrics go, listed in the same way: `tensorboard`, `csv`, `wandb` or `mlflow`.
        monitor: The validation metric that picks the best model and ranks a sweep; null is the task's first,
            or `entity_f1` for tags that mark entities.
        patience: Stop after this many validations without a better model; null never stops early.
        planned_steps: With no `trainer` limit, train for the epochs (2 to 50) that come nearest to this many
            steps; null is the task's default, and three times that with a `teacher`.
        refit: Once validation has chosen the length of training, train again with the validation rows too. With
            `held_out`, only if those were cut from `data.train`, and there is no `data.limit` or `data.folds`.
        checkpoint_minutes: Besides each epoch, save the state this often.
        compile: Run blocks of attention, and the loop of a cell of your own, through `torch.compile`.
        fast: Allow the fast paths. With false only the plain definitions run, which give the same results.
        threads: CPU threads; null leaves it to torch.
    """

    seed: Annotated[int, Ge(0), Lt(2**32), Effect.INCIDENTAL] = 1
    run_dir: Annotated[str | None, Effect.INCIDENTAL] = None
    data_dir: Annotated[str | None, Effect.INCIDENTAL] = None
    init: str | None = None
    teacher: str | None = None
    parameters: Count | Positive | str | None = None
    lora: dict[str, Any] | None = None
    freeze: str | list[str] | None = None
    plugins: Annotated[str | list[str] | None, Effect.INCIDENTAL] = None
    callbacks: Listed = None
    logger: Annotated[Listed | Literal[False], Effect.INCIDENTAL] = "tensorboard"
    monitor: str | None = None
    patience: Count | None = 10
    planned_steps: Count | None = None
    refit: bool | Literal["held_out"] = False
    checkpoint_minutes: Annotated[Positive, Effect.INCIDENTAL] = 5.0
    compile: bool = False
    fast: Annotated[bool, Effect.INCIDENTAL] = True
    threads: Annotated[Count | None, Effect.INCIDENTAL] = None

    @property
    def parameter_count(self) -> int | None:
        """`parameters` as a number."""
        if not isinstance(self.parameters, str):
            return None if self.parameters is None else max(1, round(self.parameters))
        if not (typed := re.fullmatch(r"(\d+(?:\.\d+)?)([kmbg]?)", self.parameters.lower())) or not float(typed[1]):
            raise ConfigError(f"parameters: found {self.parameters!r}, but it should be a count such as 200k or 1.5M.")
        return max(1, round(float(typed[1]) * {"": 1, "k": 1e3, "m": 1e6, "b": 1e9, "g": 1e9}[typed[2]]))


@dataclass(frozen=True, kw_only=True)
class TrainerOptions:
    """Lightning's arguments, with Lightning's meaning. Those not listed here are passed on to it.

    Options:
        max_epochs: Stop after this many passes over the data; -1 is the same as null.
        max_steps: Stop after this many optimizer steps.
        max_time: Stop after `DD:HH:MM:SS`. The schedule follows the clock, so that it still decays.
        min_epochs: Do not stop early before this many epochs.
        min_steps: Do not stop early before this many steps.
        accelerator: `auto`, `cpu`, `gpu`, `cuda`, `mps`, `tpu`, or one that a plug-in registers with Lightning.
        devices: How many devices on each machine, or which, or `auto` for all.
        num_nodes: How many machines, under `torchrun` or Slurm.
        precision: `32-true`, `bf16-mixed`, `16-mixed`, or `auto`: `bf16-mixed` on a CUDA GPU that has it, and
            for large steps on a CPU that has it, else `32-true`.
        accumulate_grad_batches: Batches in one optimizer step.
        gradient_clip_val: The largest gradient; null or 0 for no clipping.
        gradient_clip_algorithm: Clip the `norm` or each `value`.
        val_check_interval: Validate after so many batches, or after this share of an epoch.
        check_val_every_n_epoch: Validate only in every nth epoch.
        limit_train_batches: Use only so many batches of an epoch, or this share.
        limit_val_batches: The same for validation.
        limit_test_batches: The same for the test.
        overfit_batches: Train on the same so many batches, or this share, in every epoch.
        fast_dev_run: Train, validate and test on one batch, or on so many.
        num_sanity_val_steps: Validate on so many batches before training, to fail early.
        log_every_n_steps: How often training curves get a point.
        num_workers: Processes that make training batches beside the main one. The batches stay the same.
        logger: Whether to write TensorBoard events.
        enable_checkpointing: Whether to save the state for `resume`.
        enable_progress_bar: Whether to show progress.
    """

    max_epochs: Annotated[int, Ge(-1)] | None = None
    max_steps: Annotated[int, Ge(-1)] | None = None
    max_time: str | dict[str, NonNegative] | None = None
    min_epochs: Natural | None = None
    min_steps: Natural | None = None
    accelerator: str = "auto"
    devices: int | list[int] | str = 1
    num_nodes: Count = 1
    precision: Literal[
        "auto", "32-true", "bf16-mixed", "16-mixed", "32", "16", "bf16", 32, 16
    ] = "32-true"  # fmt: skip
    accumulate_grad_batches: Count = 1
    gradient_clip_val: NonNegative | None = 1.0
    gradient_clip_algorithm: Literal["norm", "value"] = "norm"
    val_check_interval: Count | Share | None = None
    check_val_every_n_epoch: Count | None = 1
    limit_train_batches: Count | Share | None = None
    limit_val_batches: Annotated[Count | Share | None, Effect.SCORING] = None
    limit_test_batches: Natural | Share | None = None
    overfit_batches: Natural | Share = 0
    fast_dev_run: Annotated[bool | Natural, Effect.SCORING] = False
    num_sanity_val_steps: Natural = 0
    log_every_n_steps: Annotated[Count, Effect.INCIDENTAL] = 20
    num_workers: Annotated[Natural, Effect.INCIDENTAL] = 0
    logger: Annotated[bool, Effect.INCIDENTAL] = True
    enable_checkpointing: Annotated[bool, Effect.INCIDENTAL] = True
    enable_progress_bar: Annotated[bool, Effect.INCIDENTAL] = True

    def __post_init__(self) -> None:
        _ = self.max_seconds  # Refuses a malformed time now, before any data is read.
        if self.accelerator not in ("auto", "cpu", "gpu"):  # These need no slow import.
            from lightning.pytorch.accelerators import AcceleratorRegistry

            if self.accelerator not in AcceleratorRegistry:
                hint = suggest(self.accelerator, ["auto", "gpu", *sorted(AcceleratorRegistry)])
                raise ConfigError(f'trainer.accelerator: none is registered as "{self.accelerator}". {hint}')

    @property
    def max_seconds(self) -> float | None:
        """`max_time` in seconds."""
        time = self.max_time
        if isinstance(time, str) and re.fullmatch(r"\d+(:\d+){3}", time.strip()):
            time = dict(zip(("days", "hours", "minutes", "seconds"), map(float, time.split(":")), strict=True))
        try:
            return None if time is None else max(1e-3, timedelta(**time).total_seconds())  # type: ignore[arg-type]
        except (TypeError, OverflowError):
            raise ConfigError(f"trainer.max_time: found {time!r}, but it should be DD:HH:MM:SS.") from None


@dataclass(frozen=True, kw_only=True)
class LoRAOptions:
    """Low-rank adaptation (Hu et al., 2022): a layer's weights `W` stay, and `W + (alpha / rank) B A` is used.

    Options:
        rank: The inner width of `B A`.
        alpha: Scales the change; null is twice the rank.
        dropout: Applied to each adapter's input.
        targets: The last parts of the names of the layers to adapt, as in `[query,value]`; null is all linear and
            convolutional layers.
    """

    rank: Count = 8
    alpha: Positive | None = None
    dropout: Rate = 0.0
    targets: str | list[str] | None = None


def lora_options(given: Mapping[str, Any] | None) -> LoRAOptions | None:
    """The checked `lora` keys, if there are any."""
    for name in given or ():
        if name not in options_of(LoRAOptions):
            raise ConfigError(f"lora.{name}: no such option. {suggest(name, options_of(LoRAOptions))}")
    return _checked(LoRAOptions, given, "lora.") if given else None


def _checked(schema: type[T], given: Mapping[str, Any], prefix: str) -> T:
    values = {}
    for name, option in options_of(cast(type, schema)).items():
        value = given.get(name, option.default)
        unchanged = type(value) is type(option.default) and value == option.default
        values[name] = value if unchanged else check_value(prefix + name, option.annotation, value)
    return schema(**values)


def settings_of(config: Mapping[str, Any]) -> Settings:
    """The checked top-level keys."""
    return _checked(Settings, config, "")


def trainer_options(config: Mapping[str, Any]) -> tuple[TrainerOptions, dict[str, Any]]:
    """The checked `trainer` keys: those that seqlab acts on, and those that it passes to Lightning."""
    given = config.get("trainer") or {}
    if not isinstance(given, Mapping):
        raise ConfigError(f"trainer: found {given!r}, but it should hold Lightning's arguments.")
    options = _checked(TrainerOptions, given, "trainer.")
    others = {name: value for name, value in given.items() if name not in options_of(TrainerOptions)}
    if others:
        from lightning import Trainer

        hints = typing.get_type_hints(Trainer.__init__)
        known = [name for name in hints if name not in _OURS and name != "return"]
        for name, value in others.items():
            if name == "callbacks":
                raise ConfigError("trainer.callbacks: list them at the top of the config, as in callbacks=[ema].")
            if name in _OURS:
                raise ConfigError(f"trainer.{name}: seqlab sets this argument of Lightning's itself.")
            if name not in known:
                hint = suggest(str(name), known)
                raise ConfigError(f"trainer.{name}: no such argument of Lightning's Trainer. {hint}")
            if name not in _CHOICES:
                others[name] = check_value(f"trainer.{name}", hints[name], value)
            elif value not in _CHOICES[name]:
                hint = suggest(str(value), filter(None, _CHOICES[name]))
                raise ConfigError(f"trainer.{name}: {value!r} is not supported. {hint}")
    return options, others
