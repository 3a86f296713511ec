"""The contract of a reader, and the options that all have."""

import copy
import hashlib
import json
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, fields
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from annotated_types import Ge

from framework.core.errors import DataError, OptionError, suggest
from framework.core.inputs import DataKind
from framework.core.messages import collected_notices, counted, notice
from framework.core.options import Count, Effect, Natural, Rate, Share, options_with
from framework.core.version import VERSION
from framework.data import holdout
from framework.data.example import Example, Stream, Targets, label_key
from framework.data.folds import assign_folds
from framework.data.replay import Replay
from framework.io.digests import digest
from framework.io.locating import locate
from framework.io.storage import cache_folder, cached_folder, read_json, write_json
from framework.io.tables import Table

SPLITS = ("train", "val", "test")
Location = Annotated[str | None, Effect.LOCATION]


@dataclass(eq=False)
class Reader:
    """Turns files into examples. The task passes the kind of target that it wants.

    Options:
        train: The training data.
        val: The validation data; with none, a share of `train` is held out.
        test: The test data, scored once at the end.
        val_share: The share of `train` to hold out when there is no `val`. Every seed gets the same rows.
        test_share: The same for a missing `test`.
        folds: Cross-validate: cut `train` into this many folds, and train once with each as the test split.
        fold: The one fold to test on, from 1; with null, `seqlab train` runs them all.
        group_repeats: Hold out equal inputs together. Null becomes true for a new run, and is false in a
            stored one.
        limit: Train on a fixed sample of this many rows.
        label_map: New names for labels, such as `{0: bad, 1: good}`.
        only_labels: Keep only the rows with these labels, as `label_map` names them, in every split.
        batch_size: Examples in a batch, on each device.
        folder: A named set's folder. Files that are missing there are sought in its archives, or downloaded.
        download: A named set's files: each a `url`, with a `hash` where one is published.
    """

    kind: ClassVar[str] = "data"
    offers: ClassVar[tuple[Targets, ...]] = ("label",)
    generated: ClassVar[bool] = False  # Whether `generate` stands in for a missing `train`.
    slow_to_read: ClassVar[bool] = False  # Whether a copy of the training examples pays for itself.
    keeps_cells = False  # Whether each example from a table gets its `cells`.
    _regrouped = ""  # A hash of the held-out rows, if `group_repeats` has changed them.

    targets: Targets = "label"
    _: KW_ONLY
    train: Location = None
    val: Location = None
    test: Location = None
    val_share: Share = 0.1
    test_share: Rate = 0.0
    folds: Annotated[int, Ge(2)] | None = None
    fold: Annotated[Count | None, Effect.INCIDENTAL] = None
    group_repeats: Annotated[bool | None, Effect.INCIDENTAL] = None
    limit: Annotated[Count | None, Effect.VIEW] = None
    label_map: dict[str, str] | None = None
    only_labels: list[str] | None = None
    batch_size: Annotated[Count, Effect.TRAINING] = 32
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
    def feature_columns(self) -> tuple[list[str], list[str]]:
        """The input columns that are numeric, and those that are categorical."""
        return [], []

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
        if (0 if self.val else self.val_share) + (0 if self.test else self.test_share) >= 1:
            raise OptionError("val_share", "with data.test_share it leaves nothing to train on.")
        if self.only_labels and self.targets != "label":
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
        if self.targets not in ("label", "labels", "tags"):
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
        return None if name == "test" and not self.has_test else self._parts[name]

    def read_split(self, name: str) -> Iterator[Example]:
        """One pass over a split; none if there is no such split."""
        return stream() if (stream := self.split(name)) else iter(())

    def divide(self, stream: Stream, val_share: float, test_share: float) -> dict[str, Stream]:
        """Cut the training data into the three splits."""
        if not (val_share or test_share or self.limit):
            return {"train": stream}
        rank = holdout.ranks(stream, self.targets)
        val, test = holdout.hold_out(rank, val_share, test_share)
        first = self._inseparable(stream, len(rank)) if val_share or test_share else np.arange(0)
        if repeats := np.count_nonzero(first != np.arange(len(first))):
            grouped = holdout.grouped_ranks(stream, self.targets, first, val_share + test_share)
            held = holdout.hold_out(grouped, val_share, test_share)
            # With too few different inputs, there is no such split. The survey then warns of the overlap.
            possible = [rows.any() for rows in held] == [val.any(), test.any()]
            if self.has_groups and not possible:
                raise DataError("data.group: there are too few groups to hold one out and still train on every class.")
            if possible and not np.array_equal(held, (val, test)):
                rank, (val, test) = grouped, held
                self._regrouped = hashlib.sha256(val.tobytes() + test.tobytes()).hexdigest()
                if repeats > len(first) / 20 and not self.has_groups:
                    notice(
                        f"The input of {counted(int(repeats), 'row')} repeats an earlier one. Equal inputs are kept in "
                        "one split; to split by rows, set data.group_repeats=false."
                    )
        train = holdout.take_bottom(rank, ~(test | val), self.limit or len(rank))
        return {name: holdout.only(stream, rows) for name, rows in zip(SPLITS, (train, val, test), strict=True)}

    def divide_fold(self, stream: Stream, val_share: float, folds: int, fold: int) -> dict[str, Stream]:
        """The three splits of one fold: its rows are the test split, and the other two come from the rest."""
        first = self._inseparable(stream, sum(1 for _ in stream()))
        tested = assign_folds(stream, self.targets, first, folds) == fold
        return self.divide(holdout.only(stream, ~tested), val_share, 0) | {"test": holdout.only(stream, tested)}

    def _inseparable(self, stream: Stream, rows: int) -> np.ndarray:
        """For each row, the first of those that must be in one split with it."""
        first = holdout.first_equals(stream) if self.group_repeats else np.arange(rows)
        return holdout.first_of_group(stream, first) if self.has_groups else first

    @cached_property
    def _parts(self) -> dict[str, Stream]:
        whole, val_share = self._whole("train"), 0 if self.val else self.val_share
        stream = Replay(whole) if self.slow_to_read else whole
        if self.folds:
            return self.divide_fold(stream, val_share, self.folds, self.fold or 1)
        return self.divide(stream, val_share, 0 if self.test else self.test_share)

    def _whole(self, name: str) -> Stream:
        paths = self._paths(name)

        def examples() -> Iterator[Example]:
            example = None
            for example in self.read(*paths) if paths else self.generate():
                if self.label_map and self.targets == "label":
                    example.target = self._renamed(example.target)
                elif self.label_map and self.targets in ("labels", "tags"):
                    labels = map(self._renamed, example.target)
                    example.target = tuple(labels if self.targets == "tags" else dict.fromkeys(labels))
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
        return {name: [digest(path) for path in self._paths(name)] for name in SPLITS}

    def settings(self, *without: Effect) -> dict[str, Any]:
        """The options that decide its examples, less those that have these effects."""
        left_out = options_with(type(self), Effect.TRAINING, Effect.LOCATION, *without)
        return {field.name: getattr(self, field.name) for field in fields(self) if field.name not in left_out}

    def identity(self) -> str:
        """The same for two runs exactly if their metrics are about the same rows and targets, or folds of them."""
        settings = self.settings(Effect.VIEW) | {"fold" if self.folds else "group_repeats": None}
        # Unset options are left out, so that a later version's new ones keep old runs comparable.
        facts: list[Any] = [self.digests, {name: value for name, value in settings.items() if value is not None}]
        if self.group_repeats and not self.folds and (regrouped := self._cached_regrouping()):
            facts.append(regrouped)
        return _hashed(facts)

    def _cached_regrouping(self) -> str:
        """`_regrouped` takes a pass over the data, which a run that finds its prepared data should be spared."""

        def fill(folder: Path) -> None:
            reader = self if "_parts" in vars(self) else copy.copy(self)  # This one must still give its notices.
            with collected_notices():
                reader.split("train")
            write_json(folder / "rows.json", reader._regrouped)

        key = _hashed([VERSION, type(self).__name__, self.digests, self.settings()])
        return str(read_json(cached_folder(cache_folder() / "held_out" / key, fill) / "rows.json"))


