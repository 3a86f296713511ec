"""seqlab: sequence models from config files. Nothing heavy is imported until it is used."""

from framework.api import build, load, resume, sweep, train
from framework.core.errors import ConfigError, DataError, SeqlabError, UserError
from framework.core.registry import Part, register, register_kind, register_module
from framework.core.version import VERSION as __version__

__all__ = [
    "ConfigError",
    "DataError",
    "Part",
    "SeqlabError",
    "UserError",
    "__version__",
    "build",
    "load",
    "register",
    "register_kind",
    "resume",
    "sweep",
    "train",
]

# Imported on demand, since most need torch, which an export does without.
register_module("framework.nn", "embedding", "positions", "cell", "score", "mixer", "mlp", "normalization")
register_module("framework.nn", "encoder", "decoder", "head")
register_module("framework.training.optimizers", "optimizer")
register_module("framework.training.muon", "optimizer")
register_module("framework.training.schedules", "schedule")
register_module("framework.training.callbacks", "callback")
register_module("framework.training.loggers", "logger")
register_module("framework.tasks", "task", "data", "input", "tokenizer")
