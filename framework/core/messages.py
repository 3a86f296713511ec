"""Messages for the user. They go through `logging`, so a program can redirect or silence them."""

import logging
import math
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

log = logging.getLogger("seqlab")

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# Each thread and task has its own, so one request's notices never reach another's.
_collector: ContextVar[dict[str, None] | None] = ContextVar("collector", default=None)
_silent = ContextVar("silent", default=False)


def printable(text: str) -> str:
    """Spell out the control characters that a terminal would obey."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match.group()):02x}", text)


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up on each call, because progress bars and notebooks replace the stream.
        print(printable(record.getMessage()), file=sys.stderr, flush=True)


log.addHandler(_StandardError(logging.INFO))
log.setLevel(log.level or logging.DEBUG)  # A run's log file takes more than the terminal does.
log.propagate = False
log.addFilter(lambda _: not _silent.get())


def say(text: str) -> None:
    """Report progress."""
    log.info(text)


def notice(text: str) -> None:
    """Announce a guess, a dropped row or anything else the user may not expect."""
    if (collector := _collector.get()) is not None:
        collector[text] = None
    else:
        log.warning(f"Note: {text}")


@contextmanager
def collected_notices() -> Iterator[dict[str, None]]:
    """Gather notices, each once and in order, instead of showing them."""
    notices: dict[str, None] = {}
    token = _collector.set(notices)
    try:
        yield notices
    finally:
        _collector.reset(token)


@contextmanager
def silenced() -> Iterator[None]:
    """Show no message."""
    token = _silent.set(True)
    try:
        yield
    finally:
        _silent.reset(token)


def counted(number: int, noun: str) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def in_digits(value: float, size: float | None = None, digits: int = 4) -> str:
    """A number with as many decimals as give `size`, by default itself, so many digits: `1,224`, `0.001235`."""
    size = abs(value if size is None else size)
    if not 0 < size < math.inf:
        return f"{value:g}"
    if not 1e-7 < size < 1e15:
        return f"{value:.4g}"
    return f"{value:z,.{max(0, digits - 1 - math.floor(math.log10(size) + 1e-9))}f}"


def in_decimals(value: float) -> str:
    """A metric with four decimals, or with as many more as a small one needs for three digits."""
    return in_digits(value, digits=3) if 1e-12 < abs(value) < 0.01 else f"{value:.4f}"
