"""A wrongly tagged sentence, twice: as it should be, and as it was predicted."""

from framework.pages.blocks import Marked
from framework.tasks.reporting import Outcome
from framework.tasks.tag.sentences import text_of
from framework.text.cutting import find_words
from framework.text.entities import Entity, find_entities
from framework.text.scripts import chinese_share


def marked_sentences(outcome: Outcome, entities: bool) -> tuple[Marked, Marked]:
    """Each with its entities or, for other tags, with those that differ."""
    text = text_of(outcome.example)
    if text == " ".join(outcome.example.words) and chinese_share(text) > 0.5:  # A file with a character on each line.
        text = "".join(outcome.example.words)
    places, sides = find_words(text, outcome.example.words), (outcome.example.target, outcome.prediction["tags"])
    if entities:
        true, predicted = map(find_entities, sides)
    else:
        differing = [n for n, (ours, theirs) in enumerate(zip(*sides, strict=True)) if ours != theirs]
        true, predicted = ([Entity(n, n + 1, tags[n]) for n in differing] for tags in sides)

    def marked(own: list[Entity], others: list[Entity]) -> Marked:
        return Marked.of(text, [(places[e.start][0], places[e.end - 1][1], e.label, e not in others) for e in own])

    return marked(true, predicted), marked(predicted, true)
