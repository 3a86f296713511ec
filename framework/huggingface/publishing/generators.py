"""GPT-2, Llama and T5."""

from typing import Any

import torch

from framework.huggingface.importing import decoder_only, t5
from framework.huggingface.publishing.publication import Publication

_T5_MLPS = {"relu": "relu", "gelu": "gelu", "gated-gelu_new": "gated-gelu", "gated-silu": "gated-silu"}


def publish_gpt2(model: Publication) -> None:
    """It stores its matrices transposed, and those of queries, keys and values as one."""
    encoder = model.options["encoder"]
    model.named("gpt2", "GPT2LMHeadModel", n_embd=encoder["width"], n_layer=encoder["layers"], n_head=encoder["heads"])
    model.table("transformer.wte")
    positions = model.published["transformer.wpe.weight"] = model.take("embedding.positions.table")
    model.blocks("encoder", "transformer.h", decoder_only.GPT2_BLOCK)
    for name in [name for name in model.published if ".attn.query." in name]:
        thirds = [model.published.pop(name.replace("query", role)) for role in ("query", "key", "value")]
        model.published[name.replace("query", "c_attn")] = torch.cat(thirds)
    model.published |= {name: tensor.t() for name, tensor in model.published.items() if ".c_" in name}
    model.move("encoder.norm", "transformer.ln_f")
    model.settings |= {
        "n_positions": len(positions),
        "n_inner": model.inner_width,
        "activation_function": model.activation,
        "scale_attn_weights": encoder["score"]["name"] == "scaled_dot",
        "layer_norm_epsilon": encoder["norm_eps"],
        "embd_pdrop": model.options["embedding"]["dropout"],
        "resid_pdrop": encoder["dropout"],
        "attn_pdrop": encoder["attention_dropout"],
    }
    _writing(model)


def publish_llama(model: Publication) -> None:
    """Fill in the settings and the tensors."""
    encoder, attention = model.options["encoder"], model.module.encoder.blocks[0].mixing.mixer
    model.named("llama", "LlamaForCausalLM", **model.sizes())
    model.table("model.embed_tokens")
    model.blocks("encoder", "model.layers", decoder_only.LLAMA_BLOCK)
    model.move("encoder.norm", "model.norm")
    model.settings |= {
        "num_key_value_heads": attention.key_heads,
        "head_dim": attention.head_width,
        "rope_theta": attention.positions.base,
        "rms_norm_eps": encoder["norm_eps"],
        "attention_bias": "model.layers.0.self_attn.q_proj.bias" in model.published,
        "mlp_bias": "model.layers.0.mlp.up_proj.bias" in model.published,
        "attention_dropout": encoder["attention_dropout"],
        "max_position_embeddings": model.task.text.describe().max_length,
    }
    _writing(model)


def publish_t5(model: Publication) -> None:
    """Only a T5 with a tied table scales its decoder's output, so any other pair of choices is folded into a matrix."""
    encoder, attention = model.options["encoder"], model.module.encoder.blocks[0].mixing.mixer
    model.named("t5", "T5ForConditionalGeneration", is_encoder_decoder=True)
    gated = encoder["mlp"]["name"] != "dense"
    if (form := "gated-" * gated + model.activation) not in _T5_MLPS:
        raise model.refusal("its MLPs have another activation. For GeGLU, that is mlp.activation=gelu_tanh")
    model.table("shared")
    for key, last, layers in (
        ("encoder", "layer.1", t5.SELF_ATTENTION),
        ("decoder", "layer.2", t5.SELF_ATTENTION | t5.CROSS_ATTENTION),
    ):
        mlp = (t5.GATED if gated else t5.DENSE).items()
        layers = layers | {f"feed_forward.mlp.{ours}": f"{last}.DenseReluDense.{theirs}" for ours, theirs in mlp}
        model.blocks(key, f"{key}.block", layers | {"feed_forward.before": f"{last}.layer_norm"})
        buckets = model.take(f"{key}.blocks.0.mixing.mixer.positions.table")
        model.published[f"{key}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"] = buckets
        model.move(f"{key}.norm", f"{key}.final_layer_norm")
    scale = model.module.head.scale
    if not scale or "head.output.weight" in model.ours:
        model.ours["head.output.weight"] = model.module.head.output.weight.detach() * (scale or 1)
    model.settings |= {
        "d_model": encoder["width"],
        "d_kv": attention.head_width,
        "d_ff": model.inner_width,
        "num_layers": encoder["layers"],
        "num_decoder_layers": model.options["decoder"]["layers"],
        "num_heads": encoder["heads"],
        "feed_forward_proj": _T5_MLPS[form],
        "relative_attention_num_buckets": len(buckets),
        "relative_attention_max_distance": attention.positions.max_distance,
        "layer_norm_epsilon": encoder["norm_eps"],
        "dropout_rate": encoder["dropout"],
        "n_positions": model.task.text.max_length,
        "decoder_start_token_id": model.task.text.tokenizer.special.start,
    }
    _writing(model)


def _writing(model: Publication) -> None:
    """The head, and the tokens that end a text or are never written."""
    if not (search := model.task.search):
        raise model.refusal("seqlab writes it only with a head that generates text")
    if "head.output.bias" in model.ours:
        raise model.refusal("its output layer has no bias. Train with head.bias=false")
    model.output("lm_head")
    tokenizer = model.task.text.tokenizer
    ends = list(tokenizer.stop_tokens) or [tokenizer.special.end] * (model.task.targets != "stream")
    settings: dict[str, Any] = {"eos_token_id": ends or None}
    settings["pad_token_id"] = tokenizer.special.pad if tokenizer.special.pad >= 0 else tokenizer.special.end
    if not tokenizer.stop_tokens:
        settings["suppress_tokens"] = [token for token in tokenizer.special if token not in ends]
    if "decoder" in model.options:
        settings["decoder_start_token_id"] = tokenizer.special.start
    if search.beam > 1:
        settings |= {"num_beams": search.beam, "length_penalty": search.length_penalty}
    model.files["generation_config.json"] = settings
