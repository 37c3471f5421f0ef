"""Tell the user when kernels are being compiled, and share that work with a second core."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count

from uttt_zero.base.hardware import usable_cpus
from uttt_zero.base.waiting import waiting

_numbers = count(1)
_offers: list[Callable[[], None]] = []  # each function starts a background compile


@contextmanager
def compiling() -> Iterator[None]:
    """Announce the compile of one kernel, and start any background compile that is waiting."""
    if (number := next(_numbers)) == 1:
        print("Compiling kernels. This happens once, and is cached.", file=sys.stderr)
    while _offers:
        _offers.pop()()
    with waiting(f"At kernel {number}"):
        yield


@contextmanager
def compiling_with_help(warm_up: Callable[[], object]) -> Iterator[None]:
    """If this block has to compile, have another process call `warm_up` meanwhile.

    The block then finds those kernels in the cache, and compiles any that are still missing.
    """
    script = f"from {warm_up.__module__} import {warm_up.__name__} as warm_up; warm_up()"

    def start() -> None:
        if usable_cpus() > 1:
            command, quiet = [sys.executable, "-P", "-c", script], subprocess.DEVNULL
            helper = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
            endings.callback(helper.wait)
            endings.callback(helper.terminate)

    with ExitStack() as endings:
        _offers.append(start)
        try:
            yield
        finally:
            if start in _offers:
                _offers.remove(start)
