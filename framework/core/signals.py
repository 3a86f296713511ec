"""The one place that handles signals."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from framework.core.errors import Stopped

STOPPING = (signal.SIGINT, signal.SIGTERM)


class _Impatient(BaseException):
    """Ctrl-C twice. It is no KeyboardInterrupt, because Lightning turns that into `sys.exit(1)`."""


@contextmanager
def handling(numbers: tuple[int, ...], handle: Callable[[int], None]) -> Iterator[None]:
    """Call `handle` for these signals. Only the main thread can, so in another this does nothing."""
    ours = numbers if threading.current_thread() is threading.main_thread() else ()
    earlier = {number: signal.signal(number, lambda received, _: handle(received)) for number in ours}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)


def stop_at_once(number: int) -> None:
    """A handler that makes a signal end the program as Ctrl-C does."""
    raise Stopped("Stopped.", 128 + number)


class DeferredSignals:
    """Inside this context a signal only sets `received`, until there is a good moment to stop.

    A second Ctrl-C stops at once.
    """

    def __init__(self) -> None:
        self.received = 0

    def __enter__(self) -> "DeferredSignals":
        self._handling = handling(STOPPING, self._note)
        self._handling.__enter__()
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self._handling.__exit__(None, None, None)
        if kind is _Impatient:
            raise Stopped("Stopped without waiting to save.", 128 + signal.SIGINT) from None

    def _note(self, number: int) -> None:
        if self.received == number == signal.SIGINT:
            raise _Impatient
        self.received = number
