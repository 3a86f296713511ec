"""A target text from a model that has no decoder: it reads the source, and goes on with the target."""

from framework.tasks.complete.task import Complete

__all__ = ["Complete"]
