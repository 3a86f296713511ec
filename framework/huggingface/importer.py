"""What all families do alike on the way in: reading their tables, and choosing a head and a task."""

import re
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from framework.core.messages import notice
from framework.huggingface.checkpoint import Checkpoint
from framework.huggingface.generation import read_generation
from framework.huggingface.tables import Names, Settings, locate, move_layer, numbered
from framework.huggingface.tokenizer import read_tokenizer

# The only label of an imported bare encoder. Training needs two, so no trained model is mistaken for one.
NO_HEAD = "(no head)"
TABLE = {"name": "table", "text": "text", "label": "label"}

_PREFIX = re.compile(r"^((bert|distilbert|roberta|vit|dinov2|resnet|model)\.)?(transformer\.)?")
# Tensors that some releases saved, but that are not learned.
_CONSTANTS = re.compile(r"\.(position_ids|token_type_ids|attn\.bias|attn\.masked_bias|inv_freq)$")
# Settings that change nothing in a trained model's outputs, or only repeat what the tensors and the tokenizer say.
_IDLE = re.compile(
    r"_.*|(initializer|summary|pooler|transformers|finetuning|output|label2|id2|tie_weights|is_llama|sbert_).*"
    r"|.*(dropout|dtype|_token_id|_version)|model_type|architectures|vocab_size|type_vocab_size|num_labels"
    r"|problem_type|tokenizer_class|task_specific_params|use_cache|gradient_checkpointing|directionality"
    r"|is_encoder_decoder|chunk_size_feed_forward|return_dict|num_channels|sentence_transformers"
)


def _plain(name: str) -> str:
    """A tensor's name without the prefix that a bare model lacks, and with LayerNorm's as torch spells them."""
    return _PREFIX.sub("", name).replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")


