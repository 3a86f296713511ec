"""When two runs' scores measure the same thing. Comparisons and adaptive searches both ask."""

from collections.abc import Mapping
from typing import Any

_SCORING = ("task", "reader", "task.mask_rate", "trainer.limit_val_batches", "trainer.fast_dev_run")
_TOKENIZING = ("tokenizer", "target_tokenizer", "task.vocabulary", "task.next_sentence")
_PREDICTS_TOKENS = ("language_model", "pretrain", "translate")
_PER_TOKEN = ("val/loss", "val/perplexity", "val/mlm_loss", "val/mlm_accuracy")


def yardstick(settings: Mapping[str, Any], monitor: str) -> dict[str, Any]:
    """What must be equal, besides the data, for two runs' monitored metric to measure the same thing."""
    if settings.get("task") == "complete":  # The same job, scored the same way, by a model with no decoder.
        settings = {**settings, "task": "translate", "task.vocabulary": "joint"}
    keys = [*_SCORING, *["task.bleu_tokenizer"] * (monitor == "val/bleu")]
    if settings.get("task") in _PREDICTS_TOKENS and monitor in _PER_TOKEN:
        keys += [key for key in settings if key in _TOKENIZING or key.partition(".")[0] in _TOKENIZING]
    return {"monitor": monitor} | {key: settings[key] for key in keys if key in settings}
