"""The two functions that programs and notebooks call."""

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from framework.artifacts.model import Model
    from framework.artifacts.run_folder import Run
    from framework.core.plugins import Plugins


def train(overrides: Sequence[str] = (), *, config_dir: str | PathLike[str] | None = None) -> "Run":
    """Train one model, with the overrides of `seqlab train`. The result has `dir` and `metrics`."""
    from framework.config.composition import plan
    from framework.runs import start

    return start(plan([overrides] if isinstance(overrides, str) else overrides, config_dir))


def load(path: str | PathLike[str], *, plugins: "Plugins" = (), device: str = "auto", fast: bool = True) -> "Model":
    """Open a run folder or a saved model. `plugins` names the files of any components of your own."""
    from framework.artifacts.model import Model
    from framework.artifacts.model_folder import SavedModel
    from framework.core.plugins import load_plugins

    load_plugins(plugins)
    return Model(SavedModel.open(str(path)), device, fast=fast)
