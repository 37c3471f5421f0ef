"""AlphaZero's PUCT rule: always below the root, and at the root if asked."""

import numpy as np

from uttt_zero.arrays import Array, Record
from uttt_zero.jit import inline
from uttt_zero.search.forest import Parameters
from uttt_zero.search.tree import WIN, children_of, is_playable


@inline
def select(nodes: Array, node: Record, parameters: Parameters) -> int:
    """The child to visit. An unproven node always has one that is not a proven loss."""
    unvisited_value = node.value - parameters.first_play_reduction
    exploration = parameters.exploration * np.sqrt(np.float32(node.visits))
    best, best_score = children_of(node).start, np.float32(-np.inf)
    for index in children_of(node):
        child = nodes[index]
        value = -child.value if child.visits > 0 else unvisited_value
        score = value + exploration * child.prior / np.float32(1 + child.visits)
        is_better = (child.proof != WIN) & (score > best_score)
        best = index if is_better else best
        best_score = score if is_better else best_score
    return best


@inline
def add_noise(nodes: Array, root: Record, gammas: Array, share: np.float32) -> None:
    """Mix Dirichlet noise into the root's priors. `gammas` holds a gamma variate for each node."""
    total = np.float32(0.0)
    for index in children_of(root):
        total += gammas[index]
    for index in children_of(root):
        nodes[index].prior += share * (gammas[index] / total - nodes[index].prior)


@inline
def conclude(nodes: Array, root: Record, policy: Array) -> int:
    """Write the visit counts as an unnormalised policy, and return the most visited child."""
    best, best_rank = children_of(root).start, (-1, np.float32(0.0), np.float32(0.0))
    for index in children_of(root):
        child = nodes[index]
        if is_playable(root, child):
            policy[child.move] = child.visits
            rank = (np.int64(child.visits), -child.value, child.prior)
            if rank > best_rank:
                best, best_rank = index, rank  # type: ignore[assignment]
    if nodes[best].visits == 0:  # every move that was tried loses
        policy[nodes[best].move] = 1.0
    return best
