"""A folder with one sub-folder for each class."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from framework.core.errors import DataError
from framework.core.messages import counted, notice
from framework.core.registry import register
from framework.core.textfile import read_text
from framework.data.example import Example
from framework.data.files import images
from framework.data.files.folders import entries, walk
from framework.data.reader import ImageReader, TextReader


def _classified(folder: Path, ignore: list[str] | None) -> Iterator[tuple[str, Path]]:
    if not folder.is_dir():
        raise DataError(f"{folder} should be a folder with one sub-folder for each class.")
    for entry in entries(folder):
        if entry.is_dir() and entry.name not in (ignore or ()):
            yield from ((entry.name, path) for path in walk(Path(entry.path)))


@register("data", "text_folder")
@dataclass(eq=False, kw_only=True)
class TextFolderReader(TextReader):
    """One sub-folder for each class, and one file for each text.

    Options:
        ignore: Sub-folders that are no class.
    """

    ignore: list[str] | None = None

    def read(self, *paths: Path) -> Iterator[Example]:
        for label, path in _classified(paths[0], self.ignore):
            yield Example(texts=(read_text(path, self.encoding),), target=label, origin=str(path))


@register("data", "image_folder")
@dataclass(eq=False, kw_only=True)
class ImageFolderReader(ImageReader):
    """One sub-folder of images for each class.

    Options:
        ignore: Sub-folders that are no class.
    """

    ignore: list[str] | None = None

    def read(self, *paths: Path) -> Iterator[Example]:
        skipped = []
        for label, path in _classified(paths[0], self.ignore):
            if path.suffix.lower() in images.SUFFIXES:
                yield Example(image=path, target=label, origin=str(path))
            else:
                skipped.append(path)
        if skipped:
            notice(f"Skipped {counted(len(skipped), 'file')} with no image's extension, first {skipped[0]}.")
