"""The errors that seqlab reports with a message instead of a traceback."""

import difflib
from collections.abc import Iterable


class SeqlabError(Exception):
    """A failure whose message says all there is to say."""

    exit_status = 1


class UserError(SeqlabError):
    """The user's config or data is wrong."""

    exit_status = 2


class ConfigError(UserError):
    """A setting is unknown, unused or out of range."""


class DataError(UserError):
    """A file is missing or cannot be read as what it should be."""


class OptionError(ConfigError):
    """Raised by a constructor, which knows the option's name; the builder adds the rest of the key."""

    def __init__(self, option: str, problem: str) -> None:
        super().__init__(option, problem)
        self.option, self.problem = option, problem

    def __str__(self) -> str:
        return f"{self.option}: {self.problem}"


class TrainingError(SeqlabError):
    """Training could not go on."""


class Interrupted(SeqlabError):
    """Something outside a run failed, such as the disk or a process. The run can go on once that is mended."""


class Stopped(KeyboardInterrupt):
    """A signal ended the run. Like Ctrl-C, it passes through code that catches failures and goes on."""

    def __init__(self, message: str, exit_status: int = 130) -> None:
        super().__init__(message)
        self.exit_status = exit_status


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or all of them when none is near."""
    known = list(dict.fromkeys(choices))
    if near := difflib.get_close_matches(word, known, n=1, cutoff=0.7):
        return f'Did you mean "{near[0]}"?'
    return f"Choose from: {', '.join(known)}." if known else "There are none."
