"""A published Vision Transformer as seqlab's components."""

import torch

from framework.huggingface.importing.conversion import Conversion
from framework.huggingface.importing.pixels import image_state

# Each of a block's layers by its usual published name, and by its name in a `state_dict` of `transformers` 5.
BLOCK = {
    "mixing.before": ("layernorm_before", "layernorm_before"),
    "mixing.mixer.query": ("attention.attention.query", "attention.q_proj"),
    "mixing.mixer.key": ("attention.attention.key", "attention.k_proj"),
    "mixing.mixer.value": ("attention.attention.value", "attention.v_proj"),
    "mixing.mixer.output": ("attention.output.dense", "attention.o_proj"),
    "feed_forward.before": ("layernorm_after", "layernorm_after"),
    "feed_forward.mlp.expand": ("intermediate.dense", "mlp.fc1"),
    "feed_forward.mlp.contract": ("output.dense", "mlp.fc2"),
}


def convert_vit(model: Conversion) -> None:
    """Fill in the image preparation, the embedding, the encoder and any classifier."""
    size = model.setting("image_size", 224)
    height, width = (size, size) if isinstance(size, int) else size
    channels = _embedding(model, height, width)
    model.fields["image"] = image_state(model.checkpoint, channels, (height, width))
    newer = model.has("layers.0.layernorm_before")
    layers = {ours: theirs[newer] for ours, theirs in BLOCK.items()}
    model.encoder("before", 0.0, "layers" if newer else "encoder.layer", layers)
    if not model.setting("qkv_bias", True):
        projections = (name for name in model.origins if name.endswith(("query", "key", "value")))
        model.weights |= {f"{name}.bias": torch.zeros(model.width) for name in projections}
    model.understood("patch_size", "encoder_stride")
    model.move("encoder.norm", "layernorm")
    model.config["data"] = {"name": "image_folder"}
    model.config["head"] = {"name": "pooled", "pooling": "first", "dropout": 0.0}
    if not model.classifier("classify"):
        model.headless()


def _embedding(model: Conversion, height: int, width: int) -> int:
    """Returns the number of channels."""
    model.move("embedding.project", "embeddings.patch_embeddings.projection")
    _, channels, patch, patch_width = model.weights["embedding.project.weight"].shape
    if patch != patch_width or height % patch or width % patch:
        raise model.checkpoint.refusal("its patches are not squares that tile the image")
    dropout = model.setting("hidden_dropout_prob", 0.0)
    model.config["embedding"] = {"name": "patches", "width": model.width, "patch": patch, "dropout": dropout}
    # The class token has one position only, so the two are added. The rest is a grid, which can be resized.
    positions = model.take("embeddings.position_embeddings")[0]
    model.weights["embedding.class_token"] = model.take("embeddings.cls_token").flatten() + positions[0]
    model.weights["embedding.positions"] = positions[1:].unflatten(0, (height // patch, width // patch))
    return channels
