"""Hugging Face checkpoints as saved models made of seqlab's own components, and back.

Each family has one file, with the tables that both directions read. `families.py` lists them.
"""

import hashlib
import tempfile
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

from framework.core.arrays import as_tensors
from framework.core.errors import ConfigError, DataError
from framework.core.messages import notice, say, silenced
from framework.core.version import VERSION
from framework.export.checking import TOLERANCE
from framework.huggingface.checkpoint import CONFIG, Checkpoint, UnusableCheckpoint
from framework.huggingface.exporter import Exporter
from framework.huggingface.families import FAMILIES, family_of, nearest_type
from framework.huggingface.hub import download
from framework.huggingface.importer import Importer
from framework.huggingface.sentences import pool_as_published
from framework.huggingface.tokenizer import write_tokenizer
from framework.inference.model import Model
from framework.io.storage import cache_folder, cached_folder, new_folder, write_json
from framework.store.run_folder import flat_settings
from framework.store.saved_model import WEIGHTS, SavedModel, find_model, save_model
from framework.store.weights import tensors_of
from framework.tasks import build_task

_LAYERS = ("embedding.", "encoder.", "decoder.", "head.")
_NO_CAUSE = ("dropout", "init_std", "width", "feed_forward", "freeze", "vectors")  # These may differ without effect.


def import_model(source: str, folder: Path) -> None:
    """Convert a checkpoint, given by its folder or its name on the hub, into a new or empty folder."""
    with new_folder(folder, "import") as partial:
        _convert(source, partial, needs_head=True)


def import_to_cache(source: str) -> Path:
    """Convert a checkpoint once, and again if the importer or a folder's files change. A name is looked up once."""
    place = Path(source).expanduser()
    facts: list[object] = [source]
    if place.is_dir():
        paths = (*place.iterdir(), *place.glob(f"*/{CONFIG}"), *place.glob("*/*.jinja"))
        files = sorted((file, file.stat()) for file in paths if file.is_file())
        facts = [place.resolve(), *((file.relative_to(place), stat.st_size, stat.st_mtime_ns) for file, stat in files)]
    importer = [file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))]
    key = hashlib.sha256(ascii([VERSION, importer, facts]).encode()).hexdigest()[:32]
    return cached_folder(cache_folder() / "imported" / key, lambda folder: _convert(source, folder))


def _open(source: str) -> Checkpoint:
    place = Path(source).expanduser()
    if find_model(place):
        raise DataError(f"{source} is already a seqlab model. Use it as it is.")
    if place.is_file():
        raise DataError(f"{source} is a file. Name the folder that holds the model.")
    if place.is_dir():
        return Checkpoint(source, place)
    # The config comes first, so that the weights of another architecture are never fetched.
    return Checkpoint(source, download(source, lambda folder: family_of(Checkpoint(source, folder))))


def _convert(source: str, folder: Path, needs_head: bool = False) -> None:
    checkpoint = _open(source)
    family = family_of(checkpoint)
    say(f"Importing {source}")
    model = Importer(checkpoint)
    model.understood |= set(family.fixed)
    try:
        family.read(model)
        pool_as_published(model)
        task = build_task(model.config)
        task.adopt(model.fields)
        with torch.device("meta"):
            expected = tensors_of(task.build())
    except (ConfigError, AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise checkpoint.refusal(f"its files do not fit together ({error})") from error
    weights = model.weights(expected)
    model.report(needs_head)
    save_model(folder, task, weights)


def publish(saved: SavedModel, folder: Path) -> tuple[str, float]:
    """Write a checkpoint into a new or empty folder. Returns its class, and how far its logits are from the model's.

    It is imported again for that comparison, and nothing is left if the two disagree.
    """
    if saved.export:
        raise DataError(f"{saved.folder} is an export, which can only predict. Name the run that it came from.")
    loaded = Model(saved, "cpu", fast=False)
    loaded.check()
    model, task = Exporter(loaded), loaded.task
    model.settings["model_type"] = nearest_type(model)
    FAMILIES[model.settings["model_type"]].write(model)
    for name in model.ours:
        raise model.refusal(f"that has no place for {name}")
    with new_folder(folder, "export") as partial:
        tensors = {name: tensor.contiguous().clone() for name, tensor in model.theirs.items()}
        (partial / WEIGHTS).write_bytes(safetensors.torch.save(tensors, {"format": "pt"}))
        for name, content in model.files.items():
            write_json(partial / name, content)
        if "tokenizer" in task.fields:
            write_tokenizer(task, partial, segments=model.settings.get("type_vocab_size") == 2)
        difference = _compare(saved, model, partial)
        if "thresholds" in task.fields:  # Only now, since the importer takes no such head.
            write_json(partial / CONFIG, model.settings | {"problem_type": "multi_label_classification"})
            notice("transformers gives each label's probability, but knows nothing of this model's thresholds.")
    (architecture,) = model.settings["architectures"]
    if architecture.endswith("ForTokenClassification"):
        notice("transformers tags each token alone. seqlab pools the tokens of a word and keeps to the tags' scheme.")
    return architecture, difference


@torch.no_grad()
def _compare(saved: SavedModel, model: Exporter, folder: Path) -> float:
    with tempfile.TemporaryDirectory() as scratch, silenced():
        try:
            import_model(str(folder), Path(scratch))
        except UnusableCheckpoint as error:
            raise model.refusal(error.reason) from None
        theirs = Model(SavedModel.open(scratch), "cpu", fast=False)
    arrays = model.task.sample(3, 9, np.random.default_rng(0))
    batch = as_tensors({name: arrays[name] for name in ("tokens", "image") if name in arrays})
    if "decoder" in model.config:
        batch["previous"] = batch["tokens"][:1].expand(3, -1)
    expected = model.module(batch)
    found = theirs.layers()(batch | ({"image": batch["image"].expand(-1, 3, -1, -1)} if "image" in batch else {}))
    real = batch["tokens"] != model.task.text.pad if expected.ndim > 2 and "previous" not in batch else slice(None)
    difference = (found - expected)[real].abs().max().item() if found.shape == expected.shape else np.inf
    if not difference <= TOLERANCE * max(1.0, expected.abs().max().item()):
        ours, their = (flat_settings(config, {}) for config in (saved.config, theirs.config))
        causes = [key for key in ours if key.startswith(_LAYERS) and not key.endswith(_NO_CAUSE)]
        unlike = ", ".join(f"{key}={ours[key]}" for key in causes if ours[key] not in (their.get(key), None))
        raise model.refusal(f"their logits differ by {difference:.2g}. This one has {unlike or 'other parts'}")
    return difference
