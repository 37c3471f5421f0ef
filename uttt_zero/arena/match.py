"""A match: two players play each opening from both sides, all games at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from uttt_zero.arena.openings import Openings
from uttt_zero.arrays import Array
from uttt_zero.errors import RunError
from uttt_zero.game.rules import DRAWN, MOVES, RUNNING, X_WON, legal_masks, play_all
from uttt_zero.players.player import Player


@dataclass(frozen=True)
class Match:
    """Everything is from the side of the first player, who is X in column 0 and O in column 1."""

    scores: Array  # [opening, 2]: 1, 0.5 or 0
    histories: Array  # uint8 [opening, 2, 81]: the moves, then zeros

    def __add__(self, other: "Match") -> "Match":
        return Match(
            np.concatenate([self.scores, other.scores]),
            np.concatenate([self.histories, other.histories]),
        )

    @property
    def games(self) -> int:
        return self.scores.size

    @property
    def score(self) -> float:
        return float(self.scores.mean())

    @property
    def distinct(self) -> int:
        """Games that differ in some move. Equal players play the same game from both sides."""
        return len(np.unique(self.histories.reshape(self.games, -1), axis=0))

    def tally(self) -> dict[str, int]:
        outcomes = {"wins": 1.0, "draws": 0.5, "losses": 0.0}
        return {name: int((self.scores == score).sum()) for name, score in outcomes.items()}


def play_match(
    first: Player,
    second: Player,
    openings: Openings,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Match:
    """`on_progress` is told a rough share of the match that has been played."""
    states, histories = (np.repeat(array, 2, axis=0) for array in openings)
    first_side = np.arange(len(states)) % 2
    while (states["result"] == RUNNING).any():
        for player, side in ((first, first_side), (second, 1 - first_side)):
            games = np.flatnonzero((states["result"] == RUNNING) & (states["side"] == side))
            if len(games):
                _take_turns(player, states, histories, games)
                on_progress(np.where(states["result"] == RUNNING, states["ply"] / MOVES, 1).mean())
    scores = np.where(states["result"] == DRAWN, 0.5, states["result"] == X_WON + first_side)
    return Match(scores.reshape(-1, 2), histories.reshape(len(scores) // 2, 2, -1))


def _take_turns(player: Player, states: Array, histories: Array, games: Array) -> None:
    moving = states[games]
    moves = player.choose(moving, histories[games])
    if not legal_masks(moving)[np.arange(len(games)), moves].all():
        raise RunError(f"{type(player).__name__} chose an illegal move")
    histories[games, moving["ply"]] = moves
    play_all(moving, moves)
    states[games] = moving
