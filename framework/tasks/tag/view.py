"""A tagger on the served page and in reports."""

from collections.abc import Sequence
from functools import cached_property

from framework.data import Example
from framework.pages.blocks import Blocks, Marked
from framework.tasks.reporting import Prediction
from framework.tasks.tag.sentences import text_of
from framework.tasks.view import View, in_a_list
from framework.text.cutting import find_words
from framework.text.entities import marks_entities, parse_tag


class TagView(View):
    """The sentence, with its entities marked, or else with each word's tag."""

    title, action = "Try the tagger", "Tag"
    meanings = {  # noqa: RUF012
        "entity_f1": "Joins the precision and the recall of entities. One is right only if its type and both of its "
        "ends are. From 0 to 1; higher is better.",
        "entity_precision": "The share of the predicted entities that are right. Higher is better.",
        "entity_recall": "The share of the true entities that the model finds. Higher is better.",
        "accuracy": "The share of words that get the right tag, from 0 to 1. Higher is better.",
        "loss": "Cross-entropy: how little probability the model gives to the right tags. Lower is better.",
    }
    texts = (
        "Maria Lopez joined Northwind Bank in Madrid last May.",
        "The train from Paris to Berlin leaves on Monday.",
        "Send the report to John Smith before Friday.",
        "李明，男，中国国籍，本科学历，现任北京东方科技有限公司总经理。",
        "王芳于2010年毕业于南京大学，是高级工程师。",
        "张伟明天从上海去广州开会。",
    )

    @cached_property
    def _types(self) -> list[str]:
        """Those of its entities; none if its tags mark none."""
        labels = self.task.fields["labels"]
        if not marks_entities(dict(zip(labels.names, labels.counts, strict=True))):
            return []
        return sorted({parse_tag(name).label for name in labels.names} - {""})

    def purpose(self) -> str:
        if self._types:
            return f"This model finds these kinds of entity in a text: {in_a_list(self._types)}."
        return f"This model gives each word of a text a tag: {in_a_list(self.task.fields['labels'].names, 'or')}."

    def show(self, page: Blocks, example: Example, lines: Sequence[Prediction]) -> None:
        page.marked(self._marked(example, lines[0]), self._types or self.task.fields["labels"].names)
        if self._types and not lines[0]["entities"]:
            page.add("aside", "The model finds no entity in this text.")

    def cells(self, example: Example, prediction: Prediction) -> dict[str, object]:
        return {"prediction": self._marked(example, prediction)}

    def _marked(self, example: Example, prediction: Prediction) -> Marked:
        text = text_of(example)
        if self._types:
            found = [(entity["start"], entity["end"], entity["label"]) for entity in prediction["entities"]]
        else:
            places = find_words(text, prediction["words"])
            found = [(*place, tag) for place, tag in zip(places, prediction["tags"], strict=True)]
        return Marked.of(text, [(*own, False) for own in found])
