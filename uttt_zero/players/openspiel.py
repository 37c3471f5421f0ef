"""`openspiel@N`: OpenSpiel's C++ rollout MCTS, a yardstick that we did not write."""

from collections.abc import Iterable
from types import ModuleType
from typing import Any

import numpy as np

from uttt_zero.arrays import Array
from uttt_zero.errors import InputError
from uttt_zero.players.player import Player

GAME = "ultimate_tic_tac_toe"
UCT_C = 2.0  # the default of OpenSpiel's own MCTS example


def import_pyspiel() -> ModuleType:
    try:
        import pyspiel
    except ImportError:
        raise InputError("OpenSpiel is not installed: pip install 'open-spiel>=2.0.1'") from None
    return pyspiel


def is_choosing_board(state: Any) -> bool:
    """In OpenSpiel a free move is two actions by one player: the board, then the cell."""
    return state.action_to_string(state.legal_actions()[0]).startswith("Choose")


def state_after(game: Any, moves: Iterable[int]) -> Any:
    state = game.new_initial_state()
    for move in moves:
        board, cell = divmod(int(move), 9)
        if is_choosing_board(state):
            state.apply_action(board)
        state.apply_action(cell)
    return state


def rollout_bot(game: Any, simulations: int, seed: int) -> Any:
    pyspiel = import_pyspiel()
    return pyspiel.MCTSBot(
        game,
        pyspiel.RandomRolloutEvaluator(1, seed),
        uct_c=UCT_C,
        max_simulations=simulations,
        max_memory_mb=1000,
        solve=True,
        seed=seed,
        verbose=False,
    )


class OpenSpielPlayer(Player):
    """It spends its whole budget on each action, so twice on a free move."""

    def __init__(self, simulations: int, rng: np.random.Generator) -> None:
        self._game = import_pyspiel().load_game(GAME)
        self._bot = rollout_bot(self._game, simulations, int(rng.integers(2**31)))

    def choose(self, states: Array, histories: Array) -> Array:
        games = zip(histories, states["ply"], states["forced"].tolist(), strict=True)
        return np.array([self._choose(moves[:ply], board) for moves, ply, board in games])

    def _choose(self, moves: Array, board: int) -> int:
        state = state_after(self._game, moves)
        if is_choosing_board(state):
            board = self._bot.step(state)
            state.apply_action(board)
        return 9 * board + self._bot.step(state)
