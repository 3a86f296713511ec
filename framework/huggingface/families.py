"""The published families, and which of them a checkpoint or a seqlab model belongs to."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from framework.huggingface import bert, gpt2, llama, modernbert, resnet, t5, vit
from framework.huggingface.checkpoint import Checkpoint
from framework.huggingface.exporter import Exporter
from framework.huggingface.importer import Importer
from framework.store.saved_model import plugin_parts


class Family(NamedTuple):
    """Its two directions, and the settings that must be absent or have a value that seqlab implements."""

    read: Callable[[Importer], None]
    write: Callable[[Exporter], None]
    fixed: Mapping[str, Any]


FAMILIES = {  # By `model_type`.
    "bert": Family(bert.BERT.read, bert.BERT.write, bert.FIXED),
    "distilbert": Family(bert.DISTILBERT.read, bert.DISTILBERT.write, bert.FIXED),
    "roberta": Family(bert.ROBERTA.read, bert.ROBERTA.write, bert.FIXED),
    "xlm-roberta": Family(bert.XLM_ROBERTA.read, bert.XLM_ROBERTA.write, bert.FIXED),
    "modernbert": Family(modernbert.read, modernbert.write, modernbert.FIXED),
    "gpt2": Family(gpt2.read, gpt2.write, gpt2.FIXED),
    "llama": Family(llama.read, llama.write, llama.FIXED),
    "qwen2": Family(llama.read, llama.write, llama.QWEN_FIXED),
    "qwen3": Family(llama.read, llama.write, llama.QWEN_FIXED),
    "t5": Family(t5.read, t5.write, t5.FIXED),
    "vit": Family(vit.read, vit.write, {}),
    "dinov2": Family(vit.read_dinov2, vit.write, vit.DINOV2_FIXED),
    "resnet": Family(resnet.read, resnet.write, resnet.FIXED),
}
_ALWAYS_FIXED: dict[str, object] = {
    "quantization_config": None,
    "auto_map": None,
    "pruned_heads": {},
    "add_cross_attention": False,
}


def family_of(checkpoint: Checkpoint) -> Family:
    """A checkpoint's family, if its config can be followed."""
    config = checkpoint.config
    # The first BERTs were published before configs named their type.
    untyped = "bert" if "type_vocab_size" in config else config.get("architecture", "(not named)")
    if (found := str(config.get("model_type", untyped))) not in FAMILIES:
        raise checkpoint.refusal(
            f'its architecture is "{found}", and seqlab imports these of `transformers`: {", ".join(FAMILIES)}'
        )
    groups = {group: values for group, values in config.items() if isinstance(values, dict)}
    settings = config | {f"{group}.{key}": value for group, values in groups.items() for key, value in values.items()}
    for key, implemented in {**_ALWAYS_FIXED, **FAMILIES[found].fixed}.items():
        if settings.get(key) not in (None, *(implemented if isinstance(implemented, tuple) else [implemented])):
            raise checkpoint.unsupported(key, settings[key])
    return FAMILIES[found]


def nearest_type(model: Exporter) -> str:
    """The `model_type` that is most like a model. Whether it is the same shows afterwards."""
    task, encoder, head = model.task, model.config["encoder"], model.config["head"]
    if task.members or "columns" in task.fields or task.reader.gives not in ("text", "image"):
        raise model.refusal("it is an ensemble" if task.members else "it reads more than text or images")
    for part in plugin_parts(task):
        if not part.startswith("data="):
            raise model.refusal(f"{part} is a plug-in's")
    if "bottleneck" in model.config["embedding"] and "decoder" not in model.config:
        return "resnet"
    if encoder.get("first_norm") is False and all(mixer.get("positions") for mixer in encoder["mixers"]):
        return "modernbert"
    for stack in (encoder, model.config.get("decoder", encoder)):
        if [mixer["name"] for mixer in stack.get("mixers", ())] != ["attention"] or stack["feed_forward"] == 0:
            raise model.refusal("BERT, RoBERTa, ViT, GPT-2, Llama and T5 are all blocks of attention and an MLP")
    if encoder["mlp"]["name"] == "experts":
        raise model.refusal('none of those that seqlab writes has the mlp "experts"')
    model.spell_out()
    positions, origin = (encoder["positions"] or {}).get("name"), model.origin.get("model_type")
    if "decoder" in model.config:
        if positions != "relative":
            raise model.refusal("of encoders with a decoder, seqlab writes only T5, which has relative positions")
        return "t5"
    if "image" in task.fields:
        return "vit"
    if encoder["causal"]:
        return "gpt2" if positions != "rotary" else "qwen3" if encoder["mixers"][0]["qk_norm"] else "llama"
    if len(task.text.framing.between) == 2 and task.text.pad >= 0:
        return "xlm-roberta" if origin == "xlm-roberta" else "roberta"
    if head["name"] == "pooled":  # Only DistilBERT has a ReLU there.
        return "distilbert" if head["hidden"] and head["activation"] == "relu" else "bert"
    return "distilbert" if origin == "distilbert" else "bert"