def _hashed(facts: list[Any]) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(eq=False, kw_only=True)
class TextReader(Reader):
    """A reader of text.

    Options:
        encoding: The files' encoding; null detects it. Add `:replace`, as in `utf-8:replace`, to read on
            past damaged bytes.
        max_length: The most tokens in a sequence, its start and end tokens included.
        keep: What counts of a longer text. With `all`, training reads its head, and scores and predictions read
            all of it, in windows. With `head` or `tail`, only that end is ever read.
        fixed_length: Pad every batch to `max_length` instead of its longest row.
        batch_tokens: Fill batches up to this many tokens, padding included, instead of `batch_size` rows.
    """

    offers: ClassVar[tuple[Targets, ...]] = ("label", "stream", "sentences")

    encoding: str | None = None
    max_length: Annotated[int, Ge(4), Effect.VIEW] = 256
    keep: Annotated[Literal["all", "head", "tail"], Effect.VIEW] = "all"
    fixed_length: Annotated[bool, Effect.TRAINING] = False
    batch_tokens: Annotated[Count | None, Effect.TRAINING] = None

    @property
    def gives(self) -> DataKind:
        return "text"

    def unused_options(self) -> dict[str, str]:
        unused = super().unused_options()
        if self.gives == "columns":
            return unused | dict.fromkeys(("max_length", "keep", "fixed_length", "batch_tokens"), "there is no text")
        if self.targets in ("stream", "tags"):
            unused["keep"] = "this task splits a long text, and drops neither end"
        if self.targets == "stream":
            unused["fixed_length"] = "a language model's batches have one length already"
        elif self.batch_tokens:
            unused["batch_size"] = "data.batch_tokens sets the size of a batch"
        return unused


@dataclass(eq=False, kw_only=True)
class ImageReader(Reader):
    """A reader of images.

    Options:
        size: The side in pixels that images are resized to. Null keeps a common size of up to 64, and
            otherwise is 64.
        channels: 1 for grey, 3 for colour; null is grey only if all training images are.
        crop: In training, shift each image at random by up to this many pixels.
        flip: In training, mirror half of the images.
    """

    size: Annotated[Count | None, Effect.VIEW] = None
    channels: Annotated[Literal[1, 3] | None, Effect.VIEW] = None
    crop: Annotated[Natural, Effect.TRAINING] = 0
    flip: Annotated[bool, Effect.TRAINING] = False

    @property
    def gives(self) -> DataKind:
        return "image"
