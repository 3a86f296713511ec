"""A language model on the served page and in reports."""

from framework.data import Example
from framework.pages.blocks import Blocks
from framework.tasks.text_view import TextView


class LanguageModelView(TextView):
    """What it writes, after the prompt."""

    title, action = "Try the language model", "Continue"
    meanings = {  # noqa: RUF012
        "loss": "Cross-entropy in nats: how surprised the model is by each next token. Lower is better.",
        "perplexity": "The model is as unsure of each next token as if it chose among so many. Lower is better.",
        "bits_per_character": "The loss in bits for each character, which compares across tokenizers. Lower is better.",
    }
    texts = ("Once upon a time", "The first thing to know is", "What do you", "从前有一个", "今天的天气", "我们都知道")

    def purpose(self) -> str:
        return "This model continues a text, in the manner of those that it learned from."

    def show_text(self, page: Blocks, example: Example, text: str) -> None:
        page.add("text", text, after=" ".join(example.texts))
