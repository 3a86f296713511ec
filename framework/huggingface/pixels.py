"""How images are prepared, from and to preprocessor_config.json."""

from typing import Any

import numpy as np
import torch

from framework.core.messages import notice
from framework.huggingface.checkpoint import PREPARATION, Checkpoint
from framework.huggingface.exporter import Exporter

_GREY = torch.tensor([0.299, 0.587, 0.114])  # What Pillow takes of each colour.
_BILINEAR, _BICUBIC = 2, 3
_NEVER_CROPPED = 384  # ConvNeXt's preparation, which ResNets use, crops only images smaller than this.


def read_preparation(checkpoint: Checkpoint, channels: int, size: tuple[int, int] | None = None) -> dict[str, Any]:
    """The state of the image field. `size` is the height and width that the model needs, if it needs one."""
    settings = checkpoint.settings(PREPARATION)
    if not settings:
        notice(f"{checkpoint.name} has no {PREPARATION}, so pixels get a mean and a deviation of 0.5.")
    if channels not in (1, 3):
        raise checkpoint.refusal(f"it reads {channels} channels, and seqlab's images are grey or RGB")
    for key, usual in (("do_resize", True), ("do_pad", False), ("do_flip_channel_order", False)):
        if settings.get(key) not in (None, usual):
            raise checkpoint.unsupported(key, settings[key])
    return {"channels": channels} | _geometry(checkpoint, settings, size) | _statistics(settings, channels)


def _geometry(checkpoint: Checkpoint, settings: dict[str, Any], needed: tuple[int, int] | None) -> dict[str, Any]:
    kind = settings.get("image_processor_type") or settings.get("feature_extractor_type") or ""
    convnext, size = kind.startswith("ConvNext"), settings.get("size") or 224
    resized = final = _sides(size)
    keep_shape = convnext or (isinstance(size, dict) and "shortest_edge" in size)
    if convnext:
        keep_shape = final[0] < _NEVER_CROPPED
        resized = _sides(int(final[0] / (settings.get("crop_pct") or 0.875))) if keep_shape else final
    elif settings.get("do_center_crop"):
        final = _sides(settings["crop_size"])
    elif keep_shape:  # Without a crop, the images of a batch would differ in shape.
        raise checkpoint.unsupported("size", size)
    if resized[0] < final[0] or resized[0] * final[1] != resized[1] * final[0]:
        raise checkpoint.unsupported("crop_size", settings.get("crop_size"))
    height, width = needed or final
    resample = int(settings.get("resample", _BICUBIC if convnext else _BILINEAR))
    crop = {"zoom": resized[0] / final[0], "keep_shape": keep_shape}
    return {"height": height, "width": width, "resample": resample} | crop


def _sides(size: Any) -> tuple[int, int]:
    size = size.get("shortest_edge") or (size["height"], size["width"]) if isinstance(size, dict) else size
    return (size, size) if isinstance(size, int) else (size[0], size[1])


def _statistics(settings: dict[str, Any], channels: int) -> dict[str, Any]:
    """The mean and deviation for pixels from 0 to 1, whichever scale the checkpoint's are for."""
    scale = 255 * settings.get("rescale_factor", 1 / 255) if settings.get("do_rescale", True) else 255
    normalized = settings.get("do_normalize", True)
    statistics = {}
    for ours, theirs, neutral in (("mean", "image_mean", 0.0), ("deviation", "image_std", 1.0)):
        values = np.ravel(settings.get(theirs, 0.5) if normalized else neutral)
        statistics[ours] = (np.resize(values, channels) / scale).tolist()
    return statistics


def write_preparation(model: Exporter, kernel: str) -> None:
    """Their pipeline makes every image RGB, so the first `kernel` of a grey model takes each colour's share of grey."""
    field = model.task.fields["image"]
    if field.channels == 1:
        model.ours[kernel] = model.take(kernel) * _GREY.view(3, 1, 1)
    size = {"height": field.height, "width": field.width}
    settings = {"image_processor_type": "ViTImageProcessor", "size": size, "resample": field.resample}
    if field.zoom != 1 or field.keep_shape:
        height, width = round(field.height * field.zoom), round(field.width * field.zoom)
        settings |= {"image_processor_type": "BitImageProcessor", "do_center_crop": True, "crop_size": size}
        settings["size"] = {"shortest_edge": height} if field.keep_shape else {"height": height, "width": width}
    model.files[PREPARATION] = settings | {"image_mean": (field.mean * 3)[:3], "image_std": (field.deviation * 3)[:3]}
