"""`teacher=`: a student learns from another model's predictions (Hinton et al., 2015)."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from framework.core.errors import ConfigError, DataError
from framework.core.messages import counted, notice, say
from framework.data import Example, Stream
from framework.data.example import fingerprint
from framework.data.fields.source import Reading, open_source
from framework.data.record import RowRecord
from framework.inference.model import Model
from framework.io.digests import digest
from framework.io.storage import cache_folder, cached_folder, read_json, write_json
from framework.store.saved_model import SavedModel
from framework.tasks import Task
from framework.tasks.backends import evaluating
from framework.tasks.preparation import source_digest
from framework.tasks.reporting import Prediction
from framework.training.transfer import inherit_rows


def check_teacher(name: str | None, student: Task) -> None:
    """Refuse a teacher that has another job, before any data is read."""
    reader = student.reader
    if not name:
        if reader.unlabelled:
            raise ConfigError("data.unlabelled: nothing labels these rows. Name a model that does with teacher=RUN.")
        return
    if not student.is_teachable:
        raise ConfigError("teacher: only a model of one label, several labels or a number can learn from a teacher.")
    theirs = SavedModel.open(name).task()
    if theirs.is_bare or theirs.targets != student.targets:
        found = "has no head" if theirs.is_bare else f"learned from {theirs.needs}"
        raise ConfigError(f"teacher: that model {found}, and this one needs {student.needs}.")
    if (theirs.reader.gives, theirs.reader.feature_columns) != (reader.gives, reader.feature_columns):
        read = [", ".join([own.gives, *own.features]) for own in (theirs.reader, reader)]
        raise ConfigError(f"teacher: that model reads {read[0]}, but the data has {read[1]}.")


def engage_teacher(name: str | None, student: Task) -> None:
    """From now on the student's training split has the teacher's answers. What that has seen, the student has."""
    if name:
        teacher = SavedModel.open(name)
        inherit_rows(teacher, student, "teacher")
        student.reader.teaching = Teacher(teacher, student)


class Teacher:
    """Its predictions are made when they are first read, and cached."""

    def __init__(self, saved: SavedModel, student: Task) -> None:
        self.saved, self.student, self.reader = saved, student, student.reader
        self._examples: list[Example] | None = None

    @cached_property
    def digests(self) -> list[str]:
        """Of the teacher, and of the unlabelled inputs."""
        files = [self.saved.folder, *([self.reader.locate(self.reader.unlabelled)] if self.reader.unlabelled else [])]
        return [*map(digest, files), source_digest(*(part.component for part in self.saved.task().parts.values()))]

    def taught(self, labelled: Stream) -> Stream:
        """The labelled examples, and then the others."""

        def examples() -> Iterator[Example]:
            if self._examples is None:
                self._examples = [*self._answered(list(labelled())), *self._answered(self._unlabelled())]
            return iter(self._examples)

        return examples

    def _unlabelled(self) -> list[Example]:
        """Any that repeat a labelled row are left out. The teacher may know the label of one that is held out."""
        if not self.reader.unlabelled:
            return []
        converter = self.student.converter
        try:
            with open_source((), self.reader.unlabelled, Reading()) as source:
                found = [converter.example(item) for item, _ in converter.from_command(source).items]
        except DataError as error:
            raise DataError(f"data.unlabelled: {str(error).removeprefix('--input: ')}") from None
        found = [example for example in found if not all(field.is_empty(example) for field in self.student.inputs)]
        record, reader = RowRecord(0, self.reader.ids), self.reader
        known = [record.keys(reader, rows) for rows in (reader.undivided, reader.split("val"), reader.split("test"))]
        repeats = np.isin(record.keys(reader, found.__iter__), np.concatenate(known))
        if repeats.any():
            notice(f"data.unlabelled: left out {counted(int(repeats.sum()), 'row')} that the labelled data has too.")
        return [example for example, repeat in zip(found, repeats, strict=True) if not repeat]

    def _answered(self, examples: Sequence[Example]) -> list[Example]:
        def fill(folder: Path) -> None:
            say(f"The teacher reads {counted(len(examples), 'input')}")
            model, found = Model(self.saved), dict[int, Prediction]()
            for rows in model.batches(examples):
                with evaluating(model.module):
                    answers = model.task.predict(model.module, [examples[row] for row in rows], None, rows)
                found.update(zip(rows, answers, strict=True))
            write_json(folder / "predictions.json", [found[row] for row in range(len(examples))])

        if not examples:
            return []
        facts = [self.digests, [(fingerprint(example), example.texts) for example in examples]]
        folder = cache_folder() / "taught" / hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]
        predictions = read_json(cached_folder(folder, fill) / "predictions.json")
        return [self.student.taught(*pair) for pair in zip(examples, predictions, strict=True)]
