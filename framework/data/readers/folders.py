"""A folder with one sub-folder for each class."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from framework.core.errors import DataError
from framework.core.messages import notice
from framework.core.registry import register
from framework.data.example import Example
from framework.data.input_readers import ImageReader, TextReader
from framework.io import images
from framework.io.charsets import decode_name
from framework.io.folders import announce_skipped, entries, walk
from framework.io.locating import as_folder
from framework.io.textfile import read_text, text_files

_UNLABELLED = "unsup"  # IMDB's archive keeps 50,000 reviews without a label beside its two classes.


def _sub_folders(folder: Path) -> list[Path]:
    return [folder / entry.name for entry in entries(folder) if entry.is_dir()]


def _classes(given: Path, ignore: list[str] | None) -> list[Path]:
    """The folder of each class."""
    folder = as_folder(given)
    found = _sub_folders(folder) if folder.is_dir() else []
    while len(found) == 1 and (inner := _sub_folders(found[0])) and folder != given:  # An archive's wrapping.
        folder, found = found[0], inner
    if not found:
        raise DataError(f"{given} should be a folder, or an archive of one, with one sub-folder for each class.")
    names = {path.name.lower(): path for path in found}
    if "train" in names and _sub_folders(names["train"]):
        train = given / names["train"].relative_to(as_folder(given))
        raise DataError(f"{given} holds splits, not classes. Name one of them, as in data.train={train}.")
    if ignore is None and _UNLABELLED in names:
        notice(f'{given}: "{_UNLABELLED}" is taken for unlabelled data. To make it a class, set data.ignore=[].')
        ignore = [names[_UNLABELLED].name]
    for name in set(ignore or ()) - {_UNLABELLED, *(decode_name(path.name) for path in found)}:
        notice(f'data.ignore: {given} has no sub-folder "{name}".')
    announce_skipped([folder / entry.name for entry in entries(folder) if not entry.is_dir()], "outside any class")
    return [path for path in found if decode_name(path.name) not in (ignore or ())]


@register("data", "text_folder")
@dataclass(eq=False, kw_only=True)
class TextFolderReader(TextReader):
    """One sub-folder for each class, and one file for each text.

    Options:
        ignore: Sub-folders that are no class; null is only `unsup`.
    """

    slow_to_read = True

    ignore: list[str] | None = None

    def read(self, *paths: Path) -> Iterator[Example]:
        for folder in _classes(paths[0], self.ignore):
            label = decode_name(folder.name)
            for path, encoding in text_files(walk(folder), self.encoding):
                yield Example(texts=(read_text(path, encoding),), target=label, origin=decode_name(str(path)))


@register("data", "image_folder")
@dataclass(eq=False, kw_only=True)
class ImageFolderReader(ImageReader):
    """One sub-folder of images for each class.

    Options:
        ignore: Sub-folders that are no class; null is only `unsup`.
    """

    ignore: list[str] | None = None

    def read(self, *paths: Path) -> Iterator[Example]:
        skipped = []
        for folder in _classes(paths[0], self.ignore):
            for path in walk(folder):
                if path.suffix.lower() in images.SUFFIXES:
                    yield Example(image=path, target=decode_name(folder.name), origin=decode_name(str(path)))
                else:
                    skipped.append(path)
        announce_skipped(skipped, "without an image's extension")
