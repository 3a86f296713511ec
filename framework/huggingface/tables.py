"""The two tables in which a family is written down. Importing and exporting read them in opposite directions."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from torch import Tensor

# Their name for each of our layers or tensors. In the name of a stack's layer, `*` is the number of the block.
Names = Mapping[str, str]


class Setting(NamedTuple):
    """What a key of config.json is in a seqlab config. The default is that of `transformers`."""

    options: str  # One or several, such as `encoder.dropout embedding.dropout`. An export takes the first.
    default: Any
    values: Mapping[Any, Any] | None = None  # Ours for each of theirs, where the two are spelled differently.


Settings = Mapping[str, Setting]

ACTIVATIONS = {"gelu": "gelu", "gelu_python": "gelu", "relu": "relu", "tanh": "tanh", "silu": "silu", "swish": "silu"}
ACTIVATIONS |= dict.fromkeys(("gelu_new", "gelu_fast", "gelu_pytorch_tanh"), "gelu_tanh")
_LEAVES = ("", ".weight", ".bias", ".running_mean", ".running_var", ".num_batches_tracked")


def nested(ours: str, theirs: str, names: Names) -> dict[str, str]:
    """A table with a prefix before the names on each side."""
    return {ours + our_name: theirs + their_name for our_name, their_name in names.items()}


def numbered(names: Names, config: Mapping[str, Any]) -> dict[str, str]:
    """A table with a row for each block that the config's stacks have."""
    return {
        ours.replace("*", str(block)): theirs.replace("*", str(block))
        for ours, theirs in names.items()
        for block in range(config[ours.partition(".")[0]]["layers"] if "*" in ours else 1)
    }


def move_layer(source: dict[str, Tensor], old: str, target: dict[str, Tensor], new: str) -> bool:
    """Move a tensor, or all those of a layer. Returns whether there were any."""
    moved = {new + leaf: source.pop(old + leaf) for leaf in _LEAVES if old + leaf in source}
    target |= moved
    return bool(moved)


def locate(config: Mapping[str, Any], option: str) -> tuple[Any, str]:
    """The part of a config that holds an option such as `encoder.mixers.0.key_heads`, and its name in there."""
    *path, name = option.split(".")
    part: Any = config
    for step in path:
        part = part[int(step) if step.isdigit() else step]
    return part, name
