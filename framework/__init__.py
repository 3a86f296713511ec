"""seqlab: sequence models from config files. Nothing heavy is imported until it is used."""

from framework.api import build, load, resume, train
from framework.core.errors import ConfigError, DataError, SeqlabError, UserError
from framework.core.registry import Part, register, register_kind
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
    "train",
]
