"""Finished self-play games, packed. They travel between the roles, and are stored, in this form."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np

from uttt_zero.arrays import Array
from uttt_zero.errors import InputError
from uttt_zero.files import read_arrays, write_arrays
from uttt_zero.game.rules import DRAWN, MOVES, X_WON, list_moves, new_states, play
from uttt_zero.jit import kernel
from uttt_zero.settings import Rules

VERSION = 1
# A legal move's probability p is the byte 1 + round(254 * sqrt(p)). The root keeps small
# probabilities apart, and 0 is left to mean "illegal" where a policy is laid out over all 81 moves.
POLICY_LEVELS = 254
WDL_LEVELS = 255
_TYPES = [np.dtype(code) for code in ("u1", "u1", "i2", "i1", "i8", "u1", "u1", "?", "u1")]


class Games(NamedTuple):
    # An element for each game.
    lengths: Array  # uint8: its moves
    opening_lengths: Array  # uint8: how many of those, at the start, were given and not searched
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
        return self.part(0, count)

    def part(self, start: int, stop: int) -> "Games":
        def covering(lengths: Array) -> slice:
            return slice(int(lengths[:start].sum()), int(lengths[:stop].sum()))

        spans = [slice(start, stop)] * 5 + [covering(self.lengths)] * 3
        spans.append(covering(self.policy_lengths))
        return Games(*(array[span] for array, span in zip(self, spans, strict=True)))

    @classmethod
    def none(cls) -> "Games":
        games = cls(*(np.empty(0, dtype) for dtype in _TYPES))
        return games._replace(wdls=games.wdls.reshape(0, 3))

    @classmethod
    def join(cls, parts: Sequence["Games"]) -> "Games":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def save_games(path: Path, games: Games, rules: Rules) -> None:
    write_arrays(path, "games", VERSION, {"rules": rules}, games._asdict())


def load_games(path: Path, wanted: Rules | None = None) -> tuple[Games, Rules]:
    """Every game is played through first, because the kernels that use them check no bounds."""
    header, arrays = read_arrays(path, "games", VERSION)
    rules: Any = header.get("rules")
    if rules not in get_args(Rules) or arrays.keys() != set(Games._fields):
        raise InputError(f"{path} is damaged: its header or arrays are not those of games")
    if wanted not in (None, rules):
        raise InputError(f"{path} holds games of rules={rules}, not {wanted}")
    games, legal = Games(**arrays), np.empty(MOVES, np.int8)
    if not (_fits_together(games) and _is_playable(games, new_states(games.size, rules), legal)):
        raise InputError(f"{path} is damaged: its games cannot be played through")
    return games, rules


def _fits_together(games: Games) -> bool:
    moves, policies = int(games.lengths.sum()), int(games.policy_lengths.sum())
    shapes = [(games.lengths.size,)] * 5 + [(moves,), (moves, 3), (moves,), (policies,)]
    if [(array.dtype, array.shape) for array in games] != list(zip(_TYPES, shapes, strict=True)):
        return False
    is_ended = (games.results >= X_WON) & (games.results <= DRAWN)
    return bool(
        (is_ended & (games.opening_lengths <= games.lengths)).all() and games.policies.all()
    )


@kernel
def _is_playable(games: Games, states: Array, legal: Array) -> bool:
    move = 0
    for game in range(len(states)):
        state, policy_length = states[game], 0
        for ply in range(games.lengths[game]):
            count, is_legal = list_moves(state, legal), False
            for i in range(count):
                is_legal |= legal[i] == games.moves[move]
            if not is_legal or (games.is_target[move] and ply < games.opening_lengths[game]):
                return False
            policy_length += count * games.is_target[move]
            play(state, np.int64(games.moves[move]))  # type: ignore[arg-type]
            move += 1
        if policy_length != games.policy_lengths[game]:
            return False
    return True
