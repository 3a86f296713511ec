"""Any number of labels for each example."""

from framework.tasks.multilabel.task import MultiLabel

__all__ = ["MultiLabel"]