class Importer:
    """Gathers a saved model's `config` and `fields`, and turns `theirs` into `ours`, tensor by tensor."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.theirs = {_plain(name): tensor for name, tensor in checkpoint.tensors().items()}
        self.ours: dict[str, Tensor] = {}
        self.config: dict[str, Any] = {}
        self.fields: dict[str, Any] = {}
        self.origins: dict[str, str] = {}  # Their name for each layer that was moved.
        self.understood: set[str] = set()  # Settings that were read, or that leave the outputs as they are.

    def setting(self, key: str, default: Any) -> Any:
        """A value of the checkpoint's config."""
        self.understood.add(key)
        value = self.checkpoint.config.get(key)
        return default if value is None else value

    def configure(self, settings: Settings, **parts: dict[str, Any]) -> None:
        """Add these parts to the config, and then give it the checkpoint's settings."""
        self.config |= parts
        for key, (options, default, values) in settings.items():
            value = self.setting(key, default)
            if values and value not in values:
                raise self.checkpoint.unsupported(key, value)
            for option in options.split():
                part, name = locate(self.config, option)
                part[name] = values[value] if values else value

    def made_for(self, purpose: str) -> bool:
        """Whether the config names a class with this ending, such as `ForMaskedLM`."""
        return any(name.endswith(purpose) for name in self.setting("architectures", []))

    def has(self, layer: str) -> bool:
        """Whether a layer is published and not yet taken."""
        return f"{_plain(layer)}.weight" in self.theirs

    def move(self, names: Names) -> None:
        """Take the tensors of a table."""
        for ours, theirs in numbered(names, self.config).items():
            self.origins[ours] = _plain(theirs)
            if not move_layer(self.theirs, _plain(theirs), self.ours, ours):
                raise self.checkpoint.refusal(f"its weights lack {_plain(theirs)}")

    def zero_biases(self, *endings: str) -> None:
        """Give a bias of zero to each layer that was moved, has such a name and has none."""
        for layer in (name for name in self.origins if name.endswith(endings)):
            self.ours.setdefault(f"{layer}.bias", torch.zeros(len(self.ours[f"{layer}.weight"])))

    def split(self, layer: str, names: Sequence[str]) -> None:
        """Cut a published layer into so many of equal size, which then have these names beside it."""
        for leaf in ("weight", "bias"):
            if (whole := self.theirs.pop(f"{layer}.{leaf}", None)) is not None:
                parts = zip(names, whole.chunk(len(names)), strict=True)
                self.theirs |= {f"{layer}.{name}.{leaf}": part for name, part in parts}

    def tokenizer(self, framing: str | None = None) -> None:
        """Read the tokenizer, and complete the embedding of its tokens."""
        size, width = self.ours["embedding.table"].shape
        self.fields["tokenizer"] = read_tokenizer(self.checkpoint, size, framing)
        self.config["tokenizer"] = {"name": "published"}
        self.config["embedding"] |= {"name": "learned", "width": width, "scale": False}

    def generation(self, usual_end: int) -> None:
        """Read how the model writes."""
        self.understood |= read_generation(self.checkpoint, self.fields["tokenizer"], usual_end)

    def output(self, layer: str, tied: bool, **options: Any) -> None:
        """A head over the vocabulary. Its matrix is absent if it is the embedding's, or else may repeat that."""
        if not tied or self.has(layer) or f"{layer}.bias" in self.theirs:
            self.move({"head.output": layer})
        table = self.ours["embedding.table"]
        tied = tied and torch.equal(self.ours.get("head.output.weight", table), table)
        self.config["head"] = {"name": "token", "tie": tied, "bias": "head.output.bias" in self.ours, **options}

    def classifier(self, task: str, layer: str = "classifier") -> bool:
        """Take a layer as the output, if it chooses one label of several."""
        count, named = len(self.theirs.get(f"{layer}.weight", ())), self.setting("id2label", {})
        if count < 2 or self.setting("problem_type", "") in ("multi_label_classification", "regression"):
            return False
        names: dict[str, None] = {}
        for index in range(count):  # ImageNet has two classes called crane, and probabilities go by name.
            name = str(named.get(str(index), f"LABEL_{index}"))
            names[f"{name} ({index})" if name in names else name] = None
        self.move({"head.output": layer})
        self.labelled(task, list(names))
        return True

    def tagger(self, dropout: float) -> bool:
        """Take the published classifier as one of each token, if there is one."""
        if found := self.classifier("tag"):
            self.config |= {"head": {"name": "token", "dropout": dropout}, "data": {"name": "conll"}}
        return found

    def text_classifier(self, layer: str = "classifier") -> None:
        """End a pooled head with a layer that gives a label or a number, or else with none."""
        left = self.fields["tokenizer"]["published"]["tokenizer"].get("truncation_side") == "left"
        self.config["data"] = TABLE | ({"keep": "tail"} if left else {})
        if len(self.theirs.get(f"{layer}.weight", ())) == 1 and not self.made_for("ForMultipleChoice"):
            self.move({"head.output": layer})
            self.config["task"] = {"name": "regress"}
            sigmoid = self.setting("problem_type", "") != "regression"  # As their pipeline decides.
            name = self.setting("id2label", {}).get("0", "LABEL_0")
            self.fields["target_scale"] = {"mean": 0.0, "deviation": 1.0, "sigmoid": sigmoid, "name": name}
        elif not self.classifier("classify", layer):
            self.headless()

    def decoder_only_head(self, tied: bool, length: int) -> None:
        """Whichever head the weights of a causal stack have."""
        if self.has("score"):
            self.theirs["score.bias"] = self.theirs.get("score.bias", torch.zeros(len(self.theirs["score.weight"])))
            move_layer(self.theirs, "score", self.theirs, "classifier")
        if self.made_for("ForTokenClassification") and self.tagger(self.setting("classifier_dropout", 0.1)):
            pass
        elif self.has("lm_head") or (tied and not self.has("classifier") and not self.has("qa_outputs")):
            self.output("lm_head", tied)
            self.config |= {"task": {"name": "language_model"}, "data": {"name": "corpus"}}
        else:
            self.config["head"] = {"name": "pooled", "pooling": "last", "dropout": 0.0}
            self.text_classifier()
        self.config["data"]["max_length"] = length

    def labelled(self, task: str, names: list[str]) -> None:
        """Choose a task that predicts these labels."""
        self.config["task"] = {"name": task}
        self.fields["labels"] = {"names": names, "counts": [1] * len(names)}

    def headless(self) -> None:
        """A model that gives vectors but refuses to predict, where random weights would give plausible answers."""
        width = self.config["encoder"]["width"]
        self.ours |= {"head.output.weight": torch.zeros(1, width), "head.output.bias": torch.zeros(1)}
        self.labelled("classify", [NO_HEAD])

    def weights(self, expected: dict[str, Tensor]) -> dict[str, Tensor]:
        """The tensors, if they are those that the model built from `config` has."""
        refusal = self.checkpoint.refusal
        for name in [*expected, *self.ours]:
            layer, _, leaf = name.rpartition(".")
            theirs = self.origins.get(name, f"{self.origins.get(layer, layer)}.{leaf}")
            if name not in self.ours:
                raise refusal(f"its weights lack {theirs}")
            if name not in expected and layer in self.origins and name != "head.output.weight":  # That may be tied.
                raise refusal(f"its weights hold {theirs}, for which its config has no place")
            if name in expected and (found := [*self.ours[name].shape]) != (made := [*expected[name].shape]):
                raise refusal(f"its weights for {theirs} are {found}, but its config makes {made}")
        # Copies, because safetensors refuses tensors that share memory.
        return {name: self.ours.pop(name).clone(memory_format=torch.contiguous_format) for name in expected}

    def report(self, needs_head: bool) -> None:
        """Say what the saved model lacks."""
        name = self.checkpoint.name
        if needs_head and self.fields.get("labels", {}).get("names") == [NO_HEAD]:
            notice(
                f"{name} has no head that seqlab can use, so it predicts nothing. "
                "Fine-tune it with init=, or take its vectors with `seqlab predict --vectors`."
            )
        learned = (re.sub(r"\.(weight|bias)$", "", tensor) for tensor in self.theirs if not _CONSTANTS.search(tensor))
        if left := sorted({".".join(layer.split(".")[:3]) for layer in learned}):
            notice(f"These weights of {name} are left behind: {', '.join(left)}.")
        unread = (key for key, value in self.checkpoint.config.items() if value and key not in self.understood)
        if unknown := [key for key in unread if not _IDLE.fullmatch(key)]:
            notice(f"These settings of {name} are no part of its architecture, and are not used: {', '.join(unknown)}.")
