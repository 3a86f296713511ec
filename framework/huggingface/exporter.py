"""What all families do alike on the way out: reading their tables, and handing over a head."""

from typing import Any

from torch import Tensor

from framework.core.errors import ConfigError
from framework.huggingface.checkpoint import CONFIG, GENERATION
from framework.huggingface.generation import generation_config
from framework.huggingface.tables import Names, Settings, locate, move_layer, numbered
from framework.inference.model import Model
from framework.store.weights import snapshot
from framework.text.published import published_settings


class Exporter:
    """Gathers a checkpoint's `settings` and other JSON `files`, and turns `ours` into `theirs`, tensor by tensor."""

    def __init__(self, model: Model) -> None:
        self.task = model.task
        self.module: Any = model.module  # Which layers it has is known only from the config.
        self.ours = snapshot(self.module)
        self.theirs: dict[str, Tensor] = {}
        self.config = {key: part.to_config() for key, part in model.task.parts.items()}
        self.settings: dict[str, Any] = {}
        self.files = {CONFIG: self.settings}
        # Of the config.json that the model descends from, if it does.
        self.origin = published_settings(self.task.text.tokenizer, "model") if "tokenizer" in self.task.fields else {}

    def refusal(self, reason: str) -> ConfigError:
        """Why the nearest family is not this model."""
        nearest = f", and the nearest is {self.settings['model_type']}" if self.settings else ""
        return ConfigError(f"transformers has no model like this one{nearest}: {reason}. Export it as ONNX instead.")

    def spell_out(self) -> None:
        """Put in a Transformer's config the values that it leaves to its layers."""
        encoder, block = self.config["encoder"], self.module.encoder.blocks[0]
        mlp = encoder["mlp"]
        encoder["activation"] = "silu" if mlp["name"] == "swiglu" else mlp.get("activation") or encoder["activation"]
        encoder["feed_forward"] = len(block.feed_forward.mlp.expand.weight)
        encoder["head_width"] = block.mixing.mixer.head_width
        encoder["mixers"] = [encoder["mixers"][0] | {"key_heads": block.mixing.mixer.key_heads}]

    def configure(self, architecture: str, settings: Settings) -> None:
        """Name the class, and give it the model's settings."""
        self.settings["architectures"] = [architecture]
        for key, (options, _, values) in settings.items():
            part, name = locate(self.config, options.split()[0])
            spellings = (theirs for theirs, ours in (values or {}).items() if ours == part[name])
            self.settings[key] = next(spellings, part[name])

    def take(self, name: str) -> Tensor:
        """One of our tensors."""
        if name not in self.ours:
            raise self.refusal(f"that has {name}, which this lacks")
        return self.ours.pop(name)

    def move(self, names: Names) -> None:
        """Hand over the tensors of a table."""
        for ours, theirs in numbered(names, self.config).items():
            if not move_layer(self.ours, ours, self.theirs, theirs):
                raise self.refusal(f"that has {ours}, which this lacks")

    def vocabulary(self) -> None:
        """Its size and its special tokens."""
        tokenizer = self.task.text.tokenizer
        pad, start, end = tokenizer.special.pad, tokenizer.special.start, tokenizer.special.end
        ids = {"pad_token_id": pad, "bos_token_id": -1 if start == pad else start, "eos_token_id": end}
        self.settings |= {key: token if token >= 0 else None for key, token in ids.items()}
        self.settings |= {**self.origin, "vocab_size": len(tokenizer.tokens), "model_type": self.settings["model_type"]}

    def output(self, layer: str) -> None:
        """Hand over the matrix of a head over the vocabulary, unless it is the embedding's."""
        self.settings["tie_word_embeddings"] = "head.output.weight" not in self.ours
        move_layer(self.ours, "head.output.weight", self.theirs, f"{layer}.weight")

    def generation(self, positions: int | None = None) -> None:
        """The head of a model that writes, and how it writes. A table of `positions` limits the whole text."""
        if not (search := self.task.search):
            raise self.refusal("seqlab writes it only with a head that generates text")
        if "head.output.bias" in self.ours:
            raise self.refusal("its output layer has no bias. Train with head.bias=false")
        self.output("lm_head")
        self.files[GENERATION] = generation_config(self.task.text, search, positions)

    def classifier(self, layer: str) -> None:
        """Hand over the output layer with its labels. What the task does to the logits is folded into it."""
        weight, bias, fields = self.take("head.output.weight"), self.take("head.output.bias"), self.task.fields
        if "temperature" in fields:
            weight, bias = weight / fields["temperature"].value, bias / fields["temperature"].value
        if scale := fields.get("target_scale"):
            weight, bias = weight * scale.deviation, bias * scale.deviation + scale.mean
            self.settings["problem_type"] = None if scale.sigmoid else "regression"
        self.module.head.output.load_state_dict({"weight": weight, "bias": bias})  # The two are compared afterwards.
        self.theirs |= {f"{layer}.weight": weight, f"{layer}.bias": bias}
        names = [scale.name or self.task.reader.target_columns[0]] if scale else fields["labels"].names
        self.settings |= {"id2label": dict(enumerate(names)), "label2id": {name: n for n, name in enumerate(names)}}
