"""A translator's weights in CTranslate2's layout."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from framework.core.errors import ConfigError
from framework.core.extras import require
from framework.export.checking import TOLERANCE
from framework.inference.ctranslate import FOLDER, CTranslate2Backend, names
from framework.models import EncoderDecoder
from framework.nn.mixers.self_attention import SelfAttention
from framework.nn.mlps import GatedMLP
from framework.nn.relative_positions import RelativeBuckets
from framework.store.saved_model import plugin_parts
from framework.tasks import Task
from framework.tasks.translate import Translate

_ACTIVATIONS = {"relu": "RELU", "gelu": "GELU", "gelu_tanh": "GELUTanh", "tanh": "Tanh", "silu": "SWISH"}
# The settings that CTranslate2 limits, with the values that it has. A component stands by its name.
_EMBEDDING = {"name": ["learned"], "segments": [False]}
_STACK = {
    "name": ["transformer", "stack"],
    "mlp": ["dense", "swiglu", "geglu"],
    "positions": [None, "relative"],
    "score": ["dot", "scaled_dot"],
    "norm": ["before", "after"],
    "causal": [False, None],
}
_HEAD = {"name": ["token"], "transform": [None]}
_OFFERED: dict[str, dict[str, Any]] = {"embedding": _EMBEDDING, "encoder": _STACK, "decoder": _STACK, "head": _HEAD}


def write_translator(task: Task, model: nn.Module, folder: Path, int8: bool) -> float:
    """Write the weights. Returns how far their log-probabilities are from the model's, before any quantization."""
    if not (
        isinstance(task, Translate)
        and isinstance(model, EncoderDecoder)
        and task.inputs == [task.fields.get("tokenizer")]
    ):
        raise _refusal("that format is for one encoder and one decoder that turn text into text")
    for reason in _obstacles(task, model):
        raise _refusal(reason)
    (folder / FOLDER).mkdir()
    _save(task, model, folder, None)
    difference, largest = _compare(task, model, CTranslate2Backend(folder, task))
    if not difference <= TOLERANCE * max(1.0, largest):
        raise _refusal(f"its log-probabilities would differ by {difference:.2g}")
    if int8:
        _save(task, model, folder, "int8")
    return difference


def _refusal(reason: str) -> ConfigError:
    return ConfigError(f"This model cannot go to CTranslate2: {reason}. Export it as ONNX instead.")


def _obstacles(task: Translate, model: EncoderDecoder) -> Iterator[str]:
    yield from (f"{part} is a plug-in's" for part in plugin_parts(task) if not part.startswith(("data=", "tokenizer=")))
    for key, offered in _OFFERED.items():
        options = task.parts[key].to_config()
        for name, values in offered.items():
            value = options.get(name)
            if (value := value["name"] if isinstance(value, dict) else value) not in values:
                yield f"it has no {key}.{name}={value}".replace(".name=", "=")
    for key in ("encoder", "decoder"):
        options = dict(task.parts[key].options)
        for mixer in options["mixers"]:
            own = [f".{name}={value}" for name, value in mixer.options.items() if value]
            if mixer.name != "attention" or own:
                yield f"it has no mixer{own[0] if mixer.name == 'attention' else '=' + mixer.name}"
        if options["feed_forward"] == 0:
            yield f"it has no {key}.feed_forward=0"
    if not all(isinstance(layer, nn.Identity) for layer in (model.encoder.project, model.decoder.project)):
        yield "it needs the embedding to be as wide as the encoder and the decoder"
    if len({norm.eps for norm in model.modules() if isinstance(norm, nn.LayerNorm | nn.RMSNorm)}) > 1:
        yield "it has one norm_eps for all layers"


def _save(task: Translate, model: EncoderDecoder, folder: Path, quantization: str | None) -> None:
    specs = require("ctranslate2", FOLDER, "Exporting for CTranslate2").specs
    encoder = specs.TransformerEncoderSpec(**_shape(specs, task.parts["encoder"].options, model.embedding))
    decoder = specs.TransformerDecoderSpec(**_shape(specs, task.parts["decoder"].options, model.target_embedding))
    _embedding(encoder, encoder.embeddings[0], model.embedding, task.text.max_length)
    _embedding(decoder, decoder.embeddings, model.target_embedding, task.target.max_length)
    _stack(encoder, model.encoder)
    _stack(decoder, model.decoder)
    _linear(decoder.projection, model.head.output)
    if model.head.scale:
        decoder.scale_outputs = model.head.scale
    spec, special = specs.TransformerSpec(encoder, decoder), task.target.tokenizer.special
    spec.register_source_vocabulary(names(range(len(task.text.tokenizer.tokens))))
    spec.register_target_vocabulary(names(range(len(task.target.tokenizer.tokens))))
    config = spec.config
    config.bos_token = config.decoder_start_token = str(special.start)
    config.eos_token, config.unk_token = names([special.end, max(special.unknown, 0)])
    config.layer_norm_epsilon = task.parts["encoder"].options["norm_eps"]
    spec.validate()
    spec.optimize(quantization)
    spec.save(str(folder / FOLDER))


