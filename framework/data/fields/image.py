"""Images: how they arrive, and their pixels at one size."""

import base64
import binascii
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from framework.core.arrays import Arrays
from framework.core.errors import DataError
from framework.core.inputs import ImageInput
from framework.core.messages import notice
from framework.core.registry import Part, register
from framework.data.datasets import as_image, as_pair, is_image
from framework.data.example import Example
from framework.data.fields.converter import Converter
from framework.data.fields.field import Attribution, InputField
from framework.data.fields.image_form import ImageForm
from framework.data.fields.row_form import RowForm
from framework.data.fields.rows import RowConverter
from framework.data.fields.source import Inputs, Source
from framework.data.frames import as_column, columns_of, is_frame, only_column
from framework.data.input_readers import ImageReader
from framework.data.reader import Reader
from framework.data.readers.table import TableReader
from framework.data.store import Row
from framework.io.charsets import decode_name
from framework.io.folders import announce_skipped, walk
from framework.io.images import SUFFIXES, open_image
from framework.io.tables import is_table
from framework.text import Usage

if TYPE_CHECKING:
    from PIL.Image import Image

_LARGEST_KEPT = 64
_BILINEAR = 2


class ImageConverter(Converter):
    """An input is a path, a PIL image or an array of bytes; in a request, a file's content in base64."""

    @property
    def usage(self) -> str:
        return "IMAGE"

    def items(self, inputs: Any) -> Iterable[Any]:
        if is_frame(inputs):
            return only_column(columns_of(inputs))
        if isinstance(inputs, Mapping):
            return only_column({str(name): as_column(values) or [values] for name, values in inputs.items()})
        single = isinstance(inputs, np.ndarray) and (inputs.ndim == 2 or (inputs.ndim == 3 and inputs.shape[2] <= 4))
        return [inputs] if single or isinstance(inputs, str | PathLike) or not isinstance(inputs, Iterable) else inputs

    def labelled(self, item: Any) -> tuple[Example, Any]:
        given, target = as_pair(item)
        return self.example(as_image(given) if is_image(given) else given), target

    def from_request(self, item: Any, most_pixels: int) -> Example:
        return self.example(_sent_image(item, most_pixels))

    def from_command(self, source: Source) -> Inputs:
        """Images, folders of them, or a path on each line."""
        self.refuse_dates(source)
        if source.arguments or source.is_folder or (source.path and source.path.suffix.lower() in SUFFIXES):
            names = _images(source.arguments or [str(source.path)])
        else:
            names = (line.strip() for line in source.lines())
        return Inputs(["input"], ((name, [decode_name(name)]) for name in names))


class ImageRowConverter(ImageConverter):
    """For a model of a table: an input is a row with the image in its column or, if it reads no other, the image."""

    def __init__(self, reader: TableReader, make_example: Callable[[Any], Example]) -> None:
        super().__init__(reader, self._example_of)
        self.column, self._of_image = str(reader.image), make_example
        self.rows, self.beside = RowConverter(reader), RowConverter(reader.with_options(image=None))

    @property
    def usage(self) -> str:
        return "--input TABLE" if self.beside.named else "IMAGE"

    def items(self, inputs: Any) -> Iterable[Any]:
        if is_frame(inputs) and self.column in (columns := columns_of(inputs)):
            return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        return [inputs] if isinstance(inputs, Mapping) and self.beside.named else super().items(inputs)

    def _example_of(self, item: Any) -> Example:
        is_row = isinstance(item, Mapping)
        if self.column not in item if is_row else self.beside.named:
            raise DataError(f"This model reads rows with the columns {', '.join(self.rows.named)}.")
        example = self._of_image(item[self.column] if is_row else item)
        if not self.beside.named:
            return example
        others = {name: value for name, value in item.items() if name != self.column}
        return replace(self.beside.example(others), image=example.image)

    def from_request(self, item: Any, most_pixels: int) -> Example:
        if isinstance(item, Mapping):
            return self.example({**item, self.column: _sent_image(item.get(self.column), most_pixels)})
        return super().from_request(item, most_pixels)

    def from_command(self, source: Source) -> Inputs:
        if self.beside.named or (source.path and not source.is_folder and is_table(source.path)):
            return self.rows.from_command(source)
        return super().from_command(source)


def _sent_image(item: Any, most_pixels: int) -> "Image":
    try:  # A browser's `data:` address has the same after its comma.
        content = base64.b64decode("".join(item.rpartition(",")[2].split()), validate=True)
    except (AttributeError, binascii.Error, ValueError):
        raise DataError("An image is sent as the content of its file, in base64.") from None
    return open_image(content, most_pixels)


def _images(names: Iterable[str]) -> Iterator[str]:
    for name in names:
        folder = Path(os.path.expanduser(name))
        if not os.path.isdir(folder):
            yield name
            continue
        files = list(walk(folder))
        found = [str(file) for file in files if file.suffix.lower() in SUFFIXES]
        if not found:
            raise DataError(f"{folder} holds no images.")
        announce_skipped([f for f in files if f.suffix.lower() not in SUFFIXES], "without an image's extension")
        yield from found


