"""Optional dependencies."""

import importlib
from types import ModuleType

from framework.core.errors import UserError


def install_hint(extra: str) -> str:
    """How to get an extra. seqlab is installed from its source, so the command names a path."""
    return f'Install the "{extra}" extra: run `pip install ".[{extra}]"` in the seqlab checkout'


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional module, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UserError(f"{purpose} needs the module {module}. {install_hint(extra)}.") from error
