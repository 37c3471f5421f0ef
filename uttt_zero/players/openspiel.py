"""`openspiel`: OpenSpiel's C++ rollout MCTS, a yardstick that we did not write."""

import math
from collections.abc import Iterable, Mapping
from types import ModuleType
from typing import Any

from uttt_zero.base.errors import InputError
from uttt_zero.game.position import Position
from uttt_zero.players.player import Player
from uttt_zero.search.play_settings import Budget

GAME = "ultimate_tic_tac_toe"
UCT_C = 2.0  # the default of OpenSpiel's own MCTS example


def import_pyspiel() -> ModuleType:
    try:
        import pyspiel
    except ImportError:
        raise InputError("OpenSpiel is not installed: pip install 'open-spiel>=2.0.1'") from None
    return pyspiel


def state_after(game: Any, moves: Iterable[int]) -> Any:
    """Return OpenSpiel's state after these moves.

    In OpenSpiel a free move is two actions by one player: the board, then the cell.
    """
    state = game.new_initial_state()
    for move in moves:
        board, cell = divmod(int(move), 9)
        if state.action_to_string(state.legal_actions()[0]).startswith("Choose"):
            state.apply_action(board)
        state.apply_action(cell)
    return state


def rollout_bot(game: Any, budget: Budget, seed: int) -> Any:
    pyspiel = import_pyspiel()
    return pyspiel.MCTSBot(
        game,
        pyspiel.RandomRolloutEvaluator(1, seed),
        uct_c=UCT_C,
        max_simulations=int(min(budget.effort, 2**31 - 1)),
        max_memory_mb=1000,
        solve=True,
        seed=seed,
        verbose=False,
        max_wall_clock_time=budget.seconds if math.isfinite(budget.seconds) else -1,
    )


class OpenSpielPlayer(Player):
    """OpenSpiel's MCTS bot as a player.

    A free move is two searches. Each gets the full count of simulations, but half of the time.
    """

    def __init__(self, budget: Budget) -> None:
        super().__init__()
        self._budget, self._game = budget, import_pyspiel().load_game(GAME)

    def moves(self, turns: Mapping[int, Position], seconds: float | None = None) -> list[int]:
        if (position := turns[0]).moves is None:
            raise InputError("openspiel needs the moves of the game, and cannot set a position up")
        state, board = state_after(self._game, position.moves), position.forced_board
        budget = self._budget.within(seconds)
        if board is None:
            budget = budget.within(budget.seconds / 2)
        seed = int(self._rngs[0].integers(2**31))
        bot = rollout_bot(self._game, budget, seed)

        def step() -> int:
            root = bot.mcts_search(state)
            if not root.children:  # out of time after one simulation: OpenSpiel's `step` crashes
                root = rollout_bot(self._game, Budget(effort=2), seed).mcts_search(state)
            return root.best_child().action

        if board is None:
            board = step()
            state.apply_action(board)
        return [9 * board + step()]
