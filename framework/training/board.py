"""What TensorBoard shows of a run besides the numbers that every logger gets."""

import io
import re
import threading
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from typing import Any

import torch
import yaml
from lightning.pytorch.loggers import TensorBoardLogger
from tensorboard.compat.proto.summary_pb2 import DATA_CLASS_TENSOR, Summary
from tensorboard.plugins.hparams import summary_v2
from tensorboard.util.tensor_util import make_tensor_proto

from framework.core.messages import log, notice, printable
from framework.insight.gates import trace_cells
from framework.insight.gradients import gradient_by_distance
from framework.insight.layers import trace_layers
from framework.models import EncoderDecoder, EncoderModel, SequenceModel
from framework.nn import Batch
from framework.nn.attention import ShowsWeights
from framework.store.run_folder import Run
from framework.tasks.backends import evaluating
from framework.tasks.scoring import is_added
from framework.tasks.task import Tally
from framework.training.curves import hyperparameters
from framework.training.datamodule import Data
from framework.training.module import Learner

# Both of TensorBoard's views go by the order of the tags, in which capitals come first. The charts are sorted by group,
# so they open on the curves. HParams sorts whole tags, where a space comes before a slash, so it opens on the result.
_OPENING, _RESULT = "Learning", "Learning result"
_PROJECTED = 2000
_MAPPED_TOKENS, _TRACED_TOKENS = 32, 512


def code_block(text: str) -> str:
    """TensorBoard renders Markdown. Indented text is shown as it is, and has no fence that it could close."""
    return "".join(f"    {line}\n" for line in re.split(r"\n|\x85|\u2028|\u2029", printable(text)))


class RunEvents(TensorBoardLogger):
    """Lightning's logger, writing straight into a run's folder."""

    def save(self) -> None:
        """The run has its config already, and needs no `hparams.yaml`."""


@contextmanager
def quiet_event_writer() -> Iterator[None]:
    """On a full disk TensorBoard's thread prints a traceback, and then hands the same error to the next call."""
    earlier = threading.excepthook

    def hook(failure: threading.ExceptHookArgs) -> None:
        if not (isinstance(failure.exc_value, OSError) and type(failure.thread).__module__.startswith("tensorboard")):
            earlier(failure)

    threading.excepthook = hook
    try:
        yield
    finally:
        threading.excepthook = earlier


@contextmanager
def _optional(subject: str) -> Iterator[None]:
    """A picture that fails must not cost a trained model."""
    try:
        yield
    except Exception as error:  # A user's layers may raise anything.
        log.debug(traceback.format_exc())
        notice(f"TensorBoard lacks this run's {subject}. {type(error).__name__}: {error}")


