"""Kernels for one large tree, which gives the net several leaves at once by virtual loss."""

from typing import Any, NamedTuple

import numpy as np

from uttt_zero.base.arrays import Array, Record
from uttt_zero.base.jit import inline, kernel
from uttt_zero.game.encoding import CODE_LENGTH, encode
from uttt_zero.game.rules import STATE, play
from uttt_zero.search import tree as mcts
from uttt_zero.search.play_settings import PlaySettings

MOST_LEAVES = 32
# A small tree takes its leaves one by one, as every virtual loss would distort it.
_VISITS_PER_LEAF = 32
BATCH_VISITS = 256  # from this many visits on, a batch has at least half of `MOST_LEAVES`
_DEEP_VISITS = np.float32(19_652)  # AlphaZero's c_base
_KEPT = -1  # marks a node in `pending`, while the pool is compacted


class Tree(NamedTuple):
    nodes: Array  # NODE [capacity]; the root is node 0
    free: Array  # int64 [1]: the first unused node
    root: Array  # STATE [1]
    leaves: Array  # STATE [MOST_LEAVES]
    leaf_nodes: Array  # int64 [MOST_LEAVES]
    batch: Array  # int16 [MOST_LEAVES, 10]
    constants: Any  # `PlaySettings`, as a tuple of float32
    lock: Array  # int32 [1], for threads that share the nodes
    fewest_leaves: Array  # int64 [1]: the smallest batch to gather, however small the tree


def new_tree(capacity: int, settings: PlaySettings) -> Tree:
    nodes, free, root = np.empty(capacity, mcts.NODE), np.zeros(1, np.int64), np.zeros(1, STATE)
    constants, lock = settings.for_kernels(), np.zeros(1, np.int32)
    shared = {"constants": constants, "lock": lock, "fewest_leaves": np.ones(1, np.int64)}
    return Tree(nodes, free, root, **shared, **new_batch())


def new_batch() -> dict[str, Array]:
    """Return new arrays for the fields of a `Tree` that threads must not share."""
    return {
        "leaves": np.zeros(MOST_LEAVES, STATE),
        "leaf_nodes": np.zeros(MOST_LEAVES, np.int64),
        "batch": np.zeros((MOST_LEAVES, CODE_LENGTH), np.int16),
    }


@kernel
def clear(tree: Tree) -> None:
    mcts.reset_node(tree.nodes[0], mcts.NO_NODE, 0)
    tree.free[0] = 1


@kernel
def gather(tree: Tree, last_visit: int) -> int:
    """Gather leaves until the batch is full or the root is due `last_visit` visits.

    Return how many leaves wait for the net.
    """
    nodes, root, waiting = tree.nodes, tree.nodes[0], 0
    wanted = max(_batch_size(root.visits), tree.fewest_leaves[0])
    while waiting < wanted and root.visits + root.pending < last_visit:
        tree.leaves[waiting] = tree.root[0]
        index, state = 0, tree.leaves[waiting]
        while nodes[index].children > 0 and nodes[index].proof == mcts.UNPROVEN:
            index = _select(tree, nodes[index])
            if index == mcts.NO_NODE:
                return waiting
            play(state, nodes[index].move)
        leaf = nodes[index]
        if index > 0 and leaf.proof == mcts.UNPROVEN:
            mcts.prove_on_sight(leaf, state)
        if leaf.proof == mcts.UNPROVEN:
            _add_pending(nodes, index, 1)
            encode(state, tree.batch[waiting])
            tree.leaf_nodes[waiting] = index
            waiting += 1
        else:
            mcts.back_up(None, nodes, index, leaf.value, leaf.draw)
        if root.proof != mcts.UNPROVEN:
            break
    return waiting


@kernel
def absorb(tree: Tree, waiting: int, logits: Array, wdl: Array) -> bool:
    """Expand the waiting leaves with the net's answers. Return whether all were finite."""
    is_finite, sharpness = True, np.float32(1) / tree.constants.policy_temperature
    for row in range(waiting):
        index = tree.leaf_nodes[row]
        _add_pending(tree.nodes, index, -1)
        tree.free[0] = mcts.expand(tree.nodes, index, tree.leaves[row], tree.free[0])
        is_finite &= mcts.set_priors(tree.nodes, index, logits[row], wdl[row], sharpness)
        mcts.back_up(None, tree.nodes, index, wdl[row, 0] - wdl[row, 2], wdl[row, 1])
    return is_finite


@kernel
def keep_subtree(tree: Tree, top: int, least_visits: int) -> None:
    """Make `top` the root, and free all else, and the children of nodes with too few visits.

    A child always lies after its parent, so one sweep can slide the kept nodes to the front.
    """
    nodes, free = tree.nodes, 0
    nodes[top].pending, nodes[top].parent = _KEPT, mcts.NO_NODE
    for index in range(top, tree.free[0]):
        if nodes[index].pending != _KEPT:
            continue
        nodes[free] = nodes[index]
        node = nodes[free]
        node.pending = 0
        if free > 0 and nodes[node.parent].first_child == index:
            nodes[node.parent].first_child = free
        if free > 0 and node.visits < least_visits:
            node.children = 0
        for child in mcts.children_of(node):
            nodes[child].parent, nodes[child].pending = free, _KEPT
        free += 1
    tree.free[0] = free
    # A proof from the solver has no children to show which move makes it good.
    nodes[0].proof = mcts.UNPROVEN
    if nodes[0].children > 0:
        mcts.prove_from_children(nodes, nodes[0])


@kernel
def prove_move(tree: Tree, child: int, proof: int, distance: int) -> None:
    """Record a proof from outside the tree, for the root or one of its children."""
    mcts.prove(tree.nodes[child], proof, distance)
    mcts.prove_from_children(tree.nodes, tree.nodes[0])


@inline
def _batch_size(visits: int) -> int:
    """Return how many leaves to gather. The larger sizes fill a compiled net's SIMD lanes."""
    if visits < BATCH_VISITS:
        return 1 + visits // _VISITS_PER_LEAF
    return MOST_LEAVES if visits >= MOST_LEAVES * _VISITS_PER_LEAF else MOST_LEAVES // 2


@inline
def _select(tree: Tree, node: Record) -> int:
    """Return the best child by PUCT with virtual loss, or NO_NODE if all wait for the net."""
    constants, visits = tree.constants, np.float32(node.visits + node.pending)
    exploration = constants.exploration + constants.exploration_growth * np.sqrt(np.sqrt(visits))
    if node.visits > 1000:  # with fewer visits this term is negligible, and a logarithm is slow
        exploration += constants.deep_exploration * np.log1p(visits / _DEEP_VISITS)
    exploration *= np.sqrt(visits)
    unvisited_value = node.value - constants.first_play_reduction
    best, best_score = mcts.NO_NODE, np.float32(-np.inf)
    for index in mcts.children_of(node):
        child = tree.nodes[index]
        value = -child.value if child.visits > 0 else unvisited_value
        tries = np.float32(child.visits + child.pending)
        if child.pending > 0:
            if child.children == 0:
                continue
            value -= (np.float32(1) + value) * np.float32(child.pending) / tries
        score = value + exploration * child.prior / (np.float32(1) + tries)
        is_better = (child.proof != mcts.WIN) & (score > best_score)
        best = index if is_better else best
        best_score = score if is_better else best_score
    return best


@inline
def _add_pending(nodes: Array, index: int, change: int) -> None:
    while index != mcts.NO_NODE:
        nodes[index].pending += change
        index = nodes[index].parent
