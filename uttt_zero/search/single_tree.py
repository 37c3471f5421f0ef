"""Kernels for one large tree, which gives the net several leaves at once by virtual loss."""

import numpy as np

from uttt_zero.base.arrays import Array, Record
from uttt_zero.base.kernels.elementary import log1p
from uttt_zero.base.kernels.intrinsics import sqrt
from uttt_zero.base.kernels.jit import helper, inline
from uttt_zero.game.encoding import encode
from uttt_zero.game.rules import MOVES, are_same, play
from uttt_zero.search import tree as mcts
from uttt_zero.search.engine import MOST_LEAVES

# A small tree takes its leaves one by one, as every virtual loss would distort it.
_VISITS_PER_LEAF = 32
_BATCH_VISITS = 256  # from this many visits on, a batch has at least half of `MOST_LEAVES`
_DEEP_VISITS = np.float32(19_652)  # AlphaZero's c_base
_KEPT = -1  # marks a node in `pending`, while the pool is compacted


@helper
def gather(control: Record, nodes: Array, leaves: Record, last_visit: int) -> None:
    """Gather leaves for the net, until the batch is full or the root is due `last_visit` visits."""
    root = nodes[0]
    wanted = max(_batch_size(root.visits), control.fewest_leaves)
    while leaves.count < wanted and root.visits + root.pending < last_visit:
        leaves.states[leaves.count] = control.root[0]
        index, state = 0, leaves.states[leaves.count]
        while nodes[index].children > 0 and nodes[index].proof == mcts.UNPROVEN:
            index = _select(control, nodes, nodes[index])
            if index == mcts.NO_NODE:
                return
            play(state, nodes[index].move)
        leaf = nodes[index]
        if index > 0 and leaf.proof == mcts.UNPROVEN:
            mcts.prove_on_sight(leaf, state)
        if leaf.proof == mcts.UNPROVEN:
            _add_pending(nodes, index, 1)
            encode(state, leaves.codes[leaves.count])
            leaves.nodes[leaves.count] = index
            leaves.count += 1
        else:
            mcts.back_up(None, nodes, index, leaf.value, leaf.draw)
        if root.proof != mcts.UNPROVEN:
            return


@helper
def absorb(control: Record, nodes: Array, leaves: Record, logits: Array, wdl: Array) -> bool:
    """Expand the leaves with the net's answers. Return whether all were finite."""
    is_finite, sharpness = True, np.float32(1) / control.policy_temperature
    for row in range(leaves.count):
        index = leaves.nodes[row]
        _add_pending(nodes, index, -1)
        control.free = mcts.expand(nodes, index, leaves.states[row], control.free)
        is_finite &= mcts.set_priors(nodes, index, logits[row], wdl[row], sharpness)
        mcts.back_up(None, nodes, index, wdl[row, 0] - wdl[row, 2], wdl[row, 1])
    return is_finite


@inline
def find_node(control: Record, nodes: Array, target: Record) -> int:
    """Return the node of a position that follows from the root, or NO_NODE if none is found."""
    control.scratch[0] = control.root[0]
    index, state = 0, control.scratch[0]
    while state.ply < target.ply:
        for child in mcts.children_of(nodes[index]):
            move = nodes[child].move
            if target.marks[state.side, move // 9] >> move % 9 & 1:
                index = child
                play(state, move)
                break
        else:
            return mcts.NO_NODE
    return index if are_same(state, target) else mcts.NO_NODE


@inline
def make_room(control: Record, nodes: Array) -> bool:
    """Return whether the pool can take another batch, after shedding the least visited branches.

    Nothing can be shed while the leaves of another thread wait for the net.
    """
    room, least_visits = (nodes[0].pending + MOST_LEAVES) * MOVES, 2
    if control.free + room <= len(nodes):
        return True
    while nodes[0].pending == 0 and control.free > (len(nodes) - room) // 2:
        keep_subtree(control, nodes, 0, least_visits)
        least_visits *= 2
    return nodes[0].pending == 0


@helper
def keep_subtree(control: Record, nodes: Array, top: int, least_visits: int) -> None:
    """Make `top` the root, and free all else, and the children of nodes with too few visits.

    A child always lies after its parent, so one sweep can slide the kept nodes to the front.
    """
    free = 0
    nodes[top].pending, nodes[top].parent = _KEPT, mcts.NO_NODE
    for index in range(top, control.free):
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
    control.free = free
    # A proof from the solver has no children to show which move makes it good.
    nodes[0].proof = mcts.UNPROVEN
    if nodes[0].children > 0:
        mcts.prove_from_children(nodes, nodes[0])


@inline
def _batch_size(visits: int) -> int:
    """Return how many leaves to gather. The larger sizes fill a compiled net's SIMD lanes."""
    if visits < _BATCH_VISITS:
        return 1 + visits // _VISITS_PER_LEAF
    return MOST_LEAVES if visits >= MOST_LEAVES * _VISITS_PER_LEAF else MOST_LEAVES // 2


@inline
def _select(control: Record, nodes: Array, node: Record) -> int:
    """Return the best child by PUCT with virtual loss, or NO_NODE if all wait for the net."""
    visits = np.float32(node.visits + node.pending)
    exploration = control.exploration + control.exploration_growth * sqrt(sqrt(visits))
    if node.visits > 1000:  # with fewer visits this term is negligible, and a logarithm is slow
        exploration += control.deep_exploration * log1p(visits / _DEEP_VISITS)
    exploration *= sqrt(visits)
    unvisited_value = node.value - control.first_play_reduction
    best, best_score = mcts.NO_NODE, np.float32(-np.inf)
    for index in mcts.children_of(node):
        child = nodes[index]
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
