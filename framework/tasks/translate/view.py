"""A translator on the served page and in reports."""

from framework.tasks.text_view import TextView


class TranslateView(TextView):
    """It also suits a model that summarizes, or that describes a row."""

    title, action = "Try the text-to-text model", "Write"
    meanings = {  # noqa: RUF012
        "bleu": "How many words and short phrases the outputs share with the references, from 0 to 100. Higher is "
        "better.",
        "chrf": "How many runs of characters the outputs share with the references, from 0 to 100. Higher is better.",
        "exact_match": "The share of outputs that equal their reference, from 0 to 1. Higher is better.",
        "loss": "Cross-entropy: how little probability the model gives to each right token. Lower is better.",
    }
    texts = (
        "Two children are playing in the park.",
        "I would like a cup of tea.",
        "Where is the station?",
        "两个孩子在公园里玩。",
        "我想喝一杯茶。",
        "车站在哪里？",
    )

    def purpose(self) -> str:
        return f"This model reads {self.subject}, and writes the text that goes with it, such as a translation."
