"""GPT-2 and Llama as seqlab's components: a causal stack, which seqlab calls an encoder."""

import torch

from framework.huggingface.importing.conversion import Conversion

GPT2_BLOCK = {
    "mixing.before": "ln_1",
    "mixing.mixer.query": "attn.query",
    "mixing.mixer.key": "attn.key",
    "mixing.mixer.value": "attn.value",
    "mixing.mixer.output": "attn.c_proj",
    "feed_forward.before": "ln_2",
    "feed_forward.mlp.expand": "mlp.c_fc",
    "feed_forward.mlp.contract": "mlp.c_proj",
}
LLAMA_BLOCK = {
    "mixing.before": "input_layernorm",
    "mixing.mixer.query": "self_attn.q_proj",
    "mixing.mixer.key": "self_attn.k_proj",
    "mixing.mixer.value": "self_attn.v_proj",
    "mixing.mixer.output": "self_attn.o_proj",
    "feed_forward.before": "post_attention_layernorm",
    "feed_forward.mlp.gate": "mlp.gate_proj",
    "feed_forward.mlp.expand": "mlp.up_proj",
    "feed_forward.mlp.contract": "mlp.down_proj",
}


def convert_gpt2(model: Conversion) -> None:
    """Fill in the tokenizer, the embedding, the stack and whichever head the weights have."""
    _as_linear_layers(model)
    model.tokens("wte", positions="learned", dropout=model.setting("embd_pdrop", 0.1))
    positions = model.weights["embedding.positions.table"] = model.take("wpe.weight")
    model.stack(
        *("encoder", "h", GPT2_BLOCK),
        width=model.setting("n_embd", 768),
        layers=model.setting("n_layer", 12),
        heads=model.setting("n_head", 12),
        feed_forward=model.setting("n_inner", None),
        score="scaled_dot" if model.setting("scale_attn_weights", True) else "dot",
        activation=model.activation_in("activation_function", "gelu_new"),
        norm_eps=model.setting("layer_norm_epsilon", 1e-5),
        dropout=model.setting("resid_pdrop", 0.1),
        attention_dropout=model.setting("attn_pdrop", 0.1),
        causal=True,
    )
    model.move("encoder.norm", "ln_f")
    model.understood("n_positions", "n_ctx", "reorder_and_upcast_attn")  # The last matters only in half precision.
    model.stop_at(50256)
    _head(model, model.setting("tie_word_embeddings", True), len(positions))


def _as_linear_layers(model: Conversion) -> None:
    """GPT-2 stores its matrices transposed, and those of queries, keys and values as one."""
    for name in [name for name in model.published if ".c_" in name]:
        model.published[name] = model.published[name].t()
        if ".c_attn." in name:
            for role, third in zip(("query", "key", "value"), model.take(name).chunk(3), strict=True):
                model.published[name.replace("c_attn", role)] = third


def convert_llama(model: Conversion) -> None:
    """The same for Llama."""
    activation = model.activation_in("hidden_act", "silu")
    if activation not in ("silu", "gelu", "gelu_tanh"):
        raise model.checkpoint.unsupported("hidden_act", activation)
    mlp = {"name": "swiglu"} if activation == "silu" else {"name": "geglu", "activation": activation}
    rotary = model.setting("rope_scaling", {}) or model.setting("rope_parameters", {})
    model.tokens("embed_tokens", positions="auto", dropout=0.0)
    model.stack(
        *("encoder", "layers", LLAMA_BLOCK),
        width=model.setting("hidden_size", 4096),
        layers=model.setting("num_hidden_layers", 32),
        heads=model.setting("num_attention_heads", 32),
        head_width=model.setting("head_dim", None),
        feed_forward=model.setting("intermediate_size", 11008),
        mixers=[{"name": "attention", "key_heads": model.setting("num_key_value_heads", None)}],
        positions={"name": "rotary", "base": rotary.get("rope_theta", model.setting("rope_theta", 10_000.0))},
        mlp=mlp | {"bias": model.setting("mlp_bias", False)},
        bias=model.setting("attention_bias", False),
        normalization="rms",
        norm_eps=model.setting("rms_norm_eps", 1e-6),
        dropout=0.0,
        attention_dropout=model.setting("attention_dropout", 0.0),
        causal=True,
    )
    model.move("encoder.norm", "norm")
    model.understood("pretraining_tp")
    model.stop_at(2)
    _head(model, model.setting("tie_word_embeddings", False), model.setting("max_position_embeddings", 2048))


def _head(model: Conversion, tied: bool, length: int) -> None:
    model.rename({"score": "classifier"})
    if model.has("classifier"):
        model.published.setdefault("classifier.bias", torch.zeros(len(model.published["classifier.weight"])))
    if model.made_for("ForTokenClassification") and model.tagger(model.setting("classifier_dropout", 0.1)):
        pass
    elif model.has("lm_head") or (tied and not model.has("classifier") and not model.has("qa_outputs")):
        model.output("lm_head", tied)
        model.config |= {"task": {"name": "language_model"}, "data": {"name": "corpus"}}
    else:
        model.config["head"] = {"name": "pooled", "pooling": "last", "dropout": 0.0}
        model.text_classifier()
    model.config["data"]["max_length"] = length
