"""Opening images of any size, mode and rotation."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from framework.core.errors import DataError

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".webp", ".tif", ".tiff", ".ppm", ".pgm"})


def open_image(source: Any) -> "Image":
    """An upright image in mode L or RGB, from a path, a PIL image or an array of bytes."""
    from PIL import Image, ImageOps

    if isinstance(source, np.ndarray):
        source = Image.fromarray(source)
    try:
        image = source if isinstance(source, Image.Image) else Image.open(Path(source).expanduser())
        image = ImageOps.exif_transpose(image)
        return image.convert("L" if image.mode in ("1", "L") else "RGB")
    except (OSError, ValueError) as error:
        raise DataError(f"Cannot read the image {source}: {error}") from error