@register("input", "image")
class ImageField(InputField):
    """Resizes each image once, and normalizes and augments whole batches."""

    libraries = ("pillow",)

    def __init__(self, reader: ImageReader) -> None:
        self.reader = reader
        self.height = self.width = reader.size or _LARGEST_KEPT
        self.channels: int = reader.channels or 3
        self.mean, self.deviation, self.resample = [0.5], [0.5], _BILINEAR
        # A published model may see only the centre of an image that is `zoom` times as large as its input.
        self.zoom, self.keep_shape = 1.0, False

    @classmethod
    def for_task(cls, reader: Reader, parts: Mapping[str, Part[Any]], usage: Usage) -> "ImageField":
        return cls(cast(ImageReader, reader))

    def describe(self) -> ImageInput:
        """What the embedding needs to know."""
        return ImageInput(self.channels, self.height, self.width)

    def fit(self, examples: Iterable[Example]) -> None:
        """Choose the size and the channels where the config leaves them open."""
        if self.reader.size and self.reader.channels:
            return
        forms = {(image.size, image.mode) for image in (open_image(example.image) for example in examples)}
        sizes = {size for size, _ in forms}
        self.channels = self.reader.channels or (1 if all(mode == "L" for _, mode in forms) else 3)
        if self.reader.size:
            return
        if len(sizes) == 1 and max(max(sizes)) <= _LARGEST_KEPT:
            self.width, self.height = sizes.pop()
        else:
            notice(f"Images are resized to {self.width} by {self.height} pixels. Set data.size to change that.")

    def state(self) -> Any:
        """What was chosen. `resample` is a filter's number in Pillow."""
        names = ("channels", "height", "width", "mean", "deviation", "resample")
        crop = ("zoom", "keep_shape") if self.zoom != 1 or self.keep_shape else ()
        return {name: getattr(self, name) for name in (*names, *crop)}

    def restore(self, state: Any) -> None:
        """Take back what `state` gave. A size in the config wins, for fine-tuning at another one."""
        self.channels, self.resample = state["channels"], state["resample"]
        self.mean, self.deviation = state["mean"], state["deviation"]
        self.zoom, self.keep_shape = state.get("zoom", 1.0), state.get("keep_shape", False)
        self.height, self.width = self.reader.size or state["height"], self.reader.size or state["width"]

    def inherits_from(self, source: InputField) -> bool:
        return True

    def encode(self, example: Example) -> Row:
        """The pixels as bytes."""
        image = open_image(example.image).convert("L" if self.channels == 1 else "RGB")
        width, height = round(self.width * self.zoom), round(self.height * self.zoom)
        if self.keep_shape:  # The shorter side gets that size.
            width, height = (max(width, height) * side // min(image.size) for side in image.size)
        left, top = (width - self.width) // 2, (height - self.height) // 2
        pixels = np.asarray(image.resize((width, height), self.resample))
        return {"image": pixels[top : top + self.height, left : left + self.width].reshape(-1)}

    def collate(self, rows: Sequence[Row], rng: np.random.Generator | None) -> Row:
        return {"image": self._normalized(np.stack([row["image"] for row in rows]), rng)}

    def example(self, item: Any) -> Example:
        return Example(image=Path(item) if isinstance(item, str | PathLike) else item)

    def converter(self, reader: Reader) -> ImageConverter:
        if isinstance(reader, TableReader):
            return ImageRowConverter(reader, self.example)
        return ImageConverter(reader, self.example)

    def form(self, converter: Converter, columns: Mapping[str, Any]) -> ImageForm:
        def seen(example: Example) -> np.ndarray:
            return self.encode(example)["image"].reshape(self.height, self.width, self.channels)

        column = converter.column if isinstance(converter, ImageRowConverter) else "Image"
        return ImageForm(converter, seen, column, RowForm(converter, columns) if columns else None)

    def explain(self, example: Example, windows: Sequence[Attribution]) -> dict[str, Any]:
        return {"pixels": np.sum([window.of_values("image").sum(0) for window in windows], 0).tolist()}

    def sample(self, rows: int, length: int, rng: np.random.Generator) -> Arrays:
        return {"image": rng.standard_normal((rows, self.channels, self.height, self.width), np.float32)}

    def _normalized(self, pixels: np.ndarray, random: np.random.Generator | None) -> np.ndarray:
        """Rows of bytes to (batch, channel, height, width); with `random`, shifted and mirrored."""
        images = pixels.reshape(-1, self.height, self.width, self.channels)
        if random and (self.reader.crop or self.reader.flip):
            images = self._augment(images, random)
        mean, deviation = (np.resize(np.array(v, np.float32), images.shape[2:]) for v in (self.mean, self.deviation))
        return ((images / np.float32(255) - mean) / deviation).transpose(0, 3, 1, 2)

    def _augment(self, images: np.ndarray, random: np.random.Generator) -> np.ndarray:
        count, margin = len(images), self.reader.crop
        top, left = random.integers(0, 2 * margin + 1, (2, count, 1))
        rows, columns = top + np.arange(self.height), left + np.arange(self.width)
        if self.reader.flip:
            columns = np.where(random.random((count, 1)) < 0.5, columns[:, ::-1], columns)
        framed = np.pad(images, ((0, 0), (margin, margin), (margin, margin), (0, 0)))
        return framed[np.arange(count)[:, None, None], rows[:, :, None], columns[:, None, :]]
