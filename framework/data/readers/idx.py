"""The image files of MNIST and its relatives."""

import math
import re
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from framework.core.errors import DataError
from framework.core.registry import register
from framework.data.example import Example
from framework.data.input_readers import ImageReader
from framework.io.compression import check_unpacked, open_bytes


@register("data", "idx")
class IdxReader(ImageReader):
    """`PREFIX-images-idx3-ubyte` and `PREFIX-labels-idx1-ubyte`, named by their `PREFIX`."""

    def files(self, name: str) -> list[Path]:
        name = re.sub(r"-(images-idx3|labels-idx1)-ubyte(\.gz)?$", "", name)  # Shells complete the whole name.
        return [self.locate(f"{name}-images-idx3-ubyte"), self.locate(f"{name}-labels-idx1-ubyte")]

    def read(self, *paths: Path) -> Iterator[Example]:
        images, labels = _array(paths[0], 3), _array(paths[1], 1)
        if len(images) != len(labels):
            raise DataError(f"{paths[0]} has {len(images):,} images, but {paths[1]} has {len(labels):,} labels.")
        for number, (image, label) in enumerate(zip(images, labels.tolist(), strict=True), 1):
            yield Example(image=image, target=str(label), origin=f"{paths[0]}, image {number}")


def _array(path: Path, dimensions: int) -> np.ndarray:
    with open_bytes(path) as file:
        header = file.read(4 + 4 * dimensions)
        if len(header) < 4 + 4 * dimensions or header[:4] != bytes([0, 0, 8, dimensions]):
            raise DataError(f"{path} is not an IDX file of bytes in {dimensions} dimensions.")
        shape = struct.unpack(f">{dimensions}I", header[4:])
        check_unpacked(path, math.prod(shape))
        values = np.frombuffer(file.read(math.prod(shape) + 1), np.uint8)
    if len(values) != math.prod(shape):
        found = "more" if len(values) > math.prod(shape) else f"{len(values):,}"
        raise DataError(f"{path} is damaged: it should hold {math.prod(shape):,} values, but has {found}.")
    return values.reshape(shape)
