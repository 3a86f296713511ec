"""Finding the file that a config names, also when it is gzipped, packed or not yet downloaded."""

import os
from pathlib import Path
from urllib.parse import unquote, urlsplit

from framework.core.errors import DataError, suggest
from framework.core.messages import say
from framework.core.storage import cache_folder
from framework.data.files.archives import is_archive, unpack
from framework.data.files.folders import entries

Download = dict[str, str]  # url, and optionally hash and file


def locate(name: str, folder: str | None, downloads: list[Download]) -> Path:
    """The path itself if it exists. Below a named set's `folder`, look in archives and then download."""
    path = Path(name).expanduser()
    if found := _present(path):
        return found
    if not (folder and path.is_relative_to(Path(folder).expanduser())):
        near = [entry.name for entry in entries(path.parent)] if path.parent.is_dir() else []
        hint = suggest(path.name, near)
        raise DataError(f"there is no {path}.{' ' + hint if hint.startswith('Did') else ''}")

    home = Path(folder).expanduser()
    wanted = path.relative_to(home)
    spare = cache_folder() / "data" / home.name  # For when the data folder is read-only.
    if found := _search(home, wanted) or _search(spare, wanted):
        return found
    named = [item for item in downloads if _file_name(item) in (wanted.name, f"{wanted.name}.gz")]
    for item in named or downloads:
        place = home if _writable(home) else spare
        _download(item, place, home)
        if found := _search(place, wanted):
            return found
    raise DataError(f"there is no {path}, and no archive in {home} holds it.")


def _present(path: Path) -> Path | None:
    return next((p for p in (path, Path(f"{path}.gz"), Path(f"{path}.GZ")) if p.exists()), None)


def _search(folder: Path, wanted: Path) -> Path | None:
    if found := _present(folder / wanted):
        return found
    for entry in entries(folder) if folder.is_dir() else []:
        if is_archive(Path(entry.path)):
            content = unpack(Path(entry.path))
            for root in (content, *(Path(inner.path) for inner in entries(content) if inner.is_dir())):
                if found := _present(root / wanted):
                    return found
    return None


def _writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK)


def _file_name(item: Download) -> str:
    return item.get("file") or unquote(urlsplit(item["url"]).path.rsplit("/", 1)[-1])


def _download(item: Download, place: Path, home: Path) -> None:
    import pooch

    say(f"Downloading {item['url']}")
    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(item["url"], item.get("hash"), fname=_file_name(item), path=place)
    except (OSError, ValueError) as error:
        raise DataError(
            f"the download of {item['url']} failed: {error}\nFetch it by hand and save it as {home / _file_name(item)}."
        ) from error
