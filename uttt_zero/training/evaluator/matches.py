"""What the gate and the rater share: two nets with a search each, and openings."""

from collections.abc import Iterable

import numpy as np

from uttt_zero.base.settings import Device
from uttt_zero.game.random_play import Openings, distinct_openings
from uttt_zero.inference.loading import create_backend
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.players.batched_net import BatchedNet
from uttt_zero.players.player import BatchPlayer
from uttt_zero.search.config import SearchConfig
from uttt_zero.search.rules import heads_read_by
from uttt_zero.training.config import TrainConfig


class Matches:
    """The base of the gate and the rater. It is stateless, so it can be replaced at any time."""

    def __init__(self, config: TrainConfig, device: Device, net: Checkpoint, serial: int) -> None:
        self._config, self._rng = config, np.random.default_rng([config.seed, 3, serial])
        heads = heads_read_by(self._search())
        backends = (
            create_backend(net, device, config.backend, heads, prefers_speed=True) for _ in range(2)
        )
        self._players = [BatchedNet(backend, self._search(), self._rng) for backend in backends]

    def _search(self) -> SearchConfig:
        return SearchConfig(simulations=self._config.evaluator.simulations)

    def _openings(self, games: int, least_plies: int = 0) -> Openings:
        config, plies = self._config, max(self._config.evaluator.opening_plies, least_plies)
        return distinct_openings(games // 2, plies, config.rules, self._rng, config.dead_draws)


def take_simulations(players: Iterable[BatchPlayer]) -> int:
    """Return the simulations that the players have run, and reset their counts."""
    spent = 0
    for player in players:
        spent, player.simulations = spent + player.simulations, 0
    return spent