def _shape(specs: Any, options: Any, embedding: Any) -> dict[str, Any]:
    mlp = options["mlp"]
    activation = "silu" if mlp.name == "swiglu" else mlp.options["activation"] or options["activation"]
    return {
        "num_layers": options["layers"],
        "num_heads": options["heads"],
        "head_dim": options["head_width"],
        "pre_norm": options["norm"] == "before",
        "activation": specs.Activation[_ACTIVATIONS[activation]],
        "layernorm_embedding": isinstance(embedding.norm, nn.LayerNorm),
        "relative_attention_bias": bool(options["positions"]),
        "ffn_glu": mlp.name != "dense",
        "rms_norm": options["normalization"].name == "rms",
    }


def _array(*tensors: torch.Tensor) -> np.ndarray:
    return torch.cat(tensors).numpy()  # A copy, which quantizing may change in place.


def _linear(spec: Any, *layers: Any) -> None:
    spec.weight = _array(*(layer.weight for layer in layers))
    if layers[0].bias is not None:
        spec.bias = _array(*(layer.bias for layer in layers))


def _norm(spec: Any, *choices: Any) -> None:
    norm = next(choice for choice in choices if not isinstance(choice, nn.Identity))
    spec.gamma = _array(norm.weight)
    if hasattr(spec, "beta"):
        spec.beta = _array(norm.bias)


def _embedding(spec: Any, table: Any, embedding: Any, length: int) -> None:
    table.weight, spec.scale_embeddings = _array(embedding.table), embedding.scale != 1
    if hasattr(spec, "position_encodings"):
        spec.position_encodings.encodings = _array(*embedding.positions(torch.zeros(1, length, embedding.output_width)))
    if hasattr(spec, "layernorm_embedding"):
        _norm(spec.layernorm_embedding, embedding.norm)


def _attention(spec: Any, layer: Any, attention: Any, *groups: tuple[str, ...]) -> None:
    """CTranslate2 keeps the projections that read one input in one matrix."""
    _norm(spec.layer_norm, layer.before, layer.after)
    for linear, roles in zip(spec.linear, (*groups, ("output",)), strict=True):
        _linear(linear, *(getattr(attention, role) for role in roles))
    spec.queries_scale = float(attention.score.scale)
    if isinstance(attention, SelfAttention) and isinstance(positions := attention.positions, RelativeBuckets):
        spec.relative_attention_bias = _array(positions.table)
        spec.relative_attention_max_distance = np.int32(positions.max_distance)


def _stack(spec: Any, stack: Any) -> None:
    if hasattr(spec, "layer_norm"):
        _norm(spec.layer_norm, stack.norm)
    for layer, block in zip(spec.layer, stack.blocks, strict=True):
        _attention(layer.self_attention, block.mixing, block.mixing.mixer, ("query", "key", "value"))
        if cross := block.cross_attention:
            _attention(layer.attention, cross, cross.attention, ("query",), ("key", "value"))
        last, mlp = block.feed_forward, block.feed_forward.mlp
        _norm(layer.ffn.layer_norm, last.before, last.after)
        _linear(layer.ffn.linear_0, mlp.gate if isinstance(mlp, GatedMLP) else mlp.expand)
        if isinstance(mlp, GatedMLP):
            _linear(layer.ffn.linear_0_noact, mlp.expand)
        _linear(layer.ffn.linear_1, mlp.contract)


def _compare(task: Translate, model: EncoderDecoder, translator: CTranslate2Backend) -> tuple[float, float]:
    """The largest difference on a ragged batch of random pairs, and the largest value."""
    rng, special = np.random.default_rng(0), task.target.tokenizer.special
    sources = task.sample(5, 40, rng)["tokens"]
    words = np.setdiff1d(np.arange(len(task.target.tokenizer.tokens)), list(special))
    targets = [rng.choice(words, rng.integers(1, min(40, task.target.max_length - 1))) for _ in sources]
    rows = [
        {"tokens": source[source != task.text.pad], "target_tokens": np.array([special.start, *target, special.end])}
        for source, target in zip(sources, targets, strict=True)
    ]
    batch = task.batch_for(model, rows)
    logits = model(batch).flatten(0, 1)[batch["real"]]
    expected = -nn.functional.cross_entropy(logits, batch["following"], reduction="none").numpy()
    found = translator.log_probabilities({name: values.numpy() for name, values in batch.items()})
    return float(abs(found - expected).max()), float(abs(expected).max())
