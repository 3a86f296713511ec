"""A program's own examples, as a torch `Dataset` or any sequence holds them."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable
from urllib.parse import quote

import numpy as np

from framework.core.errors import DataError
from framework.data.example import Targets
from framework.io.storage import cache_folder, cached_folder

if TYPE_CHECKING:
    from PIL.Image import Image


@runtime_checkable
class _Indexed(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, index: int) -> Any: ...


@runtime_checkable
class _Array(Protocol):
    ndim: int

    def tolist(self) -> Any: ...


def items_of(dataset: Any) -> list[Any]:
    """All items. A map-style `Dataset` need not stop at its length when it is iterated."""
    by_index = isinstance(dataset, _Indexed) and not isinstance(dataset, Iterable)
    items = [dataset[index] for index in range(len(dataset))] if by_index else list(dataset)
    if not items:
        raise DataError("The Dataset holds no examples.")
    return items


def native(value: Any) -> Any:
    """A tensor or a NumPy value as Python's own."""
    return value.tolist() if isinstance(value, _Array) else value


def as_pair(item: Any) -> tuple[Any, Any]:
    """The input and the target of an item that is no row."""
    if not (isinstance(item, tuple | list) and len(item) == 2):
        raise DataError(f"An item of a Dataset is a text, a row as a dict, or (input, target), not {item!r:.60}.")
    return item[0], native(item[1])


def is_image(value: Any) -> bool:
    """A PIL image, or an array with rows and columns."""
    from PIL import Image

    return isinstance(value, Image.Image) or (isinstance(value, _Array) and value.ndim > 1)


def as_image(value: Any) -> "Image":
    """Bytes, or floats from 0 to 1, with any channels first or last."""
    from PIL import Image

    if isinstance(value, Image.Image):
        return value
    pixels = np.asarray(value)
    if pixels.ndim == 3 and pixels.shape[0] in (1, 3) and pixels.shape[2] not in (1, 3):
        pixels = pixels.transpose(1, 2, 0)
    if pixels.dtype.kind == "f" and pixels.min() >= 0 and pixels.max() <= 1:
        pixels = (pixels * 255).round().astype(np.uint8)
    if pixels.dtype != np.uint8 or pixels.shape[2:] not in ((), (1,), (3,)):
        raise DataError(
            f"An array of {pixels.dtype} and shape {pixels.shape} is no image. Give bytes, or floats from 0 to 1 that "
            "are not normalized, with 1 or 3 channels."
        )
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)


def as_row(item: Any) -> Mapping[str, Any]:
    """An item's columns. A pair's are `text` and `label`, or for a vector `x1`, `x2` and so on."""
    if isinstance(item, str | Mapping):
        return {"text": item} if isinstance(item, str) else {name: native(value) for name, value in item.items()}
    given, target = as_pair(item)
    if isinstance(given := native(given), list) and not any(isinstance(value, str) for value in given):
        return {f"x{number}": value for number, value in enumerate(given, 1)} | {"label": target}
    return {**(given if isinstance(given, Mapping) else {"text": given}), "label": target}


def image_folder(items: list[Any]) -> Path:
    """Pairs of an image and a label as a folder for each class, written once into the cache."""
    pairs = [(as_image(image), quote(str(label), safe="").replace(".", "%2E")) for image, label in map(as_pair, items)]
    digest = hashlib.sha256()
    for image, label in pairs:
        digest.update(ascii((label, image.size, image.mode)).encode() + image.tobytes())

    def fill(folder: Path) -> None:
        for number, (image, label) in enumerate(pairs):
            (folder / label).mkdir(exist_ok=True)
            image.save(folder / label / f"{number:07}.png")

    return cached_folder(cache_folder() / "datasets" / digest.hexdigest()[:32], fill)


def as_target(value: Any, targets: Targets) -> Any:
    """A target as a reader would give it."""
    if isinstance(value, list | tuple):
        return tuple(map(str, value))
    return float(value) if targets == "number" else str(value)
