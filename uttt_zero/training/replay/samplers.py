"""Samplers: how often each position of the window is learned from."""

from collections.abc import Callable

import numpy as np

from uttt_zero.base.arrays import Array
from uttt_zero.base.errors import RunError
from uttt_zero.base.own.code import function, name_of
from uttt_zero.training.config import ReplayConfig

Sampler = Callable[[Array], Array]  # from the window's rows, oldest first, to their weights


def by_surprise(rows: Array) -> Array:
    """Spread half of the weight evenly, and half by the search's surprise, as KataGo does."""
    return rows["surprise"] + (rows["surprise"].mean() or 1)


def sampler(config: ReplayConfig) -> Sampler | None:
    """Return the configured sampler, or None if the window is sampled uniformly."""
    if config.sampler == "window":
        return None
    own, name = function(config.sampler, {"surprise": by_surprise}), name_of(config.sampler)

    def weights_of(rows: Array) -> Array:
        (shown := rows.view(np.recarray)).flags.writeable = False
        if (weights := np.asarray(own(shown), np.float64)).shape != rows.shape:
            raise RunError(
                f"replay.sampler: {name} should return a weight for each of {len(rows)} rows, "
                f"not shape {list(weights.shape)}"
            )
        if not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
            raise RunError(
                f"replay.sampler: {name} should return finite weights of 0 or more, and not all 0"
            )
        return weights

    return weights_of
