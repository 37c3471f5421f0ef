"""Defer Ctrl-C and similar signals until the driver waits, so no state update is left half done."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def is_main_thread() -> bool:
    """Return whether this is the main thread, the only one to which Python delivers signals."""
    return threading.current_thread() is threading.main_thread()


class Interrupts:
    def __init__(self) -> None:
        self._is_allowed = self._has_come = False

    @contextmanager
    def held_back(self) -> Iterator[None]:
        before = {number: signal.getsignal(number) for number in _SIGNALS if is_main_thread()}
        for number, handler in before.items():
            if handler != signal.SIG_IGN:  # a signal that nohup ignores stays ignored
                signal.signal(number, self._take)
        try:
            yield
            if self._has_come:
                raise KeyboardInterrupt
        finally:
            for number, handler in before.items():
                # None is a handler that Ray installed from C++, which cannot be put back.
                signal.signal(number, signal.default_int_handler if handler is None else handler)

    @contextmanager
    def allowed(self) -> Iterator[None]:
        self._is_allowed = True
        try:
            if self._has_come:
                raise KeyboardInterrupt
            yield
        finally:
            self._is_allowed = False

    def _take(self, *_: object) -> None:
        self._has_come = True
        if self._is_allowed:
            self._is_allowed = False
            raise KeyboardInterrupt
