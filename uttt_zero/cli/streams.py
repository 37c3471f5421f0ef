"""The command line's standard output and its warnings."""

import io
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from uttt_zero.base.errors import RunError, printable


class _Output(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())  # or Python retries at exit
            if isinstance(error, BrokenPipeError):
                raise
            cause = f"cannot write standard output: {error.strerror}. What it holds is cut short"
            raise RunError(cause) from None


class _Progress(io.FileIO):
    def write(self, data: Any) -> int:
        """Ignore a failed write, so that long work survives a closed pipe, as in `2>&1 | head`."""
        try:
            return super().write(data)
        except OSError:
            return len(data)


@contextmanager
def own_streams() -> Iterator[None]:
    """Wrap the standard streams to handle failed writes, and show each warning only once."""
    warnings.showwarning = lambda message, *_, **__: _warn_once(str(message))
    if sys.stdout is sys.__stdout__ and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout = _reopened(sys.stdout, _Output)
    if sys.stderr is sys.__stderr__ and isinstance(sys.stderr, io.TextIOWrapper):
        sys.stderr = _reopened(sys.stderr, _Progress)
    try:
        yield
    finally:
        print(end="", flush=True)


def _reopened(given: io.TextIOWrapper, kind: type[io.FileIO]) -> io.TextIOWrapper:
    buffer = io.BufferedWriter(kind(given.fileno(), "w", closefd=False))
    by_line = given.line_buffering or given.write_through
    return io.TextIOWrapper(buffer, given.encoding, given.errors, line_buffering=by_line)


@cache
def _warn_once(text: str) -> None:
    """Print a warning once. Python's own record is reset whenever a library edits the filters."""
    print("warning:", printable(text, keep="\n"), file=sys.stderr)
