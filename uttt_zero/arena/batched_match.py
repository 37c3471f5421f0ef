"""A match with all its games at once, for a run's gates and ratings."""

import numpy as np

from uttt_zero.arena.openings import Openings
from uttt_zero.arrays import Array
from uttt_zero.errors import RunError
from uttt_zero.game.rules import DRAWN, RUNNING, X_WON, legal_masks, play_all
from uttt_zero.players.player import BatchPlayer


def play_match(first: BatchPlayer, second: BatchPlayer, openings: Openings) -> Array:
    """The first player's scores, [opening, 2]: as X, then as O."""
    states = np.repeat(openings.states, 2)
    first_side = np.arange(len(states)) % 2
    while (states["result"] == RUNNING).any():
        for player, side in ((first, first_side), (second, 1 - first_side)):
            games = np.flatnonzero((states["result"] == RUNNING) & (states["side"] == side))
            if len(games):
                states[games] = _after_turn(player, states[games])
    scores = np.where(states["result"] == DRAWN, 0.5, states["result"] == X_WON + first_side)
    return scores.reshape(-1, 2)


def _after_turn(player: BatchPlayer, states: Array) -> Array:
    moves = player.choose(states)
    if not legal_masks(states)[np.arange(len(states)), moves].all():
        raise RunError(f"{type(player).__name__} chose an illegal move")
    play_all(states, moves)
    return states
