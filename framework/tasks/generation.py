"""What the tasks that write text share: setting up a search, and reporting what it found."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from framework.decoding import Hypothesis, Problem, Search
from framework.tasks.task import Prediction
from framework.text import Tokenizer


def search_problem(
    model: Any, tokenizer: Tokenizer, state: Any, first: Tensor, limits: Sequence[int], endless: bool = False
) -> Problem:
    """A published model may write any token, and ends where it does in its own library.

    Any other writes no special token but the end token, and not even that if it learned from one `endless` text.
    """
    special, stops = tokenizer.special, tokenizer.stop_tokens
    end = None if endless and not stops else special.end
    banned = [] if stops else [token for token in special if token != end]
    return Problem(model.step, state, first, limits, end, banned, model.row_selector(), stops[1:])


def continue_prompts(
    model: Any,
    tokenizer: Tokenizer,
    prompts: Sequence[list[int]],
    limits: Sequence[int],
    search: Search,
    numbers: Sequence[int],
    endless: bool = False,
) -> list[list[Hypothesis]]:
    """The hypotheses of a language model for each prompt."""
    by_length = defaultdict(list)  # Padding would stand between a short prompt and its continuation.
    for index, prompt in enumerate(prompts):
        by_length[len(prompt)].append(index)
    found: dict[int, list[Hypothesis]] = {}
    for group in by_length.values():
        ids = torch.tensor([prompts[index] for index in group], device=next(model.parameters()).device)
        state, own_limits = model.start(ids[:, :-1]), [limits[index] for index in group]
        problem = search_problem(model, tokenizer, state, ids[:, -1], own_limits, endless)
        found.update(zip(group, search.run(problem, [numbers[index] for index in group]), strict=True))
    return [found[index] for index in range(len(prompts))]


def written(candidates: list[tuple[str, float]], search: Search) -> Prediction:
    """The prediction of a search. Two ways of cutting one text into tokens count as one hypothesis."""
    distinct: dict[str, float] = {}
    for text, score in candidates:
        distinct.setdefault(text, score)
    prediction: Prediction = {"prediction": candidates[0][0]}
    if search.n_best > 1:
        prediction["hypotheses"] = [{"text": text, "score": score} for text, score in distinct.items()]
    return prediction
