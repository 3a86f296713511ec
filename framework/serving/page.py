"""The page on which people try a model. The task's view and the input's form say what is on it."""

import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from framework.core.messages import counted
from framework.data import Example
from framework.inference.model import Model
from framework.inference.tables import write_predictions
from framework.pages.blocks import Blocks, Link, data_url
from framework.pages.templates import fill
from framework.serving.batcher import Answers
from framework.serving.examples import given_offers, usual_offers
from framework.serving.requests import Limits
from framework.serving.submissions import Received, plainly, search_controls
from framework.tasks.reporting import short, thumbnail
from framework.tasks.view import VectorView

_MOST_ROWS, _MOST_TABLES, _MOST_NOTICES = 100, 10, 5


class Page:
    """Without `examples`, it offers made-up ones."""

    def __init__(self, model: Model, limits: Limits, examples: Sequence[Example] = ()) -> None:
        self.task, self.limits = model.task, limits
        self.view = (VectorView if self.task.is_bare else self.task.view)(self.task)
        self._given = given_offers(self.view, examples, limits)

    @cached_property
    def html(self) -> str:
        """The whole page, before any answer."""
        view, form = self.view, self.view.form
        return fill(
            "served.html",
            title=view.title,
            purpose=view.purpose(),
            action=view.action,
            examples=self._given or usual_offers(view, self.limits),
            controls=form.controls(),
            options=search_controls(self.task.search),
            files=form.files,
            several=form.several_files,
            most_bytes=self.limits.body_bytes,
        )

    def answer(self, received: Received, answers: Answers) -> str:
        """The piece of the page that shows them."""
        page, as_table = Blocks(), len(answers) > 1 and not self.task.answers_in_rows
        if received.source:
            page.add("heading", f"Predictions for {received.source}")
        notices = [*received.notices]
        if not as_table:  # There each stands in its row.
            notices += (text for lines in answers for line in lines for text in line.get("notices", ()))
        notices = list(dict.fromkeys(map(plainly, notices)))
        for text in notices[:_MOST_NOTICES]:
            page.add("warning", text)
        if len(notices) > _MOST_NOTICES:
            page.add("warning", f"There are {len(notices):,} such notices in all.")
        if received.cells:
            page.link(Link("Download as CSV", self._download(received, answers)), download="predictions.csv")
        if len(answers) > (most := _MOST_ROWS if as_table else _MOST_TABLES):
            page.add("aside", f"These are the first {most} of {counted(len(answers), 'answer')}. The download has all.")
        if as_table:
            self._add_table(page, received, answers[:most])
        else:
            for example, lines in zip(received.examples, answers[:most], strict=False):
                self.view.show(page, example, lines)
                if pictures := self.view.form.pictures(example):
                    page.pictures([thumbnail(image, name, max(image.size)) for name, image in pictures.items()])
        return fill("blocks.html", blocks=page.blocks)

    def _add_table(self, page: Blocks, received: Received, answers: Answers) -> None:
        added = []
        for example, (prediction,) in zip(received.examples, answers, strict=False):
            own: dict[str, object] = {} if example.image is None else {"image": thumbnail(example.image, "")}
            own |= self.view.cells(example, prediction)
            added.append(own | ({"notices": " ".join(prediction["notices"])} if "notices" in prediction else {}))
        names = list(dict.fromkeys(name for own in added for name in own))
        rows = [
            [*map(short, cells), *(own.get(name, "") for name in names)]
            for cells, own in zip(received.cells, added, strict=False)
        ]
        page.table("predictions", [*received.header, *names], rows)

    def _download(self, received: Received, answers: Answers) -> str:
        """The table of `predict --probabilities --output`."""
        in_rows = self.task.answers_in_rows
        results = (
            ([] if in_rows else cells, line)
            for cells, lines in zip(received.cells, answers, strict=True)
            for line in lines
        )
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "predictions.csv")
            write_predictions(path, [] if in_rows else received.header, results, in_rows, not self.task.is_bare)
            return data_url(path.read_bytes(), "csv", "text")
