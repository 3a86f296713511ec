"""ResNet: in seqlab, a convolutional embedding with no encoder above it."""

from typing import Any

import torch

from framework.huggingface.exporter import Exporter
from framework.huggingface.importer import Importer
from framework.huggingface.pixels import read_preparation, write_preparation
from framework.huggingface.tables import Names, Setting

FIXED = {"hidden_act": "relu", "downsample_in_first_stage": False, "downsample_in_bottleneck": False}
SETTINGS = {
    "layer_type": Setting("embedding.bottleneck", "bottleneck", {"basic": False, "bottleneck": True}),
    "embedding_size": Setting("embedding.width", 64),
    "depths": Setting("embedding.blocks", [3, 4, 6, 3]),
    "hidden_sizes": Setting("embedding.widths", [256, 512, 1024, 2048]),
}
_STEM, _STEM_LAYERS = "embedding.layers.0.0.weight", 3  # A convolution, its ReLU and a pooling come before the blocks.


def _tensors(embedding: dict[str, Any]) -> Names:
    """Each convolution has a norm. A block has a shortcut where it changes the width or the resolution."""
    pairs, width = {"0": "embedder.embedder"}, embedding["width"]
    layers = ("narrow", "first", "second") if embedding["bottleneck"] else ("first", "second")
    blocks = [(stage, number) for stage, depth in enumerate(embedding["blocks"]) for number in range(depth)]
    for index, (stage, number) in enumerate(blocks, _STEM_LAYERS):
        block = f"encoder.stages.{stage}.layers.{number}"
        pairs |= {f"{index}.{layer}": f"{block}.layer.{place}" for place, layer in enumerate(layers)}
        if not number and (stage or width != embedding["widths"][0]):
            pairs[f"{index}.shortcut"] = f"{block}.shortcut"
    return {
        f"embedding.layers.{ours}.{place}": f"resnet.{theirs}.{kind}"
        for ours, theirs in pairs.items()
        for place, kind in enumerate(("convolution", "normalization"))
    }


def read(model: Importer) -> None:
    """Import it, with any classifier."""
    embedding: dict[str, Any] = {"name": "convolutional", "stem": "large"}
    model.configure(
        SETTINGS, embedding=embedding, data={"name": "image_folder"}, head={"name": "pooled", "dropout": 0.0}
    )
    embedding["stages"] = len(embedding["blocks"])
    model.config["encoder"] = {"name": "feed_forward", "layers": 0, "width": embedding["widths"][-1]}
    model.understood |= {"stage_names", "out_features", "out_indices"}  # These choose a backbone's outputs.
    model.move(_tensors(embedding))
    for name in [name for name in model.ours if name.endswith("running_mean")]:
        model.ours.setdefault(name.replace("running_mean", "num_batches_tracked"), torch.tensor(0))
    model.fields["image"] = read_preparation(model.checkpoint, model.ours[_STEM].size(1))
    if not model.classifier("classify", "classifier.1"):
        model.headless()


def write(model: Exporter) -> None:
    """Export it."""
    embedding = model.config["embedding"]
    if embedding["stem"] != "large" or not all(isinstance(embedding[key], list) for key in ("blocks", "widths")):
        raise model.refusal("that has embedding.stem=large, and lists in embedding.blocks and embedding.widths")
    model.configure("ResNetForImageClassification", SETTINGS)
    write_preparation(model, _STEM)
    model.move(_tensors(embedding))
    model.classifier("classifier.1")
