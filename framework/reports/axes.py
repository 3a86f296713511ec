"""A swept number as an axis: each contender's score at each value, and in a fair sweep the verdict there."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, partial

from framework.pictures.comparison import Point
from framework.reports.comparison import Comparison, Ranking
from framework.reports.leaderboard import TextTable, margin_of, with_margin
from framework.reports.results import grouped
from framework.reports.verdicts import verdict

_MOST_AXES = 4


@dataclass
class Axis:
    """A number that changes the data, such as its length, goes across `rankings`."""

    rankings: list[Ranking]
    key: str

    @property
    def metric(self) -> str:
        """What goes up the page."""
        return self.rankings[0].metric

    @property
    def name(self) -> str:
        """For its files. The key comes from a folder that may be someone else's."""
        return re.sub(r"[^\w.]+", "_", f"by_{self.key}")

    @cached_property
    def lines(self) -> dict[str, list[Point]]:
        """For each contender, its best score at each value."""
        lines: dict[str, list[Point]] = {}
        for ranking in self.rankings:
            others = [key for key in ranking.keys if key != self.key]
            choices = [key for key in others if ranking.is_fair or not ranking.is_number(key)] or ["model"]
            apart = [setting for setting in ranking.apart if not setting.startswith(f"{self.key}=")]
            entries = [entry for entry in ranking.entries if entry.results[0].settings.get(self.key) is not None]
            for best, *_ in grouped(entries, partial(ranking.name, keys=[self.key, *choices])):
                margin = margin_of(best, ranking.metric, ranking.folds) or 0.0
                point = Point(best.results[0].settings[self.key], best.score(ranking.metric), margin)
                lines.setdefault(" ".join([ranking.name(best, choices), *apart]), []).append(point)
        return lines

    @property
    def values(self) -> list[float]:
        """In rising order."""
        return sorted({point.value for points in self.lines.values() for point in points})

    def table(self) -> TextTable:
        """The numbers of its figure."""
        rows: list[list[str | int]] = []
        for name, points in self.lines.items():
            cells = {point.value: with_margin(point.score, point.margin or None) for point in points}
            rows.append([name, *(cells.get(value, "") for value in self.values)])
        return TextTable([self.metric, *(f"{self.key}={value}" for value in self.values)], rows)

    def verdicts(self) -> list[str]:
        """One for each value. Only a fair sweep has tuned the contenders at each, so others get none."""
        found = []
        for ranking in (ranking for ranking in self.rankings if ranking.is_fair):
            columns = [key for key in ranking.columns if key != self.key]
            for entries in grouped(ranking.entries, lambda entry: entry.results[0].cell(self.key)):
                value = entries[0].results[0].settings.get(self.key)
                if value is not None and (
                    said := verdict(replace(ranking, entries=entries, columns=columns, against=None))
                ):
                    found.append((value, f"At {self.key}={value}. {said}"))
        return [sentence for _, sentence in sorted(found)]


def axes_of(comparison: Comparison, ranking: Ranking) -> list[Axis]:
    """Those with the most values come first, and then the data's. Rankings that share them show them with the first."""
    alike = [
        other for other in comparison.rankings if (other.subject, other.metric) == (ranking.subject, ranking.metric)
    ]
    if ranking is not alike[0]:
        return []
    keys = dict.fromkeys(
        key
        for own in alike
        for key in (*own.columns, *(setting.partition("=")[0] for setting in own.apart))
        if own.is_number(key) and not (own.is_fair and key in own.first.record["tuned"])
    )
    axes = [axis for axis in (Axis(alike, key) for key in keys) if any(len(line) > 1 for line in axis.lines.values())]
    return sorted(axes, key=lambda axis: (-len(axis.values), not axis.key.startswith("data.")))[:_MOST_AXES]
