"""Walking users' folders without the litter that systems and editors leave in them."""

import os
from collections.abc import Iterator
from pathlib import Path

from framework.core.packing import is_litter


def entries(folder: Path) -> list[os.DirEntry[str]]:
    """What a folder holds, in a fixed order."""
    with os.scandir(folder) as found:
        return sorted((entry for entry in found if not is_litter(entry.name)), key=lambda entry: entry.name)


def walk(folder: Path) -> Iterator[Path]:
    """Every file below a folder, in a fixed order."""
    for entry in entries(folder):
        if entry.is_dir():
            yield from walk(Path(entry.path))
        else:
            yield Path(entry.path)
