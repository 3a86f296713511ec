"""Finding the images that a table's cells name."""

import os
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PurePosixPath

from framework.core.errors import DataError
from framework.io.folders import walk
from framework.io.images import SUFFIXES
from framework.io.tables import Table


class ImagePaths:
    """A path counts from the table's folder, or else from the working one. A mere name is sought below the table."""

    def __init__(self, table: Table, column: str) -> None:
        self.table, self.column, self.position = table, column, table.position(column)
        self.folder = Path(table.name).parent if os.path.isfile(table.name) else None

    def find(self, cell: str, line: int) -> Path:
        """The file that a cell names, with or without its extension."""
        name = os.path.expanduser(cell.strip().replace("\\", "/"))
        for path in ((self.folder or Path()) / name, Path(name)):
            if os.path.isfile(path):
                return path
        wanted = PurePosixPath(name)
        found = self._by_name.get(wanted.name, []) if name and "://" not in name else []
        found = [path for path in found if path.parent.name == wanted.parent.name] or found
        if len(found) == 1:
            return found[0]
        where = f'{self.table.name}, line {line}: "{cell:.200}" in column "{self.column}"'
        if found:
            raise DataError(f"{where} may be {found[0]} or {found[1]}. Give its path from the table's folder.")
        raise DataError(f"{where} is no file. It should be an image's path, from the table's folder.")

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        paths = defaultdict(list)
        for path in walk(self.folder) if self.folder else ():
            if path.suffix.lower() in SUFFIXES:
                paths[path.name].append(path)
                paths[path.stem].append(path)
        return paths
