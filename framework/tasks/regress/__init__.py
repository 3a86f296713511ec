"""One number for each example."""

from framework.tasks.regress.task import Regress

__all__ = ["Regress"]
