"""What a player is, and the simplest one."""

from abc import ABC, abstractmethod

import numpy as np

from uttt_zero.arrays import Array
from uttt_zero.errors import InputError
from uttt_zero.game.position import Position, states_of
from uttt_zero.game.rules import legal_masks


class Player(ABC):
    """Chooses moves, in many games at once where that is faster."""

    # Simulations so far: a measure of cost that, unlike time, repeats exactly.
    simulations = 0

    @abstractmethod
    def choose(self, states: Array, histories: Array) -> Array:
        """A legal move for each of `states`, which are `rules.STATE` [n] and not over.

        Row `i` of `histories` starts with the moves that led to state `i`.
        """

    def move(self, position: Position) -> int:
        """This player's move in a position."""
        if position.result is not None:
            raise InputError("the game is over")
        return int(self.choose(states_of(position), np.array([position.moves], np.uint8))[0])


class RandomPlayer(Player):
    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def choose(self, states: Array, histories: Array) -> Array:
        legal = legal_masks(states)
        return np.argmax(legal * (1 + self._rng.random(legal.shape)), axis=1)
