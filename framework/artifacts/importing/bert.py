"""A published BERT as seqlab's components."""

import torch

from framework.artifacts.importing.conversion import Conversion
from framework.artifacts.importing.wordpiece import read_tokenizer

_BLOCK = {
    "self_attention.attention.query": "attention.self.query",
    "self_attention.attention.key": "attention.self.key",
    "self_attention.attention.value": "attention.self.value",
    "self_attention.attention.output": "attention.output.dense",
    "self_attention.after": "attention.output.LayerNorm",
    "feed_forward.expand": "intermediate.dense",
    "feed_forward.contract": "output.dense",
    "feed_forward.after": "output.LayerNorm",
}
_DROPOUT = 0.1
_POOLER, _RELATION, _MASKED = "pooler.dense", "cls.seq_relationship", "cls.predictions"
_TABLE = {"name": "table", "text": "text", "label": "label"}


def convert_bert(model: Conversion) -> None:
    """Fill in the tokenizer, the embedding, the encoder and whichever head the weights have."""
    if model.setting("is_decoder", False):
        raise model.checkpoint.refusal("it is a BERT set up as a decoder")
    if (positions := model.setting("position_embedding_type", "absolute")) != "absolute":
        raise model.checkpoint.refusal(f'its positions are "{positions}", and seqlab has only absolute ones')
    table = model.take("embeddings.word_embeddings.weight")
    model.fields["tokenizer"], order = read_tokenizer(model.checkpoint, len(table))
    model.config["tokenizer"] = {"name": "published"}
    _embedding(model, table[order])
    model.encoder("after", _DROPOUT, "encoder.layer", _BLOCK)
    model.config["data"] = _head(model, order) | {"max_length": len(model.weights["embedding.positions.table"])}


def _embedding(model: Conversion, table: torch.Tensor) -> None:
    model.config["embedding"] = {
        "name": "learned",
        "width": model.width,
        "positions": "learned",
        "segments": True,
        "norm_eps": model.norm_eps,
        "dropout": model.setting("hidden_dropout_prob", _DROPOUT),
    }
    segments = model.take("embeddings.token_type_embeddings.weight")
    model.weights["embedding.table"] = table
    model.weights["embedding.segments"] = segments[[0, min(1, len(segments) - 1)]]
    model.weights["embedding.positions.table"] = model.take("embeddings.position_embeddings.weight")
    model.move("embedding.norm", "embeddings.LayerNorm")


def _head(model: Conversion, order: list[int]) -> dict[str, object]:
    """Choose the task, and return a reader for its data. The weights decide, since configs are often vague."""
    dropout = model.setting("classifier_dropout", model.setting("hidden_dropout_prob", _DROPOUT))
    per_token = model.made_for("ForTokenClassification") or not model.has(_POOLER)
    if per_token and model.classifier("tag"):
        model.config["head"] = {"name": "token", "dropout": dropout}
        return {"name": "conll"}
    if model.has(f"{_MASKED}.transform.dense") and not model.has("classifier"):
        _masked_tokens(model, order)
        model.config["task"] = {"name": "pretrain", "next_sentence": model.has(_RELATION) and model.has(_POOLER)}
        if model.config["task"]["next_sentence"]:
            _pooler(model, "sentence_head", dropout)
            model.move("sentence_head.output", _RELATION)
        return {"name": "corpus"}
    _pooler(model, "head", dropout)
    if not per_token and model.has(_RELATION) and not model.has("classifier"):
        model.move("head.output", _RELATION)
        model.labelled("classify", ["follows", "unrelated"])
        return {**_TABLE, "text": ["first", "second"]}
    if not per_token and len(model.published.get("classifier.weight", ())) == 1 and _predicts_number(model):
        model.move("head.output", "classifier")
        model.config["task"] = {"name": "regress"}
        model.fields["target_scale"] = {"mean": 0.0, "deviation": 1.0}
    elif not model.classifier("classify"):
        model.headless()
    return {**_TABLE}


def _predicts_number(model: Conversion) -> bool:
    return not model.made_for("ForMultipleChoice") and model.setting("problem_type", "regression") == "regression"


def _pooler(model: Conversion, key: str, dropout: float) -> None:
    hidden = model.width if model.has(_POOLER) else None
    model.config[key] = {"name": "pooled", "pooling": "first", "hidden": hidden, "dropout": dropout}
    if hidden:
        model.move(f"{key}.hidden", _POOLER)


def _masked_tokens(model: Conversion, order: list[int]) -> None:
    model.move("head.hidden", f"{_MASKED}.transform.dense")
    model.move("head.norm", f"{_MASKED}.transform.LayerNorm")
    # The output matrix is absent if it is tied, or repeated; its bias has two names, of which one or both are saved.
    tied = model.setting("tie_word_embeddings", True)
    if not tied or model.has(f"{_MASKED}.decoder"):
        matrix = model.weights["head.output.weight"] = model.take(f"{_MASKED}.decoder.weight")[order]
        tied = tied and torch.equal(matrix, model.weights["embedding.table"])
    if f"{_MASKED}.decoder.bias" in model.published:
        model.published[f"{_MASKED}.bias"] = model.take(f"{_MASKED}.decoder.bias")
    model.weights["head.output.bias"] = model.take(f"{_MASKED}.bias")[order]
    model.config["head"] = {"name": "token", "tie": tied, "transform": model.activation, "norm_eps": model.norm_eps}
