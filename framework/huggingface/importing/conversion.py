"""What all conversions have in common: reading settings, moving tensors, a stack, and a classifier."""

import re
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from framework.core.messages import notice
from framework.huggingface.importing.checkpoint import Checkpoint
from framework.huggingface.importing.tokenizer import tokenizer_state

# The only label of an imported bare encoder. Training needs two, so no trained model is mistaken for one.
NO_HEAD = "(no head)"
TABLE = {"name": "table", "text": "text", "label": "label"}

_ACTIVATIONS = {"gelu": "gelu", "gelu_python": "gelu", "relu": "relu", "tanh": "tanh", "silu": "silu", "swish": "silu"}
_ACTIVATIONS |= dict.fromkeys(("gelu_new", "gelu_fast", "gelu_pytorch_tanh"), "gelu_tanh")
_PREFIX = re.compile(r"^((bert|distilbert|roberta|vit|resnet|model)\.)?(transformer\.)?")
_LEAVES = ("bias", "running_mean", "running_var", "num_batches_tracked")  # What a layer may have beside its weight.
# Tensors that some releases saved, but that are not learned.
_CONSTANTS = re.compile(r"\.(position_ids|token_type_ids|attn\.bias|attn\.masked_bias|inv_freq)$")
# Settings that change nothing in a trained model's outputs, or only repeat what the tensors and the tokenizer say.
_IDLE = re.compile(
    r"_.*|(initializer|summary|pooler|transformers|finetuning|output|label2|id2|tie_weights|is_llama).*"
    r"|.*(dropout|dtype|_token_id|_version)|model_type|architectures|vocab_size|type_vocab_size|num_labels"
    r"|problem_type|tokenizer_class|task_specific_params|use_cache|gradient_checkpointing|directionality"
    r"|is_encoder_decoder|chunk_size_feed_forward|return_dict|num_channels"
)


def _plain(name: str) -> str:
    """A tensor's name without the model's prefix, and with LayerNorm's as torch spells them."""
    return _PREFIX.sub("", name).replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")


