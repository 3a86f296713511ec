"""BERT, RoBERTa and ViT."""

import torch
from torch.nn import functional as F

from framework.huggingface.importing import bert, vit
from framework.huggingface.publishing.publication import Publication

_FAINT = 1e-3  # So near zero, tanh changes nothing that single precision can hold.
_GREY = torch.tensor([0.299, 0.587, 0.114])  # What Pillow takes of each colour.
_HEADS = {"tags": "ForTokenClassification", "sentences": "ForMaskedLM"}


def publish_bert(model: Publication) -> None:
    """It is a RoBERTa if its tokenizer frames a pair as that does, with two end tokens in the middle."""
    task, encoder = model.task, model.options["encoder"]
    kind = "roberta" if len(task.text.framing.between) == 2 and task.text.pad >= 0 else "bert"
    model.named(kind, kind.title() + _HEADS.get(task.targets, "ForSequenceClassification"), **model.sizes())
    model.table(f"{kind}.embeddings.word_embeddings")
    positions = F.pad(model.take("embedding.positions.table"), (0, 0, (task.text.pad + 1) * (kind == "roberta"), 0))
    segments = model.ours.pop("embedding.segments", torch.zeros(2, encoder["width"]))
    model.published[f"{kind}.embeddings.position_embeddings.weight"] = positions
    model.published[f"{kind}.embeddings.token_type_embeddings.weight"] = segments
    model.move("embedding.norm", f"{kind}.embeddings.LayerNorm")
    model.blocks("encoder", f"{kind}.encoder.layer", bert.BLOCK)
    model.settings |= {"max_position_embeddings": len(positions), "type_vocab_size": 2, **_regularization(model)}
    if task.targets == "sentences":
        _masked_tokens(model, kind)
    elif task.targets == "tags":
        model.classifier("classifier")
    elif kind == "roberta":
        _pooled(model, "classifier.dense", "classifier.out_proj")
    else:
        _pooled(model, "bert.pooler.dense", "classifier")


def _regularization(model: Publication) -> dict[str, float]:
    encoder = model.options["encoder"]
    return {
        "layer_norm_eps": encoder["norm_eps"],
        "hidden_dropout_prob": encoder["dropout"],
        "attention_probs_dropout_prob": encoder["attention_dropout"],
    }


def _pooled(model: Publication, pooler: str, classifier: str) -> None:
    """Their head always has a tanh layer of the full width. A narrower one is filled up, and a missing one is faint."""
    width = model.settings["hidden_size"]
    model.classifier(classifier)
    if "head.hidden.weight" in model.ours:
        weight, bias = model.take("head.hidden.weight"), model.take("head.hidden.bias")
    else:
        weight, bias = _FAINT * torch.eye(width), torch.zeros(width)
        model.published[f"{classifier}.weight"] /= _FAINT
    if (spare := width - len(weight)) < 0:
        raise model.refusal("head.hidden is wider than the encoder")
    model.published |= {f"{pooler}.weight": F.pad(weight, (0, 0, 0, spare)), f"{pooler}.bias": F.pad(bias, (0, spare))}
    model.published[f"{classifier}.weight"] = F.pad(model.published[f"{classifier}.weight"], (0, spare))


def _masked_tokens(model: Publication, kind: str) -> None:
    head = "lm_head" if kind == "roberta" else "cls.predictions"
    model.move("head.hidden", f"{head}.dense" if kind == "roberta" else f"{head}.transform.dense")
    model.move("head.norm", f"{head}.layer_norm" if kind == "roberta" else f"{head}.transform.LayerNorm")
    model.output(f"{head}.decoder")
    model.published[f"{head}.bias"] = model.take("head.output.bias")
    if not model.settings["tie_word_embeddings"]:
        model.published[f"{head}.decoder.bias"] = model.published[f"{head}.bias"]
    model.ours = {name: tensor for name, tensor in model.ours.items() if not name.startswith("sentence_head.")}


def publish_vit(model: Publication) -> None:
    """Their pipeline makes every image RGB, so the patches of a grey model take each colour's share of grey."""
    model.named("vit", "ViTForImageClassification", **model.sizes(), **_regularization(model))
    field, patches = model.task.fields["image"], "vit.embeddings.patch_embeddings.projection"
    if field.zoom != 1 or field.keep_shape:
        raise model.refusal("that does not crop its images")
    model.move("embedding.project", patches)
    if field.channels == 1:
        model.published[f"{patches}.weight"] = model.published[f"{patches}.weight"] * _GREY.view(3, 1, 1)
    model.published["vit.embeddings.cls_token"] = model.take("embedding.class_token").view(1, 1, -1)
    positions = F.pad(model.take("embedding.positions").flatten(0, 1), (0, 0, 1, 0))
    model.published["vit.embeddings.position_embeddings"] = positions.unsqueeze(0)
    model.blocks("encoder", "vit.encoder.layer", {ours: theirs for ours, (theirs, _) in vit.BLOCK.items()})
    model.move("encoder.norm", "vit.layernorm")
    model.classifier("classifier")
    size = field.height if field.height == field.width else [field.height, field.width]
    model.settings |= {"image_size": size, "patch_size": model.options["embedding"]["patch"], "num_channels": 3}
    model.files["preprocessor_config.json"] = {
        "image_processor_type": "ViTImageProcessor",
        "size": {"height": field.height, "width": field.width},
        "resample": field.resample,
        "image_mean": (field.mean * 3)[:3],
        "image_std": (field.deviation * 3)[:3],
    }
