"""Images to pixels of one size."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from framework.core.arrays import as_array, as_tensor
from framework.core.inputs import ImageInput
from framework.core.messages import notice
from framework.core.registry import Part, register
from framework.data.example import Example
from framework.data.fields.field import InputField
from framework.data.reader import ImageReader
from framework.data.store import Row
from framework.io.images import open_image
from framework.text import Usage

_LARGEST_KEPT = 64
_BILINEAR = 2


@register("input", "image")
class ImageField(InputField):
    """Resizes each image once, and normalizes and augments whole batches."""

    def __init__(self, reader: ImageReader) -> None:
        self.reader = reader
        self.height = self.width = reader.size or _LARGEST_KEPT
        self.channels: int = reader.channels or 3
        self.mean, self.deviation, self.resample = [0.5], [0.5], _BILINEAR
        # A published model may see only the centre of an image that is `zoom` times as large as its input.
        self.zoom, self.keep_shape = 1.0, False

    @classmethod
    def for_task(cls, reader: Any, parts: Mapping[str, Part[Any]], usage: Usage) -> "ImageField":
        return cls(reader)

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

    def batch(self, pixels: Any, random: np.random.Generator | None) -> Any:
        """What `collate` makes of the rows' bytes, from tensor to tensor."""
        return as_tensor(self._normalized(as_array(pixels), random))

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
