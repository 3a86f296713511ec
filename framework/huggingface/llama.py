"""Llama and Qwen: a causal stack, which seqlab calls an encoder."""

from typing import Any

from framework.huggingface.exporter import Exporter
from framework.huggingface.importer import Importer
from framework.huggingface.tables import ACTIVATIONS, Setting

_ROTARY_GROUPS = ("rope_scaling", "rope_parameters")  # Newer configs have the second.
_BOTH: dict[str, Any] = {"is_causal": True, "rope_interleaved": False, "partial_rotary_factor": 1.0}
_BOTH |= {f"{group}.partial_rotary_factor": 1.0 for group in _ROTARY_GROUPS}
_SCALINGS = ("default", "linear", "llama3")
_BOTH |= {f"{group}.{key}": _SCALINGS for group in _ROTARY_GROUPS for key in ("rope_type", "type")}
FIXED = _BOTH | {"sliding_window": None}
QWEN_FIXED = _BOTH | {"use_sliding_window": False, "use_mrope": False}
_TRAINED_LENGTH = "original_max_position_embeddings"
_GATES = {theirs: ours for theirs, ours in ACTIVATIONS.items() if ours in ("silu", "gelu", "gelu_tanh")}
SETTINGS = {
    "hidden_size": Setting("encoder.width", 4096),
    "num_hidden_layers": Setting("encoder.layers", 32),
    "num_attention_heads": Setting("encoder.heads", 32),
    "num_key_value_heads": Setting("encoder.mixers.0.key_heads", None),
    "head_dim": Setting("encoder.head_width", None),
    "intermediate_size": Setting("encoder.feed_forward", 11008),
    "hidden_act": Setting("encoder.activation", "silu", _GATES),
    "rope_theta": Setting("encoder.positions.base", 10_000.0),
    "rms_norm_eps": Setting("encoder.norm_eps", 1e-6),
    "attention_dropout": Setting("encoder.attention_dropout", 0.0),
}
TENSORS = {
    "embedding.table": "model.embed_tokens.weight",
    "encoder.blocks.*.mixing.before": "model.layers.*.input_layernorm",
    "encoder.blocks.*.mixing.mixer.query": "model.layers.*.self_attn.q_proj",
    "encoder.blocks.*.mixing.mixer.key": "model.layers.*.self_attn.k_proj",
    "encoder.blocks.*.mixing.mixer.value": "model.layers.*.self_attn.v_proj",
    "encoder.blocks.*.mixing.mixer.output": "model.layers.*.self_attn.o_proj",
    "encoder.blocks.*.feed_forward.before": "model.layers.*.post_attention_layernorm",
    "encoder.blocks.*.feed_forward.mlp.gate": "model.layers.*.mlp.gate_proj",
    "encoder.blocks.*.feed_forward.mlp.expand": "model.layers.*.mlp.up_proj",
    "encoder.blocks.*.feed_forward.mlp.contract": "model.layers.*.mlp.down_proj",
    "encoder.norm": "model.norm",
}
_QK_NORMS = {
    "encoder.blocks.*.mixing.mixer.query_norm": "model.layers.*.self_attn.q_norm",
    "encoder.blocks.*.mixing.mixer.key_norm": "model.layers.*.self_attn.k_norm",
}


def read(model: Importer) -> None:
    """Import it, with whichever head the weights have. Qwen 2 has three biases, and Qwen 3 normalizes each head."""
    positions: dict[str, Any] = {"name": "rotary"}
    qk_norm, bias = model.has("layers.0.self_attn.q_norm"), "layers.0.self_attn.q_proj.bias" in model.theirs
    mixer = {"name": "attention", "qk_norm": qk_norm}
    encoder = {"name": "transformer", "causal": True, "mixers": [mixer], "positions": positions}
    encoder |= {"normalization": "rms", "dropout": 0.0, "bias": model.setting("attention_bias", bias)}
    model.configure(SETTINGS, embedding={"positions": "auto", "dropout": 0.0}, encoder=encoder)
    positions |= _read_rotary(model)
    gate = encoder.pop("activation")
    mlp = {"name": "swiglu"} if gate == "silu" else {"name": "geglu", "activation": gate}
    encoder["mlp"] = mlp | {"bias": model.setting("mlp_bias", False)}
    model.understood |= {"pretraining_tp", "sliding_window", "max_window_layers", "layer_types"}
    model.move(TENSORS | (_QK_NORMS if qk_norm else {}))
    if model.setting("model_type", "") == "qwen2":
        model.zero_biases("mixer.output")
    model.tokenizer()
    model.generation(usual_end=2)
    model.decoder_only_head(model.setting("tie_word_embeddings", False), model.setting("max_position_embeddings", 2048))


def _read_rotary(model: Importer) -> dict[str, Any]:
    rotary = model.setting(_ROTARY_GROUPS[0], {}) or model.setting(_ROTARY_GROUPS[1], {})
    options = {"base": rotary["rope_theta"]} if "rope_theta" in rotary else {}
    match rotary.get("rope_type") or rotary.get("type"):
        case "linear":
            return options | {"stretch": rotary["factor"]}
        case "llama3":
            turns, length = (rotary["high_freq_factor"], rotary["low_freq_factor"]), rotary[_TRAINED_LENGTH]
            return options | {"stretch": rotary["factor"], "stretch_between": [length / count for count in turns]}
    return options


def _written_rotary(options: dict[str, Any]) -> dict[str, Any]:
    if not options["stretch_between"]:
        return {"rope_type": "linear", "factor": options["stretch"]}
    quick, slow = options["stretch_between"]
    turns = {"low_freq_factor": round(slow) / slow, "high_freq_factor": round(slow) / quick}
    return {"rope_type": "llama3", "factor": options["stretch"], _TRAINED_LENGTH: round(slow)} | turns


def write(model: Exporter) -> None:
    """Export it. A Qwen 2 becomes a Llama with biases."""
    encoder = model.config["encoder"]
    qk_norm = encoder["mixers"][0]["qk_norm"]
    model.configure("Qwen3ForCausalLM" if qk_norm else "LlamaForCausalLM", SETTINGS)
    model.vocabulary()
    model.move(TENSORS | (_QK_NORMS if qk_norm else {}))
    if encoder["positions"]["stretch"] != 1:
        model.settings["rope_scaling"] = _written_rotary(encoder["positions"])
    model.settings |= {
        "attention_bias": "model.layers.0.self_attn.q_proj.bias" in model.theirs,
        "mlp_bias": "model.layers.0.mlp.up_proj.bias" in model.theirs,
        "max_position_embeddings": model.task.text.describe().max_length,
    }
    if qk_norm and model.settings.pop("mlp_bias"):
        raise model.refusal("its MLP has no biases. Train with encoder.bias=false")
    model.generation()
