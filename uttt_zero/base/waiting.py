"""Show that a slow step is still at work, and for how long it has been."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

QUIET_SECONDS = 2.5  # before the first line, and between the early ones
_LONG_WAIT_SECONDS, _LATER_QUIET_SECONDS = 60, 10  # so that hours of work do not flood a log


@dataclass(eq=False)
class Wait:
    text: str  # the step may update this as it goes


_waits: list[Wait] = []  # the innermost is the one shown


@contextmanager
def waiting(text: str) -> Iterator[Wait]:
    """Write `text` and the time to standard error now and then, unless the block ends quickly."""
    _waits.append(wait := Wait(text))
    ended = threading.Event()
    reporter = threading.Thread(target=_report, args=(wait, ended), daemon=True)
    reporter.start()
    try:
        yield wait
    finally:
        ended.set()
        reporter.join()
        _waits.remove(wait)


def _report(wait: Wait, ended: threading.Event) -> None:
    """Print the innermost wait's text at intervals, until `ended` is set.

    Only the outermost wait's thread prints, so that many short waits within it add up.
    """
    began, seconds = time.monotonic(), 0.0
    while not ended.wait(QUIET_SECONDS if seconds < _LONG_WAIT_SECONDS else _LATER_QUIET_SECONDS):
        seconds = time.monotonic() - began
        if (waits := list(_waits))[0] is wait:
            with suppress(OSError):  # the reader may have closed the pipe
                print(f"{waits[-1].text} ({seconds:.0f} s)", file=sys.stderr, flush=True)
