"""Finished self-play games, packed. They travel between the roles, and are stored, in this form."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uttt_zero.arrays import Array
from uttt_zero.files import read_arrays, write_arrays
from uttt_zero.settings import Rules

VERSION = 1
# A legal move's probability p is the byte 1 + round(254 * sqrt(p)). The root keeps small
# probabilities apart, and 0 is left to mean "illegal" where a policy is laid out over all 81 moves.
POLICY_LEVELS = 254
WDL_LEVELS = 255


class Games(NamedTuple):
    # An element for each game.
    lengths: Array  # uint8: its moves
    opening_lengths: Array  # uint8: how many of those, at the start, were random
    policy_lengths: Array  # int16: its part of `policies`
    results: Array  # int8: 1 X won, 2 O won, 3 drawn
    steps: Array  # int64: the learner step of the champion that finished it
    # An element for each move, game after game.
    moves: Array  # uint8
    wdls: Array  # uint8 [moves, 3]: the search's estimate for the mover
    is_target: Array  # bool: it had a full search, so the net learns from it
    # For each move that is a target, an element for each legal move, in rising order.
    policies: Array  # uint8

    @property
    def size(self) -> int:
        return len(self.lengths)

    @property
    def starts(self) -> Array:
        """Where each game begins in `moves`."""
        return np.cumsum(self.lengths, dtype=np.int64) - self.lengths

    def first(self, count: int) -> "Games":
        moves, policies = self.lengths[:count].sum(), self.policy_lengths[:count].sum()
        ends = [count] * 5 + [moves] * 3 + [policies]
        return Games(*(array[:end] for array, end in zip(self, ends, strict=True)))

    @classmethod
    def join(cls, parts: Sequence["Games"]) -> "Games":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def save_games(path: Path, games: Games, rules: Rules) -> None:
    write_arrays(path, "games", VERSION, {"rules": rules}, games._asdict())


def load_games(path: Path) -> tuple[Games, Rules]:
    header, arrays = read_arrays(path, "games", VERSION)
    return Games(**arrays), header["rules"]
