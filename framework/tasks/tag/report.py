"""A wrongly tagged sentence, twice: as it should be, and as it was predicted."""

from framework.tasks.reporting import Marked, Outcome
from framework.tasks.tag.sentences import text_of
from framework.text.cutting import find_words
from framework.text.entities import Entity, find_entities


def marked_sentences(outcome: Outcome, entities: bool) -> tuple[Marked, Marked]:
    """Each with its entities or, for other tags, with those that differ."""
    text = text_of(outcome.example)
    places, sides = find_words(text, outcome.example.words), (outcome.example.target, outcome.prediction["tags"])
    if entities:
        true, predicted = map(find_entities, sides)
    else:
        differing = [n for n, (ours, theirs) in enumerate(zip(*sides, strict=True)) if ours != theirs]
        true, predicted = ([Entity(n, n + 1, tags[n]) for n in differing] for tags in sides)

    def marked(own: list[Entity], others: list[Entity]) -> Marked:
        spans, done = [], 0
        for entity in own:
            start, end = places[entity.start][0], places[entity.end - 1][1]
            spans += [(text[done:start], "", False), (text[start:end], entity.label, entity not in others)]
            done = end
        return Marked([*spans, (text[done:], "", False)])

    return marked(true, predicted), marked(predicted, true)
