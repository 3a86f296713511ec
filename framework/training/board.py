"""What TensorBoard shows of a run."""

import io
import re
from collections.abc import Mapping
from contextlib import redirect_stdout
from typing import Any

import torch
import yaml
from tensorboard.compat.proto.summary_pb2 import DATA_CLASS_TENSOR, Summary
from tensorboard.plugins.hparams import summary_v2
from tensorboard.util.tensor_util import make_tensor_proto
from torch.utils.tensorboard import SummaryWriter

from framework.artifacts.run_folder import SWEEP_RECORD, Run, flat_settings
from framework.core.messages import printable
from framework.nn import Batch
from framework.nn.attention import ShowsWeights
from framework.tasks.batches import to_device
from framework.tasks.evaluation import evaluating
from framework.tasks.task import Tally
from framework.training.module import Data, Learner

_PROJECTED = 2000
_MAPPED_TOKENS = 32
_INPUTS = ("tokens", "segments", "image", "numbers", "categories")


def code_block(text: str) -> str:
    """TensorBoard renders Markdown. Indented text is shown as it is, and has no fence that it could close."""
    return "".join(f"    {line}\n" for line in re.split(r"\n|\x85|\u2028|\u2029", printable(text)))


def hyperparameters(run: Run) -> dict[str, bool | int | float | str]:
    """A run's columns in HParams. A single run has all its settings, and a trial those that were typed.

    HParams opens with the first five that differ, and across architectures dozens differ that nobody swept.
    """
    record = run.record
    settings = flat_settings(run.config, record["names"])
    if (run.dir.parent / SWEEP_RECORD).exists():
        typed = dict(override.partition("=")[::2] for override in record["overrides"])
        settings = record["names"] | {key: settings.get(key, text) for key, text in typed.items() if key != "plugins"}
    # One null would turn a column of numbers into text, which sorts wrongly. An empty cell does not.
    return {key: v if isinstance(v, int | float | str) else str(v) for key, v in settings.items() if v is not None}


class Board:
    """Writes curves and samples while a run trains, and pictures of its best model at the end."""

    def __init__(self, learner: Learner, data: Data, run: Run) -> None:
        self.learner, self.data, self.task, self.progress = learner, data, learner.job.task, learner.progress
        # Events that a killed run wrote after its last checkpoint are dropped.
        resumed = any(run.dir.glob("events.out.tfevents.*"))
        self.writer = SummaryWriter(str(run.dir), purge_step=self.progress.step + 1 if resumed else None)
        self._since = (self.progress.tokens, self.progress.train_seconds)
        config = yaml.safe_dump(dict(learner.job.config), allow_unicode=True, sort_keys=False)
        self.writer.add_text("config", code_block(config), self.progress.step)
        # With no experiment summary, HParams joins the columns of all runs instead of taking one run's.
        # With no trial id it names a row by the run's path, so that no two runs are merged.
        self.writer._get_file_writer().add_summary(summary_v2.hparams_pb(hyperparameters(run), trial_id=""))

    def _scalars(self, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self.writer.add_scalar(name, value, self.progress.step)

    def stepped(self, loss: float) -> None:
        """Add to the training curves."""
        (tokens, seconds), self._since = self._since, (self.progress.tokens, self.progress.train_seconds)
        speed = self.data.processes * (self._since[0] - tokens) / max(self._since[1] - seconds, 1e-9)
        curves = {"loss": loss, "learning_rate": self.learner.learning_rate, "tokens_per_second": speed}
        curves["gradient_norm"] = self.learner.gradient_norm.item()
        self._scalars({f"train/{name}": value for name, value in curves.items()})

    def validated(self, metrics: dict[str, float], tally: Tally, improved: bool) -> None:
        """Add to the validation curves and the samples."""
        self._scalars(metrics)
        with evaluating(self.learner.model):
            samples = self.task.details(self.learner.model, tally).get("samples", [])
        names = ("input     ", "output    ", "reference ")
        lines = ["\n".join(name + text for name, text in zip(names, s, strict=True) if text) for s in samples]
        if lines:
            self.writer.add_text("samples", code_block("\n\n".join(lines)), self.progress.step)

    def finish(self, metrics: Mapping[str, float], details: Mapping[str, Any]) -> None:
        """Describe the saved model. HParams shows a tag's last value, so these get tags of their own."""
        # It opens with the first five by name, so validation and cost sort before the test.
        self._scalars({f"best/{name.replace('/', '_')}": v for name, v in metrics.items() if name.startswith("val/")})
        self._scalars({f"cost/{name}": metrics[name] for name in ("parameters", "train_seconds")})
        self._scalars({name: value for name, value in metrics.items() if name.startswith("test/")})
        if "confusion" in details:
            from framework.pictures.confusion import confusion_figure

            self._figure("confusion", confusion_figure(details["confusion"], details["labels"]))
        with evaluating(self.learner.model):
            self._attention()
            self._projector()

    def close(self) -> None:
        """Flush the events."""
        self.writer.close()

    def _figure(self, tag: str, figure: Any) -> None:
        from framework.pictures.canvas import to_pixels

        self.writer.add_image(tag, to_pixels(figure), self.progress.step, dataformats="HWC")

    def _batch(self, item: Any) -> Batch:
        return to_device(self.task.collate(self.data.prepared.splits["val"], item, None), self.learner.model)

    def _attention(self) -> None:
        if not any(isinstance(module, ShowsWeights) for module in self.learner.model.modules()):
            return
        from framework.pictures.attention import attention_figure

        plan = self.data.scoring_plan("val")
        batch = {name: values[:1] for name, values in self._batch(plan[len(plan) // 3]).items() if name in _INPUTS}
        batch |= {name: batch[name][:, :_MAPPED_TOKENS] for name in ("tokens", "segments") if name in batch}
        last_layers = {found.part: found for found in self.task.attend(self.learner.model, batch)}
        for part, found in last_layers.items():
            self._figure(f"attention/{part}", attention_figure([found]))

    def _projector(self) -> None:
        """The commonest tokens' vectors, or for a model without any, the summaries of validation examples."""
        model: Any = self.learner.model
        if "tokenizer" in self.task.fields and hasattr(model.embedding, "table"):
            tag, vectors = "tokens", model.embedding.table[:_PROJECTED]
            names = [repr(token)[1:-1].strip() or "(space)" for token in self.task.text.tokenizer.tokens[:_PROJECTED]]
        elif "labels" in self.task.fields and self.task.predicts == "sequence":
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
        self.writer._get_file_writer().add_summary(Summary(value=[marker]), self.progress.step)
