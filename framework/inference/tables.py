"""Predictions as the columns of a table."""

import pickle
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from framework.io.spreadsheets import distinct_names, write_spreadsheet

Results = Iterator[tuple[list[str], dict[str, Any]]]  # The cells of each input, and its prediction.


def answer_of(prediction: dict[str, Any]) -> Any:
    """What stands for a prediction where there is room for one value."""
    if "vector" in prediction:
        return " ".join(f"{value:.6g}" for value in prediction["vector"])
    return prediction["prediction"]


def fields_of(prediction: dict[str, Any], everything: bool, probabilities: bool = False) -> dict[str, Any]:
    """The columns that a prediction adds to a table. A mapping, such as `probabilities`, gives one for each key."""
    if not everything:
        kept = [
            key for key in prediction if key in ("entities", "notices") or (key == "probabilities" and probabilities)
        ]
        prediction = {"prediction": answer_of(prediction)} | {key: prediction[key] for key in kept}
    fields: dict[str, Any] = {}
    for name, value in prediction.items():
        fields |= _columns(name, value)
    return fields | ({"notices": " ".join(fields["notices"])} if "notices" in fields else {})


def _columns(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        return {name: value}
    return {column: cell for key, inner in value.items() for column, cell in _columns(f"{name}.{key}", inner).items()}


def write_predictions(
    path: Path, header: list[str], results: Results, everything: bool, probabilities: bool = False
) -> None:
    """The rows wait in a file, since only the last may show that a column is needed."""
    keys: dict[str, None] = {}
    with tempfile.TemporaryFile() as spool:
        count = 0
        for row, prediction in results:
            added = fields_of(prediction, everything, probabilities)
            keys |= dict.fromkeys(added)
            pickle.dump((row, added), spool)
            count += 1
        spool.seek(0)
        names = header + distinct_names([*header, *(keys or ["prediction"])])[len(header) :]
        waiting = (pickle.load(spool) for _ in range(count))
        write_spreadsheet(path, names, ([*row, *map(added.get, keys)] for row, added in waiting))
