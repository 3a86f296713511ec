"""What a model answers for each example of a split, and how wrong that is."""

from collections.abc import Iterator
from itertools import islice

from framework.core.errors import ConfigError
from framework.inference.model import Model
from framework.inference.scores import examples_to_score, split_to_score
from framework.tasks.backends import evaluating
from framework.tasks.reporting import Outcome, Prediction

_AT_ONCE = 1024


def outcomes(model: Model, split: str | None = None) -> Iterator[Outcome]:
    """In the order of the data. The default split is that of `evaluate`."""
    task = model.task
    if task.error_unit is None:
        raise ConfigError(f'Task "{task.parts["task"].name}" has no examples that are right or wrong one by one.')
    examples = examples_to_score(task, split_to_score(task.reader, split))()
    cases = (case for example in examples for case in task.cases(example))
    while chunk := list(islice(cases, _AT_ONCE)):
        found: dict[int, Prediction] = {}
        for rows in model.batches(chunk):
            with evaluating(model.module):  # As in the metrics, even an empty input gets the model's guess.
                predictions = task.predict(model.module, [chunk[row] for row in rows], task.search, rows)
            found.update(zip(rows, predictions, strict=True))
        for row, case in enumerate(chunk):
            yield Outcome(case, found[row], task.error(case, found[row]), *task.answers(case, found[row]))


def mistakes(found: Iterator[Outcome] | list[Outcome]) -> list[Outcome]:
    """The wrong ones, from the largest error down, and among equal errors from the most confident."""
    return sorted((outcome for outcome in found if outcome.error), key=lambda o: (-o.error, -o.confidence))
