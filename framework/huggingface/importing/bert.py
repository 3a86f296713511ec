"""BERT, RoBERTa, XLM-RoBERTa and DistilBERT as seqlab's components. They differ in little but names."""

from framework.huggingface.importing.conversion import TABLE, Conversion

BLOCK = {
    "mixing.mixer.query": "attention.self.query",
    "mixing.mixer.key": "attention.self.key",
    "mixing.mixer.value": "attention.self.value",
    "mixing.mixer.output": "attention.output.dense",
    "mixing.after": "attention.output.LayerNorm",
    "feed_forward.mlp.expand": "intermediate.dense",
    "feed_forward.mlp.contract": "output.dense",
    "feed_forward.after": "output.LayerNorm",
}
DISTILBERT_BLOCK = {
    "mixing.mixer.query": "attention.q_lin",
    "mixing.mixer.key": "attention.k_lin",
    "mixing.mixer.value": "attention.v_lin",
    "mixing.mixer.output": "attention.out_lin",
    "mixing.after": "sa_layer_norm",
    "feed_forward.mlp.expand": "ffn.lin1",
    "feed_forward.mlp.contract": "ffn.lin2",
    "feed_forward.after": "output_layer_norm",
}
_POOLER, _RELATION, _MASKED = "pooler.dense", "cls.seq_relationship", "cls.predictions"
# BERT's name for each layer of the others' heads.
_ROBERTA_HEADS = {
    _POOLER: None,  # It was never trained.
    "classifier.dense": _POOLER,
    "classifier.out_proj": "classifier",
    "lm_head": _MASKED,
    "lm_head.dense": f"{_MASKED}.transform.dense",
    "lm_head.layer_norm": f"{_MASKED}.transform.LayerNorm",
    "lm_head.decoder": f"{_MASKED}.decoder",
}
_DISTILBERT_HEADS = {
    "pre_classifier": _POOLER,
    "vocab_transform": f"{_MASKED}.transform.dense",
    "vocab_layer_norm": f"{_MASKED}.transform.LayerNorm",
    "vocab_projector": f"{_MASKED}.decoder",
}
_DROPOUT = 0.1


def convert_bert(model: Conversion) -> None:
    """Fill in the tokenizer, the embedding, the encoder and whichever head the weights have."""
    model.encoder("after", _DROPOUT, "encoder.layer", BLOCK)
    _embedding(model, "start/end/end", second_segment=1)
    _head(model, model.setting("classifier_dropout", model.config["encoder"]["dropout"]), model.activation)


def convert_roberta(model: Conversion) -> None:
    """The same for RoBERTa and XLM-RoBERTa, whose positions start after the padding id."""
    model.encoder("after", _DROPOUT, "encoder.layer", BLOCK)
    _embedding(model, "start/end end/end", second_segment=0, first_position=model.setting("pad_token_id", 1) + 1)
    model.rename(_ROBERTA_HEADS)
    _head(model, model.setting("classifier_dropout", model.config["encoder"]["dropout"]), "gelu")


def convert_distilbert(model: Conversion) -> None:
    """The same for DistilBERT, which has no segments."""
    dropout, activation = model.setting("dropout", _DROPOUT), model.activation_in("activation", "gelu")
    model.stack(
        *("encoder", "layer", DISTILBERT_BLOCK),
        width=model.setting("dim", 768),
        layers=model.setting("n_layers", 6),
        heads=model.setting("n_heads", 12),
        feed_forward=model.setting("hidden_dim", 3072),
        activation=activation,
        norm="after",
        norm_eps=1e-12,
        dropout=dropout,
        attention_dropout=model.setting("attention_dropout", _DROPOUT),
        summary="first",
    )
    model.understood("sinusoidal_pos_embds")  # They are saved as a table too.
    _embedding(model, "start/end/end", second_segment=None)
    model.rename(_DISTILBERT_HEADS)
    _head(model, model.setting("seq_classif_dropout", 0.2) if model.has(_POOLER) else dropout, activation, "relu")


def _embedding(model: Conversion, framing: str, second_segment: int | None, first_position: int = 0) -> None:
    shared = {name: model.config["encoder"][name] for name in ("norm_eps", "dropout")}
    segmented = second_segment is not None
    model.tokens("embeddings.word_embeddings", framing, positions="learned", segments=segmented, **shared)
    if second_segment is not None:
        segments = model.take("embeddings.token_type_embeddings.weight")
        model.weights["embedding.segments"] = segments[[0, min(second_segment, len(segments) - 1)]]
    model.understood("max_position_embeddings")
    model.weights["embedding.positions.table"] = model.take("embeddings.position_embeddings.weight")[first_position:]
    model.move("embedding.norm", "embeddings.LayerNorm")


def _head(model: Conversion, dropout: float, transform: str, pooler: str = "tanh") -> None:
    """Choose the task and a reader for its data. The weights decide, since configs are often vague."""

    def pooled(key: str) -> None:
        model.config[key] = {"name": "pooled", "pooling": "first", "dropout": dropout}
        if model.has(_POOLER):
            model.config[key] |= {"hidden": model.width, "activation": pooler}
            model.move(f"{key}.hidden", _POOLER)

    tied = model.setting("tie_word_embeddings", True)
    if (model.made_for("ForTokenClassification") or not model.has(_POOLER)) and model.tagger(dropout):
        pass
    elif model.has(f"{_MASKED}.transform.dense") and not model.has("classifier"):
        _masked_tokens(model, tied, transform)
        both = model.has(_RELATION) and model.has(_POOLER)
        model.config |= {"task": {"name": "pretrain", "next_sentence": both}, "data": {"name": "corpus"}}
        if both:
            pooled("sentence_head")
            model.move("sentence_head.output", _RELATION)
    elif model.has(_RELATION) and model.has(_POOLER) and not model.has("classifier"):
        pooled("head")
        model.move("head.output", _RELATION)
        model.labelled("classify", ["follows", "unrelated"])
        model.config["data"] = TABLE | {"text": ["first", "second"]}
    else:
        pooled("head")
        model.text_classifier()
    model.config["data"]["max_length"] = len(model.weights["embedding.positions.table"])


def _masked_tokens(model: Conversion, tied: bool, activation: str) -> None:
    model.move("head.hidden", f"{_MASKED}.transform.dense")
    model.move("head.norm", f"{_MASKED}.transform.LayerNorm")
    if f"{_MASKED}.bias" in model.published:  # The output's bias has two names, of which one or both are saved.
        model.published.setdefault(f"{_MASKED}.decoder.bias", model.take(f"{_MASKED}.bias"))
    model.output(f"{_MASKED}.decoder", tied, transform=activation, norm_eps=model.config["encoder"]["norm_eps"])
