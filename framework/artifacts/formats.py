"""The version of what seqlab stores: saved models, checkpoints and run folders."""

from pathlib import Path
from typing import Any

from framework.core.errors import DataError

# Version 2 renamed the tensors of a block, and `with_present_names` reads those of version 1.
FORMAT_VERSION = 2


def check_format(record: Any, path: Path) -> None:
    """Refuse what a later release wrote, since it would be misread."""
    version = record.get("format_version") if isinstance(record, dict) else None
    if not isinstance(version, int):
        raise DataError(f"{path} is damaged: it names no format version.")
    if version > FORMAT_VERSION:
        raise DataError(
            f"{path} has format version {version}, from a newer seqlab. This one reads up to {FORMAT_VERSION}: "
            "upgrade it."
        )
