"""Ending work that overruns its time."""

import _thread
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from framework.core.signals import handling, stop_at_once


@contextmanager
def interrupted_after(seconds: float | None) -> Iterator[None]:
    """Stop what overruns, such as the preparation of a large file, as SIGTERM would, and go on."""
    fired = threading.Event()

    def interrupt() -> None:
        fired.set()
        _thread.interrupt_main(signal.SIGTERM)

    timer = threading.Timer(seconds or 0, interrupt)
    try:
        with handling((signal.SIGTERM,), stop_at_once), ExitStack() as stack:
            stack.callback(timer.cancel)
            if seconds is not None and threading.current_thread() is threading.main_thread():
                timer.start()
            yield
    except KeyboardInterrupt:
        if not fired.is_set():
            raise
