"""GPT-2: a causal stack, which seqlab calls an encoder.

It stores its matrices transposed, and those of queries, keys and values as one, `c_attn`.
"""

import torch

from framework.huggingface.exporter import Exporter
from framework.huggingface.importer import Importer
from framework.huggingface.tables import ACTIVATIONS, Setting

FIXED = {"is_causal": True, "sliding_window": None, "scale_attn_by_inverse_layer_idx": False}
SETTINGS = {
    "n_embd": Setting("encoder.width", 768),
    "n_layer": Setting("encoder.layers", 12),
    "n_head": Setting("encoder.heads", 12),
    "n_inner": Setting("encoder.feed_forward", None),
    "scale_attn_weights": Setting("encoder.score.name", True, {True: "scaled_dot", False: "dot"}),
    "activation_function": Setting("encoder.activation", "gelu_new", ACTIVATIONS),
    "layer_norm_epsilon": Setting("encoder.norm_eps", 1e-5),
    "embd_pdrop": Setting("embedding.dropout", 0.1),
    "resid_pdrop": Setting("encoder.dropout", 0.1),
    "attn_pdrop": Setting("encoder.attention_dropout", 0.1),
}
TENSORS = {
    "embedding.table": "transformer.wte.weight",
    "embedding.positions.table": "transformer.wpe.weight",
    "encoder.blocks.*.mixing.before": "transformer.h.*.ln_1",
    "encoder.blocks.*.mixing.mixer.query": "transformer.h.*.attn.query",
    "encoder.blocks.*.mixing.mixer.key": "transformer.h.*.attn.key",
    "encoder.blocks.*.mixing.mixer.value": "transformer.h.*.attn.value",
    "encoder.blocks.*.mixing.mixer.output": "transformer.h.*.attn.c_proj",
    "encoder.blocks.*.feed_forward.before": "transformer.h.*.ln_2",
    "encoder.blocks.*.feed_forward.mlp.expand": "transformer.h.*.mlp.c_fc",
    "encoder.blocks.*.feed_forward.mlp.contract": "transformer.h.*.mlp.c_proj",
    "encoder.norm": "transformer.ln_f",
}
_ROLES = ("query", "key", "value")


def read(model: Importer) -> None:
    """Import it, with whichever head the weights have."""
    model.theirs |= {name: tensor.t() for name, tensor in model.theirs.items() if ".c_" in name}
    for name in [name for name in model.theirs if ".c_attn." in name]:
        thirds = zip(_ROLES, model.theirs.pop(name).chunk(3), strict=True)
        model.theirs |= {name.replace("c_attn", role): third for role, third in thirds}
    encoder = {"name": "transformer", "causal": True, "score": {}}
    model.configure(SETTINGS, embedding={"positions": "learned"}, encoder=encoder)
    model.understood |= {"n_positions", "n_ctx", "reorder_and_upcast_attn"}  # The last matters only in half precision.
    model.move(TENSORS)
    model.tokenizer()
    model.generation(usual_end=50256)
    model.decoder_only_head(model.setting("tie_word_embeddings", True), len(model.ours["embedding.positions.table"]))


def write(model: Exporter) -> None:
    """Export it."""
    model.configure("GPT2LMHeadModel", SETTINGS)
    model.vocabulary()
    model.move(TENSORS)
    for name in [name for name in model.theirs if ".attn.query." in name]:
        thirds = [model.theirs.pop(name.replace("query", role)) for role in _ROLES]
        model.theirs[name.replace("query", "c_attn")] = torch.cat(thirds)
    model.theirs |= {name: tensor.t() for name, tensor in model.theirs.items() if ".c_" in name}
    positions = model.settings["n_positions"] = len(model.theirs["transformer.wpe.weight"])
    model.generation(positions)
