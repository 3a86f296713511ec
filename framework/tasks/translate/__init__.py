"""A text for each example: translation, and writing from a row of columns."""

from framework.tasks.translate.task import Translate

__all__ = ["Translate"]
