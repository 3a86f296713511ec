"""How a fair sweep tunes one contender: one option after the other, by steps along a line.

Short trials first find the rough size of the learning rate. Each has a whole schedule of its own, but a short run
favours a high rate, so trials of full length start a step below its best, and only they choose.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

RATE = "optimizer.lr"
RATE_STEP = math.sqrt(10)
SHORT_TRIALS = 6
SHORTER = 8  # A full trial has this many times the steps of a short one.

_LEVEL = 0.01  # Short trials whose losses are this near are level.
_FINEST = 8  # Steps are halved down to this part of the first.

Values = dict[str, float]
Standing = tuple[float, ...]  # Less is better.
FAILED: Standing = (math.inf,)


@dataclass(frozen=True)
class Scale:
    """The values of one option, at positions counted in steps from the `middle`. They go on past any typed range."""

    middle: float
    step: float  # A factor on a log scale.
    log: bool = False
    whole: bool = False

    @classmethod
    def across(cls, low: float, high: float, log: bool) -> "Scale":
        """The ends of the range are at -1 and 1."""
        whole = isinstance(low, int) and isinstance(high, int)
        if log:
            return cls(math.sqrt(low * high), math.sqrt(high / low), True, whole)
        return cls((low + high) / 2, (high - low) / 2, False, whole)

    def at(self, position: float) -> float:
        """With only the digits that matter, so that it can be read and typed again."""
        value = self.middle * self.step**position if self.log else round(self.middle + self.step * position, 12)
        relative = self.step - 1 if self.log else self.step / (abs(self.middle) or self.step)
        return round(value) if self.whole else float(f"{value:.{3 + max(0, -math.floor(math.log10(relative)) - 1)}g}")


@dataclass(frozen=True)
class Probe:
    """A tuning trial: the `positions` of all options, and the option that it explores."""

    key: str
    positions: dict[str, float]
    short: bool = False


Tried = Sequence[tuple[Probe, Standing]]


@dataclass(frozen=True)
class Tuner:
    """Each option gets `per_option` trials of full length. `allows` says whether values can be trained."""

    scales: Mapping[str, Scale]
    per_option: int
    allows: Callable[[Values], bool] = lambda _: True

    def values(self, probe: Probe) -> Values:
        """What a probe sets."""
        return {key: scale.at(probe.positions[key]) for key, scale in self.scales.items()}

    def next(self, tried: Tried) -> Probe | None:
        """The next trial, or None once the budget is spent."""
        start, highest = dict.fromkeys(self.scales, 0.0), 0.0
        short = _ties_to_the_higher([(probe, standing) for probe, standing in tried if probe.short])
        full = [(probe, standing) for probe, standing in tried if not probe.short]
        if RATE in self.scales and self.scales[RATE].log:
            if len(short) < SHORT_TRIALS and not full and (probe := self._step(Probe(RATE, start, True), short, 2)):
                return probe
            if len(full) == 1 < self.per_option and full[0][0].positions != start and _learned_nothing(tried):
                return Probe(RATE, start)
            if quick := best_of(short):
                start, highest = quick.positions | {RATE: quick.positions[RATE] - 1}, quick.positions[RATE]
        for key in self.scales:
            spent = sum(probe.key == key for probe, _ in full)
            origin = Probe(key, best.positions if (best := best_of(full)) else start)
            # A rate that was too high for a short run is hardly right for a long one.
            too_high = [probe.positions[key] for probe, _ in short if key == RATE and probe.positions[key] > highest]
            if spent < self.per_option and (probe := self._step(origin, full, 1, min(too_high, default=math.inf))):
                return probe
        return None

    def _step(self, origin: Probe, tried: Tried, stride: float, ceiling: float = math.inf) -> Probe | None:
        """The first new point on the line through `origin` along its key. Those from the `ceiling` up come last."""
        key, known = origin.key, [self.values(probe) for probe, _ in tried]
        line = {
            probe.positions[key]: standing
            for probe, standing in tried
            if probe.positions | {key: 0} == origin.positions | {key: 0}
        }
        for position in sorted(_positions(line, origin.positions[key], stride), key=lambda place: place >= ceiling):
            probe = Probe(key, origin.positions | {key: position}, origin.short)
            if (values := self.values(probe)) not in known and self.allows(values):
                return probe
        return None

    def on_edge(self, tried: Tried) -> list[str]:
        """The options whose best value is the lowest or highest that was tried, though one beyond it is possible."""
        if not (best := best_of([pair for pair in tried if not pair[0].short])):
            return []
        edges = []
        for key, position in best.positions.items():
            lowest = min(probe.positions[key] for probe, _ in tried if not probe.short)
            highest = max(probe.positions[key] for probe, _ in tried)
            beyond = [position + side for side, end in ((-1, lowest), (1, highest)) if position == end]
            if any(self.allows(self.values(Probe(key, best.positions | {key: place}))) for place in beyond):
                edges.append(key)
        return edges


def best_of(tried: Tried) -> Probe | None:
    """None if all have failed. Of full trials with one score, the least extreme is the safest on other seeds."""

    def rank(pair: tuple[Probe, Standing]) -> Standing:
        probe, standing = pair
        return (standing[0], 0 if probe.short else sum(map(abs, probe.positions.values())), *standing[1:])

    probe, standing = min(tried, key=rank, default=(None, FAILED))
    return None if standing == FAILED else probe


def _ties_to_the_higher(short: Tried) -> Tried:
    """While a model has learned nothing yet, all low rates are level, and noise would lead ever further down."""
    least = min((standing[0] for _, standing in short), default=math.inf)
    level = least + _LEVEL * abs(least) if math.isfinite(least) else -math.inf
    return [(probe, (least, -probe.positions[RATE]) if own[0] <= level else own) for probe, own in short]


def _learned_nothing(tried: Tried) -> bool:
    """Whether the short trials at the three lowest rates have as low a loss as any trial, even a full one."""
    lowest = sorted((probe.positions[RATE], standing[-1]) for probe, standing in tried if probe.short)[:3]
    least = min(standing[-1] for _, standing in tried)
    by_loss = all(len(standing) == 1 for probe, standing in tried if probe.short)  # A task may report none.
    return by_loss and math.isfinite(least) and all(loss <= least + _LEVEL * abs(least) for _, loss in lowest)


def _positions(line: Mapping[float, Standing], start: float, stride: float) -> Iterator[float]:
    """In order of promise: beyond the best if it lies on an edge, and then ever nearer to it, on its better side."""
    if not line:
        yield start
    best = min(line, key=lambda position: (line[position], position), default=start)
    below = max((position for position in line if position < best), default=None)
    above = min((position for position in line if position > best), default=None)
    if below is None:
        yield best - stride
    if above is None:
        yield best + stride
    neighbours = sorted((position for position in (below, above) if position is not None), key=line.__getitem__)
    gaps = [position - best for position in neighbours]
    for gap in sorted(gaps, key=abs, reverse=True):
        if abs(gap) > stride / _FINEST:
            yield best + gap / 2
