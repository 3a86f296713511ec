"""The folder that `auto` leaves: a run like any other, whose model is the best so far."""

import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from framework.core.errors import Stopped
from framework.core.messages import collected_notices
from framework.core.signals import DeferredSignals
from framework.inference.model import Model
from framework.inference.scores import score
from framework.io.storage import write_json, write_yaml, writing
from framework.store.run_folder import VALIDATED, Run
from framework.store.saved_model import MEMBERS, SavedModel, save_task
from framework.sweeps.auto.baseline_blending import BaselineBlender, BlendsWithBaselines
from framework.sweeps.auto.blending import Blender, Member
from framework.sweeps.auto.few_rows import first_unless_beaten, is_too_few
from framework.sweeps.trials import standing
from framework.tasks import PooledTask, Task

_ADDED_UP = ("parameters", "train_seconds")
_NOT_LENT = ("status", "reason", "data", "files", "turn", "arguments", "wall_seconds")  # Of a trial's record.


class Selection:
    """Chooses the trials that make the model. Making one reads the data, which lies in the `places`."""

    def __init__(self, task: Task, places: dict[str, Any]) -> None:
        self.task, self.places = task, places
        self.chosen: dict[Run, float] = {}  # With their shares.
        self._members: dict[Run, Member] = {}
        reader, start = task.reader, time.monotonic()
        with collected_notices():  # The first trial gives them.
            self.rows, validation = sum(1 for _ in reader.read_split("train")), list(reader.read_split("val"))
            begun = time.monotonic()
            tested = sum(1 for _ in reader.read_split("test"))
        # Scoring reads the test split again, and first the training data if it is cut from that.
        self._reading_seconds = time.monotonic() - (begun if reader.test or not tested else start)
        self._test_over_val = tested / max(1, len(validation))
        self._blender: Blender | BaselineBlender | None = None
        if validation and isinstance(task, BlendsWithBaselines):
            self._blender = BaselineBlender()
        elif validation and task.blendable:
            self._blender = Blender(validation)

    @property
    def test_seconds(self) -> float:
        """How long the test split will take."""
        passes = [
            self._members[run].seconds if self._blender else float(run.record.get("scoring_seconds", 0.0))
            for run in self.chosen
        ]
        return self._reading_seconds + self._test_over_val * sum(passes)

    def update(self, result: Run, trials: Sequence[Run], test_seconds: float) -> None:
        """Publish the best trial, with those that it gains from and that can score the test split in time."""
        few_rows = is_too_few(trials[0])
        best = first_unless_beaten(trials) if few_rows else min(trials, key=standing)
        chosen = {best: 1.0}
        with collected_notices():
            if blender := self._blender:
                self._members |= {run: blender.member(run) for run in trials if run not in self._members}
                affordable = test_seconds / max(self._test_over_val, 1e-3)
                shares = blender.blend(self._members[best], [] if few_rows else [*self._members.values()], affordable)
                chosen = {member.run: share for member, share in shares.items()}
            if list(chosen) != list(self.chosen):
                self.chosen = chosen
                self._publish(result)

    def _publish(self, result: Run) -> None:
        """The first of the chosen lends its config and curves, with the test file put back."""
        first, *others = self.chosen
        models = [SavedModel.open(trial.dir) for trial in self.chosen]
        task = self._placed(models[0])
        metrics = first.metrics | {name: sum(trial.metrics[name] for trial in self.chosen) for name in _ADDED_UP}
        if self._blender:  # That also calibrates the task.
            shares = {self._members[run]: share for run, share in self.chosen.items()}
            metrics = {name: value for name, value in metrics.items() if not (others and "/unseen_" in name)}
            metrics |= self._blender.metrics(cast(PooledTask, task), shares)
        with writing(result.dir), DeferredSignals() as signals:
            result.remove_reports()
            shutil.rmtree(result.dir / VALIDATED, ignore_errors=True)
            self._write(result.model_dir, models, task)
            if any(model.validated is not model for model in models):
                before = self._placed(models[0].validated)
                before.adopt(task.target_state())
                self._write(result.dir / VALIDATED, [model.validated for model in models], before)
            places = {"run_dir": str(result.dir), "data": first.config["data"] | self.places}
            write_yaml(result.dir / "config.yaml", first.config | places)
            write_json(result.dir / "history.json", first.history)
            write_json(result.dir / "metrics.json", metrics)
            lent = {name: value for name, value in first.record.items() if name not in _NOT_LENT}
            result.update(**lent | {"members": self._shares()})
        if signals.received:
            raise Stopped("Stopped.", 128 + signals.received)

    def _shares(self) -> dict[str, float]:
        """Of the trials and of any baselines, by their names."""
        baselines = self._blender.baselines if self._blender else {}
        rest = round(1 - sum(baselines.values()), 9)
        return {trial.dir.name: rest * share for trial, share in self.chosen.items() if rest} | baselines

    def _placed(self, saved: SavedModel) -> Task:
        return saved.task(saved.config | {"data": saved.config["data"] | self.places})

    def _write(self, folder: Path, models: Sequence[SavedModel], task: Task) -> None:
        """Put a blend of the models in the place of any that is there."""
        new, old = folder.with_name(".model.new"), folder.with_name(".model.old")
        for leftover in (new, old):
            shutil.rmtree(leftover, ignore_errors=True)
        for number, model in enumerate(models):
            shutil.copytree(model.folder, new / MEMBERS / str(number) if number else new)
        save_task(new, task, **({"shares": list(self.chosen.values())} if models[1:] else {}))
        if folder.exists():
            folder.rename(old)
        new.rename(folder)
        shutil.rmtree(old, ignore_errors=True)

    @staticmethod
    def score_test(result: Run) -> None:
        """Add the test metrics, which nothing has looked at before."""
        with collected_notices():
            model = Model(SavedModel.open(result.dir))
            if model.task.reader.has_test:
                scores = score(model.task, model.module, "test").metrics
                write_json(result.dir / "metrics.json", result.metrics | scores)
