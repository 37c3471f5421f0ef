"""Players that use a net: with a search, or its raw policy."""

import numpy as np

from uttt_zero.arrays import Array
from uttt_zero.game.encoding import encode_all
from uttt_zero.game.rules import legal_masks
from uttt_zero.model.backend import Backend
from uttt_zero.players.player import Player
from uttt_zero.search.batched import BatchedSearch
from uttt_zero.search.config import SearchConfig

_MOST_GAMES = 512
_MOST_SIMULATIONS = 500_000  # in all the trees of a batch: about 150 MB of nodes


class NetPlayer(Player):
    """With 0 simulations it plays the legal move that the policy likes best."""

    def __init__(self, backend: Backend, simulations: int, rng: np.random.Generator) -> None:
        self.backend = backend
        self._batch = int(np.clip(_MOST_SIMULATIONS // (simulations + 1), 1, _MOST_GAMES))
        self._lane = backend.lane(self._batch)
        self._search = (
            BatchedSearch(SearchConfig(simulations=simulations), self._batch, rng)
            if simulations
            else None
        )

    def choose(self, states: Array, histories: Array) -> Array:
        starts = range(0, len(states), self._batch)
        return np.concatenate([self._choose(states[i : i + self._batch]) for i in starts])

    def _choose(self, states: Array) -> Array:
        if self._search is None:
            logits, _ = self._lane(encode_all(states))
            return np.where(legal_masks(states), logits, -np.inf).argmax(axis=1)
        result = self._search.run(states, self._lane)
        self.simulations += int(result.simulations.sum())
        return result.moves
