"""T5: the original, and version 1.1, which Flan-T5 has."""

from typing import Any

from framework.huggingface.checkpoint import GENERATION
from framework.huggingface.exporter import Exporter
from framework.huggingface.importer import Importer
from framework.huggingface.tables import Names, Setting, move_layer, nested

FIXED = {"is_decoder": False}
SETTINGS = {  # The decoder's are the encoder's, but for its depth.
    "d_model": Setting("encoder.width", 512),
    "num_layers": Setting("encoder.layers", 6),
    "num_heads": Setting("encoder.heads", 8),
    "d_kv": Setting("encoder.head_width", 64),
    "d_ff": Setting("encoder.feed_forward", 2048),
    "relative_attention_num_buckets": Setting("encoder.positions.buckets", 32),
    "relative_attention_max_distance": Setting("encoder.positions.max_distance", 128),
    "layer_norm_epsilon": Setting("encoder.norm_eps", 1e-6),
    "dropout_rate": Setting("encoder.dropout encoder.attention_dropout embedding.dropout", 0.1),
}
# For each `feed_forward_proj`, our MLP and its activation.
_MLPS = {"relu": ("dense", "relu"), "gelu": ("dense", "gelu")}
_MLPS |= {"gated-gelu": ("geglu", "gelu_tanh"), "gated-silu": ("swiglu", "silu")}
_ATTENTION = {"query": "q", "key": "k", "value": "v", "output": "o"}
_DENSE, _GATED = {"expand": "wi", "contract": "wo"}, {"gate": "wi_0", "expand": "wi_1", "contract": "wo"}


def _tensors(stack: str, mlp: str) -> Names:
    """Those of the encoder or the decoder."""
    last = "layer.2" if stack == "decoder" else "layer.1"
    block = {"mixing.before": "layer.0.layer_norm", "feed_forward.before": f"{last}.layer_norm"}
    block |= nested("mixing.mixer.", "layer.0.SelfAttention.", _ATTENTION)
    block |= nested("feed_forward.mlp.", f"{last}.DenseReluDense.", _DENSE if mlp == "dense" else _GATED)
    if stack == "decoder":
        block["cross_attention.before"] = "layer.1.layer_norm"
        block |= nested("cross_attention.attention.", "layer.1.EncDecAttention.", _ATTENTION)
    names = nested("blocks.*.", "block.*.", block) | {"norm": "final_layer_norm"}
    names["blocks.0.mixing.mixer.positions.table"] = "block.0.layer.0.SelfAttention.relative_attention_bias.weight"
    return nested(f"{stack}.", f"{stack}.", names)


def read(model: Importer) -> None:
    """Import the encoder, and the decoder if the model writes."""
    encoder = {"name": "transformer", "score": "dot", "bias": False, "normalization": "rms", **_mlp(model)}
    model.configure(SETTINGS, embedding={"positions": "auto"}, encoder=encoder | {"positions": {"name": "relative"}})
    for copy in ("decoder.embed_tokens", "encoder.embed_tokens"):  # The table has up to three names.
        move_layer(model.theirs, copy, model.theirs, "shared")
    model.move({"embedding.table": "shared.weight", **_tensors("encoder", encoder["mlp"]["name"])})
    model.tokenizer("/end/end")
    model.fields["tokenizer"]["special"]["start"] = model.setting("decoder_start_token_id", 0)
    model.generation(usual_end=1)
    # Only the original scales the decoder's output. Older configs tell it by its tied table.
    tied, length = model.setting("tie_word_embeddings", True), model.setting("n_positions", 512)
    scaled = model.setting("scale_decoder_outputs", tied)
    depth = model.setting("num_decoder_layers", model.config["encoder"]["layers"])
    if model.has("decoder.final_layer_norm") and not any(map(model.has, ("classification_head.dense", "qa_outputs"))):
        model.config["decoder"] = model.config["encoder"] | {"layers": depth}
        model.move(_tensors("decoder", encoder["mlp"]["name"]))
        model.output("lm_head", tied or not model.has("lm_head"), scale=scaled)
        model.config |= {"task": {"name": "translate", "beam": None}, "data": {"name": "pairs"}}
        model.fields["target_habits"] = {"length_ratio": length, "chinese": False}  # Only `max_length` limits it.
    elif not model.tagger(model.setting("classifier_dropout", 0.0)):
        model.config["head"] = {"name": "pooled"}
        model.text_classifier()
    model.config["data"]["max_length"] = length


def _mlp(model: Importer) -> dict[str, Any]:
    if (form := model.setting("feed_forward_proj", "relu")) not in _MLPS:
        raise model.checkpoint.unsupported("feed_forward_proj", form)
    usual = "gelu_new" if form == "gated-gelu" else form.removeprefix("gated-")
    for key, implied in (("dense_act_fn", usual), ("is_gated_act", form.startswith("gated-"))):
        if model.setting(key, implied) != implied:
            raise model.checkpoint.unsupported(key, model.setting(key, implied))
    name, activation = _MLPS[form]
    mlp = {"name": name, "activation": activation} if name == "geglu" else {"name": name}
    return {"mlp": mlp, "activation": activation} if name == "dense" else {"mlp": mlp}


def write(model: Exporter) -> None:
    """Only a T5 with a tied table scales its decoder's output, so any other pair of choices is folded into a matrix."""
    model.configure("T5ForConditionalGeneration", SETTINGS)
    model.vocabulary()
    mlp = model.config["encoder"]["mlp"]["name"], model.config["encoder"]["activation"]
    if not (forms := [form for form, ours in _MLPS.items() if ours == mlp]):
        raise model.refusal("its MLPs have another activation. For GeGLU, that is mlp.activation=gelu_tanh")
    model.move({"embedding.table": "shared.weight", **_tensors("encoder", mlp[0]), **_tensors("decoder", mlp[0])})
    scale = model.module.head.scale
    if not scale or "head.output.weight" in model.ours:
        model.ours["head.output.weight"] = model.module.head.output.weight.detach() * (scale or 1)
    model.generation()
    model.settings |= {"is_encoder_decoder": True, "feed_forward_proj": forms[0]}
    model.settings |= {
        "num_decoder_layers": model.config["decoder"]["layers"],
        "n_positions": model.task.text.max_length,
    }
    for settings in (model.settings, model.files[GENERATION]):
        settings["decoder_start_token_id"] = model.task.text.tokenizer.special.start
