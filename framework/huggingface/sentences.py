"""The modules that sentence-transformers puts after a checkpoint: pooling, and normalization."""

from typing import Any

from framework.huggingface.checkpoint import MODULES, Checkpoint
from framework.huggingface.importer import TABLE, Importer
from framework.io.storage import read_json

# Our name for each pooling mode, under its present name and its older one.
_POOLING = {"cls": "first", "mean": "mean", "max": "max", "lasttoken": "last"}
_POOLING |= {"cls_token": "first", "mean_tokens": "mean", "max_tokens": "max"}
_ORDER = ("Transformer", "Pooling", "Normalize")


def pool_as_published(model: Importer) -> None:
    """Make the encoder's summary the library's sentence vector, in place of whatever head the model had."""
    checkpoint = model.checkpoint
    modules = _modules(checkpoint)
    if "Pooling" not in modules:
        return
    pooling, reading = _pooling(checkpoint, modules["Pooling"]), checkpoint.settings("sentence_bert_config.json")
    settings = reading | checkpoint.settings("config_sentence_transformers.json")
    for key in ("default_prompt_name", "truncate_dim", "processing_kwargs", "query_length", "document_length"):
        if settings.get(key):
            raise checkpoint.unsupported(key, settings[key])
    if reading.get("do_lower_case"):
        definition = model.fields["tokenizer"]["definition"]
        steps = [{"type": "Lowercase"}, *filter(None, [definition["normalizer"]])]
        definition["normalizer"] = {"type": "Sequence", "normalizers": steps}
    most = model.config["data"]["max_length"]
    stated = reading.get("max_seq_length") or checkpoint.settings("tokenizer_config.json").get("model_max_length")
    length = int(min(most, stated or most))
    if "embedding.positions.table" in model.ours:
        model.ours["embedding.positions.table"] = model.ours["embedding.positions.table"][:length]

    # BERT's pooler in such a checkpoint was never trained.
    model.ours = {name: t for name, t in model.ours.items() if name.startswith(("embedding.", "encoder."))}
    model.fields = {"tokenizer": model.fields["tokenizer"]}
    model.config["encoder"] |= {"summary": pooling, "unit_summary": "Normalize" in modules}
    model.config |= {"head": {"name": "pooled", "pooling": pooling}, "data": TABLE | {"max_length": length}}
    model.headless()


def _modules(checkpoint: Checkpoint) -> dict[str, str]:
    """The folder of each module, by its class."""
    listed: Any = read_json(checkpoint.folder / MODULES) if checkpoint.has(MODULES) else []
    modules = {}
    for place, module in enumerate(listed):
        library, *_, name = module["type"].split(".")
        if library != "sentence_transformers" or _ORDER[place : place + 1] != (name,):
            raise checkpoint.refusal(
                f"its {MODULES} lists {module['type']}, and seqlab has only {', '.join(_ORDER)}, in that order. "
                f"To fine-tune the Transformer alone, name a copy of its folder without {MODULES}"
            )
        modules[name] = module["path"]
    return modules


def _pooling(checkpoint: Checkpoint, folder: str) -> str:
    if not (settings := checkpoint.settings(f"{folder}/config.json")):
        raise checkpoint.refusal(f"its {folder}/config.json is missing")
    older = [key.removeprefix("pooling_mode_") for key in settings if key.startswith("pooling_mode_") and settings[key]]
    modes = settings.get("pooling_mode") or older or "mean"
    if (mode := modes if isinstance(modes, str) else " and ".join(modes)) not in _POOLING:
        raise checkpoint.unsupported("pooling_mode", mode)
    return _POOLING[mode]
