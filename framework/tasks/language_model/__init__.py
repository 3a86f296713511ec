"""The next token of running text."""

from framework.tasks.language_model.task import LanguageModelling

__all__ = ["LanguageModelling"]
