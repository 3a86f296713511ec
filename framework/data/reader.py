"""The contract of a reader, and the options that all have."""

import copy
import hashlib
import json
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, fields
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Protocol, cast

import numpy as np
from annotated_types import Ge

from framework.core.errors import DataError, OptionError, suggest
from framework.core.inputs import DataKind
from framework.core.messages import collected_notices, notice
from framework.core.options import Count, Effect, Rate, Share, options_with
from framework.core.version import VERSION
from framework.data import holdout
from framework.data.example import Example, Stream, Targets, fingerprint, label_key
from framework.data.folds import assign_folds
from framework.data.leaks import id_columns, row_key
from framework.data.replay import Replay
from framework.data.targets import TargetKind, kind_of
from framework.io.digests import digest
from framework.io.locating import locate
from framework.io.storage import cache_folder, cached_folder, read_json, write_json
from framework.io.tables import Table

SPLITS = ("train", "val", "test")
_USUAL_BATCH, _SMALLEST_BATCH = 32, 8
Location = Annotated[str | None, Effect.LOCATION]


class Teaching(Protocol):
    """What adds a teacher's answers to the training split."""

    @property
    def digests(self) -> list[str]:
        """Of all that the answers depend on, besides the reader's own files."""

    def taught(self, labelled: Stream) -> Stream:
        """These examples and any unlabelled ones, each with its answer."""


