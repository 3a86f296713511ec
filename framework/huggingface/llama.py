"""Llama: a causal stack, which seqlab calls an encoder."""

from framework.huggingface.exporter import Exporter
from framework.huggingface.importer import Importer
from framework.huggingface.tables import ACTIVATIONS, Setting

FIXED = {"is_causal": True, "sliding_window": None, "rope_interleaved": False, "partial_rotary_factor": 1.0} | {
    f"{group}.{key}": value
    for group in ("rope_scaling", "rope_parameters")
    for key, value in (("rope_type", "default"), ("type", "default"), ("partial_rotary_factor", 1.0))
}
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


def read(model: Importer) -> None:
    """Import it, with whichever head the weights have."""
    positions = {"name": "rotary"}
    encoder = {"name": "transformer", "causal": True, "mixers": [{"name": "attention"}], "positions": positions}
    encoder |= {"normalization": "rms", "dropout": 0.0, "bias": model.setting("attention_bias", False)}
    model.configure(SETTINGS, embedding={"positions": "auto", "dropout": 0.0}, encoder=encoder)
    rotary = model.setting("rope_scaling", {}) or model.setting("rope_parameters", {})  # Where newer configs have it.
    positions["base"] = rotary.get("rope_theta", positions["base"])
    gate = encoder.pop("activation")
    mlp = {"name": "swiglu"} if gate == "silu" else {"name": "geglu", "activation": gate}
    encoder["mlp"] = mlp | {"bias": model.setting("mlp_bias", False)}
    model.understood.add("pretraining_tp")
    model.move(TENSORS)
    model.tokenizer()
    model.generation(usual_end=2)
    model.decoder_only_head(model.setting("tie_word_embeddings", False), model.setting("max_position_embeddings", 2048))


def write(model: Exporter) -> None:
    """Export it."""
    model.configure("LlamaForCausalLM", SETTINGS)
    model.vocabulary()
    model.move(TENSORS)
    model.settings |= {
        "attention_bias": "model.layers.0.self_attn.q_proj.bias" in model.theirs,
        "mlp_bias": "model.layers.0.mlp.up_proj.bias" in model.theirs,
        "max_position_embeddings": model.task.text.describe().max_length,
    }
    model.generation()
