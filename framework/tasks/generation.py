"""What the tasks that write text share: continuing prompts, and reporting what a search found."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from framework.decoding import Hypothesis, Search
from framework.tasks.backends import Backend
from framework.tasks.reporting import Prediction
from framework.text import Tokenizer
from framework.text.published import published_settings


def published_search(tokenizer: Tokenizer, usual: Search) -> Search:
    """The search that a checkpoint's generation config asks for, and the `usual` one as far as that is silent."""
    if not (asked := published_settings(tokenizer, "generation")):
        return usual
    beam = asked.get("num_beams", 1)
    most = asked.get("max_new_tokens") or max(0, asked.get("max_length", 0) - 1) or usual.max_tokens
    if asked.get("do_sample"):
        usual = Search(temperature=1.0, top_k=50)  # The defaults of `transformers`.
    elif "do_sample" in asked or beam > 1 or not usual.temperature:
        penalty = max(0.0, asked.get("length_penalty", usual.length_penalty))
        return Search(beam=beam, length_penalty=penalty, max_tokens=most)
    temperature, top_k = asked.get("temperature", usual.temperature), max(0, asked.get("top_k", usual.top_k or 0))
    return Search(temperature=temperature, top_k=top_k or None, top_p=asked.get("top_p", 1.0), max_tokens=most)


def continue_prompts(
    backend: Backend,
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
        ids = backend.ids([prompts[index] for index in group])
        problem = backend.problem(tokenizer, ids[:, :-1], ids[:, -1], [limits[index] for index in group], endless)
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


def tokenizing(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that decide what a token is, and so what a metric per token measures."""
    return {key: value for key, value in settings.items() if key.partition(".")[0] == "tokenizer"}
