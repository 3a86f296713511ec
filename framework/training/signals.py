"""Putting Ctrl-C and SIGTERM off until there is a good moment to stop."""

import signal
import threading

from framework.core.errors import Stopped


class _Impatient(BaseException):
    """Ctrl-C twice. It is no KeyboardInterrupt, because Lightning turns that into `sys.exit(1)`."""


class DeferredSignals:
    """Inside this context a signal only sets `received`. A second Ctrl-C stops at once."""

    def __init__(self) -> None:
        self.received = 0

    def __enter__(self) -> "DeferredSignals":
        numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        self._earlier = {number: signal.signal(number, self._note) for number in numbers}
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        for number, handler in self._earlier.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
        if kind is _Impatient:
            raise Stopped("Stopped without waiting to save.", 128 + signal.SIGINT) from None

    def _note(self, number: int, _: object) -> None:
        if self.received == number == signal.SIGINT:
            raise _Impatient
        self.received = number
