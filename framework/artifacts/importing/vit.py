"""A published Vision Transformer as seqlab's components."""

from typing import Any

import numpy as np

from framework.artifacts.importing.conversion import Conversion
from framework.core.messages import notice

# Each of a block's layers by its usual published name, and by its name in a `state_dict` of `transformers` 5.
_BLOCK = {
    "self_attention.before": ("layernorm_before", "layernorm_before"),
    "self_attention.attention.query": ("attention.attention.query", "attention.q_proj"),
    "self_attention.attention.key": ("attention.attention.key", "attention.k_proj"),
    "self_attention.attention.value": ("attention.attention.value", "attention.v_proj"),
    "self_attention.attention.output": ("attention.output.dense", "attention.o_proj"),
    "feed_forward.before": ("layernorm_after", "layernorm_after"),
    "feed_forward.expand": ("intermediate.dense", "mlp.fc1"),
    "feed_forward.contract": ("output.dense", "mlp.fc2"),
}
_PREPARATION = "preprocessor_config.json"
_BILINEAR = 2


def convert_vit(model: Conversion) -> None:
    """Fill in the image preparation, the embedding, the encoder and any classifier."""
    size = model.setting("image_size", 224)
    height, width = (size, size) if isinstance(size, int) else size
    channels = _embedding(model, height, width)
    model.fields["image"] = {"channels": channels, "height": height, "width": width} | _pixels(model, channels)
    newer = model.has("layers.0.layernorm_before")
    layers = {ours: theirs[newer] for ours, theirs in _BLOCK.items()}
    model.encoder("before", 0.0, "layers" if newer else "encoder.layer", layers)
    model.move("encoder.norm", "layernorm")
    model.config["data"] = {"name": "image_folder"}
    model.config["head"] = {"name": "pooled", "pooling": "first", "dropout": 0.0}
    if not model.classifier("classify"):
        model.headless()


def _embedding(model: Conversion, height: int, width: int) -> int:
    """Returns the number of channels."""
    model.move("embedding.project", "embeddings.patch_embeddings.projection")
    _, channels, patch, patch_width = model.weights["embedding.project.weight"].shape
    if channels not in (1, 3):
        raise model.checkpoint.refusal(f"it reads {channels} channels, and seqlab's images are grey or RGB")
    if patch != patch_width or height % patch or width % patch:
        raise model.checkpoint.refusal("its patches are not squares that tile the image")
    dropout = model.setting("hidden_dropout_prob", 0.0)
    model.config["embedding"] = {"name": "patches", "width": model.width, "patch": patch, "dropout": dropout}
    # The class token has one position only, so the two are added. The rest is a grid, which can be resized.
    positions = model.take("embeddings.position_embeddings")[0]
    model.weights["embedding.class_token"] = model.take("embeddings.cls_token").flatten() + positions[0]
    model.weights["embedding.positions"] = positions[1:].unflatten(0, (height // patch, width // patch))
    return channels


def _pixels(model: Conversion, channels: int) -> dict[str, Any]:
    """The mean and deviation for pixels from 0 to 1, whichever scale the checkpoint's are for."""
    name, settings = model.checkpoint.name, model.checkpoint.settings(_PREPARATION)
    if not settings:
        notice(f"{name} has no {_PREPARATION}, so pixels get ViT's usual mean and deviation of 0.5.")
    if settings.get("do_center_crop"):
        notice(f"{name} was published with a centre crop, but seqlab resizes the whole image.")
    scale = 255 * settings.get("rescale_factor", 1 / 255) if settings.get("do_rescale", True) else 255
    normalized = settings.get("do_normalize", True)
    statistics = {}
    for ours, theirs, neutral in (("mean", "image_mean", 0.0), ("deviation", "image_std", 1.0)):
        values = np.ravel(settings.get(theirs, 0.5) if normalized else neutral)
        statistics[ours] = (np.resize(values, channels) / scale).tolist()
    return statistics | {"resample": int(settings.get("resample", _BILINEAR))}
