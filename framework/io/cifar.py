"""CIFAR-10's binary archive as an image folder."""

from pathlib import Path

import numpy as np

from framework.core.errors import DataError

_SIDE = 32
_RECORD = 1 + 3 * _SIDE * _SIDE  # The label, then a red, a green and a blue plane.


def lay_out(folder: Path) -> None:
    """If an unpacked archive holds the maker's batches, add `cifar10/{train,test}/<class>/` beside them."""
    batches = folder / "cifar-10-batches-bin"
    if not (batches / "batches.meta.txt").is_file():
        return
    classes = (batches / "batches.meta.txt").read_text("utf-8", "replace").split()
    for batch in sorted(batches.glob("*.bin")):
        values = np.fromfile(batch, np.uint8)
        if len(values) % _RECORD or values[::_RECORD].max(initial=0) >= len(classes) or not "".join(classes).isalpha():
            raise DataError(f"{batch.name} in CIFAR-10's archive is damaged. Fetch the archive again.")
        split = folder / "cifar10" / ("test" if batch.name.startswith("test") else "train")
        for name in classes:
            (split / name).mkdir(parents=True, exist_ok=True)
        for number, record in enumerate(values.reshape(-1, _RECORD)):
            # PPM is a header and the pixels: lossless, and quicker to write and read than PNG.
            image = f"P6 {_SIDE} {_SIDE} 255\n".encode() + record[1:].reshape(3, -1).T.tobytes()
            (split / classes[record[0]] / f"{batch.stem}_{number:04}.ppm").write_bytes(image)
