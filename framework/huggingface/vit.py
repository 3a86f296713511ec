"""The Vision Transformer, and DINOv2."""

from torch.nn import functional as F

from framework.huggingface import bert
from framework.huggingface.exporter import Exporter
from framework.huggingface.importer import Importer
from framework.huggingface.pixels import read_preparation, write_preparation
from framework.huggingface.tables import Names, Setting, nested, numbered
from framework.nn.embeddings.images import resized_grid

SETTINGS = bert.SETTINGS | {
    "hidden_size": Setting("encoder.width embedding.width", 768),
    "layer_norm_eps": Setting("encoder.norm_eps", 1e-12),
    "hidden_dropout_prob": Setting("encoder.dropout embedding.dropout", 0.0),
    "attention_probs_dropout_prob": Setting("encoder.attention_dropout", 0.0),
}
_BLOCK = {  # The usual published name, and that in a `state_dict` of `transformers` 5.
    "mixing.before": ("layernorm_before", "layernorm_before"),
    "mixing.mixer.query": ("attention.attention.query", "attention.q_proj"),
    "mixing.mixer.key": ("attention.attention.key", "attention.k_proj"),
    "mixing.mixer.value": ("attention.attention.value", "attention.v_proj"),
    "mixing.mixer.output": ("attention.output.dense", "attention.o_proj"),
    "feed_forward.before": ("layernorm_after", "layernorm_after"),
    "feed_forward.mlp.expand": ("intermediate.dense", "mlp.fc1"),
    "feed_forward.mlp.contract": ("output.dense", "mlp.fc2"),
}
DINOV2_FIXED = {"use_swiglu_ffn": False}
_DINOV2_SETTINGS = SETTINGS | {"layer_norm_eps": Setting("encoder.norm_eps", 1e-6)}
_DINOV2_BLOCK = {"mixing.before": "norm1", "feed_forward.before": "norm2"}
_DINOV2_BLOCK |= {"feed_forward.mlp.expand": "mlp.fc1", "feed_forward.mlp.contract": "mlp.fc2"}
_DINOV2_SCALES = {
    "encoder.blocks.*.mixing.mixer.output": "encoder.layer.*.layer_scale1.lambda1",
    "encoder.blocks.*.feed_forward.mlp.contract": "encoder.layer.*.layer_scale2.lambda1",
}
_CLASS_TOKEN, _POSITIONS = "embedding.class_token", "embedding.positions"


def _tensors(newer: bool = False) -> Names:
    block = "vit.layers.*" if newer else "vit.encoder.layer.*"
    return {
        "embedding.project": "vit.embeddings.patch_embeddings.projection",
        _CLASS_TOKEN: "vit.embeddings.cls_token",
        _POSITIONS: "vit.embeddings.position_embeddings",
        **{f"encoder.blocks.*.{ours}": f"{block}.{theirs[newer]}" for ours, theirs in _BLOCK.items()},
        "encoder.norm": "vit.layernorm",
    }


def read(model: Importer) -> None:
    """Import it, with any classifier."""
    encoder = {"name": "transformer", "norm": "before", "summary": "first"}
    model.configure(SETTINGS, embedding={"name": "patches"}, encoder=encoder)
    model.understood |= {"patch_size", "encoder_stride"}
    model.move(_tensors(newer=model.has("layers.0.layernorm_before")))
    size = _read_patches(model)
    model.fields["image"] = read_preparation(model.checkpoint, model.ours["embedding.project.weight"].size(1), size)
    if not model.classifier("classify"):
        model.headless()


def read_dinov2(model: Importer) -> None:
    """It is a ViT whose sub-layers end in a scale for each number. Those go into the layers before them."""
    encoder: dict[str, str | int] = {"name": "transformer", "norm": "before", "summary": "first"}
    model.configure(_DINOV2_SETTINGS, embedding={"name": "patches"}, encoder=encoder)
    model.understood |= {"patch_size", "mlp_ratio", "layerscale_value", "drop_path_rate", "use_mask_token"}
    model.understood |= {"stage_names", "out_features", "out_indices", "apply_layernorm", "reshape_hidden_states"}
    model.move({**_tensors(), **nested("encoder.blocks.*.", "encoder.layer.*.", _DINOV2_BLOCK)})
    model.theirs.pop("embeddings.mask_token", None)
    for scaled, scale in numbered(_DINOV2_SCALES, model.config).items():
        factors = model.theirs.pop(scale)
        model.ours[f"{scaled}.weight"] *= factors.unsqueeze(1)
        model.ours[f"{scaled}.bias"] *= factors
    encoder["feed_forward"] = len(model.ours["encoder.blocks.0.feed_forward.mlp.expand.weight"])
    _read_patches(model)
    # Its positions are for large images, and are interpolated to the size that its preparation gives.
    _, channels, patch, _ = model.ours["embedding.project.weight"].shape
    image = model.fields["image"] = read_preparation(model.checkpoint, channels)
    if image["height"] % patch or image["width"] % patch:
        raise model.checkpoint.refusal("its patches are not squares that tile the image")
    model.ours[_POSITIONS] = resized_grid(model.ours[_POSITIONS], (image["height"] // patch, image["width"] // patch))
    model.headless()


def _read_patches(model: Importer) -> tuple[int, int]:
    """Returns the height and width that the positions are for."""
    size = model.setting("image_size", 224)
    height, width = (size, size) if isinstance(size, int) else size
    _, _, patch, patch_width = model.ours["embedding.project.weight"].shape
    if patch != patch_width or height % patch or width % patch:
        raise model.checkpoint.refusal("its patches are not squares that tile the image")
    model.config["embedding"]["patch"] = patch
    # The class token has one position only, so the two are added. The rest is a grid, which can be resized.
    positions = model.ours[_POSITIONS][0]
    model.ours[_CLASS_TOKEN] = model.ours[_CLASS_TOKEN].flatten() + positions[0]
    model.ours[_POSITIONS] = positions[1:].unflatten(0, (height // patch, width // patch))
    if not model.setting("qkv_bias", True):
        model.zero_biases("query", "key", "value")
    model.config |= {"data": {"name": "image_folder"}, "head": {"name": "pooled", "pooling": "first", "dropout": 0.0}}
    return height, width


def write(model: Exporter) -> None:
    """Export it."""
    model.configure("ViTForImageClassification", SETTINGS)
    model.ours[_CLASS_TOKEN] = model.take(_CLASS_TOKEN).view(1, 1, -1)
    model.ours[_POSITIONS] = F.pad(model.take(_POSITIONS).flatten(0, 1), (0, 0, 1, 0)).unsqueeze(0)
    write_preparation(model, "embedding.project.weight")
    model.move(_tensors())
    model.classifier("classifier")
    field = model.task.fields["image"]
    size = field.height if field.height == field.width else [field.height, field.width]
    model.settings |= {"image_size": size, "patch_size": model.config["embedding"]["patch"]}
