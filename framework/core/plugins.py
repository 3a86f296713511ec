"""Loading users' own components, from files, packages, modules and the `seqlab.plugins` entry points."""

import hashlib
import importlib
import importlib.metadata
import importlib.util
import os
import sys
import traceback
from collections.abc import Iterable
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from os import PathLike
from pathlib import Path
from types import ModuleType

from framework.core.errors import ConfigError, UserError
from framework.core.messages import notice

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
            return _import_module(plugin)
        path = Path(plugin).expanduser().resolve()
        if not path.is_file():
            raise ConfigError(f"plugins: there is no file {path}.")
        _import_file(path)
        return str(path)
    except UserError:
        raise
    except Exception as error:
        name = Path(plugin).name
        frames = [
            f for f in traceback.extract_tb(error.__traceback__) if {name, f"{name}.py"} & {*Path(f.filename).parts}
        ]
        where = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else plugin
        raise ConfigError(f"plugins: {where}: {type(error).__name__}: {error}") from error


def _import_module(plugin: str) -> str:
    """`NAME` is installed or else in the working folder, and `FOLDER/NAME` is in that folder. NAME may have dots.

    The folder stays out of `sys.path`, so nothing else in it can be imported by accident.
    """
    path = Path(os.path.abspath(os.path.expanduser(plugin)))
    top, bare = path.name.partition(".")[0], path.name == plugin
    importlib.invalidate_caches()
    local, known = (
        (PathFinder.find_spec(top, [str(path.parent)]), importlib.util.find_spec(top)) if top else (None,) * 2
    )
    if (
        known
        and known.origin
        and not (local and local.origin and Path(known.origin).resolve() == Path(local.origin).resolve())
    ):
        if bare:
            if local and local.origin:
                notice(f"plugins: {top} is the module at {known.origin}, not the one in this folder.")
            importlib.import_module(plugin)
            return plugin
        if local:
            raise ConfigError(f"plugins: {plugin} has the name of another module, {known.origin}. Rename it.")
    if not local:
        if not (bare and known):
            raise ConfigError(f"plugins: there is no package or module {path}{', and none is installed' * bare}.")
        importlib.import_module(plugin)
        return plugin
    if not local.origin and top == path.name:
        raise ConfigError(f"plugins: {path} has no __init__.py. Add one that imports your modules, or name a file.")
    if top not in sys.modules:
        _run(local)
    importlib.import_module(path.name)
    return str(path)


def _run(spec: ModuleSpec) -> ModuleType:
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    assert spec.loader
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[spec.name]  # Once it is mended, a notebook can load it again.
        raise
    return module


def _import_file(path: Path) -> None:
    # Named by content, so that a copy of a loaded file does not register its components twice.
    name = f"seqlab_plugin_{hashlib.sha256(path.read_bytes()).hexdigest()[:8]}"
    if name in sys.modules:
        return
    spec = importlib.util.spec_from_file_location(f"seqlab_plugin_{path.stem}", path)
    assert spec
    sys.modules[name] = _run(spec)
