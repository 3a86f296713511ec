"""Which scheme, if any, the tags of the training data follow."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from framework.core.messages import counted, notice
from framework.data.example import Example
from framework.text.entities import OUTSIDE, marks_entities, may_follow, parse_tag

_SLIPS = 0.05  # Annotators break a scheme's rules now and then: at most so often for each entity.


class TagScheme:
    """`name` is the strictest scheme that the tags keep: None for other tags, and in a model without this field."""

    def __init__(self) -> None:
        self.name: str | None = None

    def fit(self, examples: Iterable[Example]) -> None:
        """Try each scheme on the pairs of neighbouring tags."""
        pairs: Counter[tuple[str, str]] = Counter()
        counts: Counter[str] = Counter()
        for example in examples:
            pairs.update(pairwise([OUTSIDE, *example.target, OUTSIDE]))
            counts.update(example.target)
        self.name = None
        if not marks_entities(counts):
            return
        if strays := sorted(tag for tag in counts if parse_tag(tag).role == OUTSIDE != tag.strip()):
            notice(
                f"The tags mark entities, except for {', '.join(map(repr, strays[:5]))}, taken to be outside every "
                "entity. If that is wrong, rename them with data.label_map."
            )
        letters, entities = {parse_tag(tag).letter for tag in counts}, 0
        for (first, second), count in pairs.items():
            entities += count * (
                parse_tag(second).role != OUTSIDE and not parse_tag(second).continues(parse_tag(first))
            )
        closed = "BILOU" if letters & {"L", "U"} else "BMES" if "M" in letters else "BIOES"
        for name in [closed] * bool(letters & {"E", "L"}) + ["BIO", "IOB1"]:
            broken = sum(count for pair, count in pairs.items() if not may_follow(name, *pair))
            if broken <= _SLIPS * entities:
                self.name = name
                if broken:
                    notice(f"The training tags break the rules of {name} in {counted(broken, 'place')}.")
                return

    def describe(self) -> str:
        """For `seqlab inspect`."""
        return self.name or "none"

    def state(self) -> Any:
        """What was learned."""
        return {"name": self.name}

    def restore(self, state: Any) -> None:
        """Take back what `state` gave."""
        self.name = state.get("name")
