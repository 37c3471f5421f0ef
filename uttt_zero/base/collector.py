"""Python's cycle collector, in processes that are ours alone."""

import gc


def collect_seldom() -> None:
    """By default it takes a sixth of a start, walking the objects of torch and Numba in vain."""
    gc.set_threshold(20_000)
