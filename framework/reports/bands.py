"""Each contender's mean curves with a band over its seeds, as events for TensorBoard in a sweep's folder."""

import re
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.custom_scalar import layout_pb2, metadata
from tensorboard.summary.writer.record_writer import RecordWriter
from tensorboard.util.tensor_util import make_tensor_proto

from framework.core.errors import DataError
from framework.io.storage import replacing
from framework.reports.comparison import Comparison
from framework.reports.results import Entry

FOLDER = "mean"
_MEAN, _BAND = "Average over seeds", "seeds"  # The first sorts before every tag of a run, so TensorBoard opens on it.
_ENDING = ".seqlab"  # Of the files that are written here.
_LONGEST_NAME = 60


def write_bands(comparison: Comparison, sweep: Path) -> None:
    """One of TensorBoard's runs for each contender that has several runs with events, in place of any earlier ones."""
    if (sweep / FOLDER).is_symlink():
        return
    for path in sweep.glob(f"{FOLDER}/*/events.out.tfevents.*{_ENDING}"):
        with suppress(OSError):
            path.unlink()
            path.parent.rmdir()
    taken: set[str] = set()
    for ranking in comparison.rankings:
        metrics = list(dict.fromkeys([ranking.monitor, "val/loss", "train/loss"]))
        for entry in ranking.contenders:
            if len(entry.results) < 2 or not any(entry.results[0].run.dir.glob("events.out.tfevents.*")):
                continue
            name = re.sub(r"[^\w.,-]+", "-", ",".join([ranking.name(entry), *ranking.apart]))[:_LONGEST_NAME].strip(".")
            while not name or name.casefold() in taken:
                name += "_"
            taken.add(name.casefold())
            # A TensorBoard that is running reads a file with a later name, but not one that has been replaced.
            path = sweep / FOLDER / name / f"events.out.tfevents.{time.time_ns()}{_ENDING}"
            _write(path, [_layout(metrics), *_curves(entry, metrics)])


def _tags(metric: str) -> tuple[str, str, str]:
    name = metric.replace("/", "_")
    return f"{_MEAN}/{name}", f"{_BAND}/{name}/lowest", f"{_BAND}/{name}/highest"


def _curves(entry: Entry, metrics: list[str]) -> list[Event]:
    """Runs may validate at different steps, so each is interpolated. The curves end where the shortest run does."""
    try:
        histories = [history for result in entry.results if (history := result.run.history)]
    except DataError:  # The report has said so.
        return []
    values: dict[int, list[Summary.Value]] = defaultdict(list)
    for metric in metrics:
        curves = [np.array([(p["step"], p[metric]) for p in history if metric in p]).T for history in histories]
        if not (curves and all(map(len, curves))):
            continue
        steps = min((own for own, _ in curves), key=lambda own: own[-1])
        aligned = np.array([np.interp(steps, *curve) for curve in curves])
        for step, across in zip(steps.astype(int).tolist(), aligned.T, strict=True):
            numbers = zip(_tags(metric), (across.mean(), across.min(), across.max()), strict=True)
            values[step] += (Summary.Value(tag=tag, simple_value=number) for tag, number in numbers)
    return [Event(step=step, summary=Summary(value=values[step])) for step in sorted(values)]


def _layout(metrics: list[str]) -> Event:
    """What the tab Custom Scalars draws."""
    category = layout_pb2.Category(title=f"{_MEAN}, with a band from the lowest to the highest")
    for metric in metrics:
        mean, lowest, highest = _tags(metric)
        category.chart.add(title=metric).margin.series.add(value=mean, lower=lowest, upper=highest)
    tensor = make_tensor_proto(layout_pb2.Layout(category=[category]).SerializeToString())
    value = Summary.Value(tag=metadata.CONFIG_SUMMARY_TAG, tensor=tensor, metadata=metadata.create_summary_metadata())
    return Event(summary=Summary(value=[value]))


def _write(path: Path, events: list[Event]) -> None:
    with replacing(path) as partial, partial.open("wb") as file:
        records = RecordWriter(file)
        for event in [Event(file_version="brain.Event:2"), *events]:
            event.wall_time = time.time()
            records.write(event.SerializeToString())
