"""Rounds to medians and ratios, and those to a table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from benchmarks.bench import Rounds
from benchmarks.workers.profile import KINDS

HEADER = "| Work | seqlab | Beside | Its figure | Ratio (range) | Goal | Notes |\n" + "|---" * 7 + "|"


@dataclass(frozen=True)
class Comparison:
    """One figure of seqlab's and of something else, round by round."""

    work: str
    unit: str
    ours: Sequence[float]
    other: str
    theirs: Sequence[float]
    at_least: float | None = None
    at_most: float | None = None
    notes: str = ""

    @property
    def ratios(self) -> list[float]:
        """Each round's own ratio, so that a drift of the machine cancels."""
        return [ours / theirs for ours, theirs in zip(self.ours, self.theirs, strict=True)]

    @property
    def goal(self) -> str:
        """The goal, and whether the median ratio meets it."""
        if self.at_least:
            return f"at least {self.at_least:g}: {'met' if median(self.ratios) >= self.at_least else 'MISSED'}"
        if self.at_most:
            return f"at most {self.at_most:.3g}: {'met' if median(self.ratios) <= self.at_most else 'MISSED'}"
        return ""

    def __str__(self) -> str:
        ours, theirs = (f"{_number(median(side))} {self.unit}" for side in (self.ours, self.theirs))
        ratios = self.ratios if min(self.theirs) > 0 else []
        ratio = f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})" if ratios else ""
        return f"| {' | '.join([self.work, ours, self.other, theirs, ratio, self.goal, self.notes])} |"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _rates(rounds: Rounds) -> list[float]:
    return [figures["work"] / figures["seconds"] for figures in rounds]


def throughput(
    work: str, unit: str, results: Mapping[str, Rounds], goals: Mapping[str, float], notes: Mapping[str, str]
) -> Iterator[Comparison]:
    """seqlab's rate beside each peer's."""
    rates = {name: _rates(rounds) for name, rounds in results.items()}
    ours = rates.pop("seqlab")
    for peer, theirs in rates.items():
        yield Comparison(work, unit, ours, peer, theirs, at_least=goals.get(peer), notes=notes.get(peer, ""))


def memory(work: str, results: Mapping[str, Rounds], peer: str, at_most: float | None = None) -> Comparison:
    """The peak memory of two sides, over the whole of their runs."""
    ours, theirs = ([results[name][-1]["peak_bytes"] / 2**20] for name in ("seqlab", peer))
    return Comparison(f"{work}, peak memory", "MiB", ours, peer, theirs, at_most=at_most)


def profile(work: str, results: Mapping[str, Rounds], peer: str) -> Iterator[Comparison]:
    """Where two sides spend their time on the same work, if they were profiled. All of the peer's time is 100%."""
    sides = [results[name][-1] for name in ("seqlab", peer)]
    if "all" not in sides[0]:
        return
    times = {kind: [side[kind] for side in sides] for kind in KINDS}
    times["the rest"] = [side["all"] - sum(side[kind] for kind in KINDS) for side in sides]
    for kind, both in times.items():
        if any(both):
            ours, theirs = ([100 * seconds / sides[1]["all"]] for seconds in both)
            yield Comparison(f"{work}, time in {kind}", "%", ours, peer, theirs)


def shares(results: Mapping[str, Rounds], operations: float, limit: float) -> dict[str, str]:
    """For each peer, how much of the matrix-multiplication limit it and seqlab turn into useful work."""
    share = {name: median(_rates(rounds)) * operations / limit for name, rounds in results.items()}
    return {name: f"{share['seqlab']:.0%} and {value:.0%} of the limit" for name, value in share.items()}
