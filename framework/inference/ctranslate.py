"""An export of a translator that CTranslate2 runs, search and all. There a token's name is its id, as text."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from framework.core.errors import ConfigError, DataError
from framework.core.extras import require
from framework.decoding import Hypothesis, Search
from framework.tasks import Task
from framework.tasks.backends import Backend, banned_tokens
from framework.text import Tokenizer

FOLDER = "ctranslate2"  # In the export. It is also the name of the format, and of its extra.


def names(ids: Any) -> list[str]:
    """What CTranslate2 calls these tokens."""
    return [str(token) for token in ids]


class CTranslate2Backend(Backend):
    """It searches by itself, and cannot be stepped."""

    def __init__(self, folder: Path, task: Task, device: str = "cpu") -> None:
        library = require("ctranslate2", FOLDER, "Running this export")
        offered = ["cpu", "cuda"] if library.get_cuda_device_count() else ["cpu"]
        if device not in ("auto", *offered):
            raise ConfigError(f"device: CTranslate2 runs an export on {' or '.join(offered)} here, not on {device}.")
        try:
            self._translator = library.Translator(str(folder / FOLDER), offered[-1] if device == "auto" else device)
        except (RuntimeError, ValueError) as error:
            raise DataError(f"{folder / FOLDER} is missing or damaged: {error}") from error
        self._pad = task.text.pad

    def _sources(self, batch: Mapping[str, np.ndarray]) -> list[list[str]]:
        return [names(row[row != self._pad]) for row in batch["tokens"]]

    def translate(
        self,
        tokenizer: Tokenizer,
        batch: Mapping[str, Any],
        limits: Sequence[int],
        search: Search,
        numbers: Sequence[int],
    ) -> list[list[Hypothesis]]:
        if search.temperature:
            raise ConfigError("An export for CTranslate2 does not sample. Use the run, or an export as ONNX.")
        end = tokenizer.special.end
        results = self._translator.translate_batch(
            self._sources(batch),
            beam_size=search.beam,
            num_hypotheses=search.n_best,
            length_penalty=search.length_penalty,
            suppress_sequences=[names([token]) for token in banned_tokens(tokenizer, end) if token >= 0] or None,
            end_token=[end, *tokenizer.stop_tokens[1:]],
            max_input_length=0,
            min_decoding_length=0,
            max_decoding_length=max(limits),
            return_scores=search.n_best > 1,
        )
        return [
            [
                Hypothesis([int(name) for name in tokens[:limit]], score)
                for tokens, score in zip(result.hypotheses, result.scores or [np.nan], strict=True)
            ]
            for result, limit in zip(results, limits, strict=True)
        ]

    def log_probabilities(self, batch: Mapping[str, np.ndarray]) -> np.ndarray:
        """Of the `following` tokens. Each row of those ends in the end token, which CTranslate2 adds by itself."""
        rows, width = batch["previous"].shape
        lengths = np.bincount(batch["real"] // width, minlength=rows)
        targets = [names(row[1:length]) for row, length in zip(batch["previous"], lengths, strict=True)]
        results = self._translator.score_batch(self._sources(batch), targets, max_input_length=0)
        return np.array([value for result in results for value in result.log_probs])

    def token_loss(self, source: Any, read: Any, batch: Mapping[str, Any]) -> float:
        return -float(self.log_probabilities(batch).sum())

    def summary(self, batch: Mapping[str, Any]) -> np.ndarray:
        """CTranslate2 keeps a translator's encoding to itself."""
        raise ConfigError("vectors: this export has none. Ask the run that it came from.")
