"""One tag for each word, and the entities that the tags mark."""

from framework.tasks.tag.task import Tag

__all__ = ["Tag"]
