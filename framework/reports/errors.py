"""The rows that a model gets wrong, as a table."""

from pathlib import Path

from framework.inference.model import Model
from framework.inference.outcomes import mistakes, outcomes
from framework.io.spreadsheets import distinct_names, write_spreadsheet
from framework.tasks.reporting import Outcome


def write_errors(model: Model, split: str | None, path: Path) -> int:
    """Write them with the user's own columns, the worst first, and return how many there are.

    The model's reader must have `keeps_cells` set before it reads anything.
    """
    wrong = mistakes(outcomes(model, split))
    rows = [[*_own_cells(outcome), *_added_cells(outcome)] for outcome in wrong]
    header = [name for name, _ in rows[0]] if rows else ["prediction", "error", "origin"]
    write_spreadsheet(path, distinct_names(header), ([cell for _, cell in row] for row in rows))
    return len(rows)


def _own_cells(outcome: Outcome) -> list[tuple[str, object]]:
    return [*outcome.example.cells] or [("input", outcome.input), ("target", outcome.true)]


def _added_cells(outcome: Outcome) -> list[tuple[str, object]]:
    predicted = outcome.predicted
    sure = [("probability", outcome.confidence)] if isinstance(predicted, str) and outcome.confidence else []
    return [("prediction", predicted), *sure, ("error", outcome.error), ("origin", outcome.example.origin)]
