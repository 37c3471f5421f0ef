"""`uct@N`: rollout MCTS with N playouts a move."""

import numpy as np

from uttt_zero.arrays import Array
from uttt_zero.game.random_play import new_stream
from uttt_zero.players.player import Player
from uttt_zero.search.forest import new_nodes
from uttt_zero.search.rollout import choose_move


class UctPlayer(Player):
    def __init__(self, playouts: int, rng: np.random.Generator) -> None:
        self._playouts = playouts
        self._nodes = new_nodes(1, playouts)
        self._stream = new_stream(rng)

    def choose(self, states: Array, histories: Array) -> Array:
        moves = np.empty(len(states), np.int64)
        for i in range(len(states)):
            moves[i] = choose_move(states[[i, i]], self._playouts, self._nodes, self._stream)
            self.simulations += int(self._nodes["visits"][0])
        return moves
