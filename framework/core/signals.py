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

    A second Ctrl-C stops at once. `on_signal` is called as soon as one comes, to pass it on to other processes.
    """

    def __init__(self, on_signal: Callable[[], object] = lambda: None) -> None:
        self.received, self._on_signal = 0, on_signal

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
        self._on_signal()


@contextmanager
def stopping_before(number: int) -> Iterator[None]:
    """Hold back a signal whose handler would end the process, as a scheduler's does to queue a job again.

    Inside, it acts as SIGTERM, so that training saves. If that ends in `Stopped`, its own handler is then called.
    """
    received = []

    def stop(_: int) -> None:
        received.append(number)
        terminate_self()

    try:
        with handling((signal.SIGTERM,), stop_at_once), handling((number,), stop):
            yield
    except Stopped:
        if received:
            signal.raise_signal(number)
        raise


def terminate_self() -> None:
    """Have this process's handler of SIGTERM called. That works on Windows too, where sending one is a hard kill."""
    signal.raise_signal(signal.SIGTERM)
