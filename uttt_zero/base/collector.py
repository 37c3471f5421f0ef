"""Tune Python's garbage collector, in processes that run only uttt-zero."""

import gc


def collect_seldom() -> None:
    """Make garbage collection rare.

    At the default threshold it takes a sixth of start-up, scanning torch's and Numba's objects.
    """
    gc.set_threshold(20_000)
