"""AlphaZero's PUCT rule: by default below the root, and at the root if asked."""

from typing import Any, NamedTuple

import numpy as np

from uttt_zero.base.arrays import Array, Record
from uttt_zero.base.kernels import nines
from uttt_zero.base.kernels.jit import inline
from uttt_zero.search.forest import Root
from uttt_zero.search.tree import NO_NODE, WIN, is_playable


class _NineMoves(NamedTuple):
    prior: nines.Nine
    visits: nines.Nine
    value: nines.Nine
    pending: nines.Nine
    children: nines.Nine
    proof: nines.Nine


_nine_moves = nines.columns_reader(_NineMoves)


@inline
def best_move(
    moves: Array, unvisited_value: float, exploration: float, may_wait: bool
) -> tuple[int, float]:
    """Return the index of the move with the best PUCT score, and its lead over the next best.

    Proven losses are skipped. If leaves `may_wait` for the net, each counts as a virtual loss, and
    is not chosen again. Only then can no move be left, which gives NO_NODE.
    """
    best, best_score, next_score = NO_NODE, np.float32(-np.inf), np.float32(-np.inf)
    for first in range(0, len(moves), 9):
        move, left = _nine_moves(moves, first), len(moves) - first
        value = nines.where(move.visits > 0, 0 - move.value, unvisited_value)
        tries, is_skipped = move.visits, (move.proof == WIN) | nines.mask_of(-1 << min(left, 9))
        if may_wait:
            tries, waits = move.visits + move.pending, move.pending > 0
            value = nines.where(waits, value - (1 + value) * move.pending / tries, value)
            is_skipped = is_skipped | waits & (move.children == 0)
        # A register's spare lanes may hold a node's integers, which would multiply as denormals.
        prior = nines.where(is_skipped, 0, move.prior)
        scores = nines.where(is_skipped, -np.inf, value + exploration * prior / (1 + tries))
        score = nines.largest_of(scores)
        lane = nines.first_of(scores == score)
        others = nines.where(nines.mask_of(1 << lane), best_score, scores)
        if score > best_score:
            best, best_score, next_score = first + lane, score, nines.largest_of(others)
        elif score > next_score:
            next_score = score
    return best, best_score - next_score  # type: ignore[return-value]


@inline
def _select(constants: Any, node: Record, moves: Array) -> int:
    exploration = constants.exploration * np.sqrt(np.float32(node.visits))
    return best_move(moves, node.value - constants.first_play_reduction, exploration, False)[0]


class PuctSelect(NamedTuple):
    exploration: np.float32
    first_play_reduction: np.float32

    def select(self, node: Record, moves: Array) -> int:
        return _select(self, node, moves)


class Puct(NamedTuple):
    """PUCT as a root rule, with Dirichlet noise in the priors and visit counts as the policy."""

    dirichlet_share: np.float32
    dirichlet_alpha: float
    temperature: float
    temperature_plies: int

    def draw_noise(self, rng: np.random.Generator, size: int) -> Array:
        # The floor keeps a tiny alpha from rounding a whole root's noise to zero.
        return np.maximum(rng.gamma(self.dirichlet_alpha, size=size), 1e-30)

    def start(self, root: Root) -> None:
        total = np.float32(0.0)
        for noise in root.noise:
            total += noise
        if total > 0:
            for i in range(len(root.moves)):
                move = root.moves[i]
                move.prior += self.dirichlet_share * (root.noise[i] / total - move.prior)

    def select(self, root: Root) -> int:
        return _select(root.parameters, root.node, root.moves)

    def conclude(self, root: Root, policy: Array) -> int:
        best, best_rank = 0, (-1, np.float32(0.0), np.float32(0.0))
        for i in range(len(policy)):
            move = root.moves[i]
            if is_playable(root.node, move):
                policy[i] = move.visits
                rank = (np.int64(move.visits), -move.value, move.prior)
                if rank > best_rank:
                    best, best_rank = i, rank  # type: ignore[assignment]
        if root.moves[best].visits == 0:  # every move that was tried loses
            policy[best] = 1.0
        return best

    def draw_moves(
        self, rng: np.random.Generator, policy: Array, plies: Array, moves: Array
    ) -> None:
        """Sample early moves in proportion to visits^(1 / temperature), by the Gumbel-max trick."""
        if self.temperature > 0:
            rows = plies < self.temperature_plies
            with np.errstate(divide="ignore"):
                logits = np.log(policy[rows])
            noise = rng.gumbel(scale=self.temperature, size=logits.shape)
            moves[rows] = np.argmax(logits + noise, 1)
