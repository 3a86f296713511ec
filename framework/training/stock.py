"""What the components that stand for Lightning's own callbacks and loggers share."""

from collections.abc import Mapping
from typing import Any


class Stock:
    """Stands for an object of Lightning's, which is slow to import, until a run begins."""

    @classmethod
    def check(cls, options: Mapping[str, Any], reports: Mapping[str, bool]) -> None:
        """Refuse what could not work with a task that `reports` these metrics, before any data is read."""
