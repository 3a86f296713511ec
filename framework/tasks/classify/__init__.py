"""One class for each example."""

from framework.tasks.classify.task import Classify

__all__ = ["Classify"]
