"""A saved model as a Hugging Face checkpoint, where `transformers` has its architecture. It undoes `importing`."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

from framework.core.errors import DataError
from framework.core.messages import notice, silenced
from framework.export.checking import TOLERANCE
from framework.huggingface.importing import import_model
from framework.huggingface.publishing.encoders import publish_bert, publish_vit
from framework.huggingface.publishing.generators import publish_gpt2, publish_llama, publish_t5
from framework.huggingface.publishing.publication import Publication
from framework.huggingface.publishing.tokenizer import write_tokenizer
from framework.inference.model import Model
from framework.io.storage import new_folder, write_json
from framework.store.run_folder import flat_settings
from framework.store.saved_model import WEIGHTS, SavedModel, plugin_parts

_CAVEATS = {
    "labels": "transformers gives each label's probability, but knows nothing of this model's thresholds.",
    "tags": "transformers tags each token alone. seqlab pools the tokens of a word and keeps to the tags' scheme.",
}


def publish(saved: SavedModel, folder: Path) -> tuple[str, float]:
    """Write a checkpoint into a new or empty folder. Returns its class, and how far its logits are from the model's.

    It is imported again for that comparison, and nothing is left if the two disagree.
    """
    loaded = Model(saved, "cpu", fast=False)
    loaded.check()
    model, task = Publication(loaded), loaded.task
    _publisher(model)(model)
    for name in model.ours:
        raise model.refusal(f"that has no place for {name}")
    with new_folder(folder, "export") as partial:
        tensors = {name: tensor.contiguous().clone() for name, tensor in model.published.items()}
        (partial / WEIGHTS).write_bytes(safetensors.torch.save(tensors, {"format": "pt"}))
        for name, content in ({"config.json": model.settings} | model.files).items():
            write_json(partial / name, content)
        if "tokenizer" in task.fields:
            write_tokenizer(task, partial, segments="type_vocab_size" in model.settings)
        difference = _compare(model, partial)
        if task.targets == "labels":  # Only now, since the importer takes no such head.
            write_json(partial / "config.json", model.settings | {"problem_type": "multi_label_classification"})
    if task.targets in _CAVEATS:
        notice(_CAVEATS[task.targets])
    return model.settings["architectures"][0], difference


def _publisher(model: Publication) -> Callable[[Publication], None]:
    """The nearest architecture. Whether it is the same shows afterwards."""
    task, encoder = model.task, model.options["encoder"]
    if task.members or "columns" in task.fields or task.reader.gives not in ("text", "image"):
        raise model.refusal("it is an ensemble" if task.members else "it reads more than text or images")
    for part in plugin_parts(task):
        if not part.startswith("data="):
            raise model.refusal(f"{part} is a plug-in's")
    stacks = [model.options[key] for key in ("encoder", "decoder") if key in model.options]
    for stack in stacks:
        if [mixer["name"] for mixer in stack.get("mixers", ())] != ["attention"] or stack["feed_forward"] == 0:
            raise model.refusal("BERT, RoBERTa, ViT, GPT-2, Llama and T5 are all blocks of attention and an MLP")
    if encoder["mlp"]["name"] == "experts":
        raise model.refusal('none of those that seqlab writes has the mlp "experts"')
    positions = (encoder["positions"] or {}).get("name")
    if len(stacks) > 1:
        if positions != "relative":
            raise model.refusal("of encoders with a decoder, seqlab writes only T5, which has relative positions")
        return publish_t5
    if task.reader.gives == "image":
        return publish_vit
    return publish_bert if not encoder["causal"] else publish_llama if positions == "rotary" else publish_gpt2


@torch.no_grad()
def _compare(model: Publication, folder: Path) -> float:
    with tempfile.TemporaryDirectory() as scratch, silenced():
        try:
            import_model(str(folder), Path(scratch))
        except DataError as error:
            raise model.refusal(str(error).rpartition(": ")[2].rstrip(".")) from None
        theirs = Model(SavedModel.open(scratch), "cpu", fast=False)
    arrays = model.task.sample(3, 9, np.random.default_rng(0))
    batch = model.task.backend(model.module).place(
        {name: arrays[name] for name in ("tokens", "image") if name in arrays}
    )
    if "decoder" in model.options:
        batch["previous"] = batch["tokens"][:1].expand(3, -1)
    expected = model.module(batch)
    found = theirs.module(batch | ({"image": batch["image"].expand(-1, 3, -1, -1)} if "image" in batch else {}))
    real = batch["tokens"] != model.task.text.pad if expected.ndim > 2 and "previous" not in batch else slice(None)
    difference = (found - expected)[real].abs().max().item() if found.shape == expected.shape else np.inf
    if not difference <= TOLERANCE * max(1.0, expected.abs().max().item()):
        ours, their = (flat_settings(config, {}) for config in (model.options, theirs.config))
        layers = [key for key in ours if key.startswith(("embedding.", "encoder.", "decoder.", "head."))]
        unlike = [f"{key}={ours[key]}" for key in layers if ours[key] not in (their.get(key), None) and _matters(key)]
        raise model.refusal(
            f"their logits differ by {difference:.2g}. This one has {', '.join(unlike) or 'other parts'}"
        )
    return difference


def _matters(key: str) -> bool:
    return not key.endswith(("dropout", "init_std", "width", "feed_forward", "freeze", "vectors"))
