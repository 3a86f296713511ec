"""A model of masked tokens on the served page and in reports."""

from collections.abc import Sequence

from framework.data import Example
from framework.pages.blocks import Blocks
from framework.tasks.reporting import Prediction
from framework.tasks.view import View


class PretrainView(View):
    """The text with its gaps filled, and the likeliest tokens for each."""

    title, action = "Try the masked language model", "Fill in"
    meanings = {  # noqa: RUF012
        "loss": "The loss on hidden tokens, plus any on whether one sentence follows another. Lower is better.",
        "mlm_loss": "Cross-entropy: how little probability the model gives to each hidden token. Lower is better.",
        "mlm_accuracy": "The share of hidden tokens that the model recovers, from 0 to 1. Higher is better.",
        "nsp_accuracy": "How often it tells rightly whether one sentence follows another. Guessing gets 0.5.",
    }
    texts = (
        "The children went to the [MASK] after school.",
        "It [MASK] a very long day.",
        "This is one [MASK] the best.",
        "今天天气很[MASK]。",
        "我们明天去北[MASK]。",
        "他[MASK]一名学生。",
    )

    def purpose(self) -> str:
        return "This model fills in gaps. Write [MASK] wherever it should guess a word, or a piece of one."

    def show(self, page: Blocks, example: Example, lines: Sequence[Prediction]) -> None:
        (prediction,) = lines
        if not prediction["candidates"]:
            page.add("warning", "The text has no [MASK], so there is nothing to fill in.")
            return
        page.add("text", prediction["prediction"])
        for number, offers in enumerate(prediction["candidates"], 1):
            page.add("subheading", f"Gap {number}")
            page.shares({offer["token"]: offer["probability"] for offer in offers}, [offers[0]["token"]])