class Conversion:
    """Gathers a saved model's `config`, `fields` and `weights`, and takes from the `published` tensors."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.published = {_plain(name): tensor for name, tensor in checkpoint.tensors().items()}
        self.config: dict[str, Any] = {}
        self.fields: dict[str, Any] = {}
        self.weights: dict[str, Tensor] = {}
        self.origins: dict[str, str] = {}  # The published name of each layer that was moved.
        self._read: set[str] = set()

    def setting(self, key: str, default: Any) -> Any:
        """A value of the checkpoint's config. The defaults are those of `transformers`."""
        self._read.add(key)
        value = self.checkpoint.config.get(key)
        return default if value is None else value

    def understood(self, *keys: str) -> None:
        """Note settings that leave this architecture's outputs as they are, or that its tensors already show."""
        self._read.update(keys)

    def unknown_settings(self) -> list[str]:
        """The settings that are on, and that nothing has read."""
        settings = self.checkpoint.config | self.checkpoint.settings("generation_config.json")
        return [key for key, value in settings.items() if value and key not in self._read and not _IDLE.fullmatch(key)]

    @property
    def width(self) -> int:
        """The width of every block."""
        return int(self.config.get("encoder", {}).get("width") or self.setting("hidden_size", 768))

    @property
    def activation(self) -> str:
        """Our name for the feed-forward layers' nonlinearity, in a config with BERT's keys."""
        return self.activation_in("hidden_act", "gelu")

    def activation_in(self, key: str, default: str) -> str:
        """Our name for the nonlinearity that a setting names."""
        if (name := self.setting(key, default)) not in _ACTIVATIONS:
            raise self.checkpoint.unsupported(key, name)
        return _ACTIVATIONS[name]

    @property
    def norm_eps(self) -> float:
        """Every LayerNorm's epsilon, in a config with BERT's keys."""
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
        tensor = self.published.pop(name)
        return tensor.float() if tensor.is_floating_point() else tensor

    def move(self, ours: str, theirs: str) -> None:
        """Take a layer's weight, and whatever else it has."""
        self.origins[ours] = theirs
        for leaf in ("weight", *(leaf for leaf in _LEAVES if f"{theirs}.{leaf}" in self.published)):
            self.weights[f"{ours}.{leaf}"] = self.take(f"{theirs}.{leaf}")

    def rename(self, layers: Mapping[str, str | None]) -> None:
        """Give published layers the names that they have in another architecture. None drops one."""
        for old, new in layers.items():
            for leaf in ("weight", "bias"):
                if (tensor := self.published.pop(f"{old}.{leaf}", None)) is not None and new:
                    self.published[f"{new}.{leaf}"] = tensor

    def tokens(self, table: str, framing: str | None = None, **options: Any) -> None:
        """The tokenizer, and the embedding of its tokens with these options."""
        rows = self.weights["embedding.table"] = self.take(f"{table}.weight")
        self.fields["tokenizer"] = tokenizer_state(self.checkpoint, len(rows), framing)
        self.config["tokenizer"] = {"name": "published"}
        self.config["embedding"] = {"name": "learned", "width": rows.size(1), "scale": False, **options}

    def stack(self, key: str, block: str, names: Mapping[str, str], **options: Any) -> None:
        """An encoder or a decoder. `block` is the published blocks' prefix, and `names` has theirs for each of ours."""
        self.config[key] = {"name": "transformer", **options}
        for index in range(options["layers"]):
            for ours, theirs in names.items():
                self.move(f"{key}.blocks.{index}.{ours}", f"{block}.{index}.{theirs}")

    def encoder(self, norm: str, dropout: float, block: str, layers: Mapping[str, str]) -> None:
        """The stack of a config with BERT's keys."""
        self.stack(
            *("encoder", block, layers),
            width=self.width,
            layers=self.setting("num_hidden_layers", 12),
            heads=self.setting("num_attention_heads", 12),
            feed_forward=self.setting("intermediate_size", 3072),
            activation=self.activation,
            norm=norm,
            norm_eps=self.norm_eps,
            dropout=self.setting("hidden_dropout_prob", dropout),
            attention_dropout=self.setting("attention_probs_dropout_prob", dropout),
            summary="first",
        )

    def output(self, layer: str, tied: bool, **options: Any) -> None:
        """A head over the vocabulary. Its matrix is absent if it is the embedding's, or else may repeat that."""
        table = matrix = self.weights["embedding.table"]
        if not tied or self.has(layer):
            matrix = self.weights["head.output.weight"] = self.take(f"{layer}.weight")
        if biased := f"{layer}.bias" in self.published:
            self.weights["head.output.bias"] = self.take(f"{layer}.bias")
        self.config["head"] = {"name": "token", "tie": tied and torch.equal(matrix, table), "bias": biased, **options}

    def stop_at(self, usual: int) -> None:
        """Note the tokens with which a model that writes ends its text."""
        stops = self.checkpoint.settings("generation_config.json").get("eos_token_id")
        stops = self.setting("eos_token_id", usual) if stops is None else stops
        state = self.fields["tokenizer"]
        stops = [token for token in (stops if isinstance(stops, list) else [stops]) if 0 <= token < state["size"]]
        state["stop_tokens"] = stops = stops or [state["special"]["end"]]
        state["special"] |= {"end": stops[0]} | ({"pad": -1} if state["special"]["pad"] in stops else {})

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

    def tagger(self, dropout: float) -> bool:
        """Take the published classifier as one of each token, if there is one."""
        if found := self.classifier("tag"):
            self.config |= {"head": {"name": "token", "dropout": dropout}, "data": {"name": "conll"}}
        return found

    def text_classifier(self) -> None:
        """End a pooled head with the published classifier, which gives a label or a number, or else with none."""
        self.config["data"] = dict(TABLE)
        numeric = not self.made_for("ForMultipleChoice") and self.setting("problem_type", "regression") == "regression"
        if numeric and len(self.published.get("classifier.weight", ())) == 1:
            self.move("head.output", "classifier")
            self.config["task"] = {"name": "regress"}
            self.fields["target_scale"] = {"mean": 0.0, "deviation": 1.0}
        elif not self.classifier("classify"):
            self.headless()

    def labelled(self, task: str, names: list[str]) -> None:
        """Choose a task that predicts these labels."""
        self.config["task"] = {"name": task}
        self.fields["labels"] = {"names": names, "counts": [1] * len(names)}

    def headless(self) -> None:
        """A model that gives vectors but refuses to predict, where random weights would give plausible answers."""
        self.weights |= {"head.output.weight": torch.zeros(1, self.width), "head.output.bias": torch.zeros(1)}
        self.labelled("classify", [NO_HEAD])

    def report(self) -> None:
        """Say what the saved model lacks."""
        name = self.checkpoint.name
        if self.fields.get("labels", {}).get("names") == [NO_HEAD]:
            notice(
                f"{name} has no head that seqlab can use, so it predicts nothing. "
                "Fine-tune it with init=, or take its vectors with `seqlab predict --vectors`."
            )
        if left := self.left_behind():
            notice(f"These weights of {name} are left behind: {', '.join(left)}.")
        if unknown := self.unknown_settings():
            notice(f"These settings of {name} are no part of its architecture, and are not used: {', '.join(unknown)}.")

    def left_behind(self) -> list[str]:
        """The published layers that nothing took."""
        names = (name for name in self.published if not _CONSTANTS.search(name))
        return sorted({".".join(re.sub(r"\.(weight|bias)$", "", name).split(".")[:3]) for name in names})
