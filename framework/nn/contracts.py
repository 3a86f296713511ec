"""What each kind of component promises. The contracts of a block's parts stand beside those parts."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Protocol, runtime_checkable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from framework.nn.dispatch import has_fast_path

Batch = dict[str, Tensor]


class Encoding(NamedTuple):
    """What an encoder made of a batch."""

    states: Tensor  # (batch, time, width)
    mask: Tensor  # (batch, time)
    summary: Tensor  # (batch, width)
    state: Any = None  # Where a causal encoder goes on from; it holds for rows without padding.
    final: Tensor | None = None  # The last state, where that is not the one at the last real position.


class Embedding(nn.Module):
    """Tokens, images or columns to vectors and a mask.

    The parent passes the description of the input, and whether the stack above is blind to order.
    """

    kind: ClassVar[str] = "embedding"
    reads: ClassVar[str]  # A kind of input, such as text, image or columns.
    is_tokenwise: ClassVar[bool] = True  # False if a token's vector depends on others, so that it cannot write text.
    output_width: int

    def forward(self, batch: Batch, offset: int = 0) -> tuple[Tensor, Tensor]:
        """`offset` is the position of the first item, when a sequence arrives in steps."""
        raise NotImplementedError

    @classmethod
    def complete_options(cls, options: dict[str, Any]) -> dict[str, Any]:
        """Settle options that depend on a file, once, before a new run is planned."""
        return options

    def initialize(self) -> None:
        """Load starting values from a file. Called before training, never for a saved model."""

    # These are methods, because a default on the class would keep a subclass from giving a tensor or a layer that name.

    def token_table(self) -> nn.Parameter | None:
        """The vector of each token, which a head or a second embedding may share: the parameter `table`, if any."""
        return dict(self.named_parameters(recurse=False)).get("table")

    def output_length(self) -> int | None:
        """How many vectors a window of a series becomes: `self.length`, if that is set. None is one for each step."""
        return vars(self).get("length")

    def image_grid(self) -> tuple[int, int] | None:
        """The rows and columns in which the vectors tile an image: `self.grid`, if that is set."""
        return vars(self).get("grid")


@runtime_checkable
class Resizable(Protocol):
    """A module that can start from saved weights of another size."""

    def resized(self, name: str, saved: Tensor) -> Tensor:
        """The saved parameter of that name in the shape that this module needs, or as it is if that cannot be."""


class Score(nn.Module):
    """How well queries match keys. The parent passes the number of heads and the width of one."""

    kind: ClassVar[str] = "score"
    wants_projections: ClassVar[bool] = False  # Whether a recurrent model adds Wq, Wk and Wv by default.

    def prepare(self, keys: Tensor) -> Tensor:
        """The part of the work that does not depend on the query. Keys are (batch, head, key, width)."""
        return keys

    def forward(self, queries: Tensor, keys: Tensor) -> Tensor:
        """Logits, (batch, head, query, key), from queries and prepared keys."""
        raise NotImplementedError


class SequenceModule(nn.Module):
    """What a parent must know of an encoder or a decoder before building it. The answers may depend on options."""

    kind: ClassVar[str]
    needs_positions: ClassVar[bool] = False  # Whether it is blind to order without them.
    fixed_state: ClassVar[bool] = False  # Whether its state keeps one size, and so can be carried for ever.

    @classmethod
    def is_blind_to_order(cls, options: Mapping[str, Any]) -> bool:
        """Whether the embedding must add positions."""
        return cls.needs_positions

    @classmethod
    def has_fixed_state(cls, options: Mapping[str, Any]) -> bool:
        """Whether the state keeps one size."""
        return cls.fixed_state

    @classmethod
    def fine_tuning_rate(cls, options: Mapping[str, Any]) -> float | None:
        """The highest rate of Adam's that spares trained weights; None if the rate for new ones will do."""
        return None


class Encoder(SequenceModule):
    """Vectors and a mask to states and a summary. The parent passes the input width."""

    kind: ClassVar[str] = "encoder"
    causal: bool = False  # Whether a state depends only on earlier inputs.
    output_width: int

    def initial_state(self, batch_size: int) -> Any:
        """The state from which a causal encoder can be fed in steps."""
        raise NotImplementedError

    def forward(self, x: Tensor, mask: Tensor, state: Any = None) -> Encoding:
        """`x` is (batch, time, width)."""
        raise NotImplementedError

    @has_fast_path
    def states_at(self, x: Tensor, mask: Tensor, wanted: Tensor) -> Tensor:
        """The states of the positions that `wanted` spans, from the first on. Only where it is true do they count."""
        return self(x, mask).states[:, : wanted.size(1)]


class Decoder(SequenceModule):
    """A causal stack that also reads an encoding. The parent passes the input's and the encoder's width."""

    kind: ClassVar[str] = "decoder"
    output_width: int

    def start(self, encoding: Encoding) -> Any:
        """The state before the first input."""
        raise NotImplementedError

    def forward(self, x: Tensor, state: Any, mask: Tensor | None = None) -> tuple[Tensor, Any]:
        """Outputs and the next state, for a whole sequence or for one step. `mask` only saves work."""
        raise NotImplementedError


class Head(nn.Module):
    """States to logits.

    The parent passes the input width, the number of outputs and one thing more. A head that predicts for a
    whole `sequence` gets the width of the columns beside it; one that predicts for each `token` gets the
    embedding table that it may share.
    """

    kind: ClassVar[str] = "head"
    predicts: ClassVar[str]  # sequence or token
    reads_first_only: bool = False  # Whether the first position's state is all that it needs of an encoding.

    @has_fast_path
    def loss(self, states: Tensor, targets: Tensor, smoothing: float = 0.0) -> Tensor:
        """For a head over tokens: the summed cross-entropy of states (rows, width). Off the CPU, -100 is no target."""
        return F.cross_entropy(self(states), targets, reduction="sum", label_smoothing=smoothing)


def last_real(states: Tensor, mask: Tensor) -> Tensor:
    """Each row's state at its last real position."""
    rows = torch.arange(states.size(0), device=states.device)
    return states[rows, (mask.sum(1) - 1).clamp(min=0)]


def reverse_real(x: Tensor, mask: Tensor) -> Tensor:
    """Each row's real positions in reverse order, with its padding left at the end. Twice undoes it."""
    places = torch.arange(mask.size(1), device=mask.device)
    mirrored = torch.where(mask, mask.sum(1, keepdim=True) - 1 - places, places)
    return x.gather(1, mirrored.unsqueeze(-1).expand_as(x))


def mean_real(states: Tensor, mask: Tensor) -> Tensor:
    """Each row's mean over its real positions."""
    return (states * mask.unsqueeze(-1)).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)


def max_real(states: Tensor, mask: Tensor) -> Tensor:
    """Each row's maximum over its real positions, or zero if it has none."""
    highest = states.masked_fill(~mask.unsqueeze(-1), -torch.inf).max(1).values
    return highest.masked_fill(~mask.any(1, keepdim=True), 0)
