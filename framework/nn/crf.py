"""A linear-chain conditional random field (Lafferty et al., 2001).

Scores are (batch, word, tag), and a mask is true on a prefix of each row.
"""

import torch
from torch import Tensor, nn

from framework.core.errors import ConfigError
from framework.core.options import Rate
from framework.core.registry import register
from framework.nn.contracts import Head, last_real
from framework.nn.dropout import Dropout


@register("head", "crf")
class CrfHead(Head):
    """Scores the tags of each state, for a CRF that also learns which tag follows which. Only for `task=tag`.

    Options:
        dropout: Applied to the states.
    """

    predicts = "token"

    def __init__(
        self, input_width: int, outputs: int, table: nn.Parameter | None = None, *, dropout: Rate = 0.0
    ) -> None:
        super().__init__()
        if table is not None:
            raise ConfigError('head: "crf" chooses tags, so it needs task=tag. Use head=token to predict text.')
        self.dropout, self.output = Dropout(dropout), nn.Linear(input_width, outputs)

    def forward(self, states: Tensor) -> Tensor:
        return self.output(self.dropout(states))

    def chain(self) -> "Crf":
        """The CRF itself. It links words, not tokens, so the task applies it after pooling each word's scores."""
        return Crf(self.output.out_features)


class Crf(nn.Module):
    """A path's score is the sum of its tags' scores and of its transitions.

    `transitions[i, j]` is for tag j after tag i. The last row and column stand for the ends of the sentence.
    """

    def __init__(self, tags: int) -> None:
        super().__init__()
        self.transitions = nn.Parameter(torch.zeros(tags + 1, tags + 1))

    def forward(self, scores: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """Each row's negative log-likelihood."""
        return self.log_partition(scores, mask) - self.path_score(scores, tags, mask)

    def path_score(self, scores: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """The score of the given tags."""
        before = torch.cat([torch.full_like(tags[:, :1], scores.size(2)), tags[:, :-1]], 1)
        steps = scores.gather(2, tags.unsqueeze(2)).squeeze(2) + self.transitions[before, tags]
        return (steps * mask).sum(1) + self.transitions[last_real(tags, mask), -1]

    def log_partition(self, scores: Tensor, mask: Tensor) -> Tensor:
        """The log of the sum of exp(score) over all paths, by the forward algorithm."""
        between, (first, *rest) = self.transitions[:-1, :-1], scores.unbind(1)
        alphas = [self.transitions[-1, :-1] + first]
        for word in rest:
            alphas.append((alphas[-1].unsqueeze(2) + between).logsumexp(1) + word)
        return (last_real(torch.stack(alphas, 1), mask) + self.transitions[:-1, -1]).logsumexp(1)
