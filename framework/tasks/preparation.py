"""Preparing a task's data once, and finding it again by its content and options."""

import hashlib
import inspect
import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from framework.core.errors import DataError
from framework.core.messages import collected_notices, notice, say
from framework.core.options import Effect, options_with
from framework.data.example import Example, Stream
from framework.data.leaks import column_concerns
from framework.data.reader import SPLITS
from framework.data.record import ROWS, RowRecord, cut_of
from framework.data.store import Row, write_split
from framework.io.digests import digest
from framework.io.storage import cache_folder, cached_folder, read_json, write_json
from framework.tasks.scoring import ScoredSplit, mark_seen
from framework.tasks.survey import SplitSurvey, concerns
from framework.tasks.task import Task


@dataclass(frozen=True)
class Prepared:
    """The splits as arrays, and what was noted of each on the way."""

    splits: dict[str, ScoredSplit]
    surveys: dict[str, dict[str, Any]]
    notices: list[str] = field(default_factory=list)  # Of guesses, skipped rows and the like.

    @property
    def warnings(self) -> list[str]:
        """All that was said about the data, for a run's record."""
        return [*concerns(self.surveys), *self.notices]


def prepare(task: Task) -> Prepared:
    """Fit the task's fields and encode all splits, or take both from the cache."""
    reader = task.reader

    def fill(folder: Path) -> None:
        say("Preparing the data")
        with collected_notices() as notices:
            task.fit(partial(reader.read_split, "train"))
            splits = {name: examples for name in SPLITS if (examples := reader.split(name))}
            surveys = encode_splits(task, splits, folder)
            reader.notice_unmatched_labels()
            leaks = column_concerns(reader.undivided, reader.target_kind, reader.input_columns, reader.features)
            surveys["train"]["concerns"] = [*surveys["train"].get("concerns", ()), *leaks]
            (rows := RowRecord.of(reader)).save(folder / ROWS)
            for name in splits.keys() - {"train"}:
                mark_seen(task, rows, splits[name], folder / name)
        write_json(folder / "prepared.json", {"fields": task.state(), "surveys": surveys, "notices": [*notices]})

    folder = cached_folder(cache_folder() / "prepared" / _key(task), fill)
    record = read_json(folder / "prepared.json")
    for name, state in (record["fields"] | {n: task.adopted[n] for n in task.calibrated if n in task.adopted}).items():
        task.fields[name].restore(state)
    rows = replace(RowRecord.load(folder / ROWS), cut=cut_of(reader))  # The cache knows files by content alone.
    task.recall = lambda: rows
    notices = record["notices"] + _single_step(task)
    for text in notices:
        notice(text)
    return Prepared({name: ScoredSplit(folder / name) for name in record["surveys"]}, record["surveys"], notices)


def _single_step(task: Task) -> list[str]:
    """A warning if an encoder of sequences is given a row of columns."""
    if task.inputs[0].is_sequence or "encoder" not in task.parts:
        return []
    from framework.nn.encoders import FeedForwardEncoder

    if issubclass(task.parts["encoder"].component, FeedForwardEncoder):
        return []
    return [
        f'The encoder "{task.parts["encoder"].name}" sees each row of columns as a single step, and no other row. '
        "For rows that follow each other in time, use data=series; for separate rows, model=features."
    ]


def encode_splits(
    task: Task, splits: Mapping[str, Stream], folder: Path, to_score: bool = False
) -> dict[str, dict[str, Any]]:
    """Write splits into a folder, and return their surveys.

    The training split is encoded for training, unless it is wanted `to_score` like the others.
    """
    surveys: dict[str, SplitSurvey] = {}
    for name, examples in splits.items():
        survey = surveys[name] = SplitSurvey(task, scored=to_score or name != "train")
        write_split(folder / name, (row for example in examples() for row in _encoded(example, name, surveys)))
        if not survey.lengths:
            reason = _doubts(surveys) or "There is too little data. Add some, or set data.val."
            raise DataError(f"The {name} split is empty. {reason}")
    return {name: survey.summary(surveys.get("train")) for name, survey in surveys.items()}


def _encoded(example: Example, name: str, surveys: dict[str, SplitSurvey]) -> list[Row]:
    try:
        return surveys[name].encode(example)
    except DataError as error:  # A label that training never had may come from choosing the wrong column.
        if name == "train" or not (doubts := _doubts(surveys)):
            raise
        raise DataError(f"{error} {doubts}") from None


def _doubts(surveys: dict[str, SplitSurvey]) -> str:
    train = surveys.get("train")
    return " ".join(train.summary(train)["concerns"]) if train and train.labels else ""


def _key(task: Task) -> str:
    reader, parts = task.reader, task.parts
    tokenizer: Mapping[str, Any] = parts["tokenizer"].to_config() if "tokenizer" in parts else {}
    stop_words = Path(str(tokenizer.get("stop_words"))[:4000]).expanduser()
    classes: list[type] = [parts[key].component for key in ("task", "data", "tokenizer") if key in parts]
    later = options_with(type(task), Effect.TRAINING)
    facts = [
        source_digest(*classes),
        sys.version_info[:2],
        parts["data"].name,
        reader.digests,
        [Path(source or "").name for source in reader.sources.values()],  # The extension says how a file is read.
        reader.settings(),
        reader.inheritance,
        reader.trains_on_val,
        reader.teaching and reader.teaching.digests,
        {key: value for key, value in parts["task"].to_config().items() if key not in later},
        tokenizer,
        digest(stop_words) if isinstance(tokenizer.get("stop_words"), str) and stop_words.is_file() else None,
        {name: None if name in task.calibrated else state for name, state in task.adopted.items()},
    ]
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:32]


def source_digest(*classes: type) -> str:
    """A hash of the code that prepares data, so that neither an upgrade nor an edited plug-in finds stale data."""
    return _source_digest(classes)


@cache
def _source_digest(classes: tuple[type, ...]) -> str:
    package = Path(__file__).parent.parent
    files = [file for layer in ("core", "io", "text", "data", "tasks") for file in (package / layer).rglob("*.py")]
    sources = [file.read_bytes() for file in sorted(files)]
    for component in classes:
        try:
            sources.append(Path(inspect.getfile(component)).read_bytes())
        except (OSError, TypeError):  # Defined in a notebook: good for this definition only.
            sources.append(str(id(component)).encode())
    return hashlib.sha256(b"".join(sources)).hexdigest()
