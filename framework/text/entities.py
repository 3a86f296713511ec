"""Entities as tags: BIO, IOB1, BIOES, BILOU and BMES."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

OUTSIDE = "O"
# Each scheme's letters as those of BIOES: begin, inside, end and single.
_ROLES = {"B": "B", "I": "I", "M": "I", "E": "E", "L": "E", "S": "S", "U": "S"}
_LETTER_FIRST, _LETTER_LAST = re.compile(r"([BIMELSU])(?:[-_](.+))?"), re.compile(r"(.+)[-_]([BIMELSU])")


class Entity(NamedTuple):
    """A labelled stretch of words or characters, up to but without `end`."""

    start: int
    end: int
    label: str


class EntityTag(NamedTuple):
    """A tag such as `M-PER`: its letter as it is written, what that means in BIOES, and the entity's label."""

    letter: str
    role: str
    label: str

    def continues(self, before: "EntityTag") -> bool:
        """Whether this word belongs to the same entity as the one before it."""
        return before.role in "BI" and self.role in "IE" and before.label == self.label


@lru_cache(maxsize=1 << 12)
def parse_tag(tag: str) -> EntityTag:
    """Read `B-PER`, `B_PER`, `PER-B` or a bare `B`. Anything else is outside every entity."""
    if found := _LETTER_FIRST.fullmatch(tag := tag.strip()):
        return EntityTag(found[1], _ROLES[found[1]], found[2] or "entity")
    if found := _LETTER_LAST.fullmatch(tag):
        return EntityTag(found[2], _ROLES[found[2]], found[1])
    return EntityTag(OUTSIDE, OUTSIDE, "")


def marks_entities(counts: Mapping[str, int]) -> bool:
    """Whether most tags other than `O` are like `B-PER`, or all are a scheme's bare letters."""
    others = {tag.strip(): max(1, count) for tag, count in counts.items() if tag.strip() != OUTSIDE}
    if all(tag in _ROLES for tag in others):
        return "B" in others or (others.keys() == {"I"} and len(counts) > 1)
    marked = sum(count for tag, count in others.items() if len(tag) > 1 and parse_tag(tag).role != OUTSIDE)
    return marked > sum(others.values()) / 2


def find_entities(tags: Iterable[str]) -> list[Entity]:
    """The entities, by words. As in conlleval, a tag that cannot continue an entity begins one."""
    found: list[Entity] = []
    before = parse_tag(OUTSIDE)
    for place, tag in enumerate(map(parse_tag, tags)):
        if tag.continues(before):
            found[-1] = found[-1]._replace(end=place + 1)
        elif tag.role != OUTSIDE:
            found.append(Entity(place, place + 1, tag.label))
        before = tag
    return found


def bio_tags(length: int, entities: Sequence[Entity]) -> list[str]:
    """The inverse of `find_entities`, for entities that do not overlap."""
    tags = [OUTSIDE] * length
    for start, end, label in entities:
        tags[start:end] = [f"B-{label}", *[f"I-{label}"] * (end - start - 1)]
    return tags


def may_follow(scheme: str, first: str, second: str) -> bool:
    """Whether a scheme allows two tags in a row. Beyond the ends of a sentence stands `O`."""
    before, tag = parse_tag(first), parse_tag(second)
    match scheme:
        case "BIO":
            return tag.continues(before) or tag.role not in "IE"
        case "BIOES" | "BILOU" | "BMES":
            return tag.continues(before) or (tag.role not in "IE" and before.role not in "BI")
        case "IOB1":  # B only separates two entities of one type.
            return tag.role != "B" or tag.label == before.label
    return True


@lru_cache(maxsize=4)
def forbidden_pairs(scheme: str, tags: tuple[str, ...]) -> list[list[bool]]:
    """For each tag, the tags that may not follow it."""
    return [[not may_follow(scheme, first, second) for second in tags] for first in tags]
