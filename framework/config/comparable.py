"""What a run's settings mean for comparing it: which change what its score measures, and which change nothing."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from framework.core.options import Effect, options_with
from framework.core.registry import components
from framework.data import Reader
from framework.tasks import Task
from framework.training.settings import Settings, TrainerOptions


@cache
def keys_with(effect: Effect) -> frozenset[str]:
    """The flat keys that every run has and that declare an effect, such as `seed` and `trainer.num_workers`."""
    schemas: dict[str, type] = {"": Settings, "trainer.": TrainerOptions, "data.": Reader}
    return frozenset(prefix + name for prefix, schema in schemas.items() for name in options_with(schema, effect))


def task_of(settings: Mapping[str, Any]) -> type[Task]:
    """A run's task. A plug-in's that is not loaded has the defaults."""
    return components("task").get(settings.get("task", ""), Task)


def scoring_settings(settings: Mapping[str, Any], monitor: str) -> dict[str, Any]:
    """What must be equal, besides the data, for two runs' monitored metric to measure the same thing."""
    shared = {key: settings[key] for key in ("reader", *sorted(keys_with(Effect.SCORING))) if key in settings}
    return {"monitor": monitor} | shared | task_of(settings).scoring(settings, monitor)
