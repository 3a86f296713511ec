"""Loading users' own components, from files, modules and the `seqlab.plugins` entry points."""

import hashlib
import importlib
import importlib.metadata
import importlib.util
import sys
import traceback
from collections.abc import Iterable
from functools import cache
from os import PathLike
from pathlib import Path

from framework.core.errors import ConfigError, UserError

Plugins = str | PathLike[str] | Iterable[str | PathLike[str]]


def load_plugins(plugins: Plugins = ()) -> list[str]:
    """Import each plug-in once. Returns their names in a form that works from any folder."""
    _load_entry_points()
    named = [plugins] if isinstance(plugins, str | PathLike) else plugins
    return [_load(str(plugin)) for plugin in named]


@cache
def _load_entry_points() -> None:
    for entry in importlib.metadata.entry_points(group="seqlab.plugins"):
        _load(entry.module)


def _load(plugin: str) -> str:
    try:
        if not plugin.endswith(".py"):
            importlib.import_module(plugin)
            return plugin
        path = Path(plugin).expanduser().resolve()
        if not path.is_file():
            raise ConfigError(f"plugins: there is no file {path}.")
        _import_file(path)
        return str(path)
    except UserError:
        raise
    except Exception as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename.endswith(Path(plugin).name)]
        where = f", line {frames[-1].lineno}" if frames else ""
        raise ConfigError(f"plugins: {plugin}{where}: {type(error).__name__}: {error}") from error


def _import_file(path: Path) -> None:
    # Named by content, so that a copy of a loaded file does not register its components twice.
    name = f"seqlab_plugin_{hashlib.sha256(path.read_bytes()).hexdigest()[:8]}"
    if name in sys.modules:
        return
    spec = importlib.util.spec_from_file_location(f"seqlab_plugin_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    sys.modules[name] = module
