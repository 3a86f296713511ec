"""The architectures that can be imported, and the settings of theirs that seqlab's components lack."""

from collections.abc import Callable
from typing import Any, NamedTuple

from framework.huggingface.importing.bert import convert_bert, convert_distilbert, convert_roberta
from framework.huggingface.importing.checkpoint import Checkpoint
from framework.huggingface.importing.conversion import Conversion
from framework.huggingface.importing.decoder_only import convert_gpt2, convert_llama
from framework.huggingface.importing.resnet import convert_resnet
from framework.huggingface.importing.t5 import convert_t5
from framework.huggingface.importing.vit import convert_vit


class Architecture(NamedTuple):
    """A converter, and the settings that must be absent or have the one value that it implements."""

    convert: Callable[[Conversion], None]
    fixed: dict[str, Any]


_ANY: dict[str, Any] = {"quantization_config": None, "auto_map": None, "pruned_heads": {}, "add_cross_attention": False}
_ENCODER = _ANY | {"is_decoder": False, "is_causal": False, "position_embedding_type": "absolute"}
_CAUSAL = _ANY | {"is_causal": True, "sliding_window": None}
_PLAIN_ROTARY = {"rope_interleaved": False, "partial_rotary_factor": 1.0} | {
    f"{group}.{key}": value
    for group in ("rope_scaling", "rope_parameters")
    for key, value in (("rope_type", "default"), ("type", "default"), ("partial_rotary_factor", 1.0))
}
_RESNET = _ANY | {"hidden_act": "relu", "downsample_in_first_stage": False, "downsample_in_bottleneck": False}

# By the checkpoint's `model_type`.
_ARCHITECTURES = {
    "bert": Architecture(convert_bert, _ENCODER),
    "distilbert": Architecture(convert_distilbert, _ENCODER),
    "roberta": Architecture(convert_roberta, _ENCODER),
    "xlm-roberta": Architecture(convert_roberta, _ENCODER),
    "gpt2": Architecture(convert_gpt2, _CAUSAL | {"scale_attn_by_inverse_layer_idx": False}),
    "llama": Architecture(convert_llama, _CAUSAL | _PLAIN_ROTARY),
    "t5": Architecture(convert_t5, _ANY | {"is_decoder": False}),
    "vit": Architecture(convert_vit, _ANY),
    "resnet": Architecture(convert_resnet, _RESNET),
}


def architecture_of(checkpoint: Checkpoint) -> Architecture:
    """A checkpoint's architecture, if its config can be followed."""
    config = checkpoint.config
    # The first BERTs were published before configs named their type.
    untyped = "bert" if "type_vocab_size" in config else config.get("architecture", "(not named)")
    if (found := str(config.get("model_type", untyped))) not in _ARCHITECTURES:
        raise checkpoint.refusal(
            f'its architecture is "{found}", and seqlab imports these of `transformers`: {", ".join(_ARCHITECTURES)}'
        )
    groups = {group: values for group, values in config.items() if isinstance(values, dict)}
    settings = config | {f"{group}.{key}": value for group, values in groups.items() for key, value in values.items()}
    for key, implemented in _ARCHITECTURES[found].fixed.items():
        if settings.get(key) not in (None, implemented):
            raise checkpoint.unsupported(key, settings[key])
    return _ARCHITECTURES[found]
