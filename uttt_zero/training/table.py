"""A table of self-play games in progress, which all move together."""

from collections.abc import Generator

import numpy as np

from uttt_zero.arrays import Array, Prediction
from uttt_zero.game.random_play import random_games
from uttt_zero.game.rules import MOVES, RUNNING, list_moves, new_states, play
from uttt_zero.jit import kernel
from uttt_zero.search.batched import BatchedSearch
from uttt_zero.search.forest import SearchResult
from uttt_zero.training.config import TrainConfig
from uttt_zero.training.games import POLICY_LEVELS, WDL_LEVELS, Games

# What has been noted of one game so far.
SHEET = np.dtype(
    [
        ("opening_length", np.uint8),
        ("policy_length", np.int16),
        ("moves", np.uint8, (MOVES,)),
        ("wdls", np.uint8, (MOVES, 3)),
        ("is_target", np.uint8, (MOVES,)),
        ("policies", np.uint8, (MOVES * (MOVES + 1) // 2,)),
    ],
    align=True,
)
# In moves.
_RESTART_AFTER, _RESTART_BEFORE_END = 8, 6


class Table:
    def __init__(self, config: TrainConfig, games: int, seed: list[int]) -> None:
        self._config = config
        self._rng = np.random.default_rng(seed)
        self._search = BatchedSearch(config.search, games, self._rng)
        self._states, self._sheets = self._new_games(games)
        self.simulations = 0

    def move(self, step: int) -> Generator[Array, Prediction, Games]:
        """Make a move in every game, yielding batches for the net. Returns the games that ended."""
        # One draw serves the whole table, so that no tree waits for another's longer search.
        fast = self._rng.random() < self._config.search.fast_share
        result = yield from self._search.steps(self._states, fast)
        self.simulations += int(result.simulations.sum())
        _note_and_play(self._states, self._sheets, result, not fast, np.empty(MOVES, np.int8))
        over = np.flatnonzero(self._states["result"] != RUNNING)
        games = _pack(self._states[over], self._sheets[over], step)
        restarts = self._rng.random(len(over)) < self._config.selfplay.restart_share
        self._restart(over[restarts])
        self._states[over[~restarts]], self._sheets[over[~restarts]] = self._new_games(
            int((~restarts).sum())
        )
        return games

    def _restart(self, over: Array) -> None:
        """Play ended games again from a random move. Later positions then get more results."""
        sheets = np.zeros(len(over), SHEET)
        sheets["moves"] = self._sheets["moves"][over]
        latest = np.maximum(self._states["ply"][over] - _RESTART_BEFORE_END, _RESTART_AFTER + 1)
        sheets["opening_length"] = self._rng.integers(_RESTART_AFTER, latest)
        states = new_states(len(over), self._config.rules, self._config.dead_draws)
        _play_openings(states, sheets)
        self._states[over], self._sheets[over] = states, sheets

    def _new_games(self, count: int) -> tuple[Array, Array]:
        config = self._config
        sheets = np.zeros(count, SHEET)
        sheets["opening_length"] = self._rng.integers(config.selfplay.opening_plies + 1, size=count)
        states, sheets["moves"] = random_games(
            sheets["opening_length"], config.rules, self._rng, config.dead_draws
        )
        return states, sheets


@kernel
def _note_and_play(
    states: Array, sheets: Array, result: SearchResult, is_target: bool, legal: Array
) -> None:
    for i in range(len(states)):
        state, sheet = states[i], sheets[i]
        sheet.moves[state.ply] = result.moves[i]
        sheet.is_target[state.ply] = is_target
        for outcome in range(3):
            sheet.wdls[state.ply, outcome] = round(WDL_LEVELS * result.wdl[i, outcome])
        if is_target:
            for j in range(list_moves(state, legal)):
                level = round(POLICY_LEVELS * np.sqrt(result.policy[i, legal[j]]))
                sheet.policies[sheet.policy_length] = 1 + level
                sheet.policy_length += 1
        play(state, result.moves[i])


@kernel
def _play_openings(states: Array, sheets: Array) -> None:
    for i in range(len(states)):
        for ply in range(sheets[i].opening_length):
            play(states[i], sheets[i].moves[ply])


def _pack(states: Array, sheets: Array, step: int) -> Games:
    played = np.arange(MOVES) < states["ply"][:, None]
    policies = sheets["policies"][:, : sheets["policy_length"].max(initial=0)]
    return Games(
        lengths=states["ply"].astype(np.uint8),
        opening_lengths=sheets["opening_length"].copy(),
        policy_lengths=sheets["policy_length"].copy(),
        results=states["result"].copy(),
        steps=np.full(len(states), step, np.int64),
        moves=sheets["moves"][played],
        wdls=sheets["wdls"][played],
        is_target=sheets["is_target"][played].astype(np.bool_),
        policies=policies[policies > 0],
    )
