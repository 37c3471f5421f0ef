"""SPSA, or simultaneous perturbation (Spall, 1992), with a pair of games for each measurement."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from uttt_zero.base.arrays import Array

# The learning rate is in steps per game of lead. It decays with the pairs played so far, whatever
# their total will be.
_RATE, _RATE_PAIRS, _RATE_POWER = 0.05, 500, 0.6


class Knob(NamedTuple):
    start: float
    step: float  # each side of a pair is this far from the centre
    low: float
    high: float


class Spsa:
    def __init__(self, knobs: Mapping[str, Knob]) -> None:
        self.names = list(knobs)
        start, self._radii, self._lows, self._highs = np.array(list(knobs.values())).T
        self.path: list[Array] = [start]  # the centre, after each pair

    def perturbed(self, signs: Sequence[int], centre: Array) -> dict[str, float]:
        return self._named(self._moved(centre, signs, 1))

    def update(self, signs: Sequence[int], lead: float) -> None:
        """Take a step. `lead` is the wins minus losses of the side with these signs."""
        rate = _RATE / (1 + len(self.path) / _RATE_PAIRS) ** _RATE_POWER
        self.path.append(self._moved(self.path[-1], signs, rate * lead))

    def estimate(self) -> dict[str, float]:
        """Return the mean of the path's second half, which is steadier than its last point."""
        return self._named(np.mean(self.path[len(self.path) // 2 :], axis=0))

    def _moved(self, centre: Array, signs: Sequence[int], scale: float) -> Array:
        return np.clip(centre + scale * self._radii * signs, self._lows, self._highs)

    def _named(self, values: Array) -> dict[str, float]:
        return dict(zip(self.names, values.tolist(), strict=True))
