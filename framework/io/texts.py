"""Reading many text files, with one notice for all instead of one for each."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from framework.core.messages import collected_notices, counted, notice
from framework.io.charsets import OPTION, NotText
from framework.io.folders import legible
from framework.io.textfile import detect_encoding


def text_files(paths: Iterable[Path], encoding: str | None) -> Iterator[tuple[Path, str]]:
    """Those of a folder's files that are text, each with its encoding."""
    guessed: dict[str, list[Path]] = {}
    skipped = []
    for path in paths:
        try:
            with collected_notices() as guesses:
                found = detect_encoding(path, encoding)
        except NotText:
            skipped.append(path)
            continue
        if guesses:
            guessed.setdefault(found, []).append(path)
        yield path, found
    for found, files in guessed.items():
        first = legible(str(files[0]))
        notice(f"Read {counted(len(files), 'file')} as {found}, first {first}. If that is wrong, set {OPTION}.")
    announce_skipped(skipped, "with no text")


def announce_skipped(paths: list[Path], reason: str) -> None:
    """Say how many files were left out, if any were."""
    if paths:
        notice(f"Skipped {counted(len(paths), 'file')} {reason}, first {legible(str(paths[0]))}.")
