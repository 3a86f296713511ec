"""`parameters=200k`: solving for the widths that give a model that many."""

import dataclasses
from bisect import bisect_left
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

import torch

from framework.core.errors import ConfigError
from framework.core.messages import collected_notices, notice, silenced
from framework.nn import Embedding
from framework.store.weights import count_parameters
from framework.tasks import Task, build_task
from framework.tasks.preparation import prepare

TOLERANCE = 0.05
_WIDEST = 1 << 16
_FURTHEST_FIT = 64  # A width that the heads divide lies at most so far above any other.

Sizes = dict[tuple[str, str], int]  # By part and option.


class _Model(NamedTuple):
    sizes: Sizes
    parameters: int
    embeddings: int


def solve_widths(config: dict[str, Any], is_typed: Callable[[str, str], bool]) -> None:
    """Scale each part's `width` that is not typed by one factor. The data is read, since the vocabulary counts."""
    wanted, data = config["parameters"], config["data"]
    if config["init"]:
        raise ConfigError("parameters: with init=, the size is that of that model.")
    task = build_task(config | {"data": data | {"fold": 1} if data.get("folds") else data})  # One size for all folds.
    free = {key: part.options for key, part in task.parts.items() if not part.options.get("vectors")}
    sizes = {
        (key, name): options[name]
        for key, options in free.items()
        for name in ("width", "feed_forward")
        if type(options.get(name)) is int and options[name] and not is_typed(key, name)
    }
    if not (widest := max((size for (_, name), size in sizes.items() if name == "width"), default=0)):
        raise ConfigError("parameters: no part of this model has an option `width` that is left to choose.")
    with silenced(), collected_notices():  # The run says all that.
        prepare(task)
        tried = _nearest(
            task, wanted, lambda width: {key: max(1, size * width // widest) for key, size in sizes.items()}
        )
        # With heads to divide it, a width moves in large steps. A second size closes the gap.
        mlps = [(key, "feed_forward") for key, options in free.items() if options.get("feed_forward", 0) != 0]
        for fine in ([key for key in mlps if not is_typed(*key)], [key for key in sizes if key[0] == "embedding"]):
            for coarse in tried[:2] if fine and _miss(_best(tried, wanted), wanted) > TOLERANCE else ():
                tried += _nearest(task, wanted, _varying(coarse.sizes, fine))
    best = _best(tried, wanted)
    chosen = ", ".join(f"{key}.{name}={size}" for (key, name), size in best.sizes.items())
    if _miss(best, wanted) > TOLERANCE:
        raise ConfigError(
            f"parameters: this model cannot have {wanted:,} on this data. The nearest is {best.parameters:,}, "
            f"with {chosen}."
        )
    for (key, name), size in best.sizes.items():
        config[key][name] = size
    share = best.embeddings / best.parameters
    notice(f"{chosen} give {best.parameters:,} parameters, of which {best.embeddings:,} ({share:.0%}) are embeddings.")


def _varying(sizes: Sizes, keys: list[tuple[str, str]]) -> Callable[[int], Sizes]:
    return lambda size: sizes | dict.fromkeys(keys, size)


def _miss(model: _Model, wanted: int) -> float:
    return abs(model.parameters / wanted - 1)


def _best(models: list[_Model], wanted: int) -> _Model:
    return min(models, key=lambda model: _miss(model, wanted))


def _nearest(task: Task, wanted: int, sizes_for: Callable[[int], Sizes]) -> list[_Model]:
    """The models on either side of the wanted count, among those that one number decides."""

    @cache
    def built(number: int) -> _Model | None:
        return _built(task, sizes_for(number))

    def fitting(number: int) -> _Model | None:
        return next(filter(None, map(built, range(number, number + _FURTHEST_FIT))), None)

    def reaches(number: int) -> bool:
        return (model := fitting(number)) is None or model.parameters >= wanted

    high = 1
    while high < _WIDEST and not reaches(high):
        high *= 2
    first = bisect_left(range(high), True, high // 2 + 1 if high > 1 else 1, key=reaches)
    if not (found := [model for number in (max(1, first - 1), first) if (model := fitting(number))]):
        raise ConfigError("parameters: this model cannot be built with other widths than it has.")
    return found


def _built(task: Task, sizes: Mapping[tuple[str, str], int]) -> _Model | None:
    """None if the sizes do not fit together. The model takes no memory."""
    parts = task.parts
    changes = {key: {name: size for (owner, name), size in sizes.items() if owner == key} for key in parts}
    task.parts = {
        key: dataclasses.replace(part, options={**part.options, **changes[key]}) for key, part in parts.items()
    }
    try:
        with torch.device("meta"):
            model = task.build()
    except (ConfigError, ValueError, AssertionError):  # A user's layer, or torch's, may refuse in its own way.
        return None
    finally:
        task.parts = parts
    embeddings = torch.nn.ModuleList(module for module in model.children() if isinstance(module, Embedding))
    return _Model(dict(sizes), count_parameters(model), count_parameters(embeddings))
