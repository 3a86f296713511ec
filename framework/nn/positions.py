"""Telling a stack that is blind to order where each vector stands."""

import math
from typing import Annotated, Any, ClassVar

import torch
from annotated_types import Len
from torch import Tensor, nn

from framework.core.errors import OptionError
from framework.core.options import Positive, Share
from framework.core.registry import Part, register
from framework.nn.dispatch import has_fast_path

# An embedding's `positions`: `auto`, or the name of added positions, alone or with their options.
PositionKind = str | dict[str, Any]


class AddedPositions(nn.Module):
    """Vectors that an embedding adds to its own. It passes the greatest length, the width and a starting size."""

    kind: ClassVar[str] = "positions"
    sinusoidal: ClassVar[bool] = False  # Whether they are of size one, and so would drown faint vectors.

    def forward(self, x: Tensor, offset: int = 0) -> Tensor:
        """`x` is (batch, time, width), and `offset` is the position of its first vector."""
        raise NotImplementedError


class AttentionPositions(nn.Module):
    """Positions that act inside self-attention. It passes its heads, the width of one, and whether it is causal.

    Attention works out the offset and the distances from its cache, so stepping equals the whole pass.
    """

    kind: ClassVar[str] = "positions"
    shared: ClassVar[bool] = False  # Whether all blocks of a stack use the same parameters.

    def rotate(self, x: Tensor, offset: int) -> Tensor:
        """Change queries or keys, (batch, head, time, width), of which the first stands at `offset`."""
        return x

    def bias(self, distances: Tensor) -> Tensor | None:
        """What to add to the logits, (head, query, key), given how far each key lies before each query."""
        return None


def added_positions(kind: PositionKind, needed: bool, length: int, width: int, init_std: float) -> AddedPositions:
    """An embedding's positions. `auto` is sinusoidal where they are `needed`, and none elsewhere."""
    chosen = ("sinusoidal" if needed else "none") if kind == "auto" else kind
    part = Part.from_config("positions", chosen, "embedding.positions")
    if not issubclass(part.component, AddedPositions):
        raise OptionError("positions", f'"{part.name}" acts inside attention. Choose it with positions={part.name}.')
    built: AddedPositions = part(length, width, init_std)
    return built


def sinusoids(start: int, length: int, width: int, device: torch.device | None = None) -> Tensor:
    """Sines at even indices and cosines at odd ones, with wavelengths from 2 pi to 10,000 times that."""
    angles = _angles(start, length, _rates(width, 10_000, device))
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)[:, :width]


def _rates(width: int, base: float, device: torch.device | None) -> Tensor:
    return base ** (-torch.arange(0, width, 2, device=device, dtype=torch.float32) / width)


def _angles(start: int, length: int, rates: Tensor) -> Tensor:
    positions = torch.arange(length, device=rates.device, dtype=torch.float32) + start
    return positions.unsqueeze(1) * rates  # (time, width / 2)


@register("positions", "none")
class NoPositions(AddedPositions):
    """Nothing tells one position from another."""

    def __init__(self, length: int, width: int, init_std: float) -> None:
        super().__init__()

    def forward(self, x: Tensor, offset: int = 0) -> Tensor:
        return x


@register("positions", "sinusoidal")
class SinusoidalPositions(AddedPositions):
    """Sines and cosines of the position, added to the embedding (Vaswani et al., 2017)."""

    sinusoidal = True

    def __init__(self, length: int, width: int, init_std: float) -> None:
        super().__init__()

    def forward(self, x: Tensor, offset: int = 0) -> Tensor:
        return x + sinusoids(offset, x.size(1), x.size(2), x.device)


@register("positions", "learned")
class LearnedPositions(AddedPositions):
    """A learned vector for each position, added to the embedding."""

    def __init__(self, length: int, width: int, init_std: float) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.randn(length, width) * init_std)

    def forward(self, x: Tensor, offset: int = 0) -> Tensor:
        return x + self.table[offset : offset + x.size(1)]

    def resized(self, name: str, saved: Tensor) -> Tensor:
        """A saved table of another length: its rows where it has them, and new ones after."""
        if saved.size(1) != self.table.size(1):
            return saved
        return torch.cat([saved[: len(self.table)], self.table.detach()[len(saved) :]])


@register("positions", "rotary")
class RotaryPositions(AttentionPositions):
    """Turns pairs of numbers in each query and key by angles that grow with the position (Su et al., 2021).

    Their dot product then depends only on how far apart they stand. Number `i` pairs with number `i + d/2`.

    Options:
        base: The slowest pair takes about 2 pi times this many positions for one turn.
        share: The share of a head's width that is turned.
        stretch: Turn so many times more slowly, to read texts that are so much longer (Chen et al., 2023).
        stretch_between: Two wavelengths in positions, as in Llama 3. Quicker pairs than the first are not stretched,
            and only those slower than the second are in full. Null stretches all.
    """

    def __init__(
        self,
        heads: int,
        width: int,
        causal: bool,
        *,
        base: Positive = 10_000.0,
        share: Share = 1.0,
        stretch: Positive = 1.0,
        stretch_between: Annotated[list[Positive], Len(2, 2)] | None = None,
    ) -> None:
        super().__init__()
        self.base, self.pairs = base, int(share * width) // 2
        self.stretch, self.stretch_between = stretch, stretch_between
        if stretch_between and stretch_between[0] >= stretch_between[1]:
            raise OptionError("stretch_between", "the shorter wavelength comes first.")
        if not self.pairs:
            raise OptionError("share", f"{share:g} of a head of width {width} holds no pair of numbers to turn.")

    def rates(self, device: torch.device) -> Tensor:
        """How far each pair turns from one position to the next."""
        rates = _rates(2 * self.pairs, self.base, device)
        if not self.stretch_between:
            return rates if self.stretch == 1 else rates / self.stretch
        quick, slow = (2 * math.pi / wavelength for wavelength in self.stretch_between)
        return torch.lerp(rates / self.stretch, rates, ((rates - slow) / (quick - slow)).clamp(0, 1))

    def angles(self, offset: int, time: int, device: torch.device) -> Tensor:
        """How far each pair has turned, (time, pairs)."""
        return _angles(offset, time, self.rates(device))

    @has_fast_path
    def rotate(self, x: Tensor, offset: int) -> Tensor:
        angles = self.angles(offset, x.size(2), x.device)
        cos, sin = angles.cos().to(x.dtype), angles.sin().to(x.dtype)
        first, second, rest = x.split([self.pairs, self.pairs, x.size(-1) - 2 * self.pairs], -1)
        return torch.cat([first * cos - second * sin, second * cos + first * sin, rest], -1)
