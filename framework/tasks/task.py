"""The contract of a task. Its data side is in `batches.py`, and the building of its model in `assembly.py`.

An export runs the built-in tasks too. So they import torch only where they build or train a model, and work on its
outputs in numpy.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from framework.core.arrays import as_array
from framework.core.errors import ConfigError, suggest
from framework.core.registry import Part
from framework.data import Example
from framework.data.store import Row
from framework.decoding import Search
from framework.tasks.assembly import Assembler
from framework.tasks.batches import open_reader
from framework.tasks.members import MemberInputs

if TYPE_CHECKING:
    from torch import Tensor

    from framework.nn import Batch
    from framework.tasks.attention_maps import AttentionMap

Tally = dict[str, Any]  # Sums, counters and lists: whatever `+` joins across batches and devices.
Prediction = dict[str, Any]


class Loss(NamedTuple):
    """A summed loss, how many terms it has, the real tokens behind it, and state for the next batch."""

    total: Tensor
    terms: Tensor | int
    tokens: Tensor | int
    state: Any = None


def build_task(config: Mapping[str, Any], exported: bool = False, checked: bool = False) -> Task:
    """The task of a resolved config, before it has seen any data. That of an export has no layers among its parts.

    A config that is known to be `checked` spares the import of pydantic, which is a fifth of an export's start-up.
    """
    part = Part.from_checked if checked else Part.from_config
    task, data = (part(key, config.get(key), key) for key in ("task", "data"))
    slots = task.component.slots(open_reader(task, data), task.options)
    slots = {key: slot for key, slot in slots.items() if slot.kind == "tokenizer" or not exported}
    parts = {key: part(slot.kind, config.get(key), key) for key, slot in slots.items()}
    built: Task = task({"task": task, "data": data, **parts})
    built.exported = exported
    return built


class Task(Assembler):
    """Turns examples into batches, and a model's outputs into a loss, metrics and predictions."""

    kind: ClassVar[str] = "task"
    needs: ClassVar[str] = "targets of its own"  # The targets in words, for messages.
    # Each metric, and whether higher is better. The first picks the best model unless `monitor` says otherwise.
    reports: dict[str, bool] = {"loss": False}  # noqa: RUF012  (A subclass may set it on the class or the instance.)
    usual_steps: ClassVar[int] = 1500  # About how long it trains when no limit is set.
    from_layers: ClassVar[tuple[str, ...]] = ()  # Attributes that follow from its layers, and that an export stores.
    error_unit: str | None = None  # What `error` measures, if the task judges single examples.
    search: Search | None = None  # The default, in a task that generates.

    @classmethod
    def replacement_for(cls, data: Part[Any]) -> str | None:
        """The task that does this one's job on such data, if that is another."""
        return None

    @property
    def members(self) -> list[Task]:
        """The tasks of an ensemble's further members."""
        return [field.task for field in self.inputs if isinstance(field, MemberInputs)]

    def join(self, members: Sequence[Task]) -> None:
        """Make the inputs of further members of an ensemble too."""
        self.inputs += [MemberInputs(member, number) for number, member in enumerate(members, 1)]

    def on_data(self, changes: Mapping[str, Any]) -> Task:
        """This task with all that it has learned, and with other options for its reader."""
        config = {key: part.to_config() for key, part in self.parts.items()}
        task = build_task(config | {"data": config["data"] | dict(changes)}, self.exported)
        task.adopt(self.state())
        task.join(self.members)
        vars(task).update({name: getattr(self, name) for name in self.from_layers})
        return task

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

    def loss(self, model: Any, batch: Batch, state: Any = None) -> Loss:
        """The training loss. `state` is what the epoch's previous batch returned."""
        raise NotImplementedError

    def forward(self, model: Any, batch: Batch) -> Batch:
        """All that scoring and predicting need of a model that does not generate. It becomes an export's graph."""
        return {"logits": model(batch)}

    def outputs(self, model: Any, batch: Batch) -> dict[str, np.ndarray]:
        """`forward` as arrays, from a torch module or from an export."""
        found = model(batch) if self.exported else self.forward(model, batch)
        return {name: as_array(values) for name, values in found.items()}

    def tally(self, model: Any, batch: Batch, quick: bool) -> Tally:
        """One batch's share of the metrics. `quick` allows a cheaper search, between epochs."""
        raise NotImplementedError

    def metrics(self, tally: Tally) -> dict[str, float]:
        """The numbers in `reports`, from the joined tallies."""
        raise NotImplementedError

    def calibrate(self, tally: Tally) -> bool:
        """Choose what is left open after training, such as thresholds, from the validation tally of the best model.

        What it puts in `fields` is saved with the model. True means that the metrics must be measured again.
        """
        return False

    def details(self, model: Any, tally: Tally) -> dict[str, Any]:
        """Whatever else is worth showing: `confusion` and `labels`, `samples`, or a `signature`."""
        return {}

    def predict(self, model: Any, examples: Sequence[Example], search: Any, numbers: Sequence[int]) -> list[Prediction]:
        """One prediction for each example. `numbers` are their places in the whole input."""
        raise NotImplementedError

    def cases(self, example: Example) -> Iterable[Example]:
        """An example of a split as the inputs that `predict` takes, each with its target."""
        return [example]

    def error(self, example: Example, prediction: Prediction) -> float:
        """How wrong a prediction is, in the task's `error_unit`; 0 if it is right."""
        raise NotImplementedError

    def attention_inputs(self, example: Example) -> Row:
        """What the model reads when its attention is to be shown."""
        return self.encode_inputs(example)

    def attend(self, model: Any, batch: Batch) -> list[AttentionMap]:
        """The weights of every attention module, for a batch of one."""
        from framework.tasks.attention_maps import collect_maps

        return collect_maps(model, batch, self.input_labels(batch))

    def input_labels(self, batch: Batch) -> list[str]:
        """A name for each position of the first row; none where numbers will do."""
        if "tokens" in batch:
            return [self.text.tokenizer.tokens[i] for i in batch["tokens"][0].tolist() if i != self.text.pad]
        return ["row"] if self.reader.gives == "columns" else []
