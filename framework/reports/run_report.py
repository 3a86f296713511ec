"""The page of one run."""

from pathlib import Path

from framework.core.errors import DataError
from framework.core.messages import collected_notices, notice, printable
from framework.inference.model import Model
from framework.inference.outcomes import mistakes, outcomes
from framework.inference.scores import score, split_to_score
from framework.metrics.confusion import Confusion
from framework.pages.blocks import Marked
from framework.pictures.comparison import curves_figure
from framework.pictures.confusion import confusion_figure
from framework.reports.commands import command, plugin_flags, typeable
from framework.reports.comparison import Comparison
from framework.reports.leaderboard import with_margin
from framework.reports.links import link_to_sweep
from framework.reports.page import Page
from framework.reports.report import add_baselines, contender
from framework.reports.run_summary import add_config, add_summary, own_scores
from framework.store.run_folder import RECORD, Run
from framework.store.saved_model import SavedModel
from framework.tasks import Task
from framework.tasks.reporting import Outcome
from framework.tasks.scoring import in_words

_WORST, _COMMONEST = 20, 10
_CLASS_COLUMNS = {
    "precision": "Of the predictions of this label, the share that is right.",
    "recall": "Of the true cases of this label, the share that is found.",
    "f1": "The harmonic mean of the two, which is high only if both are.",
    "support": "How many true cases there are.",
    "threshold": "The probability from which the label is predicted.",
}
_SPLIT_NAMES = {"train": "Training", "val": "Validation", "test": "Test"}


def write_run_report(
    folder: Path, path: Path, split: str | None = None, device: str = "auto", baselines: bool = True
) -> None:
    """Write the page of a run, a saved model or an export. Without its data, it has what the folder holds."""
    model = Model(SavedModel.open(folder), device)
    if split:
        split_to_score(model.task.reader, split)  # One that was asked for by name must be there.
    run = Run(folder) if (folder / RECORD).exists() else None
    page = Page(printable(folder.resolve().name), link_to_sweep(folder, path))
    if run:
        _add_training(page, Comparison([run], baselines))
    try:
        with collected_notices():  # The run's warnings stand above.
            _add_predictions(page, model.for_split(split), split_to_score(model.task.reader, split), run, folder)
    except DataError as error:
        notice(lack := f"The page shows no predictions, because the data cannot be read. {error}")
        page.add("warning", lack)
    add_config(page, run.config if run else model.config)
    page.write(path)


def _add_training(page: Page, comparison: Comparison) -> None:
    for result in comparison.trials:
        add_summary(page, result)
    for ranking in comparison.rankings:
        if comparison.baselines:
            add_baselines(page, ranking, "baselines")
        curves = curves_figure([contender(ranking, ranking.entries[0], 1)], ranking.monitor)
        page.figure("curves", curves, "Learning curves, with a point for each validation.")


def _add_predictions(page: Page, model: Model, split: str, run: Run | None, folder: Path) -> None:
    task, scores = model.task, score(model.task, model.module, split)
    page.add("heading", f"{_SPLIT_NAMES[split]} split")
    own = {name.partition("/")[2]: with_margin(value) for name, value in own_scores(type(task), scores.metrics).items()}
    stored = {name: with_margin(value) for name, value in (run.metrics if run else {}).items()}
    if any(stored.get(f"{split}/{name}") != value for name, value in own.items()):  # Otherwise they stand above.
        page.table("split_metrics", ["metric", split], list(own.items()))
    for line in in_words(scores.metrics, task.reader.target_kind.unit):
        page.add("warning" if f"{split}/seen_rows" in scores.metrics else "aside", line)
    if not stored:
        page.terms({name: line for name in own if (line := task.view.meaning(name))})
    if classes := scores.by_class:
        rows = [[f"{v:.3f}" if isinstance(v, float) else v for v in row.values()] for row in classes]
        page.table("classes", list(classes[0]), rows)
        page.terms({name: line for name, line in _CLASS_COLUMNS.items() if name in classes[0]})
    if "confusion" in scores.details:
        _add_confusions(page, scores.details["confusion"], scores.details["labels"], _SPLIT_NAMES[split])
    if samples := scores.details.get("samples"):
        shown = [column for column in range(3) if any(sample[column] for sample in samples)]
        header = [("input", "prediction", "reference")[column] for column in shown]
        page.table("samples", header, [[printable(sample[column]) for column in shown] for sample in samples])
    if task.error_unit and (found := list(outcomes(model, split))):
        task.report(page, found)
        plugins = plugin_flags(run) if run else []
        listing = command("evaluate", typeable(folder), "--split", split, "--errors", "wrong.csv", *plugins)
        _add_mistakes(page, task, found, listing)


def _add_mistakes(page: Page, task: Task, found: list[Outcome], listing: str) -> None:
    wrong = mistakes(found)
    page.add("heading", "The worst mistakes")
    if not wrong:
        page.add("aside", f"None of the {len(found):,} examples has an error.")
        return
    page.add("aside", f"{len(wrong):,} of {len(found):,} examples have an error. This command lists them all:")
    page.add("command", listing)
    worst = [task.mistake(outcome) for outcome in wrong[:_WORST]]
    if any(isinstance(cell, Marked) for cell in worst[0].values()):
        page.add("aside", "The marks are orange where the two differ.")
    page.table("mistakes", list(worst[0]), [list(row.values()) for row in worst])


def _add_confusions(page: Page, confusion: Confusion, labels: list[str], title: str) -> None:
    caption = "How often each true class got each prediction, shaded by the share of its row."
    page.figure("confusion", confusion_figure(confusion, labels, title), caption)
    pairs = [(labels[true], labels[said], count) for (true, said), count in confusion.most_common() if true != said]
    if pairs and len(labels) > 2:
        page.add("subheading", "The commonest confusions")
        page.table("confusions", ["true", "predicted", "count"], pairs[:_COMMONEST])
