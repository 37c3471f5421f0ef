"""A cohort of self-play games in progress, which all move together."""

from collections.abc import Generator

import numpy as np

from uttt_zero.base.arrays import Array, Prediction
from uttt_zero.base.kernels.jit import kernel
from uttt_zero.game.rules import MOVES, RUNNING, new_states, play, set_dead_draws
from uttt_zero.inference.backend import Channel
from uttt_zero.search.batched import BatchedSearch
from uttt_zero.search.config import SearchConfig
from uttt_zero.training.config import TrainConfig
from uttt_zero.training.replay import GAME_RECORD, Games, pack_games, record_and_play
from uttt_zero.training.selfplay.starts import Starts

# A restart begins at least this many moves after a game's start, and before its end.
_RESTART_AFTER, _RESTART_BEFORE_END = 8, 6


class Cohort:
    def __init__(
        self, config: TrainConfig, games: int, seed: list[int], channel: Channel, starts: Starts
    ) -> None:
        self._config, self.channel, self._starts = config, channel, starts
        self._rng = np.random.default_rng(seed)
        [self._family_rng] = self._rng.spawn(1)
        self._search = BatchedSearch(config.search, games, self._rng)
        self._states, self._records = self._new_games(games)
        self.simulations = self.targets = 0  # counts, which the actor resets
        self.divergence = 0.0  # the KL of the last full search's policies from their priors

    def use(self, search: SearchConfig) -> None:
        if search != self._search.config:
            self._search = BatchedSearch(search, len(self._states), self._rng)

    def move(self, step: int) -> Generator[Array, Prediction, Games]:
        """Make a move in every game, yielding batches for the net. Return the games that ended."""
        # One draw serves the whole cohort, so that no tree waits for another's longer search.
        fast = self._rng.random() < self._search.config.fast_share
        result = yield from self._search.steps(self._states, fast)
        self.simulations += int(result.simulations.sum())
        if not fast:
            self.targets += len(self._states)
            self.divergence = float(result.divergence.mean())
        every, legal = np.arange(len(self._states)), np.empty(MOVES, np.int8)
        record_and_play(self._states, self._records, every, result, not fast, legal)
        over = np.flatnonzero(self._states["result"] != RUNNING)
        games = pack_games(self._states[over], self._records[over], step)
        restarts = self._rng.random(len(over)) < self._config.selfplay.restart_share
        self._restart(over[restarts])
        fresh = over[~restarts]
        self._states[fresh], self._records[fresh] = self._new_games(len(fresh))
        return games

    def _restart(self, over: Array) -> None:
        """Restart ended games from a random move, so that later positions get more results."""
        records = np.zeros(len(over), GAME_RECORD)
        for kept in ("moves", "family", "start_length"):
            records[kept] = self._records[kept][over]
        earliest = np.maximum(records["start_length"].astype(int), _RESTART_AFTER)
        latest = np.maximum(self._states["ply"][over] - _RESTART_BEFORE_END, earliest + 1)
        records["opening_length"] = self._rng.integers(earliest, latest)
        states = new_states(len(over), self._config.rules, self._config.dead_draws)
        _play_openings(states, records)
        self._states[over], self._records[over] = states, records

    def _new_games(self, count: int) -> tuple[Array, Array]:
        config = self._config
        records = np.zeros(count, GAME_RECORD)
        states, records["moves"] = self._starts(self._rng, count)
        set_dead_draws(states, config.dead_draws)
        records["opening_length"] = records["start_length"] = states["ply"]
        if config.selfplay.restart_share:
            records["family"] = self._family_rng.integers(1, 2**63, size=count)
        return states, records


@kernel
def _play_openings(states: Array, records: Array) -> None:
    for i in range(len(states)):
        for ply in range(records[i].opening_length):
            play(states[i], records[i].moves[ply])
