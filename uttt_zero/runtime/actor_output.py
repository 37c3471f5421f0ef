"""Bring what a user's code prints in a Ray actor, and its breakpoints, back to the driver.

The text travels with each call's reply, because Ray's log monitor is not running.
"""

import io
import pdb
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import cache
from typing import Any

from uttt_zero.base.errors import printable
from uttt_zero.base.own.mistakes import file_of

MOST_CHARACTERS = 20_000  # of one stream in one call


@contextmanager
def captured(role: str, printed: list[str]) -> Iterator[None]:
    """Add this block's standard output and standard error to `printed`, however the block ends."""
    output, errors = io.StringIO(), io.StringIO()
    try:
        with redirect_stdout(output), redirect_stderr(errors):
            yield
    finally:
        for text in (output.getvalue(), errors.getvalue()):
            if (more := len(text) - MOST_CHARACTERS) > 0:
                text = f"{text[:MOST_CHARACTERS]}\n[and {more:,} more characters]"
            printed.append("".join(f"({role}) {line}\n" for line in text.splitlines()))


def show(printed: Sequence[str]) -> None:
    for text, stream in zip(printed, (sys.stdout, sys.stderr), strict=False):
        if text:
            print(printable(text, keep="\n\t"), end="", file=stream, flush=True)


def prepare_actor() -> None:
    """Make a breakpoint say where it can stop, since an actor has no terminal."""

    def skip(*_: Any, **__: Any) -> None:
        frame = sys._getframe(1)
        _point_to_inline(f"{file_of(frame.f_code, frame.f_globals)}:{frame.f_lineno}")

    sys.breakpointhook = pdb.set_trace = skip
    warnings.showwarning = lambda message, *_, **__: print("warning:", message, file=sys.stderr)


@cache
def _point_to_inline(place: str) -> None:
    print(f"Skipped the breakpoint at {place}. To stop there, add runtime=inline", file=sys.stderr)
