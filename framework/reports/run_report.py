"""The page of one run."""

from pathlib import Path

import yaml

from framework.core.errors import DataError
from framework.core.messages import collected_notices, notice, printable
from framework.inference.model import Model
from framework.inference.outcomes import mistakes, outcomes
from framework.inference.scores import score, split_to_score
from framework.pictures.comparison import curves_figure
from framework.pictures.confusion import confusion_figure
from framework.reports.comparison import Comparison
from framework.reports.leaderboard import duration, with_margin
from framework.reports.page import Page
from framework.reports.report import add_baselines, contender
from framework.store.run_folder import RECORD, Run
from framework.store.saved_model import SavedModel
from framework.tasks.scoring import in_words, is_added

_WORST = 20
_SPLIT_NAMES = {"train": "Training", "val": "Validation", "test": "Test"}


def write_run_report(
    folder: Path, path: Path, split: str | None = None, device: str = "auto", baselines: bool = True
) -> None:
    """Write the page of a run, a saved model or an export. Without its data, it has what the folder holds."""
    model = Model(SavedModel.open(folder), device)
    if split:
        split_to_score(model.task.reader, split)  # One that was asked for by name must be there.
    run = Run(folder) if (folder / RECORD).exists() else None
    page = Page(printable(folder.resolve().name))
    if run:
        _add_training(page, Comparison([run], baselines))
    try:
        with collected_notices():  # The run's warnings stand above.
            _add_predictions(page, model.for_split(split), split_to_score(model.task.reader, split))
    except DataError as error:
        notice(lack := f"The page shows no predictions, because the data cannot be read. {error}")
        page.add("warning", lack)
    page.add("heading", "Config")
    page.add("code", yaml.safe_dump(dict(run.config if run else model.config), allow_unicode=True, sort_keys=False))
    page.write(path)


def _add_training(page: Page, comparison: Comparison) -> None:
    (result,) = comparison.results
    page.add("code", printable(" ".join(["seqlab train", *result.record.get("overrides", ())])))
    for warning in [*result.warnings, *[f"This run is not done. {result.reason}"] * (result.status != "done")]:
        page.add("warning", printable(warning))
    for ranking in comparison.rankings:
        metrics = result.metrics
        page.add("heading", "Scores")
        page.add("aside", f"{metrics['parameters']:,.0f} parameters, trained for {duration(metrics['train_seconds'])}.")
        names = dict.fromkeys(name.partition("/")[2] for name in metrics if "/" in name and not is_added(name))
        splits = dict.fromkeys(name.partition("/")[0] for name in metrics if "/" in name)
        rows = [
            [n, *(with_margin(metrics[f"{s}/{n}"]) if f"{s}/{n}" in metrics else "" for s in splits)] for n in names
        ]
        page.table("metrics", ["metric", *splits], rows)
        for line in in_words(metrics):
            page.add("aside", line)
        if comparison.baselines:
            add_baselines(page, ranking, "baselines")
        curves = curves_figure([contender(ranking, ranking.entries[0], 1)], ranking.monitor)
        page.figure("curves", curves, "Learning curves. The saved model is that of the best validation.")


def _add_predictions(page: Page, model: Model, split: str) -> None:
    task, scores = model.task, score(model.task, model.module, split)
    page.add("heading", f"{_SPLIT_NAMES[split]} split")
    own = {name: value for name, value in scores.metrics.items() if not is_added(name)}
    page.add("aside", ", ".join(f"{name} {with_margin(value)}" for name, value in own.items()))
    for line in in_words(scores.metrics, task.reader.target_kind.unit):
        page.add("warning" if f"{split}/seen_rows" in scores.metrics else "aside", line)
    if classes := scores.by_class:
        rows = [[f"{v:.3f}" if isinstance(v, float) else v for v in row.values()] for row in classes]
        page.table("classes", list(classes[0]), rows)
    if "confusion" in scores.details:
        figure = confusion_figure(scores.details["confusion"], scores.details["labels"], _SPLIT_NAMES[split])
        page.figure("confusion", figure, "The confusion matrix, shaded by the share of each true class.")
    if samples := scores.details.get("samples"):
        shown = [column for column in range(3) if any(sample[column] for sample in samples)]
        header = [("input", "prediction", "reference")[column] for column in shown]
        page.table("samples", header, [[printable(sample[column]) for column in shown] for sample in samples])
    if task.error_unit and (found := list(outcomes(model, split))):
        task.report(page, found)
        wrong = mistakes(found)
        page.add("heading", "The worst mistakes")
        page.add("aside", f"{len(wrong):,} of {len(found):,} examples have an error. For all, see evaluate --errors.")
        if worst := [task.mistake(outcome) for outcome in wrong[:_WORST]]:
            page.table("mistakes", list(worst[0]), [list(row.values()) for row in worst])
