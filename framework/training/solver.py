"""Fitting one linear layer to fixed vectors, exactly, with a penalty that cross-validation chooses."""

from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, NamedTuple

import numpy as np
import torch
from annotated_types import Ge
from torch import Tensor

from framework.core.options import Natural, Positive
from framework.core.registry import register

# The summed loss of the outputs, (row, output), for the training rows with these numbers.
RowLoss = Callable[[Tensor, Tensor], Tensor]

PENALTIES = tuple(10 ** (power / 2) for power in range(4, -9, -1))  # From strong to weak.
_MOST_ITERATIONS = 40  # For one penalty, from the solution for the one before.
_ENOUGH_ROWS = 2000  # Once so many have been held out, further folds would choose the same penalty.
_LEAST_GAIN = 0.003  # The share of the held-out loss that a weaker penalty must save.


class Solution(NamedTuple):
    """A linear layer, and how it was reached."""

    weight: Tensor  # (output, input)
    bias: Tensor
    penalty: float
    iterations: int


class _Problem:
    """One set of rows. The layer is fitted in the axes of their principal components, where few iterations do."""

    def __init__(self, vectors: Tensor, rows: Tensor, loss: RowLoss, bias: Tensor) -> None:
        self.rows, self.loss, self.centre = rows, loss, vectors[rows].mean(0)
        centred = vectors[rows] - self.centre
        self.spread = centred.square().sum(1).mean().sqrt().clamp(min=1e-12)  # The penalty is for vectors of length 1.
        variances, axes = torch.linalg.eigh((centred.T @ centred / self.spread**2).double())
        used = variances > 1e-7 * variances[-1]
        self.variances, self.axes = variances[used].float(), axes[:, used].float() / self.spread
        self.inputs = centred @ self.axes
        self.weight, self.bias = vectors.new_zeros(len(self.variances), len(bias)), bias.clone()
        self.curvature = 1 / max(4, len(bias))  # About that of the loss, for one output of one row.

    def solve(self, penalty: float, most_iterations: int = _MOST_ITERATIONS) -> Solution:
        """Minimize `loss + penalty * |weight|² / 2`, from the last solution on."""
        unit = (self.curvature * self.variances + penalty).rsqrt().unsqueeze(1)
        bias_unit = (self.curvature * len(self.rows)) ** -0.5
        weight, bias = (self.weight / unit).requires_grad_(), (self.bias / bias_unit).requires_grad_()
        search = torch.optim.LBFGS(
            [weight, bias],
            max_iter=most_iterations,
            history_size=5,
            tolerance_change=1e-5 * len(self.rows) ** 0.5,
            line_search_fn="strong_wolfe",
        )

        def objective() -> Tensor:
            search.zero_grad()
            scaled = weight * unit
            total = self.loss(torch.addmm(bias * bias_unit, self.inputs, scaled), self.rows)
            (total := total + penalty / 2 * scaled.square().sum()).backward()
            return total.detach()

        search.step(objective)
        self.weight, self.bias = weight.detach() * unit, bias.detach() * bias_unit
        whole = self.axes @ self.weight
        return Solution(whole.T, self.bias - self.centre @ whole, penalty, max(1, search.state[weight]["n_iter"]))


@register("optimizer", "lbfgs")
class LinearSolver:
    """Solves for the output layer of a frozen model by L-BFGS: logistic regression, or ridge regression for a number.

    Options:
        penalty: Half of this times the squared weights is added to the summed loss, for vectors that are centred and
            scaled to a mean square length of 1. Null chooses it by cross-validation on the training rows.
        folds: The folds of that cross-validation, which also calibrates the probabilities.
        pair_epochs: First fine-tune the encoder for so many epochs, to bring the rows of each class together.
        pair_lr: The learning rate of that.
    """

    def __init__(
        self,
        *,
        penalty: Positive | None = None,
        folds: Annotated[int, Ge(2)] = 5,
        pair_epochs: Natural = 0,
        pair_lr: Positive = 1e-4,
    ) -> None:
        self.penalty, self.folds, self.pair_epochs, self.pair_lr = penalty, folds, pair_epochs, pair_lr

    def cross_validate(
        self, vectors: Tensor, loss: RowLoss, bias: Tensor, folds: np.ndarray
    ) -> tuple[float, Tensor, Tensor]:
        """The best penalty, the rows that were held out, and their outputs. `folds` has each row's, or 0 for none."""
        held = [torch.from_numpy(np.flatnonzero(folds == fold)) for fold in np.unique(folds[folds > 0])]
        held = held[: 1 + int(np.searchsorted(np.cumsum([len(rows) for rows in held]), _ENOUGH_ROWS))]
        everything, rows = torch.arange(len(vectors)), torch.cat(held)
        problems = [_Problem(vectors, everything[~torch.isin(everything, own)], loss, bias) for own in held]
        best = None
        for penalty in _down_to(self.penalty):
            solved = zip((problem.solve(penalty) for problem in problems), held, strict=True)
            outputs = torch.cat([vectors[own] @ found.weight.T + found.bias for found, own in solved])
            total = float(loss(outputs, rows))
            # Under the strongest penalties nothing is learned yet, so a small gain ends the search only later.
            if best and not self.penalty and total > best[0] * (1 - _LEAST_GAIN * (penalty < 1)) and penalty < 10:
                break
            best = total, penalty, outputs
        assert best
        return best[1], rows, best[2]

    @staticmethod
    def path(vectors: Tensor, loss: RowLoss, bias: Tensor, penalty: float, steps: int | None) -> Iterator[Solution]:
        """The solutions on all rows for ever weaker penalties, within so many iterations in all."""
        problem, penalties = _Problem(vectors, torch.arange(len(vectors)), loss, bias), _down_to(penalty)
        left = steps or 2 * _MOST_ITERATIONS * len(penalties)
        for own in penalties[-max(1, left // (2 * _MOST_ITERATIONS)) :]:
            yield (found := problem.solve(own, min(left, 2 * _MOST_ITERATIONS)))
            left -= found.iterations


def _down_to(penalty: float | None) -> Sequence[float]:
    return [*(stronger for stronger in PENALTIES if stronger > penalty), penalty] if penalty else PENALTIES
