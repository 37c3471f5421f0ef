"""Players with no net: `minimax` is alpha-beta with iterative deepening, and `uct` rollout MCTS."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from uttt_zero.base.arrays import Array
from uttt_zero.base.errors import InputError
from uttt_zero.game.position import Position, states_of
from uttt_zero.game.random_play import new_stream
from uttt_zero.game.rules import MOVES
from uttt_zero.players.player import BatchPlayer, Player, seats_for
from uttt_zero.search.alphabeta import DECISIVE
from uttt_zero.search.engine import POOL_NODES
from uttt_zero.search.minimax import AlphaBeta
from uttt_zero.search.play_settings import LONGEST_SECONDS, Budget, is_past
from uttt_zero.search.rollout import grow, most_visited_move
from uttt_zero.search.tree import NODE, UNPROVEN

MOST_DEPTH = 16  # each ply costs about three times the last, and this depth takes minutes
_EARLY_PLIES = 24  # before this ply, a search beyond MOST_DEPTH ends only if it finds a quick win
_QUICK_WIN_NODES = 5_000_000
_VARIETY_DEPTH = 4
_NEAR_EQUAL = 60  # in the heuristic's units
_UCT_SLICE = 500  # playouts between looks at the clock


class MinimaxPlayer(Player):
    def __init__(self, budget: Budget, dead_draws: bool) -> None:
        super().__init__()
        self._budget, self._dead_draws = budget, dead_draws
        self._alphabeta = AlphaBeta()

    def new_games(self, seeds: Sequence[int | None]) -> None:
        super().new_games(seeds)
        self._alphabeta.forget()

    def moves(self, turns: Mapping[int, Position], seconds: float | None = None) -> list[int]:
        budget = self._budget.within(seconds)
        state = states_of(turns[0], dead_draws=self._dead_draws)
        ply, last_node = int(state["ply"][0]), math.inf
        if is_unbounded := budget.effort > MOST_DEPTH and math.isinf(budget.seconds):
            budget = budget.within(LONGEST_SECONDS)
            if ply < _EARLY_PLIES:
                last_node = self._alphabeta.nodes + _QUICK_WIN_NODES
        deadline = budget.deadline()
        for depth in range(1, int(min(budget.effort, MOVES - ply)) + 1):
            limit = deadline if depth > 1 else math.inf
            line = self._alphabeta.search(state, depth, deadline=limit, last_node=last_node)
            if line is None and is_unbounded:
                raise InputError(
                    f"minimax@{budget.effort} would take hours or far longer after {ply} moves: "
                    f"name a depth up to {MOST_DEPTH}, or a time such as minimax@10s"
                )
            if line is None:
                break
            move = line.move
            if abs(line.score) > DECISIVE:
                break
        return [move]

    def varied_move(self, position: Position) -> int:
        """Return a random near-best move. This suits only openings, where no move ends the game."""
        losses = {}
        for move in position.legal_moves:
            reply = self._alphabeta.search(states_of(position.play(move)), _VARIETY_DEPTH - 1)
            assert reply is not None
            losses[move] = reply.score
        least = min(losses.values())
        near = [move for move, loss in losses.items() if loss <= least + _NEAR_EQUAL]
        return int(self._rngs[0].choice(near))


class UctPlayer(Player, BatchPlayer):
    def __init__(self, budget: Budget, dead_draws: bool) -> None:
        super().__init__()
        self._budget, self._dead_draws = budget, dead_draws
        self._nodes = np.empty(int(min(POOL_NODES, MOVES * (budget.effort + 2))), NODE)
        self.seats = seats_for(budget)

    def moves(self, turns: Mapping[int, Position], seconds: float | None = None) -> list[int]:
        budget, streams = self._budget.within(seconds), (new_stream(self._rngs[s]) for s in turns)
        pairs = (states_of(one, one, dead_draws=self._dead_draws) for one in turns.values())
        return [self._search(pair, budget, own) for pair, own in zip(pairs, streams, strict=True)]

    def choose(self, states: Array) -> Array:
        stream = new_stream(self._rngs[0])
        pairs = np.repeat(states, 2).reshape(-1, 2)
        return np.array([self._search(pair, self._budget, stream) for pair in pairs])

    def _search(self, state_and_scratch: Array, budget: Budget, stream: Array) -> int:
        deadline, root, free, playouts = budget.deadline(), self._nodes[0], 0, 0
        while not free or not (
            playouts >= budget.effort or root["proof"] != UNPROVEN or is_past(deadline)
        ):
            playouts = int(min(playouts + _UCT_SLICE, budget.effort))
            free = grow(state_and_scratch, self._nodes, free, playouts, stream)
        self.simulations += int(root["visits"])
        return int(most_visited_move(self._nodes))
