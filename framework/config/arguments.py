"""A program's arguments as overrides: mappings of Python values, data frames and data sets."""

from collections.abc import Iterator, Mapping, Sequence
from os import PathLike, fspath
from typing import Any

from framework.config.catalog import groups
from framework.config.overrides import SWEEP_FUNCTION, key_of, quoted
from framework.core.errors import ConfigError
from framework.core.options import options_of
from framework.core.registry import components, slot_kind
from framework.data import datasets
from framework.data.frames import frame_file, is_frame


def as_overrides(given: Sequence[str] | Mapping[str, Any]) -> list[str]:
    """`{"encoder": {"width": 8}}` and `{"encoder.width": 8}` are both `encoder.width=8`. A string is always literal."""
    if isinstance(given, Mapping):
        return [override for key, value in given.items() for override in _flattened(str(key), value)]
    return [given] if isinstance(given, str) else list(given)


def as_sweep(given: Sequence[str] | Mapping[str, Any]) -> list[str]:
    """The same for a sweep, where a list or a range holds the values to try, and a string may be an `interval(...)`."""
    if not isinstance(given, Mapping):
        return [override for override in as_overrides(given) if override not in ("-m", "--multirun")]
    return [override for key, value in given.items() for override in _swept(str(key), value)]


def _swept(key: str, value: Any) -> Iterator[str]:
    value = datasets.native(value)
    if isinstance(value, str) and (SWEEP_FUNCTION.match(value) or key.startswith("hydra/")):
        yield f"{key}={value}"
    elif isinstance(value, list | tuple | range) and not key.startswith(("hydra", "plugins")):
        if not value:
            raise ConfigError(f"{key}: there is no value to choose from.")
        choices = (item if key in groups() and isinstance(item, str) else _spelled(key, item) for item in value)
        yield f"{key}={','.join(choices)}"
    elif isinstance(value, Mapping) and not _is_one_value(key):
        for name, inner in value.items():
            yield from _swept(key if name == "name" and key in groups() else f"{key}.{name}", inner)
    else:
        yield from _flattened(key, value)


def _flattened(key: str, value: Any) -> Iterator[str]:
    if key in groups() and isinstance(value, str):
        yield f"{key}={value}"
    elif isinstance(value, Mapping) and not _is_one_value(key):
        for name, inner in value.items():
            yield from _flattened(key if name == "name" and key in groups() else f"{key}.{name}", inner)
    else:
        yield f"{key}={_spelled(key, value)}"


def _is_one_value(key: str) -> bool:
    """Whether a mapping is an option's value, as `data.label_map` is, and not a level of the config."""
    kind, _, name = key.partition(".")
    options = [options_of(component).get(name) for component in components(kind).values()]
    return key in ("callbacks", "logger") or any(option and not slot_kind(option) for option in options)


def _spelled(key: str, value: Any) -> str:
    value = datasets.native(value)
    if isinstance(value, str | PathLike):
        return quoted(fspath(value))
    if value is None or isinstance(value, bool | int | float):
        return "null" if value is None else repr(value).lower()
    if isinstance(value, Mapping):
        if all(str(name).isidentifier() and str(name).isascii() for name in value):
            return "{" + ",".join(f"{name}:{_spelled(key, item)}" for name, item in value.items()) + "}"
        return _spelled(key, ["__mapping__", *(part for name, item in value.items() for part in (str(name), item))])
    if isinstance(value, Sequence):
        return f"[{','.join(_spelled(key, item) for item in value)}]"
    raise ConfigError(f"{key}: a config holds only plain values, not a {type(value).__name__}.")


def with_data(overrides: list[str], splits: Mapping[str, Any]) -> list[str]:
    """Add the files for splits that a program holds in memory, and the reader that they need if none is named."""
    typed, added = set(map(key_of, overrides)), {}
    for name, given in splits.items():
        if given is None:
            continue
        if f"data.{name}" in typed:
            raise ConfigError(f"data.{name}: it is given twice, as an override and as {name}=.")
        path, reader = _stored(given)
        added[f"data.{name}"] = fspath(path)
        if name == "train" and not typed & {"data", "experiment"}:
            added |= reader
    return [*as_overrides({key: value for key, value in added.items() if key not in typed}), *overrides]


def _stored(given: Any) -> tuple[Any, dict[str, Any]]:
    """A file or folder, and the settings that read it."""
    if isinstance(given, str | PathLike):
        return given, {"data": "table"}
    if is_frame(given):
        return frame_file(given), {"data": "table"}
    import pandas

    items = datasets.items_of(given)
    first = items[0]
    if isinstance(first, tuple | list) and datasets.is_image(first[0]):
        return datasets.image_folder(items), {"data": "image_folder"}
    rows = [datasets.as_row(item) for item in items]
    columns: dict[str, Any] = {}
    if not isinstance(first, Mapping):
        numeric = [name for name in rows[0] if name[0] == "x" and name[1:].isdigit()]
        columns = {f"data.{name}": name for name in ("text", "label") if name in rows[0]}
        columns |= {"data.numeric": numeric} if numeric else {}
    return frame_file(pandas.DataFrame(rows, dtype=object)), {"data": "table"} | columns
