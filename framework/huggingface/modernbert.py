"""ModernBERT: rotary positions, a gated MLP, and attention that is local in two blocks of three."""

from typing import Any

import torch

from framework.huggingface.exporter import Exporter
from framework.huggingface.importer import Importer
from framework.huggingface.tables import ACTIVATIONS, Setting, nested, numbered

_GLOBAL, _LOCAL = "full_attention", "sliding_attention"
_USUAL_BASES = {_GLOBAL: ("global_rope_theta", 160_000.0), _LOCAL: ("local_rope_theta", 10_000.0)}
FIXED = {"is_causal": False, "rope_scaling": None}
_GATES = {theirs: ours for theirs, ours in ACTIVATIONS.items() if ours.startswith("gelu")}
SETTINGS = {
    "hidden_size": Setting("encoder.width", 768),
    "num_hidden_layers": Setting("encoder.layers", 22),
    "num_attention_heads": Setting("encoder.heads", 12),
    "intermediate_size": Setting("encoder.feed_forward", 1152),
    "hidden_activation": Setting("encoder.mlp.activation", "gelu", _GATES),
    "norm_eps": Setting("encoder.norm_eps embedding.norm_eps", 1e-5),
    "attention_bias": Setting("encoder.bias", False),
    "attention_dropout": Setting("encoder.attention_dropout", 0.0),
    "mlp_dropout": Setting("encoder.dropout", 0.0),
    "embedding_dropout": Setting("embedding.dropout", 0.0),
    "classifier_pooling": Setting("encoder.summary", "cls", {"cls": "first", "mean": "mean"}),
}
# Their layers that are several of ours, one above the other.
_JOINED = {"attn.Wqkv": ("query", "key", "value"), "mlp.Wi": ("gate", "expand")}
_BLOCK = {
    **{f"mixing.mixer.{name}": f"attn.Wqkv.{name}" for name in _JOINED["attn.Wqkv"]},
    "mixing.mixer.output": "attn.Wo",
    "mixing.before": "attn_norm",
    "feed_forward.before": "mlp_norm",
    **{f"feed_forward.mlp.{name}": f"mlp.Wi.{name}" for name in _JOINED["mlp.Wi"]},
    "feed_forward.mlp.contract": "mlp.Wo",
}
_BODY = {"embedding.table": "model.embeddings.tok_embeddings.weight", "embedding.norm": "model.embeddings.norm"}
_BODY |= nested("encoder.blocks.*.", "model.layers.*.", _BLOCK) | {"encoder.norm": "model.final_norm"}
_HEAD = {"head.hidden": "head.dense", "head.norm": "head.norm"}


def _body(config: dict[str, Any]) -> dict[str, str]:
    return {ours: theirs for ours, theirs in numbered(_BODY, config).items() if ".0.attn_norm" not in theirs}


def read(model: Importer) -> None:
    """Import it, with whichever head the weights have."""
    mlp = {"name": "geglu", "bias": model.setting("mlp_bias", False)}
    encoder = {"name": "transformer", "mlp": mlp, "first_norm": False}
    model.configure(SETTINGS, embedding={"positions": "auto"}, encoder=encoder)
    model.understood |= {"norm_bias", "classifier_bias", "decoder_bias", "layer_norm_eps", "position_embedding_type"}
    model.understood |= {"reference_compile", "sparse_pred_ignore_index", "sparse_prediction", "tie_word_embeddings"}
    encoder["mixers"] = _read_mixers(model, model.config["encoder"]["layers"])
    for block in range(model.config["encoder"]["layers"]):
        for layer, names in _JOINED.items():
            model.split(f"layers.{block}.{layer}", names)
    model.move(_body(model.config))
    model.tokenizer("start/end/end")
    _read_head(model)
    model.zero_biases("norm", "before", "head.hidden")
    model.config["data"]["max_length"] = model.setting("max_position_embeddings", 8192)


