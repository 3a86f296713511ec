"""What converting a BERT and a ViT have in common: moving tensors, the encoder, and a classifier."""

import re
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from framework.artifacts.importing.checkpoint import Checkpoint
from framework.core.messages import notice

# The only label of an imported bare encoder. Training needs two, so no trained model is mistaken for one.
NO_HEAD = "(no head)"

_ACTIVATIONS = {"gelu": "gelu", "gelu_python": "gelu", "relu": "relu", "tanh": "tanh"}
_ACTIVATIONS |= dict.fromkeys(("gelu_new", "gelu_fast", "gelu_pytorch_tanh"), "gelu_tanh")
_COUNTERS = ("embeddings.position_ids", "embeddings.token_type_ids")  # Saved by some releases, but not learned.


def _plain(name: str) -> str:
    """A tensor's name without the model's prefix, and with LayerNorm's as torch spells them."""
    return re.sub(r"^(bert|vit)\.", "", name).replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")


class Conversion:
    """Gathers a saved model's `config`, `fields` and `weights`, and takes from the `published` tensors."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.published = {_plain(name): tensor for name, tensor in checkpoint.tensors().items()}
        self.config: dict[str, Any] = {}
        self.fields: dict[str, Any] = {}
        self.weights: dict[str, Tensor] = {}

    def setting(self, key: str, default: Any) -> Any:
        """A value of the checkpoint's config. The defaults are those of `transformers`."""
        value = self.checkpoint.config.get(key)
        return default if value is None else value

    @property
    def width(self) -> int:
        """The width of every block."""
        return int(self.setting("hidden_size", 768))

    @property
    def activation(self) -> str:
        """Our name for the feed-forward layers' nonlinearity."""
        if (name := self.setting("hidden_act", "gelu")) not in _ACTIVATIONS:
            raise self.checkpoint.refusal(f'seqlab has no activation "{name}"')
        return _ACTIVATIONS[name]

    @property
    def norm_eps(self) -> float:
        """Every LayerNorm's epsilon."""
        return float(self.setting("layer_norm_eps", 1e-12))

    def made_for(self, purpose: str) -> bool:
        """Whether the config names a class with this ending, such as `ForMaskedLM`."""
        return any(name.endswith(purpose) for name in self.setting("architectures", []))

    def has(self, layer: str) -> bool:
        """Whether a layer is published and not yet taken."""
        return f"{layer}.weight" in self.published

    def take(self, name: str) -> Tensor:
        """A published tensor, in full precision."""
        if name not in self.published:
            raise self.checkpoint.refusal(f"its weights lack {name}")
        return self.published.pop(name).float()

    def move(self, ours: str, theirs: str) -> None:
        """Take a layer's weight and bias."""
        for leaf in ("weight", "bias"):
            self.weights[f"{ours}.{leaf}"] = self.take(f"{theirs}.{leaf}")

    def encoder(self, norm: str, dropout: float, block: str, layers: Mapping[str, str]) -> None:
        """The stack. `block` is the published blocks' prefix, and `layers` has their name for each of ours."""
        depth = self.setting("num_hidden_layers", 12)
        self.config["encoder"] = {
            "name": "transformer",
            "width": self.width,
            "layers": depth,
            "heads": self.setting("num_attention_heads", 12),
            "feed_forward": self.setting("intermediate_size", 3072),
            "activation": self.activation,
            "norm": norm,
            "norm_eps": self.norm_eps,
            "dropout": self.setting("hidden_dropout_prob", dropout),
            "attention_dropout": self.setting("attention_probs_dropout_prob", dropout),
            "summary": "first",
        }
        for index in range(depth):
            for ours, theirs in layers.items():
                if ours.endswith(("query", "key", "value")) and not self.setting("qkv_bias", True):
                    self.published[f"{block}.{index}.{theirs}.bias"] = torch.zeros(self.width)
                self.move(f"encoder.blocks.{index}.{ours}", f"{block}.{index}.{theirs}")

    def classifier(self, task: str) -> bool:
        """Take the published classifier as the output layer, if it chooses one label of several."""
        if not self.has("classifier") or self.setting("problem_type", "") in (
            "multi_label_classification",
            "regression",
        ):
            return False
        count, named = len(self.published["classifier.weight"]), self.setting("id2label", {})
        if count < 2:
            return False
        names: dict[str, None] = {}
        for index in range(count):  # ImageNet has two classes called crane, and probabilities go by name.
            name = str(named.get(str(index), f"LABEL_{index}"))
            names[f"{name} ({index})" if name in names else name] = None
        self.move("head.output", "classifier")
        self.labelled(task, list(names))
        return True

    def labelled(self, task: str, names: list[str]) -> None:
        """Choose a task that predicts these labels."""
        self.config["task"] = {"name": task}
        self.fields["labels"] = {"names": names, "counts": [1] * len(names)}

    def headless(self) -> None:
        """A model that gives vectors but refuses to predict, where random weights would give plausible answers."""
        notice(
            f"{self.checkpoint.name} has no head that seqlab can use, so it predicts nothing. "
            "Fine-tune it with init=, or take its vectors with `seqlab predict --vectors`."
        )
        self.weights |= {"head.output.weight": torch.zeros(1, self.width), "head.output.bias": torch.zeros(1)}
        self.labelled("classify", [NO_HEAD])

    def left_behind(self) -> list[str]:
        """The published layers that nothing took."""
        names = (name for name in self.published if name not in _COUNTERS)
        return sorted({".".join(re.sub(r"\.(weight|bias)$", "", name).split(".")[:3]) for name in names})
