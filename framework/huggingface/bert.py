"""BERT, RoBERTa, XLM-RoBERTa and DistilBERT. They differ in little but names."""

from dataclasses import dataclass, replace

import torch
from torch.nn import functional as F

from framework.huggingface.exporter import Exporter
from framework.huggingface.importer import TABLE, Importer
from framework.huggingface.tables import ACTIVATIONS, Names, Setting, Settings, nested

FIXED = {"is_decoder": False, "is_causal": False, "position_embedding_type": "absolute"}
SETTINGS = {
    "hidden_size": Setting("encoder.width", 768),
    "num_hidden_layers": Setting("encoder.layers", 12),
    "num_attention_heads": Setting("encoder.heads", 12),
    "intermediate_size": Setting("encoder.feed_forward", 3072),
    "hidden_act": Setting("encoder.activation", "gelu", ACTIVATIONS),
    "layer_norm_eps": Setting("encoder.norm_eps embedding.norm_eps", 1e-12),
    "hidden_dropout_prob": Setting("encoder.dropout embedding.dropout", 0.1),
    "attention_probs_dropout_prob": Setting("encoder.attention_dropout", 0.1),
}
_DISTILBERT_SETTINGS = {
    "dim": SETTINGS["hidden_size"],
    "n_layers": Setting("encoder.layers", 6),
    "n_heads": SETTINGS["num_attention_heads"],
    "hidden_dim": SETTINGS["intermediate_size"],
    "activation": SETTINGS["hidden_act"],
    "dropout": SETTINGS["hidden_dropout_prob"],
    "attention_dropout": SETTINGS["attention_probs_dropout_prob"],
}
_POSITIONS, _SEGMENTS = "embedding.positions.table", "embedding.segments"
_EMBEDDING = {
    "embedding.table": "embeddings.word_embeddings.weight",
    _POSITIONS: "embeddings.position_embeddings.weight",
    "embedding.norm": "embeddings.LayerNorm",
}
_BLOCK = {  # BERT's name, and DistilBERT's.
    "mixing.mixer.query": ("attention.self.query", "attention.q_lin"),
    "mixing.mixer.key": ("attention.self.key", "attention.k_lin"),
    "mixing.mixer.value": ("attention.self.value", "attention.v_lin"),
    "mixing.mixer.output": ("attention.output.dense", "attention.out_lin"),
    "mixing.after": ("attention.output.LayerNorm", "sa_layer_norm"),
    "feed_forward.mlp.expand": ("intermediate.dense", "ffn.lin1"),
    "feed_forward.mlp.contract": ("output.dense", "ffn.lin2"),
    "feed_forward.after": ("output.LayerNorm", "output_layer_norm"),
}
_BODY = _EMBEDDING | {_SEGMENTS: "embeddings.token_type_embeddings.weight"}
_BODY |= {f"encoder.blocks.*.{ours}": f"encoder.layer.*.{theirs}" for ours, (theirs, _) in _BLOCK.items()}
_DISTILLED = {f"encoder.blocks.*.{ours}": f"transformer.layer.*.{theirs}" for ours, (_, theirs) in _BLOCK.items()}
_RELATION = "cls.seq_relationship"
_FAINT = 1e-3  # So near zero, tanh changes nothing that single precision can hold.