def _read_mixers(model: Importer, layers: int) -> list[dict[str, Any]]:
    every, rotary = model.setting("global_attn_every_n_layers", 3), model.setting("rope_parameters", {})
    kinds = model.setting("layer_types", [_LOCAL if block % every else _GLOBAL for block in range(layers)])
    period = next(n for n in range(1, layers + 1) if kinds == (kinds[:n] * layers)[:layers])
    mixers = {}
    for kind, (key, usual) in _USUAL_BASES.items():
        if (own := rotary.get(kind) or {}).get("rope_type", "default") != "default":
            raise model.checkpoint.unsupported("rope_parameters", rotary)
        positions = {"name": "rotary", "base": own.get("rope_theta", model.setting(key, usual))}
        window = model.setting("local_attention", 128) // 2 + 1 if kind == _LOCAL else None
        mixers[kind] = {"name": "attention", "window": window, "positions": positions}
    return [dict(mixers[kind]) for kind in kinds[:period]]


def _read_head(model: Importer) -> None:
    encoder, activation = model.config["encoder"], ACTIVATIONS[model.setting("classifier_activation", "gelu")]
    dropout, eps = model.setting("classifier_dropout", 0.0), encoder["norm_eps"]
    pooled = {"name": "pooled", "pooling": encoder["summary"], "dropout": dropout}
    if not model.has("head.dense"):
        model.config["head"] = pooled
        model.text_classifier()
        return
    model.move(_HEAD)
    if model.made_for("ForTokenClassification") and model.tagger(dropout):
        model.config["head"] |= {"transform": activation, "norm_eps": eps}
    elif model.has("classifier") or not model.made_for("ForMaskedLM"):
        model.config["head"] = pooled | {"hidden": encoder["width"], "activation": activation, "norm_eps": eps}
        model.text_classifier()
    else:
        model.output("decoder", model.setting("tie_word_embeddings", True), transform=activation, norm_eps=eps)
        model.config |= {"task": {"name": "pretrain", "next_sentence": False}, "data": {"name": "corpus"}}


def write(model: Exporter) -> None:
    """Export it. Every norm has a bias here, which training may have moved from zero."""
    encoder, head = model.config["encoder"], model.config["head"]
    pooled, labelled = head["name"] == "pooled", "labels" in model.task.fields
    purpose = "ForSequenceClassification" if pooled else "ForTokenClassification" if labelled else "ForMaskedLM"
    model.configure("ModernBert" + purpose, SETTINGS)
    model.vocabulary()
    model.move(_body(model.config) | _HEAD)
    for block in range(encoder["layers"]):
        for layer, names in _JOINED.items():
            for leaf in ("weight", "bias"):
                parts = [f"model.layers.{block}.{layer}.{name}.{leaf}" for name in names]
                if parts[0] in model.theirs:
                    model.theirs[f"model.layers.{block}.{layer}.{leaf}"] = torch.cat([*map(model.theirs.pop, parts)])
    mixers = (encoder["mixers"] * encoder["layers"])[: encoder["layers"]]
    kinds = [_LOCAL if mixer["window"] else _GLOBAL for mixer in mixers]
    bases = {kind: mixer["positions"]["base"] for kind, mixer in zip(kinds, mixers, strict=True)}
    activation, special = head["activation" if pooled else "transform"], model.task.text.tokenizer.special
    model.settings |= {
        "layer_types": kinds,
        "rope_parameters": {kind: {"rope_type": "default", "rope_theta": base} for kind, base in bases.items()},
        "local_attention": 2 * (max(mixer["window"] or 1 for mixer in mixers) - 1) or 128,
        "mlp_bias": "model.layers.0.mlp.Wo.bias" in model.theirs,
        "norm_bias": True,
        "classifier_bias": True,
        "classifier_activation": next(theirs for theirs, ours in ACTIVATIONS.items() if ours == activation),
        "classifier_dropout": head["dropout"],
        "cls_token_id": special.start,
        "sep_token_id": special.end,
        "max_position_embeddings": model.task.text.describe().max_length,
    }
    if pooled or labelled:
        model.classifier("classifier")
    else:
        model.settings["decoder_bias"] = head["bias"]
        model.move({"head.output.bias": "decoder.bias"} if head["bias"] else {})
        model.output("decoder")
