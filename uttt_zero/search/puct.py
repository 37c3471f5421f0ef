"""AlphaZero's PUCT rule: by default below the root, and at the root if asked."""

from typing import Any, NamedTuple

import numpy as np

from uttt_zero.base.arrays import Array, Record
from uttt_zero.base.kernels.jit import inline
from uttt_zero.search.forest import Root
from uttt_zero.search.tree import WIN, is_playable


@inline
def _select(constants: Any, node: Record, moves: Array) -> int:
    """Return the move with the best PUCT score, skipping proven losses.

    An unproven node always has a move that is not a proven loss.
    """
    unvisited_value = node.value - constants.first_play_reduction
    exploration = constants.exploration * np.sqrt(np.float32(node.visits))
    best, best_score = 0, np.float32(-np.inf)
    for i in range(len(moves)):
        move = moves[i]
        value = -move.value if move.visits > 0 else unvisited_value
        score = value + exploration * move.prior / np.float32(1 + move.visits)
        is_better = (move.proof != WIN) & (score > best_score)
        best = i if is_better else best
        best_score = score if is_better else best_score
    return best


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
