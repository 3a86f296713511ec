"""What the tasks that write text share: setting up a search, and reporting what it found."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from framework.core.arrays import cross_entropy
from framework.decoding import Hypothesis, Problem, Search
from framework.tasks.batches import to_device
from framework.tasks.task import Prediction
from framework.text import Tokenizer


def ids_for(model: Any, ids: Any) -> Any:
    """Token ids in the form that a model takes."""
    return to_device({"ids": np.array(ids, np.int64)}, model)["ids"]


def stepped_loss(model: Any, state: Any, read: Any, batch: Any) -> float:
    """For an export, which can only step: the summed loss of the `following` tokens, at the `real` places."""
    following = np.full(read.size, -1)
    following[batch["real"]] = batch["following"]
    total = 0.0
    for tokens, targets in zip(read.T, following.reshape(read.shape).T, strict=True):
        logits, state = model.step(tokens, state)
        total += cross_entropy(logits[targets >= 0], targets[targets >= 0])
    return total


def search_problem(
    model: Any, tokenizer: Tokenizer, state: Any, first: Any, limits: Sequence[int], endless: bool = False
) -> Problem:
    """A published model ends where it does in its own library. Any other has no end if its text was `endless`."""
    stops = tokenizer.stop_tokens
    end = None if endless and not stops else tokenizer.special.end
    banned = banned_tokens(tokenizer, end)
    return Problem(model.step, state, first, limits, end, banned, model.row_selector(), stops[1:])


def banned_tokens(tokenizer: Tokenizer, end: int | None) -> list[int]:
    """A published model may write any token, and any other no special one but the `end`."""
    return [] if tokenizer.stop_tokens else [token for token in tokenizer.special if token != end]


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
        ids = ids_for(model, [prompts[index] for index in group])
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
