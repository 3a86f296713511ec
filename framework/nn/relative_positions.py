"""Positions as a bias on attention's logits, which depends only on how far a key lies from its query."""

import math
from typing import Annotated

import torch
from annotated_types import Ge
from torch import Tensor, nn

from framework.core.errors import OptionError
from framework.core.options import Count
from framework.core.registry import register
from framework.nn.positions import AttentionPositions


def alibi_slopes(heads: int) -> list[float]:
    """From a half down to 1/256 for eight heads. Heads beyond a power of two take slopes in between."""
    whole = 2 ** int(math.log2(heads))
    steps = [*range(1, whole + 1), *(between + 0.5 for between in range(heads - whole))]
    return [2 ** (-8 * step / whole) for step in steps]


@register("positions", "alibi")
class ALiBi(AttentionPositions):
    """Each head takes a fixed slope times the distance off its logits (Press et al., 2022).

    It cannot tell left from right, so a stack that looks ahead sees a sentence and its reverse alike.
    """

    def __init__(self, heads: int, width: int, causal: bool) -> None:
        super().__init__()
        self.slopes: Tensor
        self.register_buffer("slopes", torch.tensor(alibi_slopes(heads)).view(-1, 1, 1), persistent=False)

    def bias(self, distances: Tensor) -> Tensor:
        return -self.slopes * distances.abs()


@register("positions", "relative")
class RelativeBuckets(AttentionPositions):
    """T5's learned bias for each head and bucket of distances, shared by all blocks (Raffel et al., 2020).

    Near distances have a bucket each, and far ones share buckets that widen in proportion to the distance.

    Options:
        buckets: How many there are. Without a causal mask, each direction has half.
        max_distance: All greater distances share the last bucket.
    """

    shared = True

    def __init__(
        self, heads: int, width: int, causal: bool, *, buckets: Annotated[int, Ge(4)] = 32, max_distance: Count = 128
    ) -> None:
        super().__init__()
        self.causal, self.each_way, self.max_distance = causal, buckets if causal else buckets // 2, max_distance
        if max_distance <= self.each_way // 2:
            raise OptionError("max_distance", f"it must lie beyond the {self.each_way // 2} exact distances.")
        # The biases start as ALiBi's. From zero, Adam's small steps would take long to favour the neighbours.
        near = torch.arange(-max_distance, max_distance + 1)
        typical = torch.zeros(buckets).scatter_reduce(
            0, self.bucket(near), near.abs().float(), "amin", include_self=False
        )
        self.table = nn.Parameter(-typical.unsqueeze(1) * torch.tensor(alibi_slopes(heads)))  # (bucket, head)

    def bucket(self, distances: Tensor) -> Tensor:
        """The bucket of each distance."""
        size, exact = distances.clamp(min=0) if self.causal else distances.abs(), self.each_way // 2
        growth = (size.clamp(min=exact) / exact).log() / math.log(self.max_distance / exact)
        far = (exact + (growth * (self.each_way - exact)).long()).clamp(max=self.each_way - 1)
        bucket = torch.where(size < exact, size, far)
        return bucket if self.causal else bucket + self.each_way * (distances < 0)

    def bias(self, distances: Tensor) -> Tensor:
        return nn.functional.embedding(self.bucket(distances), self.table).permute(2, 0, 1)
