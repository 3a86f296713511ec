"""Training BERT, ViT and Llama, beside `transformers`."""

from collections.abc import Callable, Iterator
from itertools import chain, islice, repeat
from typing import Any

import torch

from benchmarks.bench import Bench, Job, Rounds
from benchmarks.report import Comparison, memory, profile, shares, throughput
from benchmarks.subject import Subject
from benchmarks.workers.with_seqlab import work
from framework.nn import Batch
from framework.store.weights import count_parameters
from framework.training.datamodule import Data
from framework.training.precision import mixed_precisions

_WARM_UP, _STEPS, _TURNS = 10, 15, 4
_PACE = {"do": "train", "warm_up": _WARM_UP, "steps": _STEPS}
_PRECISIONS = {"float32": "32-true", "bfloat16": "bf16-mixed"}
_IGNORED = -100  # The label of a position that has no loss in `transformers`.


def _race(
    bench: Bench, subject: Subject, model: str, config: dict[str, Any], convert: Callable[[Batch], Batch], extra: int
) -> dict[str, Rounds]:
    """Both sides train on the same batches in the same order. The peer's model has `extra` parameters more."""
    batches = chain.from_iterable(repeat(Data(subject.job, subject.prepared).train_dataloader()))
    needed = islice(batches, _WARM_UP + _STEPS * _TURNS * bench.rounds + 1)
    path = bench.scratch() / "batches.pt"
    torch.save([(int(work(None, batch)), convert(batch)) for batch in needed], path)
    encoder = subject.task.parts["encoder"].options
    config = {
        "hidden_size": encoder["width"],
        "num_hidden_layers": encoder["layers"],
        "num_attention_heads": encoder["heads"],
        "intermediate_size": encoder["feed_forward"] or 4 * encoder["width"],
        "hidden_dropout_prob": encoder["dropout"],
        "attention_probs_dropout_prob": encoder["attention_dropout"],
    } | config
    peer = {"model": model, "config": config, "parameters": count_parameters(subject.model) + extra}
    peer |= _PACE | {"worker": "with_transformers", "batches": str(path)}
    jobs: dict[str, Job] = {}
    for name, precision in _PRECISIONS.items():
        if precision in ("32-true", *mixed_precisions(bench.device)):
            overrides = [*subject.overrides, "optimizer=adamw", f"trainer.precision={precision}"]
            jobs[f"seqlab {name}"] = _PACE | {"worker": "with_seqlab", "overrides": overrides}
            jobs[f"transformers {name}"] = peer | {"mixed": precision != "32-true"}
    return bench.race(jobs, _TURNS, profiled=["seqlab float32", "transformers float32"])


def _speeds(bench: Bench, work: str, unit: str, results: dict[str, Rounds], operations: float) -> Iterator[Comparison]:
    for name in (name for name in _PRECISIONS if f"seqlab {name}" in results):
        pair = {side: results[f"{side} {name}"] for side in ("seqlab", "transformers")}
        notes = shares(pair, operations, bench.limit) if name == "float32" else {}
        yield from throughput(f"{work} in {name}", unit, pair, {"transformers": 1.2}, notes)
        yield memory(f"{work} in {name}", pair, "transformers", at_most=1)
        yield from profile(f"{work} in {name}", pair, "transformers")


def _for_bert(batch: Batch) -> Batch:
    tokens = batch["tokens"]
    labels = torch.full_like(tokens, _IGNORED).put_(batch["chosen"], batch["hidden"])
    inputs = {"input_ids": tokens, "attention_mask": tokens != 0, "token_type_ids": batch["segments"]}
    return inputs | {"labels": labels, "next_sentence_label": batch["relation"]}


def bert(bench: Bench) -> Iterator[Comparison]:
    """Pre-training `model=bert` on WikiText."""
    subject = Subject(["model=bert", "data=wikitext"])
    text, masked = subject.task.text, subject.task.parts["task"].options["mask_rate"]
    config = {"vocab_size": len(text.tokenizer.tokens), "max_position_embeddings": text.max_length}
    results = _race(bench, subject, "bert", config, _for_bert, extra=0)
    uses = {"encoder": 1, "embedding.table": masked, "head": masked}
    operations = subject.operations(lambda name: uses.get(name, uses.get(name.split(".")[0], 0)))
    yield from _speeds(bench, "BERT pre-training", "tokens/s", results, operations)


def vit(bench: Bench) -> Iterator[Comparison]:
    """Training `model=vit` on Fashion-MNIST."""
    subject = Subject(["model=vit", "data=fashion_mnist"])
    image, embedding = subject.task.fields["image"].describe(), subject.model.embedding
    config = {"image_size": image.width, "num_channels": image.channels, "num_labels": 10}
    config["patch_size"] = subject.task.parts["embedding"].options["patch"]

    def convert(batch: Batch) -> Batch:
        return {"pixel_values": batch["image"], "labels": batch["label"].flatten()}

    results = _race(bench, subject, "vit", config, convert, extra=embedding.output_width)  # The class token's position.
    patches = embedding.grid[0] * embedding.grid[1]
    uses = {"encoder": patches + 1, "embedding.project.weight": patches, "head": 1}
    operations = subject.operations(lambda name: uses.get(name, uses.get(name.split(".")[0], 0)))
    yield from _speeds(bench, "ViT training", "images/s", results, operations)


def llama(bench: Bench) -> Iterator[Comparison]:
    """Training `model=llama` on Shakespeare."""
    subject = Subject(["model=llama", "data=shakespeare"])
    block = subject.model.encoder.blocks[0]
    config = {"vocab_size": len(subject.task.text.tokenizer.tokens), "tie_word_embeddings": True, "use_cache": False}
    config |= {"num_key_value_heads": block.mixing.mixer.key_heads}
    config |= {"intermediate_size": block.feed_forward.mlp.expand.out_features}

    def convert(batch: Batch) -> Batch:
        return {"input_ids": batch["tokens"], "labels": batch["tokens"]}

    results = _race(bench, subject, "llama", config, convert, extra=0)
    yield from _speeds(bench, "Llama training", "tokens/s", results, subject.operations(lambda name: 1))
