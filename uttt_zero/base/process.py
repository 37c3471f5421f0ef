"""Change the settings of this process."""

import gc
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager


@contextmanager
def variables_set(values: Mapping[str, str]) -> Iterator[None]:
    """Set environment variables, and restore them afterwards: the process may be a notebook."""
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(before)


def collect_seldom() -> None:
    """Make garbage collection rare, in a process that runs only uttt-zero.

    At the default threshold it takes a sixth of start-up, scanning torch's and Numba's objects.
    """
    gc.set_threshold(20_000)