@dataclass(eq=False)
class Reader:
    """Turns files into examples. The task passes the kind of target that it wants.

    Options:
        train: The training data.
        val: The validation data; with none, a share of `train` is held out.
        test: The test data, scored once at the end.
        unlabelled: More inputs for `teacher=` to label, in any form that `predict --input` reads.
        val_share: The share of `train` to hold out when there is no `val`. Every seed gets the same rows. Null
            is a tenth, and up to a quarter of a file with fewer than 500 rows.
        test_share: The same for a missing `test`.
        folds: Cross-validate: cut `train` into this many folds, and train once with each as the test split.
        fold: The one fold to test on, from 1; with null, `seqlab train` runs them all.
        group_repeats: Hold out together the rows that differ only in case, spacing, punctuation or an id; with
            `exact`, only those that are equal. Null becomes true for a new run, and is false in a stored one.
        limit: Train on a fixed sample of this many rows.
        label_map: New names for labels, such as `{0: bad, 1: good}`.
        only_labels: Keep only the rows with these labels, as `label_map` names them, in every split.
        batch_size: Examples in a batch, on each device. Null is 32, and down to 8 for training on under 1,024 rows
            with no `trainer.max_steps`.
        folder: A named set's folder. Files that are missing there are sought in its archives, or downloaded.
        download: A named set's files: each a `url`, with a `hash` where one is published.
    """

    kind: ClassVar[str] = "data"
    offers: ClassVar[tuple[Targets, ...]] = ("label",)
    generated: ClassVar[bool] = False  # Whether `generate` stands in for a missing `train`.
    usual_model: ClassVar[str | None] = None  # For data that the task's usual model cannot learn.
    slow_to_read: ClassVar[bool] = False  # Whether a copy of the training examples pays for itself.
    keeps_cells = False  # Whether each example from a table gets its `cells`.
    trains_on_val = False  # Whether the training split includes the validation split, as in a refit.
    teaching = cast(Teaching | None, None)  # Set by `teacher=`. It is no option, and so has no annotation.
    _regrouped = ""  # A hash of the held-out rows, if they are not a plain sample.
    seen_before = np.zeros(0, np.int64)  # The hashes of the rows that the model of `init=` has seen.

    targets: Targets = "label"
    _: KW_ONLY
    train: Location = None
    val: Location = None
    test: Location = None
    unlabelled: Location = None
    val_share: Share | None = None
    test_share: Rate = 0.0
    folds: Annotated[int, Ge(2)] | None = None
    fold: Annotated[Count | None, Effect.INCIDENTAL] = None
    group_repeats: Annotated[bool | Literal["exact"] | None, Effect.INCIDENTAL] = None
    limit: Annotated[Count | None, Effect.VIEW] = None
    label_map: dict[str, str] | None = None
    only_labels: list[str] | None = None
    batch_size: Annotated[Count | None, Effect.TRAINING] = None
    folder: Location = None
    download: Annotated[list[dict[str, str]] | None, Effect.LOCATION] = None

    @property
    def gives(self) -> DataKind:
        """The kind of input."""
        raise NotImplementedError

    @property
    def sources(self) -> dict[str, str | None]:
        """The values of `train`, `val` and `test`."""
        return {"train": self.train, "val": self.val, "test": self.test}

    @property
    def input_columns(self) -> list[str]:
        """The columns that a model reads, if the data is a table."""
        return []

    @property
    def target_columns(self) -> list[str]:
        """The columns that the task predicts."""
        return []

    @property
    def feature_columns(self) -> tuple[list[str], ...]:
        """The input columns that are numeric, and those that are categorical."""
        return [], []

    @property
    def features(self) -> list[str]:
        """Both kinds, in the order of an example's values."""
        return [name for names in self.feature_columns[:2] for name in names]

    @property
    def target_kind(self) -> TargetKind:
        """What its targets mean for holding rows out."""
        return kind_of(self.targets)

    @property
    def has_test(self) -> bool:
        """Whether there is a test split."""
        return bool(self.test or self.test_share or self.folds)

    @property
    def has_groups(self) -> bool:
        """Whether its examples have a `group`."""
        return False

    def read(self, *paths: Path) -> Iterator[Example]:
        """The examples of one split, from the files that `files` found."""
        raise NotImplementedError

    def inputs(self, table: Table) -> Iterator[tuple[int, list[str], Example]]:
        """For a reader with `input_columns`: each row's line, its cells and its inputs."""
        raise NotImplementedError

    def generate(self) -> Iterator[Example]:
        """The examples of a set that needs no files."""
        raise NotImplementedError

    def files(self, name: str) -> list[Path]:
        """The files or folders that the value of `train`, `val` or `test` stands for."""
        return [self.locate(name)]

    def locate(self, name: str) -> Path:
        """Find a file, which may be gzipped or, for a named set, still packed or not yet downloaded."""
        return locate(name, self.folder, self.download or [])

    def check(self) -> None:
        """Refuse settings that cannot work for training, without reading anything."""
        if self.train is None and not self.generated:
            raise OptionError("train", "name the training data, as in data.train=FILE.")
        if (0 if self.val else self.val_share or holdout.USUAL_SHARE) + (0 if self.test else self.test_share) >= 1:
            raise OptionError("val_share", "with data.test_share it leaves nothing to train on.")
        if self.only_labels and not self.target_kind.has_classes:
            raise OptionError("only_labels", "this task has no label for each example.")
        if self.fold and self.fold > (self.folds or 0):
            raise OptionError("fold", f"there are only {self.folds}." if self.folds else "it needs data.folds.")

    @classmethod
    def complete_options(cls, options: dict[str, Any]) -> dict[str, Any]:
        """The options of a new run. A stored config does not pass through here, and so keeps its split."""
        if options.get("folds") and (options.get("test") or options.get("test_share")):
            notice("With data.folds each fold is a test split, so data.test and data.test_share are left out.")
            options = options | {"test": None, "test_share": 0.0}
        return options | {"group_repeats": True} if options.get("group_repeats", False) is None else options

    def unused_options(self) -> dict[str, str]:
        """The options that have no effect for this task or beside the others, each with the reason."""
        unused = {f"{name}_share": f"data.{name} is given" for name in ("val", "test") if self.sources[name]}
        if self.val and not self.folds and (self.test or not self.test_share):
            unused |= dict.fromkeys(("group_repeats", "group"), "no rows are held out")
        if not self.target_kind.has_labels:
            unused["label_map"] = "this task has no labels"
        if self.train and self.generated:
            unused["examples"] = "data.train is given"
        if not self.folder:
            unused["download"] = "data.folder is not set"
        return unused

    def notice_unmatched_labels(self) -> None:
        """Once all splits are read, tell of the keys of `label_map` that none of them had."""
        for key in self.label_map or ():
            if self._labels_met and label_key(key) not in self._labels_met:
                hint = suggest(key, sorted(self._labels_met)[:30])
                notice(f'data.label_map: no row has the label "{key}", so that entry has no effect. {hint}')

    def split(self, name: str) -> Stream | None:
        """The examples of `train`, `val` or `test`; None if there is no such split."""
        if name != "train" and self.sources[name]:
            return self._whole(name)
        if name == "train":
            labelled = self.train_with_val() if self.trains_on_val else self._parts["train"]
            return self.teaching.taught(labelled) if self.teaching else labelled
        return None if name == "test" and not self.has_test else self._parts[name]

    def rows_in_a_batch(self, training_rows: int | None = None) -> int:
        """Few rows get small batches, so that an epoch still has many steps."""
        return self.batch_size or min(_USUAL_BATCH, max(_SMALLEST_BATCH, (training_rows or 2**31) // _USUAL_BATCH))

    def is_scored(self, tag: str) -> bool:
        """Whether a word with this tag counts in the loss and the accuracy."""
        return True

    def train_with_val(self) -> Stream:
        """What a refit learns from."""
        return lambda: chain(self._parts["train"](), self.read_split("val"))

    def read_split(self, name: str) -> Iterator[Example]:
        """One pass over a split; none if there is no such split."""
        return stream() if (stream := self.split(name)) else iter(())

    def divide(self, stream: Stream, val_share: float, test_share: float) -> dict[str, Stream]:
        """Cut the training data into the three splits."""
        if not (val_share or test_share or self.limit):
            return {"train": stream}
        rows = sum(1 for _ in stream())
        first = self._inseparable(stream, rows) if val_share or test_share else np.arange(rows)
        seen = np.zeros(rows, bool)
        if len(self.seen_before) and self.group_repeats is True:
            seen = np.isin([self._key(example) for example in stream()], self.seen_before)
        shares = val_share, test_share
        rank, (val, test), moved = holdout.choose_rows(stream, self.targets, shares, first, seen, self.has_groups)
        self._regrouped = hashlib.sha256(val.tobytes() + test.tobytes()).hexdigest() if moved else ""
        train = holdout.take_bottom(rank, ~(test | val), self.limit or rows)
        return {name: holdout.only(stream, rows) for name, rows in zip(SPLITS, (train, val, test), strict=True)}

    def divide_fold(self, stream: Stream, val_share: float, folds: int, fold: int) -> dict[str, Stream]:
        """The three splits of one fold: its rows are the test split, and the other two come from the rest."""
        tested = self.folds_of(stream, folds) == fold
        return self.divide(holdout.only(stream, ~tested), val_share, 0) | {"test": holdout.only(stream, tested)}

    def folds_of(self, stream: Stream, count: int) -> np.ndarray:
        """Each row's fold, from 1, or 0 for one that training cannot do without."""
        return assign_folds(stream, self.targets, self._inseparable(stream, sum(1 for _ in stream())), count)

    def _inseparable(self, stream: Stream, rows: int) -> np.ndarray:
        """For each row, the first of those that must be in one split with it."""
        key = fingerprint if self.group_repeats == "exact" else self._key
        first = holdout.first_equals(stream, key) if self.group_repeats else np.arange(rows)
        return holdout.first_of_group(stream, first) if self.has_groups else first

    def _key(self, example: Example) -> int:
        return row_key(example, self.features, [name for name, is_id in self.ids.items() if is_id])

    @cached_property
    def ids(self) -> dict[str, bool]:
        """For each feature column, whether rows that differ only there are the same."""
        found = id_columns(self.undivided, self.features)
        return {name: name in found for name in self.features}

    def inherit(self, seen: np.ndarray, ids: dict[str, bool]) -> None:
        """Take over what an earlier model has seen, and how it told rows apart."""
        with collected_notices():  # The data is read afresh below, and gives them then.
            self.seen_before, self.ids = seen, self.ids | ids
        for name in ("undivided", "_parts"):
            vars(self).pop(name, None)

    @cached_property
    def undivided(self) -> Stream:
        """All the examples of `train`, held out or not."""
        return Replay(self._whole("train")) if self.slow_to_read else self._whole("train")

    @cached_property
    def _val_share(self) -> float:
        if self.val_share is not None:
            return self.val_share
        if self.val or not (self.train and self.target_kind.in_rows):
            return holdout.USUAL_SHARE
        room = max(holdout.USUAL_SHARE, (1 - self.test_share) / 3)
        return min(room, holdout.usual_share(sum(1 for _ in self.undivided())))

    @cached_property
    def _parts(self) -> dict[str, Stream]:
        stream, val_share = self.undivided, 0 if self.val else self._val_share
        if self.folds:
            return self.divide_fold(stream, val_share, self.folds, self.fold or 1)
        return self.divide(stream, val_share, 0 if self.test else self.test_share)

    def _whole(self, name: str) -> Stream:
        paths = self._paths(name)

        def examples() -> Iterator[Example]:
            example = None
            for example in self.read(*paths) if paths else self.generate():
                if self.label_map:
                    example.target = self.target_kind.renamed(example.target, self._renamed)
                yield example
            if example is None:
                raise DataError(f"data.{name}: {self.sources[name]} holds no examples.")

        return partial(self._with_chosen_labels, examples, name) if self.only_labels else examples

    @cached_property
    def _labels_met(self) -> dict[str, str | None]:
        """Each label that was read, with its new name if it has one."""
        return {}

    def _renamed(self, label: str) -> str:
        if (key := label_key(label)) not in self._labels_met:
            self._labels_met[key] = {label_key(old): new for old, new in (self.label_map or {}).items()}.get(key)
        return label if (new := self._labels_met[key]) is None else new

    def _with_chosen_labels(self, stream: Stream, name: str) -> Iterator[Example]:
        chosen = set(map(label_key, self.only_labels or ()))
        seen = set()
        for example in stream():
            seen.add(label := label_key(example.target))
            if label in chosen:
                yield example
        if absent := sorted(chosen - seen if name == "train" or not chosen & seen else ()):
            hint = suggest(absent[0], sorted(seen)[:100])
            raise DataError(f'data.only_labels: no row of data.{name} has the label "{absent[0]}". {hint}')

    def _paths(self, name: str) -> list[Path]:
        try:
            return self.files(source) if (source := self.sources[name]) else []
        except DataError as error:
            raise DataError(f"data.{name}: {error}") from None

    @cached_property
    def digests(self) -> dict[str, list[str]]:
        """A hash of each split's files."""
        return {name: self.digests_of(name) for name in SPLITS}

    def digests_of(self, name: str) -> list[str]:
        """A hash of each file of one split."""
        return [digest(path) for path in self._paths(name)]

    def settings(self, *without: Effect) -> dict[str, Any]:
        """The options that decide its examples, less those that have these effects."""
        left_out = options_with(type(self), Effect.TRAINING, Effect.LOCATION, *without)
        return {field.name: getattr(self, field.name) for field in fields(self) if field.name not in left_out}

    def identity(self) -> str:
        """The same for two runs exactly if their metrics are about the same rows and targets, or folds of them."""
        regrouped, val_share = self._cached_cut()
        rule = {"exact": True, True: "similar"}.get(self.group_repeats or "", self.group_repeats)  # As once named.
        settings = self.settings(Effect.VIEW) | {"val_share": val_share, "fold": None}
        settings["group_repeats"] = rule if self.folds else None
        # Unset options are left out, so that a later version's new ones keep old runs comparable.
        facts: list[Any] = [self.digests, {name: value for name, value in settings.items() if value is not None}]
        return _hashed([*facts, regrouped] if regrouped else facts)

    def _cached_cut(self) -> list[Any]:
        """`_regrouped` and `_val_share` take a pass over the data, which a run with prepared data is spared."""
        regroups = self.group_repeats and not self.folds
        if self.val_share and not regroups:
            return ["", self.val_share]

        def fill(folder: Path) -> None:
            reader = self if "_parts" in vars(self) else copy.copy(self)  # This one must still give its notices.
            with collected_notices():
                if regroups:
                    reader.split("train")
                write_json(folder / "cut.json", [reader._regrouped if regroups else "", reader._val_share])

        key = _hashed([VERSION, type(self).__name__, self.digests, self.settings(), self.inheritance])
        return list(read_json(cached_folder(cache_folder() / "cuts" / key, fill) / "cut.json"))

    @property
    def inheritance(self) -> list[Any]:
        """What `inherit` has changed, for the key of a cache."""
        return [hashlib.sha256(self.seen_before.tobytes()).hexdigest(), self.ids] if len(self.seen_before) else []


def _hashed(facts: list[Any]) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]
