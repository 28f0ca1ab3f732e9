"""Stopping at a moment of the run's own choosing."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def deferred_stop(second_acts: bool = True) -> Iterator[threading.Event]:
    """Turn Ctrl-C or SIGTERM into a flag, so that the run can save.

    A second one acts at once, unless told otherwise: one of several processes hears from its launcher too.
    """
    stop = threading.Event()
    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()

    def restore() -> None:
        for number, handler in earlier.items():
            signal.signal(number, handler)

    def defer(*_: object) -> None:
        stop.set()
        if second_acts:
            restore()

    earlier = {number: signal.signal(number, defer) for number in signals}
    try:
        yield stop
    finally:
        restore()