class Board:
    """Writes samples while a run trains, and pictures of its best model at the end."""

    def __init__(self, learner: Learner, data: Data, run: Run, writer: Any) -> None:
        self.model: SequenceModel = learner.model
        self.data, self.task, self.progress, self.writer = data, learner.job.task, learner.progress, writer
        self.monitor = learner.job.monitor
        config = yaml.safe_dump(dict(learner.job.config), allow_unicode=True, sort_keys=False)
        self.writer.add_text("config", code_block(config), self.progress.step)
        # With no experiment summary, HParams joins the columns of all runs instead of taking one run's.
        # With no trial id it names a row by the run's path, so that no two runs are merged.
        self.writer.file_writer.add_summary(summary_v2.hparams_pb(hyperparameters(run), trial_id=""))

    def stepped(self, loss: float) -> None:
        """Add to the curves that TensorBoard opens on."""
        self._scalars(_OPENING, {"train/loss": loss})

    def _scalars(self, group: str, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self.writer.add_scalar(f"{group}/{name.replace('/', '_')}", value, self.progress.step)

    def validated(self, metrics: dict[str, float], tally: Tally, improved: bool) -> None:
        """Add to those curves, and to the samples. One process cannot run a sharded model alone."""
        self._scalars(_OPENING, {name: metrics[name] for name in (self.monitor, "val/loss") if name in metrics})
        if self.data.job.sharded:
            return
        with _optional("samples"), evaluating(self.model):
            self._samples(tally)

    def _samples(self, tally: Tally) -> None:
        samples = self.task.details(self.model, tally).get("samples", [])
        names = ("input     ", "output    ", "reference ")
        lines = ["\n".join(name + text for name, text in zip(names, s, strict=True) if text) for s in samples]
        if lines:
            self.writer.add_text("samples", code_block("\n\n".join(lines)), self.progress.step)

    def finish(self, metrics: Mapping[str, float]) -> None:
        """The columns that HParams opens on."""
        others = [name for name in metrics if name.startswith("val/") and name != self.monitor and not is_added(name)]
        first = [self.monitor, *others[:1], "parameters", "train_seconds", "steps"]
        self._scalars(_RESULT, {f"{place} {name}": metrics[name] for place, name in enumerate(first, 1)})

    def describe(self, model: SequenceModel, details: Mapping[str, Any]) -> None:
        """Pictures of the saved model."""
        self.model = model
        with _optional("confusion matrix"):
            self._confusion(details)
        if self.data.job.solves:  # The rest would show the encoder of `init=`, and take longer than the run.
            return
        with _optional("attention"), evaluating(self.model):
            self._attention()
        with _optional("projector"), evaluating(self.model):
            self._projector()
        if isinstance(model, EncoderModel | EncoderDecoder):
            with _optional("diagram, gates and gradient"):
                self._inside()

    def _confusion(self, details: Mapping[str, Any]) -> None:
        if "confusion" in details:
            from framework.pictures.confusion import confusion_figure

            self._figure("confusion", confusion_figure(details["confusion"], details["labels"]))

    def _figure(self, tag: str, figure: Any) -> None:
        from framework.pictures.canvas import to_pixels

        self.writer.add_image(tag, to_pixels(figure), self.progress.step, dataformats="HWC")

    def _batch(self, item: Any) -> Batch:
        return self.task.backend(self.model).place(self.task.collate(self.data.prepared.splits["val"], item, None))

    def _typical_batch(self) -> Batch:
        plan = self.data.scoring_plan("val")
        return self._batch(plan[len(plan) // 3])

    def _one_row(self, most_tokens: int) -> Batch:
        """The first row of a typical batch. The arrays that run along its tokens are cut with them."""
        row = {name: values[:1] for name, values in self._typical_batch().items() if values.ndim}
        if "tokens" not in row:
            return row
        length = row["tokens"].size(1)
        along = (name for name in row if 1 in self.task.free_sizes(name))
        return row | {name: row[name][:, : most_tokens * row[name].size(1) // length] for name in along}

    def _attention(self) -> None:
        if not any(isinstance(module, ShowsWeights) for module in self.model.modules()):
            return
        from framework.pictures.attention import attention_figure

        last_layers = {found.part: found for found in self.task.attend(self.model, self._one_row(_MAPPED_TOKENS))}
        for part, found in last_layers.items():
            self._figure(f"attention/{part}", attention_figure([found]))

    def _inside(self) -> None:
        """The diagram, the gates of the first cell, and the gradient against distance."""
        from framework.pictures.diagram import diagram_figure
        from framework.pictures.inside import gates_figure, gradients_figure

        self._figure("model", diagram_figure(trace_layers(self.task, self.model, self._typical_batch(), depth=2)))
        batch = self._one_row(_TRACED_TOKENS)
        for trace in trace_cells(self.model, batch)[:1]:
            self._figure("gates", gates_figure(trace, self.task.input_labels(batch)))
        if len(norms := gradient_by_distance(self.model, batch)) > 1:
            self._figure("gradient", gradients_figure({"this run": norms}))

    def _projector(self) -> None:
        """The commonest tokens' vectors, or for a model without any, the summaries of validation examples."""
        model = self.model
        if "tokenizer" in self.task.fields and (table := model.embedding.token_table()) is not None:
            tag, vectors = "tokens", table[:_PROJECTED]
            names = [repr(token)[1:-1].strip() or "(space)" for token in self.task.text.tokenizer.tokens[:_PROJECTED]]
        elif "labels" in self.task.fields and "label" in self._typical_batch():
            batches = [self._batch(item) for item in self.data.scoring_plan("val")[:30]]
            tag, vectors = "examples", torch.cat([model.encode(batch).summary for batch in batches])
            labels = torch.cat([batch["label"][:, 0] for batch in batches]).tolist()
            names = [repr(self.task.fields["labels"].names[label])[1:-1] for label in labels]
        else:
            return
        with redirect_stdout(io.StringIO()):  # It prints a warning when a resumed run ends at the same step.
            self.writer.add_embedding(vectors.float().cpu(), names, global_step=self.progress.step, tag=tag)
        # That writes files but no event, and without one TensorBoard opens with the tab listed as inactive.
        marker = Summary.Value(tag="projector", tensor=make_tensor_proto(len(names)))
        marker.metadata.plugin_data.plugin_name, marker.metadata.data_class = "projector", DATA_CLASS_TENSOR
        self.writer.file_writer.add_summary(Summary(value=[marker]), self.progress.step)
