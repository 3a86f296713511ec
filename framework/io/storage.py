"""The cache folder, and writing files so that a reader never sees half of one."""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml

from framework.core.errors import ConfigError, DataError, Interrupted


def cache_folder() -> Path:
    """Where downloads, unpacked archives and prepared data are kept. It is safe to delete."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("SEQLAB_CACHE") or user_cache_path("seqlab")).expanduser().absolute()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a full disk or an unwritable folder into a message."""
    try:
        yield
    except OSError as error:
        raise Interrupted(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a sibling file to write, which takes the place of `path` only once it is whole."""
    partial = path.with_name(f".{path.name}.partial")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.unlink(missing_ok=True)  # Someone else's folder may have a link there.
        try:
            yield partial
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
            os.replace(partial, path)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def new_folder(folder: Path, command: str) -> Iterator[Path]:
    """Give a sibling to fill, which becomes `folder` only once it is whole. That must be new, or empty."""
    with writing(folder):
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise ConfigError(f"{folder} already exists, and {command} overwrites nothing. Name a new or empty folder.")
        folder = folder.resolve()
        made = [parent for parent in folder.parents if not parent.exists()]
        folder.parent.mkdir(parents=True, exist_ok=True)
        partial = folder.with_name(f".{folder.name}.{os.getpid()}.partial")
        partial.mkdir()
        try:
            yield partial
            if folder.exists():  # It may be the working folder, or a mount.
                for path in sorted(partial.iterdir(), key=lambda path: path.name == "manifest.json"):
                    shutil.move(path, folder)
            else:
                os.replace(partial, folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
            with suppress(OSError):  # They are empty only if it failed.
                for parent in made:
                    parent.rmdir()


def cached_folder(folder: Path, fill: Callable[[Path], None]) -> Path:
    """Have `fill` make a folder once. Other processes that want the same one wait for it."""
    from filelock import FileLock

    if folder.is_dir():
        return folder
    with writing(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f"{folder.name}.lock")):
            if not folder.is_dir():
                partial = folder.with_name(f"{folder.name}.partial")
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir()
                try:
                    fill(partial)
                    os.replace(partial, folder)
                finally:
                    shutil.rmtree(partial, ignore_errors=True)
    return folder


def is_foreign(path: Path, start: str) -> bool:
    """Whether a file is in the way that seqlab did not write, since its own begin with `start`."""
    try:
        return path.is_file() and not path.read_text("utf-8-sig", "replace").startswith(start)
    except FileNotFoundError:  # Another process has just removed it.
        return False


def write_json(path: Path, value: Any) -> None:
    """Write JSON atomically."""
    with replacing(path) as partial:
        partial.write_text(json.dumps(value, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")


def write_yaml(path: Path, value: Any) -> None:
    """Write YAML atomically."""
    with replacing(path) as partial:
        partial.write_text(yaml.safe_dump(value, allow_unicode=True, sort_keys=False), encoding="utf-8")


def read_json(path: Path) -> Any:
    """Read JSON that seqlab wrote."""
    try:
        return json.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise DataError(f"{path} is missing or damaged: {error}") from error


def read_yaml(path: Path) -> dict[str, Any]:
    """Read a mapping as plain data: `${...}` stays text and no tag builds an object."""
    try:
        value = yaml.safe_load(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError) as error:
        raise DataError(f"{path} is missing or damaged: {error}") from error
    except yaml.YAMLError as error:
        raise DataError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(value, dict):
        raise DataError(f"{path} should hold keys and values.")
    return value
