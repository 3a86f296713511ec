"""The functions that programs and notebooks call."""

import time
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from framework.core.errors import ConfigError

if TYPE_CHECKING:
    from framework.config.resolution import Plan
    from framework.core.plugins import Plugins
    from framework.inference.model import Model
    from framework.reports.sweep import Sweep
    from framework.store.run_folder import Run
    from framework.training.datamodule import Data
    from framework.training.module import Learner

Overrides = Sequence[str] | Mapping[str, Any]
Folder = str | PathLike[str]

# What `build` leaves to the caller's Trainer, and the `trainer` keys that the two modules act on themselves.
_TRAINERS = "trainer callbacks logger run_dir patience monitor refit checkpoint_minutes threads".split()
_MODULES = ("trainer.gradient_clip", "trainer.limit_", "trainer.overfit", "trainer.num_workers", "trainer.strategy")


def train(
    overrides: Overrides = (),
    *,
    config_dir: Folder | None = None,
    train: Any = None,
    val: Any = None,
    test: Any = None,
    callbacks: Any = (),
    logger: Any = (),
) -> "Run":
    """Train one model, with the overrides of `seqlab train` as a list or a mapping. The result has `dir` and `metrics`.

    `train`, `val` and `test` are each a file, a pandas or Polars frame, or a torch `Dataset`. `callbacks` and `logger`
    are Lightning objects, which join those that the config names.
    """
    from framework.runs import start

    planned = _plan(overrides, config_dir, train=train, val=val, test=test)
    return start(planned, lambda fit: fit.attach(_listed(callbacks), _listed(logger)))


def sweep(
    overrides: Overrides, *, config_dir: Folder | None = None, train: Any = None, val: Any = None, test: Any = None
) -> "Sweep":
    """Run a sweep, with the overrides of `seqlab train -m`. In a mapping, a list holds the values to try.

    The result has `dir`, `trials`, `best` and `frame()`. The other arguments are those of `train`.
    """
    from framework.config.arguments import as_sweep, with_data
    from framework.config.composition import Request
    from framework.sweeps.starting import start_sweep

    typed = with_data(as_sweep(overrides), {"train": train, "val": val, "test": test})
    if not (folder := start_sweep(Request(typed, config_dir))):
        raise ConfigError("Another package's sweeper ran the trials elsewhere. Open them with `seqlab compare`.")
    return _reported(folder)


def _reported(folder: Path) -> "Sweep":
    from framework.reports.comparison import Comparison
    from framework.reports.files import write_files
    from framework.reports.sweep import Sweep

    finished = Sweep(folder)
    write_files(Comparison(finished.trials, baselines=True), folder)
    return finished


def resume(
    run: Folder, overrides: Overrides = (), *, plugins: "Plugins" = (), callbacks: Any = (), logger: Any = ()
) -> "Run | Sweep":
    """Go on with a stopped run, sweep or `auto`, or extend a finished one. Your own callback gets back its state."""
    from framework import runs
    from framework.config.arguments import as_overrides, as_sweep
    from framework.core.plugins import load_plugins
    from framework.store.run_folder import RACE_RECORD, SWEEP_RECORD

    folder = Path(run).expanduser().absolute()
    if (callbacks or logger) and any((folder / name).exists() for name in (SWEEP_RECORD, RACE_RECORD)):
        raise ConfigError("callbacks and logger: objects cannot join the trials of a sweep or of auto.")
    if (folder / SWEEP_RECORD).exists():
        from framework.sweeps.resuming import resume_sweep

        resume_sweep(folder, as_sweep(overrides), load_plugins(plugins))
        return _reported(folder)
    changes = as_overrides(overrides)
    if (folder / RACE_RECORD).exists():
        from framework.sweeps.auto import resume_race

        return resume_race(folder, changes, load_plugins(plugins), time.monotonic()).run()
    return runs.resume(
        folder, changes, load_plugins(plugins), lambda fit: fit.attach(_listed(callbacks), _listed(logger))
    )


def build(
    overrides: Overrides = (), *, config_dir: Folder | None = None, train: Any = None, val: Any = None, test: Any = None
) -> "tuple[Learner, Data]":
    """A LightningModule and a LightningDataModule for a Trainer of your own. The arguments are those of `train`."""
    from framework.config.overrides import key_of
    from framework.core.messages import notice
    from framework.training.building import build_modules
    from framework.training.job import Job

    planned = _plan(overrides, config_dir, train=train, val=val, test=test)
    planned.refuse_open_folds()
    keys = [*map(key_of, planned.overrides), *["run_dir"] * bool(planned.config["run_dir"])]
    if left := [key for key in keys if key.partition(".")[0] in _TRAINERS and not key.startswith(_MODULES)]:
        notice(f"{', '.join(left)}: no effect in build, where your own Trainer decides that.")
    for text in planned.notices:
        notice(text)
    return build_modules(Job(planned.config))


def load(path: Folder, *, plugins: "Plugins" = (), device: str = "auto", fast: bool = True) -> "Model":
    """Open a run, its folder, a saved model or an export. `plugins` names the files of any components of your own."""
    from framework.core.plugins import load_plugins
    from framework.inference.model import Model
    from framework.store.saved_model import SavedModel

    load_plugins(plugins)
    return Model(SavedModel.open(Path(path)), device, fast=fast)


def _plan(overrides: Overrides, config_dir: Folder | None, **splits: Any) -> "Plan":
    from framework.config.arguments import as_overrides, with_data
    from framework.config.composition import plan

    return plan(with_data(as_overrides(overrides), splits), config_dir)


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Sequence) else [given] if given else []
