"""The served page's form for images."""

import base64
import io
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from framework.data.example import Example
from framework.data.fields.converter import Converter
from framework.data.fields.form import Control, Entries, Form
from framework.data.fields.source import Inputs, Source
from framework.io.images import open_image

_EXAMPLE_SIDE, _DRAWN_SIDE = 512, 96


class ImageForm(Form):
    """`seen` gives the pixels that the model reads. In a table, its `column` may have others `beside` it."""

    files, several_files = "several images give a table", True

    def __init__(
        self, converter: Converter, seen: Callable[[Example], np.ndarray], column: str, beside: Form | None
    ) -> None:
        super().__init__(converter)
        self.seen, self.column, self.beside = seen, column, beside
        if beside:  # A table would name its images by their paths.
            self.files = ""

    def controls(self) -> list[Control]:
        own = Control(self.column, "image", self.column, "Choose a picture, or drop one on this page.")
        return [own, *(self.beside.controls() if self.beside else ())]

    def read(self, entries: Entries, most_pixels: int) -> Example:
        return self.converter.from_request(entries if self.beside else entries[self.column], most_pixels)

    def read_file(self, source: Source, most_pixels: int) -> Inputs:
        image = open_image(source.file().read_bytes(), most_pixels)
        return Inputs([], iter([(Example(image=image), [])]))

    def entries(self, example: Example) -> Entries:
        image, content = open_image(example.image).copy(), io.BytesIO()
        image.thumbnail((_EXAMPLE_SIDE, _EXAMPLE_SIDE))
        image.save(content, "png")
        own = {self.column: f"data:image/png;base64,{base64.b64encode(content.getvalue()).decode()}"}
        return {**own, **(self.beside.entries(example) if self.beside else {})}

    def invented(self, texts: Sequence[str]) -> list[Example]:
        y, x = np.mgrid[-1 : 1 : _DRAWN_SIDE * 1j, -1 : 1 : _DRAWN_SIDE * 1j]
        shapes = {"A ring": abs(np.hypot(x, y) - 0.6) < 0.15, "A bar": abs(x) < 0.2, "Stripes": np.sin(9 * (x + y)) > 0}
        rows = (self.beside.invented(texts) if self.beside else []) or [Example()] * len(shapes)
        return [
            replace(row, image=shape.astype(np.uint8) * 255, origin=name)
            for row, (name, shape) in zip(rows, shapes.items(), strict=False)
        ]

    def pictures(self, example: Example) -> dict[str, Any]:
        image = open_image(self.seen(example))
        return {f"What the model sees: {image.width} by {image.height} pixels": image}
