"""The contract of a task. Its data side is in `batches.py`, and the building of its model in `assembly.py`.

Shared code knows no task by name. It asks one what it can do, and every question has a plain default answer.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from framework.core.arrays import Arrays
from framework.core.errors import ConfigError, suggest
from framework.core.registry import Part, components, is_built_in
from framework.core.traces import AttentionMap
from framework.data import Example, Reader, TextReader
from framework.data.buckets import with_filler
from framework.data.record import RowRecord
from framework.data.store import Row
from framework.decoding import Search
from framework.tasks.assembly import Assembler
from framework.tasks.attention import collect_maps
from framework.tasks.backends import Backend, Network, TorchBackend
from framework.tasks.batches import open_reader
from framework.tasks.members import MemberInputs
from framework.tasks.questions import Question, place_of
from framework.tasks.reporting import Outcome, Prediction, Section, short
from framework.tasks.view import View

if TYPE_CHECKING:
    from torch import Tensor, nn

    from framework.models import SequenceModel
    from framework.nn import Batch

Tally = dict[str, Any]  # Sums, counters and lists: whatever `+` joins across batches and devices.
Metrics = dict[str, float]


class Loss(NamedTuple):
    """A summed loss, how many terms it has, the real tokens behind it, and state for the next batch."""

    total: Tensor
    terms: Tensor | int
    tokens: Tensor | int
    state: Any = None


def build_task(config: Mapping[str, Any], layers: bool = True, checked: bool = False) -> Task:
    """The task of a resolved config, before it has seen any data. Without `layers` it can build no model.

    A config that is known to be `checked` spares the import of pydantic, which is a fifth of an export's start-up.
    """
    part = Part.from_checked if checked else Part.from_config
    task, data = (part(key, config.get(key), key) for key in ("task", "data"))
    slots = task.component.slots(open_reader(task, data), task.options)
    slots = {key: slot for key, slot in slots.items() if layers or slot.kind == "tokenizer"}
    parts = {key: part(slot.kind, config.get(key), key) for key, slot in slots.items()}
    built: Task = task({"task": task, "data": data, **parts})
    return built


class Task(Assembler):
    """Turns examples into batches, and a model's outputs into a loss, metrics and predictions."""

    kind: ClassVar[str] = "task"
    needs: ClassVar[str] = "targets of its own"  # The targets in words, for messages.
    # Each metric, and whether higher is better. The first picks the best model unless `monitor` says otherwise.
    reports: dict[str, bool] = {"loss": False}  # noqa: RUF012  (A subclass may set it on the class or the instance.)
    usual_models: ClassVar[Mapping[str, str]] = {}  # By kind of input, the model of a run that names none.
    usual_steps: ClassVar[int] = 1500  # About how long it trains when no limit is set.
    from_layers: ClassVar[tuple[str, ...]] = ()  # Attributes that follow from its layers, and that an export stores.
    needs_tensors: ClassVar[bool] = True  # False if it scores and predicts in numpy, so an export needs no torch.
    libraries: ClassVar[tuple[str, ...]] = ()  # What else an export needs installed.
    calibrated: ClassVar[tuple[str, ...]] = ()  # Fields that are set after training, and change no prepared row.
    blendable: ClassVar[bool] = False  # Whether `auto` may average the outputs of several models.
    has_probabilities: ClassVar[bool] = False  # Whether a prediction has one for each label.
    is_teachable: ClassVar[bool] = False  # Whether it can learn from the predictions of `teacher=`.
    writes_lines: ClassVar[bool] = False  # Whether line breaks are part of a prediction.
    answers_in_rows: ClassVar[bool] = False  # Whether a prediction is a table of its own, which `lines` gives.
    view: ClassVar[type[View]] = View  # How the served page shows its answers, and what its metrics mean.
    error_unit: str | None = None  # What `error` measures, if the task judges single examples.
    search: Search | None = None  # The default, in a task that generates.
    members: Sequence[Task] = ()  # The tasks of a blend's further models.
    # Gives the record of its model's rows, if there is one. Predicting never asks.
    recall: Callable[[], RowRecord | None] = staticmethod(lambda: None)

    # Setting up

    @classmethod
    def replacement_for(cls, data: Part[Any]) -> str | None:
        """The task that does this one's job on such data, if that is another."""
        return None

    @classmethod
    def without_decoder(cls) -> str | None:
        """The task that does this one's job for a model that has no decoder, if that is another."""
        return None

    @classmethod
    def scoring(cls, settings: Mapping[str, Any], monitor: str) -> dict[str, Any]:
        """Those of a run's flat settings that decide what its monitored metric measures."""
        return {"task": settings["task"]}

    def join(self, members: Sequence[Task]) -> None:
        """Make the inputs of a blend's further models too."""
        self.members = members
        self.inputs += [MemberInputs(member, number) for number, member in enumerate(members, 1)]

    def on_data(self, changes: Mapping[str, Any]) -> Task:
        """This task with all that it has learned, and with other options for its reader."""
        config = {key: part.to_config() for key, part in self.parts.items()}
        task = build_task(config | {"data": config["data"] | dict(changes)}, layers="encoder" in config)
        task.adopt(self.state())
        task.join(self.members)
        task.recall = self.recall
        vars(task).update(self.layer_facts())
        return task

    def layer_facts(self) -> dict[str, Any]:
        """The values of `from_layers`."""
        return {name: getattr(self, name) for name in self.from_layers}

    @property
    def main_metric(self) -> str:
        """The score that is given with its interval."""
        return next(iter(self.reports))

    def monitored(self, name: str | None) -> tuple[str, bool]:
        """The validation metric that picks the best model, and whether higher is better."""
        metric = (name or next(iter(self.reports))).removeprefix("val/")
        if metric not in self.reports:
            task = self.parts["task"].name
            raise ConfigError(f'monitor: task "{task}" reports no "{metric}". {suggest(metric, self.reports)}')
        return f"val/{metric}", self.reports[metric]

    def monitored_on_data(self, name: str | None) -> tuple[str, bool]:
        """The same for a run that is about to be made, where the training data may have a say."""
        return self.monitored(name)

    # The objective, in torch

    def loss(self, model: SequenceModel, batch: Batch, state: Any = None) -> Loss:
        """The training loss. `state` is what the epoch's previous batch returned."""
        raise NotImplementedError

    def forward(self, model: SequenceModel, batch: Batch) -> Batch:
        """All that scoring and predicting need of a model that does not generate. It becomes an export's graph."""
        return {"logits": model(batch)}

    def fold_into_forward(self) -> None:
        """Before an export, move into `forward` what a program that calls the graph should not have to apply."""

    def token_loss(self, model: SequenceModel, batch: Batch) -> Tensor:
        """What scoring needs of a model that generates: the summed loss, without smoothing."""
        return self.loss(model, batch).total

    def taught(self, example: Example, prediction: Prediction) -> Example:
        """An example as a student learns it, in a task that `is_teachable`. An unlabelled one has no target."""
        raise NotImplementedError

    def output_meaning(self) -> str:
        """Equal for tasks whose output layers mean the same, so that `init=` may keep one."""
        return self.parts["task"].name

    # Scoring and predicting, on any back end

    def backend(self, model: Network) -> Backend:
        """What runs a model."""
        return model if isinstance(model, Backend) else TorchBackend(self, model)

    def batch_for(self, model: Network, rows: Sequence[Row]) -> Batch:
        """Rows as the model takes them."""
        backend, batch = self.backend(model), self.stack(rows)
        return backend.place(self.in_few_shapes(batch, filler=False) if backend.needs_few_shapes else batch)

    def in_few_shapes(self, batch: Arrays, filler: bool = True) -> Arrays:
        """A batch for a device other than the CPU, with the same loss, tally and predictions.

        Under a budget of tokens the number of rows varies too, and `filler` rows round it up. A plug-in's task may
        know of neither, so only what cannot show in its outputs is padded.
        """
        if not is_built_in(type(self)):
            return self.bucketed(batch) if self.predicts == "sequence" else batch
        if filler and isinstance(self.reader, TextReader) and self.reader.batch_tokens:
            batch = with_filler(batch, self.flat)
        return self.bucketed(batch)

    def outputs(self, model: Network, batch: Batch) -> Arrays:
        """`forward` as arrays."""
        return self.backend(model).outputs(batch)

    def tally(self, model: Network, batch: Batch, quick: bool) -> Tally:
        """One batch's share of the metrics. `quick` allows a cheaper search, between epochs."""
        raise NotImplementedError

    def metrics(self, tally: Tally) -> Metrics:
        """The numbers in `reports`, from the joined tallies."""
        raise NotImplementedError

    def calibrate(self, tally: Tally) -> bool:
        """Choose what is left open after training, such as thresholds, from the validation tally of the best model.

        What it puts in `fields` is saved with the model. True means that the metrics must be measured again.
        """
        return False

    def details(self, model: Network, tally: Tally) -> dict[str, Any]:
        """Whatever else is worth showing: `confusion` and `labels`, `samples`, or a `signature`."""
        return {}

    def predict(
        self, model: Network, examples: Sequence[Example], search: Any, numbers: Sequence[int]
    ) -> list[Prediction]:
        """One prediction for each example. `numbers` are their places in the whole input."""
        raise NotImplementedError

    @property
    def is_bare(self) -> bool:
        """Whether the model is an encoder with no head, which gives only vectors."""
        return False

    def bare_answer(self) -> Prediction:
        """What such a model predicts for any input."""
        raise NotImplementedError

    def notices(self, example: Example) -> list[str]:
        """What the model cannot use of an input."""
        found = [text for field in self.inputs for text in field.notices(example)]
        pieces = [piece for piece, _ in self.windows(example)] if self.reads_all else [example]
        return found + list(dict.fromkeys(filter(None, map(self.inputs[0].left_out, pieces))))

    def qualified(self, example: Example, prediction: Prediction) -> Prediction:
        """A prediction as users get it: with its `notices`, and with no answer about an input that is empty."""
        if self.predicts == "sequence" and all(field.is_empty(example) for field in self.inputs):
            return self.no_answer(prediction) | {"notices": ["The input is empty, so there is no prediction."]}
        return prediction | {"notices": notices} if (notices := self.notices(example)) else prediction

    def confidence(self, prediction: Prediction) -> float:
        """How likely a prediction is to be right, in a task that `has_probabilities`."""
        return float(max(prediction["probabilities"].values()))

    def no_answer(self, prediction: Prediction) -> Prediction:
        """What stands in place of a prediction for an empty input."""
        return prediction | {"prediction": None}

    def lines(self, prediction: Prediction) -> list[Prediction]:
        """A prediction as the lines of `predict --json`."""
        return [prediction]

    def plot(self, examples: Sequence[Example], lines: Sequence[Prediction]) -> Any:
        """The figure of `predict --plot`, in a task that `answers_in_rows`."""
        raise NotImplementedError

    def checked_outputs(self, batch: Arrays, outputs: Arrays) -> Arrays:
        """Those values of `forward` that mean something, and that an export must therefore get right."""
        return outputs

    def source_of(self, batch: Batch) -> Any:
        """In a task that generates, what a back end starts from, for a sample batch."""
        return batch

    # Judging

    def cases(self, example: Example) -> Iterable[Example]:
        """An example of a split as the inputs that `predict` takes, each with its target."""
        return [example]

    def error(self, example: Example, prediction: Prediction) -> float:
        """How wrong a prediction is, in the task's `error_unit`; 0 if it is right."""
        raise NotImplementedError

    def answers(self, example: Example, prediction: Prediction) -> tuple[Any, Any]:
        """The target and the prediction in one form: a text, a number or a list."""
        return list(example.target) if isinstance(example.target, tuple) else example.target, prediction["prediction"]

    def labels_of(self, example: Example) -> Sequence[str]:
        """The labels of an example, for `inspect` to count."""
        return ()

    def label_concerns(self, counts: Mapping[str, int], words: int) -> list[str]:
        """What looks wrong about the training split's labels. It has so many different `words`, if it has any."""
        return []

    @classmethod
    def baselines(cls, reader: Reader) -> dict[str, Metrics]:
        """Cheap models' `val/` and `test/` metrics. By default those of the built-in task with the same targets."""
        tasks: Iterable[type[Task]] = components("task").values()
        alike = (task for task in tasks if is_built_in(task) and task.targets == cls.targets)
        return next((task.baselines(reader) for task in alike if "baselines" in vars(task)), {})

    @classmethod
    def baselines_in(cls, metrics: Metrics) -> dict[str, Metrics]:
        """Any baselines that were scored along with a run, from its metrics."""
        return {}

    def report(self, page: Section, outcomes: Sequence[Outcome]) -> None:
        """Add figures on the predictions for a split to a run's page."""

    def mistake(self, outcome: Outcome) -> dict[str, object]:
        """A row of the table of the worst mistakes."""
        answers = {"input": outcome.shown, "true": short(outcome.true), "predicted": short(outcome.predicted)}
        return answers | {str(self.error_unit): f"{outcome.error:.3g}", "where": outcome.place}

    # Looking inside a torch model

    def inspected(self, example: Example) -> Arrays:
        """The batch of one row that the model reads when it is looked into."""
        return self.stack([self.encode_inputs(example)])

    def inspected_windows(self, example: Example) -> list[tuple[Arrays, float]]:
        """The same for each piece that a prediction reads, with its share."""
        windows = self.windows(example) if self.reads_all else [(example, 1.0)]
        return [(self.inspected(window), share) for window, share in windows]

    def question(self, model: nn.Module, example: Example, prediction: Prediction, target: str | None) -> Question:
        """What `explain` explains. By default that is one of the model's outputs, which `target` counts from 1."""
        if self.predicts != "sequence":
            name = self.parts["task"].name
            raise ConfigError(f'Task "{name}" has no single prediction to explain. Fine-tune it first.')
        batches = self.inspected_windows(example)
        count = model(self.backend(model).place(batches[0][0]))[0].numel()
        index = place_of(target or "1", count, "model's output")
        name = f"the model's output {index + 1}" if count > 1 else "the model's output"
        return Question(name, batches, lambda outputs: outputs.flatten(1)[:, index])

    def attend(self, model: SequenceModel, batch: Batch) -> list[AttentionMap]:
        """The weights of every attention module, for a batch of one."""
        return collect_maps(model, batch, self.input_labels(batch))

    def input_labels(self, batch: Mapping[str, Any]) -> list[str]:
        """A name for each position of the first row; none where numbers will do."""
        return self.inputs[0].position_names(dict(batch))
