"""What a model answers for each example of a split, and how wrong that is."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from framework.core.errors import ConfigError
from framework.data import Example
from framework.inference.predictor import Predictor
from framework.inference.scores import split_to_score
from framework.tasks.task import Prediction

_AT_ONCE = 1024


class Outcome(NamedTuple):
    """One example, with the model's prediction."""

    example: Example
    prediction: Prediction
    error: float

    @property
    def confidence(self) -> float:
        """The highest probability, if there are any."""
        return float(max(self.prediction.get("probabilities", {}).values(), default=0.0))

    @property
    def input(self) -> str:
        """What the model read, as one text. It is empty for an image or a series."""
        example = self.example
        cells = [*(example.texts or example.words), *map("{:g}".format, example.numbers), *example.categories]
        return " | ".join(cell or "" for cell in cells)

    @property
    def answers(self) -> tuple[Any, Any]:
        """The target and the prediction in one form: a text, a number or a list."""
        target, prediction = self.example.target, self.prediction
        if "steps" in prediction:
            return target.tolist(), [list(step["prediction"].values()) for step in prediction["steps"]]
        if "tags" in prediction:
            return " ".join(target), prediction["prediction"]
        return list(target) if isinstance(target, tuple) else target, prediction["prediction"]


def outcomes(model: Predictor, split: str | None = None) -> Iterator[Outcome]:
    """In the order of the data. The default split is that of `evaluate`."""
    task = model.task
    if task.error_unit is None:
        raise ConfigError(f'Task "{task.parts["task"].name}" has no examples that are right or wrong one by one.')
    examples = task.reader.split(split_to_score(task.reader, split))
    cases = (case for example in examples() for case in task.cases(example))
    while batch := list(islice(cases, _AT_ONCE)):
        for case, answer in zip(batch, model.answer(batch, range(len(batch)), task.search), strict=True):
            prediction = {"steps": answer} if task.targets == "future" else answer[0]
            yield Outcome(case, prediction, task.error(case, prediction))


def mistakes(found: Iterator[Outcome] | list[Outcome]) -> list[Outcome]:
    """The wrong ones, from the largest error down, and among equal errors from the most confident."""
    return sorted((outcome for outcome in found if outcome.error), key=lambda o: (-o.error, -o.confidence))
