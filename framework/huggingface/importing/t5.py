"""T5 as seqlab's components: the original, and version 1.1, which Flan-T5 has."""

from typing import Any

from framework.huggingface.importing.conversion import Conversion

_PROJECTIONS = {"query": "q", "key": "k", "value": "v", "output": "o"}
SELF_ATTENTION = {"mixing.before": "layer.0.layer_norm"} | {
    f"mixing.mixer.{ours}": f"layer.0.SelfAttention.{theirs}" for ours, theirs in _PROJECTIONS.items()
}
CROSS_ATTENTION = {"cross_attention.before": "layer.1.layer_norm"} | {
    f"cross_attention.attention.{ours}": f"layer.1.EncDecAttention.{theirs}" for ours, theirs in _PROJECTIONS.items()
}
DENSE, GATED = {"expand": "wi", "contract": "wo"}, {"gate": "wi_0", "expand": "wi_1", "contract": "wo"}
# For each `feed_forward_proj`, the stack's options and the MLP's layers.
_MLPS: dict[str, tuple[dict[str, Any], dict[str, str]]] = {
    "relu": ({"activation": "relu"}, DENSE),
    "gelu": ({"activation": "gelu"}, DENSE),
    "gated-gelu": ({"mlp": {"name": "geglu", "activation": "gelu_tanh"}}, GATED),
    "gated-silu": ({"mlp": "swiglu"}, GATED),
}


def convert_t5(model: Conversion) -> None:
    """Fill in the tokenizer, the embedding, the encoder, and the decoder if the model writes."""
    length, depth = model.setting("n_positions", 512), model.setting("num_layers", 6)
    # The table has up to three names.
    model.rename({"decoder.embed_tokens": "shared", "encoder.embed_tokens": "shared"})
    model.tokens("shared", "/end/end", positions="auto", dropout=model.setting("dropout_rate", 0.1))
    model.fields["tokenizer"]["special"]["start"] = model.setting("decoder_start_token_id", 0)
    model.stop_at(1)
    _stack(model, "encoder", SELF_ATTENTION, depth)
    # Only the original scales the decoder's output. Older configs tell it by its tied table.
    tied = model.setting("tie_word_embeddings", True)
    scaled, decoder_depth = model.setting("scale_decoder_outputs", tied), model.setting("num_decoder_layers", depth)
    if model.has("decoder.final_layer_norm") and not any(map(model.has, ("classification_head.dense", "qa_outputs"))):
        _stack(model, "decoder", SELF_ATTENTION | CROSS_ATTENTION, decoder_depth)
        model.output("lm_head", tied or not model.has("lm_head"), scale=scaled)
        model.config |= {"task": {"name": "translate", "beam": 1}, "data": {"name": "pairs"}}
        model.fields["target_habits"] = {"length_ratio": length, "chinese": False}  # Only `max_length` limits it.
    elif not model.tagger(model.setting("classifier_dropout", 0.0)):
        model.config["head"] = {"name": "pooled"}
        model.text_classifier()
    model.config["data"]["max_length"] = length


def _stack(model: Conversion, key: str, attention: dict[str, str], depth: int) -> None:
    if (form := model.setting("feed_forward_proj", "relu")) not in _MLPS:
        raise model.checkpoint.unsupported("feed_forward_proj", form)
    usual = "gelu_new" if form == "gated-gelu" else form.removeprefix("gated-")
    for name, implied in (("dense_act_fn", usual), ("is_gated_act", form.startswith("gated-"))):
        if model.setting(name, implied) != implied:
            raise model.checkpoint.unsupported(name, model.setting(name, implied))
    (options, layers), last = _MLPS[form], "layer.2" if key == "decoder" else "layer.1"
    mlp = {f"feed_forward.mlp.{ours}": f"{last}.DenseReluDense.{theirs}" for ours, theirs in layers.items()}
    model.stack(
        *(key, f"{key}.block", attention | mlp | {"feed_forward.before": f"{last}.layer_norm"}),
        width=model.setting("d_model", 512),
        layers=depth,
        heads=model.setting("num_heads", 8),
        head_width=model.setting("d_kv", 64),
        feed_forward=model.setting("d_ff", 2048),
        score="dot",
        positions={
            "name": "relative",
            "buckets": model.setting("relative_attention_num_buckets", 32),
            "max_distance": model.setting("relative_attention_max_distance", 128),
        },
        bias=False,
        normalization="rms",
        norm_eps=model.setting("layer_norm_epsilon", 1e-6),
        dropout=model.setting("dropout_rate", 0.1),
        attention_dropout=model.setting("dropout_rate", 0.1),
        **options,
    )
    buckets = model.take(f"{key}.block.0.layer.0.SelfAttention.relative_attention_bias.weight")
    model.weights[f"{key}.blocks.0.mixing.mixer.positions.table"] = buckets
    model.move(f"{key}.norm", f"{key}.final_layer_norm")
