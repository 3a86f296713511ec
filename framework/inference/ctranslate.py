"""An export of a translator that CTranslate2 runs, search and all. There a token's name is its id, as text."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from framework.core.errors import ConfigError, DataError
from framework.core.extras import require
from framework.decoding import Hypothesis, Search
from framework.tasks.generation import banned_tokens

FOLDER = "ctranslate2"  # In the export. It is also the name of the format, and of its extra.


def names(ids: Any) -> list[str]:
    """What CTranslate2 calls these tokens."""
    return [str(token) for token in ids]


class Translator:
    """As much of a torch model's interface as the task of translation uses."""

    exported = searches = True

    def __init__(self, folder: Path, task: Any, device: str = "cpu") -> None:
        library = require("ctranslate2", FOLDER, "Running this export")
        offered = ["cpu", *["cuda"] * bool(library.get_cuda_device_count())]
        if device not in ("auto", *offered):
            raise ConfigError(f"device: CTranslate2 runs an export on {' or '.join(offered)} here, not on {device}.")
        try:
            self._translator = library.Translator(str(folder / FOLDER), offered[-1] if device == "auto" else device)
        except (RuntimeError, ValueError) as error:
            raise DataError(f"{folder / FOLDER} is missing or damaged: {error}") from error
        self._pad, self._tokenizer = task.text.pad, task.target.tokenizer

    def _sources(self, batch: Mapping[str, np.ndarray]) -> list[list[str]]:
        return [names(row[row != self._pad]) for row in batch["tokens"]]

    def write(self, batch: Mapping[str, np.ndarray], limits: Sequence[int], search: Search) -> list[list[Hypothesis]]:
        """Each row's hypotheses, of at most its limit of tokens."""
        if search.temperature:
            raise ConfigError("An export for CTranslate2 does not sample. Use the run, or an export as ONNX.")
        end = self._tokenizer.special.end
        results = self._translator.translate_batch(
            self._sources(batch),
            beam_size=search.beam,
            num_hypotheses=search.n_best,
            length_penalty=search.length_penalty,
            suppress_sequences=[names([token]) for token in banned_tokens(self._tokenizer, end) if token >= 0] or None,
            end_token=[end, *self._tokenizer.stop_tokens[1:]],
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

    def encode(self, batch: Any) -> Any:
        """CTranslate2 keeps a translator's encoding to itself."""
        raise ConfigError("vectors: this export has none. Ask the run that it came from.")
