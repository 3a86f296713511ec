"""The view of the tasks that write text."""

from collections.abc import Sequence

from framework.core.messages import in_digits
from framework.data import Example
from framework.pages.blocks import Blocks
from framework.tasks.reporting import Prediction
from framework.tasks.view import View


class TextView(View):
    """The text as it was written, and any other hypotheses of the search."""

    def show(self, page: Blocks, example: Example, lines: Sequence[Prediction]) -> None:
        (prediction,) = lines
        if prediction["prediction"]:
            self.show_text(page, example, prediction["prediction"])
        else:
            page.add("answer", "No answer")
        if hypotheses := prediction.get("hypotheses"):
            rows = [[hypothesis["text"], in_digits(hypothesis["score"], digits=3)] for hypothesis in hypotheses]
            page.table("hypotheses", ["The best answers", "score"], rows)

    def show_text(self, page: Blocks, example: Example, text: str) -> None:
        """The best hypothesis."""
        page.add("text", text)