@dataclass(frozen=True)
class Variant:
    """One of the four. `name` starts the names of its classes."""

    name: str
    settings: Settings
    body: Names
    pooled: tuple[str, str]  # A sequence classifier's two layers.
    masked: tuple[str, str, str]  # The dense layer, the norm and the output for masked tokens.
    pooler_activation: str = "tanh"
    head_dropout: tuple[str, float | None] = ("classifier_dropout", None)
    # RoBERTa has two end tokens between two texts, one segment for both, and positions that start after the padding id.
    like_roberta: bool = False

    def read(self, model: Importer) -> None:
        """Import it, with whichever head the weights have."""
        model.configure(
            self.settings,
            embedding={"positions": "learned", "segments": _SEGMENTS in self.body, "norm_eps": 1e-12},
            encoder={"name": "transformer", "norm": "after", "norm_eps": 1e-12, "summary": "first"},
        )
        model.understood |= {"max_position_embeddings", "sinusoidal_pos_embds"}  # Those are saved as a table too.
        model.move(self.body)
        model.tokenizer("start/end end/end" if self.like_roberta else "start/end/end")
        if self.like_roberta:
            model.ours[_POSITIONS] = model.ours[_POSITIONS][model.setting("pad_token_id", 1) + 1 :]
        if (segments := model.ours.get(_SEGMENTS)) is not None:
            model.ours[_SEGMENTS] = segments[[0, 0 if self.like_roberta else min(1, len(segments) - 1)]]
        self._read_head(model)
        model.config["data"]["max_length"] = len(model.ours[_POSITIONS])

    def _read_head(self, model: Importer) -> None:
        """Choose the task and a reader for its data. The weights decide, since configs are often vague."""
        encoder, (pooler, classifier), (dense, norm, output) = model.config["encoder"], self.pooled, self.masked
        key, usual = self.head_dropout
        dropout = model.setting(key, usual if usual and model.has(pooler) else encoder["dropout"])
        relates = model.has(_RELATION) and model.has(pooler) and not model.has(classifier)

        def pooled(head: str) -> None:
            model.config[head] = {"name": "pooled", "pooling": "first", "dropout": dropout}
            if model.has(pooler):
                model.config[head] |= {"hidden": encoder["width"], "activation": self.pooler_activation}
                model.move({f"{head}.hidden": pooler} | ({f"{head}.output": _RELATION} if relates else {}))

        if (model.made_for("ForTokenClassification") or not model.has(pooler)) and model.tagger(dropout):
            pass
        elif model.has(dense) and not model.has(classifier):
            model.move({"head.hidden": dense, "head.norm": norm})
            if self._masked_bias in model.theirs:
                model.theirs.setdefault(f"{output}.bias", model.theirs.pop(self._masked_bias))
            tied, transform = model.setting("tie_word_embeddings", True), encoder["activation"]
            model.output(output, tied, transform="gelu" if self.like_roberta else transform)
            model.config["head"]["norm_eps"] = encoder["norm_eps"]
            model.config |= {"task": {"name": "pretrain", "next_sentence": relates}, "data": {"name": "corpus"}}
            if relates:
                pooled("sentence_head")
        elif relates:
            pooled("head")
            model.labelled("classify", ["follows", "unrelated"])
            model.config["data"] = TABLE | {"text": ["first", "second"]}
        else:
            pooled("head")
            model.text_classifier(classifier)

    @property
    def _masked_bias(self) -> str:
        """The output's bias has this name too, and a checkpoint has one or both."""
        return self.masked[-1].removesuffix(".decoder") + ".bias"

    def write(self, model: Exporter) -> None:
        """Export it."""
        pooled, tags = model.config["head"]["name"] == "pooled", "labels" in model.task.fields
        purpose = "ForSequenceClassification" if pooled else "ForTokenClassification" if tags else "ForMaskedLM"
        model.configure(self.name + purpose, self.settings)
        model.vocabulary()
        skipped = model.settings["pad_token_id"] + 1 if self.like_roberta else 0
        positions = model.ours[_POSITIONS] = F.pad(model.take(_POSITIONS), (0, 0, skipped, 0))
        model.settings["max_position_embeddings"] = len(positions)
        if _SEGMENTS in self.body:
            segments = model.ours.get(_SEGMENTS, torch.zeros(2, positions.size(1)))
            model.ours[_SEGMENTS] = segments[:1] if self.like_roberta and torch.equal(*segments) else segments
            model.settings["type_vocab_size"] = len(model.ours[_SEGMENTS])
        model.move(self.body)
        if pooled:
            self._write_pooled(model)
        elif tags:
            model.classifier("classifier")
        else:
            dense, norm, output = self.masked
            model.move({"head.hidden": dense, "head.norm": norm, "head.output.bias": self._masked_bias})
            model.output(output)
            if not model.settings["tie_word_embeddings"]:
                model.theirs[f"{output}.bias"] = model.theirs[self._masked_bias]
            model.ours = {name: tensor for name, tensor in model.ours.items() if not name.startswith("sentence_head.")}

    def _write_pooled(self, model: Exporter) -> None:
        """Their head always has a layer of the full width. A narrower one is filled up, and a missing one is faint."""
        width, (pooler, classifier) = model.config["encoder"]["width"], self.pooled
        model.settings[self.head_dropout[0]] = model.config["head"]["dropout"]
        model.classifier(classifier)
        if "head.hidden.weight" in model.ours:
            weight, bias = model.take("head.hidden.weight"), model.take("head.hidden.bias")
        else:
            weight, bias = _FAINT * torch.eye(width), torch.zeros(width)
            model.theirs[f"{classifier}.weight"] /= _FAINT
        if (spare := width - len(weight)) < 0:
            raise model.refusal("head.hidden is wider than the encoder")
        model.theirs |= {f"{pooler}.weight": F.pad(weight, (0, 0, 0, spare)), f"{pooler}.bias": F.pad(bias, (0, spare))}
        model.theirs[f"{classifier}.weight"] = F.pad(model.theirs[f"{classifier}.weight"], (0, spare))


BERT = Variant(
    "Bert",
    SETTINGS,
    nested("", "bert.", _BODY),
    pooled=("bert.pooler.dense", "classifier"),
    masked=("cls.predictions.transform.dense", "cls.predictions.transform.LayerNorm", "cls.predictions.decoder"),
)
ROBERTA = Variant(
    "Roberta",
    SETTINGS,
    nested("", "roberta.", _BODY),
    pooled=("classifier.dense", "classifier.out_proj"),
    masked=("lm_head.dense", "lm_head.layer_norm", "lm_head.decoder"),
    like_roberta=True,
)
XLM_ROBERTA = replace(ROBERTA, name="XLMRoberta")
DISTILBERT = Variant(
    "DistilBert",
    _DISTILBERT_SETTINGS,
    nested("", "distilbert.", _EMBEDDING | _DISTILLED),
    pooled=("pre_classifier", "classifier"),
    masked=("vocab_transform", "vocab_layer_norm", "vocab_projector"),
    pooler_activation="relu",
    head_dropout=("seq_classif_dropout", 0.2),
)
