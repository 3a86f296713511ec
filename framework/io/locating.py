"""Finding the file that a config names, also when it is gzipped, packed or not yet downloaded."""

import os
from pathlib import Path
from urllib.parse import unquote, urlsplit

from framework.core.errors import ConfigError, DataError, suggest
from framework.core.messages import say
from framework.core.version import VERSION
from framework.io.archives import is_archive, unpack
from framework.io.folders import entries
from framework.io.storage import cache_folder

Download = dict[str, str]  # url, and optionally hash and file

# Anything else is saved in the cache, so that someone else's config cannot plant code in a folder of its choice.
_DATA_SUFFIXES = frozenset(".zip .gz .tgz .tar .csv .tsv .txt .jsonl .parquet .xlsx .conllu .data .test .raw".split())


class MissingFile(DataError):
    """Nothing has this name."""


def locate(name: str, folder: str | None, downloads: list[Download]) -> Path:
    """The path itself if it exists, which may lead through an archive.

    Below a named set's `folder`, look in its archives and then download.
    """
    path = Path(os.path.expanduser(name))
    if found := _present(path):
        return found
    if archive := next((parent for parent in path.parents if is_archive(parent) and os.path.isfile(parent)), None):
        if found := _inside(archive, path.relative_to(archive)):
            return found
        names = ", ".join(entry.name for entry in entries(unpack(archive))[:10])
        raise DataError(f"{archive} holds no {path.relative_to(archive)}. It has: {names}.")
    home = Path(os.path.expanduser(folder or ""))
    if not (folder and path.is_relative_to(home)):
        near = [entry.name for entry in entries(path.parent)] if os.path.isdir(path.parent) else []
        hint = suggest(path.name, near)
        raise MissingFile(f"there is no {path}.{' ' + hint if hint.startswith('Did') else ''}")

    wanted = path.relative_to(home)
    spare = cache_folder() / "data" / home.absolute().name.strip(".")  # For when the data folder is read-only.
    if found := _search(home, wanted) or _search(spare, wanted):
        return found
    named = [item for item in downloads if _file_name(item) in (wanted.name, f"{wanted.name}.gz")]
    for item in named or [item for item in downloads if is_archive(Path(_file_name(item)))]:
        file = home / _file_name(item)
        if file.exists():  # It was searched already.
            continue
        place = home if file.suffix.lower() in _DATA_SUFFIXES and _writable(home) else spare
        _download(item, place)
        if found := _search(place, wanted):
            return found
    raise MissingFile(f"there is no {path}, and no archive in {home} holds it.")


def as_folder(path: Path) -> Path:
    """An archive's content, or the path itself."""
    return unpack(path) if is_archive(path) and path.is_file() else path


def _present(path: Path) -> Path | None:
    return next((p for p in (path, Path(f"{path}.gz"), Path(f"{path}.GZ")) if os.path.exists(p)), None)


def _inside(archive: Path, wanted: Path) -> Path | None:
    """Most archives wrap their content in one folder, which the wanted path need not name."""
    content = unpack(archive)
    roots = (content, *(Path(inner.path) for inner in entries(content) if inner.is_dir()))
    return next(filter(None, (_present(root / wanted) for root in roots)), None)


def _search(folder: Path, wanted: Path) -> Path | None:
    if found := _present(folder / wanted):
        return found
    for entry in entries(folder) if os.path.isdir(folder) else []:
        if is_archive(Path(entry.path)) and entry.is_file() and (found := _inside(Path(entry.path), wanted)):
            return found
    return None


def _writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK)


def _file_name(item: Download) -> str:
    if not item.get("url", "").startswith(("http://", "https://")):
        raise ConfigError(f"data.download: each entry needs a url that starts with http, but found {item}.")
    return Path(item.get("file") or unquote(urlsplit(item["url"]).path)).name


def _download(item: Download, place: Path) -> None:
    import pooch
    from requests import HTTPError

    name = _file_name(item)
    say(f"Downloading {item['url']}")
    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(timeout=30, headers={"User-Agent": f"seqlab/{VERSION}"})
    try:
        file = Path(pooch.retrieve(item["url"], item.get("hash"), fname=name, path=place, downloader=downloader))
    except HTTPError as error:
        reason = f"the server answered {error}"
    except OSError as error:  # The network library's own text is several nested reprs.
        reason = error.strerror or "no connection, or it broke off"
    except ValueError as error:  # A wrong hash.
        reason = str(error).rstrip(".")
    else:
        try:
            as_folder(file)
            return
        except DataError:  # Such as a page that asks to log in. Left in place, it would never be fetched again.
            file.unlink()
            reason = "what came is no sound archive"
    raise DataError(f"the download of {item['url']} failed: {reason}. Fetch it by hand and save it as {place / name}.")
