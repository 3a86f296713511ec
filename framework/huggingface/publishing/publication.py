"""What all architectures share in going to `transformers`: handing over tensors under other names."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor

from framework.core.errors import ConfigError
from framework.inference.model import Model
from framework.store.weights import snapshot

_ACTIVATIONS = {"gelu_tanh": "gelu_new"}


class Publication:
    """Gathers a checkpoint's `settings`, other `files` and `published` tensors, and takes from `ours`."""

    def __init__(self, model: Model) -> None:
        self.task, self.module, self.ours = model.task, model.module, snapshot(model.module)
        self.options = {key: part.to_config() for key, part in model.task.parts.items()}
        self.settings: dict[str, Any] = {}
        self.files: dict[str, Any] = {}
        self.published: dict[str, Tensor] = {}

    def refusal(self, reason: str) -> ConfigError:
        """Why the nearest architecture is not this model."""
        nearest = f", and the nearest is {self.settings['model_type']}" if self.settings else ""
        return ConfigError(f"transformers has no model like this one{nearest}: {reason}. Export it as ONNX instead.")

    def named(self, model_type: str, architecture: str, **settings: Any) -> None:
        """Choose the class, with some of its settings."""
        self.settings |= {"model_type": model_type, "architectures": [architecture], **settings}

    def take(self, name: str) -> Tensor:
        """One of our tensors."""
        if name not in self.ours:
            raise self.refusal(f"that has {name}, which this lacks")
        return self.ours.pop(name)

    def move(self, ours: str, theirs: str) -> None:
        """Hand over a layer's weight, and its bias if it has one."""
        self.published[f"{theirs}.weight"] = self.take(f"{ours}.weight")
        if f"{ours}.bias" in self.ours:
            self.published[f"{theirs}.bias"] = self.take(f"{ours}.bias")

    def blocks(self, key: str, prefix: str, names: Mapping[str, str]) -> None:
        """Hand over the blocks of a stack, by the table that its importer uses."""
        for index in range(self.options[key]["layers"]):
            for ours, theirs in names.items():
                self.move(f"{key}.blocks.{index}.{ours}", f"{prefix}.{index}.{theirs}")

    def table(self, theirs: str) -> None:
        """Hand over the tokens' vectors."""
        table = self.published[f"{theirs}.weight"] = self.take("embedding.table")
        special = self.task.text.tokenizer.special
        ids = {"pad_token_id": special.pad, "bos_token_id": special.start, "eos_token_id": special.end}
        self.settings |= {"vocab_size": len(table)} | {key: token if token >= 0 else None for key, token in ids.items()}

    def output(self, theirs: str) -> None:
        """Hand over the matrix of a head over the vocabulary, unless it is the embedding's."""
        self.settings["tie_word_embeddings"] = "head.output.weight" not in self.ours
        if "head.output.weight" in self.ours:
            self.published[f"{theirs}.weight"] = self.take("head.output.weight")

    @property
    def inner_width(self) -> int:
        """That of the encoder's MLPs."""
        return len(self.module.get_parameter("encoder.blocks.0.feed_forward.mlp.expand.weight"))

    @property
    def activation(self) -> str:
        """Their name for the nonlinearity of the encoder's MLPs."""
        mlp = self.options["encoder"]["mlp"]
        own = "silu" if mlp["name"] == "swiglu" else mlp.get("activation") or self.options["encoder"]["activation"]
        return _ACTIVATIONS.get(own, own)

    def sizes(self) -> dict[str, Any]:
        """The encoder, under BERT's keys."""
        encoder = self.options["encoder"]
        return {
            "hidden_size": encoder["width"],
            "num_hidden_layers": encoder["layers"],
            "num_attention_heads": encoder["heads"],
            "intermediate_size": self.inner_width,
            "hidden_act": self.activation,
        }

    def classifier(self, theirs: str) -> None:
        """Hand over the output layer with its labels. What the task does to the logits is folded into it."""
        weight, bias, fields = self.ours["head.output.weight"], self.ours["head.output.bias"], self.task.fields
        if "temperature" in fields:
            weight /= fields["temperature"].value
            bias /= fields["temperature"].value
        if "target_scale" in fields:
            weight *= fields["target_scale"].deviation
            bias.mul_(fields["target_scale"].deviation).add_(fields["target_scale"].mean)
            self.settings["problem_type"] = "regression"
        self.module.head.output.load_state_dict({"weight": weight, "bias": bias})  # The two are compared afterwards.
        names = fields["labels"].names if "labels" in fields else self.task.reader.target_columns
        self.settings |= {"id2label": dict(enumerate(names)), "label2id": {name: n for n, name in enumerate(names)}}
        self.move("head.output", theirs)
