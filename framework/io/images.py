"""Opening images of any size, mode and rotation."""

import io
import warnings
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from framework.core.errors import DataError

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".webp", ".tif", ".tiff", ".ppm", ".pgm"})
MOST_PIXELS = 150_000_000

# Pillow goes by content, and would hand some of its other formats to outside programs.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "WEBP", "TIFF")


def open_image(source: object, most_pixels: int | None = None) -> "Image":
    """An upright image in mode L or RGB, from a path, a file's content, a PIL image or an array of bytes."""
    from PIL import Image, ImageOps

    if isinstance(source, np.ndarray):
        return _flattened(Image.fromarray(_checked(source)))
    if isinstance(source, Image.Image):
        return _flattened(ImageOps.exif_transpose(source))
    if not isinstance(source, str | PathLike | bytes):
        raise DataError(f"An image is a path, a PIL image or an array of bytes, but got {type(source).__name__}.")
    most_pixels = most_pixels or MOST_PIXELS
    name = f"of {len(source):,} bytes" if isinstance(source, bytes) else source
    too_large = f"The image {name} has over {most_pixels:,} pixels, which is the limit."
    try:
        file = io.BytesIO(source) if isinstance(source, bytes) else Path(source).expanduser().open("rb")
        with warnings.catch_warnings(), file:
            warnings.simplefilter("ignore")  # They are about odd metadata, and about Pillow's own lower limit.
            image = Image.open(file, formats=_FORMATS)
            if image.width * image.height > most_pixels:
                raise DataError(too_large)
            image.load()
            return _flattened(ImageOps.exif_transpose(image))
    except Image.DecompressionBombError:
        raise DataError(too_large) from None
    except Image.UnidentifiedImageError:
        raise DataError(f"The image {name} is damaged, or is not {', '.join(_FORMATS[:-1])} or TIFF.") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:  # Pillow's decoders raise all four.
        reason = error.strerror if isinstance(error, OSError) else None
        raise DataError(f"Cannot read the image {name}: {reason or error}.") from error


def _checked(array: np.ndarray) -> np.ndarray:
    pixels = array[..., 0] if array.ndim == 3 and array.shape[2] == 1 else array
    if pixels.dtype != np.uint8 or not pixels.size or pixels.shape[2:] not in ((), (3,), (4,)) or pixels.ndim < 2:
        raise DataError(
            f"An image should be an array of uint8 shaped (height, width) or (height, width, 3), but got "
            f"{array.dtype} shaped {array.shape}."
        )
    return pixels


def _flattened(image: "Image") -> "Image":
    """Eight bits a channel, and white behind what is transparent."""
    from PIL import Image

    if image.mode.startswith(("I", "F")):  # Pillow would clip these at 255 instead of scaling them.
        values = np.nan_to_num(np.asarray(image, np.float32))
        white = 65535 if image.mode != "F" else 1 if values.max() <= 1 else 255
        return Image.fromarray((values * (255 / white)).round().clip(0, 255).astype(np.uint8))
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == mode else image.convert(mode)
