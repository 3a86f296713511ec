from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from framework.core.errors import DataError
from framework.io import images
from framework.io.images import open_image


def reopened(image, name="a.png", **options):
    image.save(name, **options)
    return np.asarray(open_image(name)).tolist()


def test_transparency_shows_white():
    rgba = Image.fromarray(np.array([[[255, 0, 0, 255], [0, 0, 0, 0]]], np.uint8))
    assert reopened(rgba) == [[[255, 0, 0], [255, 255, 255]]]
    assert reopened(rgba.convert("LA")) == [[76, 255]]
    palette = Image.new("P", (2, 1))
    palette.putpalette([255, 0, 0, 0, 0, 0])
    palette.putpixel((1, 0), 1)
    assert reopened(palette, transparency=1) == [[[255, 0, 0], [255, 255, 255]]]
    assert reopened(palette, "a.GIF") == [[[255, 0, 0], [0, 0, 0]]]


def test_other_depths_are_scaled():
    assert reopened(Image.fromarray(np.array([[0, 257 * 100, 65535]], np.uint16))) == [[0, 100, 255]]
    assert reopened(Image.fromarray(np.array([[0, 0.2, 1]], np.float32)), "a.tif") == [[0, 51, 255]]
    assert reopened(Image.fromarray(np.array([[False, True]]))) == [[0, 255]]
    assert reopened(Image.new("CMYK", (1, 1), (0, 255, 255, 0)), "a.tif") == [[[255, 0, 0]]]


def test_exif_rotation():
    exif = Image.Exif()
    exif[0x0112] = 6  # To be turned a quarter clockwise.
    assert reopened(Image.fromarray(np.array([[1, 2, 3], [4, 5, 6]], np.uint8)), exif=exif) == [[4, 1], [5, 2], [6, 3]]


def test_refusals():
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (40, 40), np.uint8)).save("a.png")
    Path("cut.png").write_bytes(Path("a.png").read_bytes()[:500])
    Path("script.jpg").write_bytes(b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 1 1\n")
    for name, message in [("cut.png", "truncated"), ("script.jpg", "is damaged, or is not"), ("no.png", "No such")]:
        with pytest.raises(DataError, match=f"{name}.*{message}"):
            open_image(name)
    for array in (np.zeros((4, 4)), np.zeros((3, 8, 8), np.uint8), np.zeros(4, np.uint8)):
        with pytest.raises(DataError, match="array of uint8"):
            open_image(array)


@pytest.mark.parametrize("side", [12_500, 60_000])
def test_too_many_pixels_are_refused_by_the_header(side):
    Path("a.pgm").write_bytes(f"P5 {side} {side} 255\n".encode())
    with pytest.raises(DataError, match=f"over {images.MOST_PIXELS:,} pixels"):
        open_image("a.pgm")
