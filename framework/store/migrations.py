"""The version of what seqlab stores, and every change that brings an older folder up to it.

Folders are migrated as they are read, and never rewritten for it. A resumed run may mix files of several versions, so
each migration leaves alone what is already new.
"""

import re
from collections.abc import Container, Iterable, MutableMapping
from pathlib import Path
from typing import Any

from framework.core.errors import DataError

FORMAT_VERSION = 3

# Format 2 renamed the parts of a block.
_RENAMED_PARTS = {
    r"\bself_attention\.attention\b": "mixing.mixer",
    r"\bself_attention\b": "mixing",
    r"\bfeed_forward\.(expand|activation|contract)\b": r"feed_forward.mlp.\1",
}
# What a model is taken to have learned, if it is older than a field.
_ADDED_FIELDS: dict[str, Any] = {"scheme": {}, "cutting": {}, "sentences": {"single": True}}
_ADDED_FIELDS |= {"temperature": {"value": 1.0}, "blend": {}}
# The options under which a generated set is what it was before format 3. Null, unlike false, keeps its identity too.
_EARLIER_ROWS = {"recall": {"distractors": None}, "associations": {"same_values": None, "filler": None}}


def check_format(record: Any, path: Path) -> int:
    """The version of a record. What a later release wrote is refused, since it would be misread."""
    version = record.get("format_version") if isinstance(record, dict) else None
    if not isinstance(version, int):
        raise DataError(f"{path} is damaged: it names no format version.")
    if version > FORMAT_VERSION:
        raise DataError(
            f"{path} has format version {version}, from a newer seqlab. This one reads up to {FORMAT_VERSION}: "
            "upgrade it."
        )
    return version


def migrate_config(config: dict[str, Any], version: int) -> dict[str, Any]:
    """A run's or a saved model's config, changed in place to say what it ran with in today's options."""
    if version < 2:
        for key in ("embedding", "target_embedding"):
            if isinstance(node := config.get(key), dict) and "spread" in node and node["name"] == "learned":
                node["init_std"] = node.pop("spread")
        if frozen := config.get("freeze"):
            names = [frozen] if isinstance(frozen, str) else frozen
            config["freeze"] = [_renamed(name) if ".blocks." in name else name for name in names]
        if isinstance(task := config.get("task"), dict) and task.get("name") == "classify":
            task.setdefault("temperature_scaling", False)
    if version < 3 and isinstance(data := config.get("data"), dict) and data.get("group_repeats") is True:
        data["group_repeats"] = "exact"
    if version < 3 and isinstance(data := config.get("data"), dict) and data.get("name") in ("table", "series"):
        data.setdefault("footer", 0)  # Totals and footnotes were rows.
    if version < 3 and isinstance(data := config.get("data"), dict):
        config["data"] = _EARLIER_ROWS.get(data.get("name", ""), {}) | data
    return config


def migrate_run_config(config: dict[str, Any], record: dict[str, Any]) -> dict[str, Any]:
    """The same for a run. Before format 3, `precision: auto` was float32 on a CPU, and float16 on an older GPU."""
    if record["format_version"] < 3 and (config.get("trainer") or {}).get("precision") == "auto":
        hardware = str(record.get("hardware"))
        if hardware.endswith(", 16-mixed"):
            config["trainer"]["precision"] = "16-mixed"
        elif hardware.startswith("CPU") and "bf16" not in hardware:
            config["trainer"]["precision"] = "32-true"
    return migrate_config(config, record["format_version"])


def migrate_proposal(data: MutableMapping[Any, Any], version: int) -> None:
    """The data of a stored search's next trial, changed in place to hold out the rows that its earlier ones did."""
    for name, value in {"val_share": 0.1, "group_repeats": "exact", "batch_size": 32}.items():
        if version < 3 and data.get(name) is None:
            data[name] = value
    if version < 3:
        data.update(_EARLIER_ROWS.get(data.get("name", ""), {}))


def chose_its_model(version: int) -> bool:
    """Whether a search that named no model got one that suits its data. Before format 3 it got the root config's."""
    return version >= 3


def earlier_configs(version: int) -> Path | None:
    """The packaged files that have changed, as a stored search knew them. Its new trials must match its old ones."""
    return Path(__file__).with_name("format_2") if version < 3 else None


def migrate_fields(states: dict[str, Any], wanted: Iterable[str]) -> dict[str, Any]:
    """What each field learned, with the `wanted` ones that did not exist yet."""
    if "day_first" in (series := states.get("series", {})):  # Format 3 keeps more of how the times and cells were read.
        order = {True: "day first", False: "month first"}.get(series["day_first"])
        order = "numbers" if isinstance(series["frequency"], int | float) else order
        states = states | {"series": series | {"order": order, "decimals": {}, "words": {}, "classes": []}}
    if "series" in states:  # It is not known whether an older model saw negative values.
        states = states | {"series": {"signed": True} | states["series"]}
    if isinstance(interval := states.get("interval"), dict) and interval.keys() == {"width", "growth"}:
        plain = {"powers": [1, 0, 0, 0, 0], "steps": [1], "shape": [-2.5, 2.5]}  # Normal, and as wide as its window.
        states = states | {"interval": interval | {name: [one] * len(interval["width"]) for name, one in plain.items()}}
    return {name: _ADDED_FIELDS[name] for name in wanted if name in _ADDED_FIELDS} | states


def migrate_overrides(overrides: list[str]) -> list[str]:
    """What was typed for a run or a search."""
    return [re.sub(r"^(\+*[\w.]*embedding[\w.]*)\.spread=", r"\1.init_std=", override) for override in overrides]


def migrate_tensor_name(name: str, known: Container[str]) -> str:
    """What a stored tensor is called among the `known` ones of a model. A user's own layers keep their names."""
    return _renamed(name) if name not in known and _renamed(name) in known else name


def _renamed(name: str) -> str:
    for old, new in _RENAMED_PARTS.items():
        name = re.sub(old, new, name)
    return name
