"""The compiled search loop: each call takes the net's answers and gathers the next leaves."""

from typing import Any

import numpy as np

from uttt_zero.base.arrays import Array, Record
from uttt_zero.base.errors import RunError
from uttt_zero.base.kernels.intrinsics import prefetch
from uttt_zero.base.kernels.jit import helper, inline, kernel
from uttt_zero.game.encoding import encode
from uttt_zero.game.rules import RUNNING, play
from uttt_zero.game.shortcuts import can_win_at_once
from uttt_zero.search import tree as mcts
from uttt_zero.search.forest import Forest, Parameters, SearchResult, root_of
from uttt_zero.search.heads import set_heads
from uttt_zero.search.rules import RootRule, back_up, conclude_root, select, start_root

NOT_FINITE = -1
_PREFETCH_AHEAD = 3  # in trees
_PREFETCH_FREE_NODES = 32  # about as many nodes as the trees before will have taken


@kernel
def plant(forest: Forest, states: Array) -> None:
    """Start a tree at each state, and put the roots in the batch."""
    forest.free[0] = len(states)
    for tree in range(len(states)):
        if states[tree].result != RUNNING:
            raise ValueError("cannot search a game that is over")
        forest.roots[tree] = states[tree]
        forest.leaves[tree] = states[tree]
        forest.trees[tree].leaf = forest.waiting[tree] = tree
        mcts.reset_node(forest.nodes[tree], mcts.NO_NODE, 0)
        encode(states[tree], forest.batch[tree])


@kernel
def open_roots(forest: Forest, logits: Array, wdl: Array, parameters: Parameters) -> int:
    """Expand the roots. Return the number of nodes in use, or NOT_FINITE."""
    for tree in range(len(logits)):
        if not _absorb(forest, tree, logits[tree], wdl[tree], parameters):
            return NOT_FINITE
        forest.trees[tree].net_value = forest.nodes[tree].value
        if can_win_at_once(forest.roots[tree]):
            _prove_every_child(forest, tree)
    return forest.free[0]


@kernel
def start(forest: Forest, count: int, rule: RootRule, parameters: Parameters) -> int:
    """Start the root rule and gather the first leaves. Return how many wait for the net."""
    for tree in range(count):
        start_root(rule, root_of(forest, tree, parameters))
    return _gather_leaves(forest, count, rule, parameters)


@kernel
def advance(
    forest: Forest, logits: Array, wdl: Array, rule: RootRule, parameters: Parameters
) -> int:
    """Back up the batch and gather the next. Return how many wait for the net, or NOT_FINITE."""
    for row in range(len(logits)):
        if row + 2 * _PREFETCH_AHEAD < len(logits):
            _prefetch_ahead(forest, row, logits)
        tree: Any = np.int64(forest.waiting[row])  # as in `start`, so that callees compile once
        if not _absorb(forest, tree, logits[row], wdl[row], parameters):
            return NOT_FINITE
    return _gather_leaves(forest, len(logits), rule, parameters)


@kernel
def conclude(forest: Forest, result: SearchResult, rule: RootRule, parameters: Parameters) -> None:
    nodes = forest.nodes
    for tree in range(len(result.moves)):
        root, policy = nodes[tree], result.policy[tree]
        own = mcts.children_of(root)
        weights = forest.policy[own.start : own.stop]
        weights[:] = 0
        choice = conclude_root(rule, root_of(forest, tree, parameters), weights)
        best = _heed_proofs(nodes, root, weights, _child(root, choice))
        result.divergence[tree] = _write_policy(nodes, root, weights, policy)
        _write_wdl(nodes, root, policy, result.wdl[tree])
        result.moves[tree] = nodes[best].move
        result.proof[tree] = root.proof
        result.distance[tree] = root.distance
        result.simulations[tree] = root.visits - 1


@helper
def _gather_leaves(forest: Forest, count: int, rule: RootRule, parameters: Parameters) -> int:
    """Simulate in the first `count` trees of `waiting`, until each needs the net or is done.

    Leave there those that need it, with their leaves in the batch, and return how many they are.
    """
    nodes, waiting, ready = forest.nodes, forest.waiting, 0
    while ready < count:
        last, count = count, ready
        for tree in waiting[ready:last]:
            waiting[count], root = tree, nodes[tree]
            count += (root.visits <= parameters.simulations) & (root.proof == mcts.UNPROVEN)
        _descend(forest, waiting[ready:count], rule, parameters)
        for place in range(ready, count):
            tree = waiting[place]
            index, state = forest.trees[tree].leaf, forest.leaves[tree]
            if nodes[index].proof == mcts.UNPROVEN:
                mcts.prove_on_sight(nodes[index], state)
            if nodes[index].proof == mcts.UNPROVEN:
                waiting[place], waiting[ready] = waiting[ready], tree
                encode(state, forest.batch[ready])
                ready += 1
            else:
                back_up(parameters.below, nodes, index, nodes[index].value, nodes[index].draw)
    return ready


@inline
def _descend(forest: Forest, trees: Array, rule: RootRule, parameters: Parameters) -> None:
    """Go from each tree's root to a leaf.

    All trees choose, and then all move, so that no choice waits for memory or for the one before.
    """
    nodes = forest.nodes
    for tree in trees:
        choice = select(rule, root_of(forest, np.int64(tree), parameters))  # type: ignore[arg-type]
        forest.trees[tree].leaf, forest.leaves[tree] = (
            _child(nodes[tree], choice),
            forest.roots[tree],
        )
    count = _step_down(forest, trees)
    while count > 0:
        for tree in forest.descending[:count]:
            node = nodes[np.uint32(forest.trees[tree].leaf)]
            choice = select(parameters.below, node, mcts.moves_of(nodes, node))
            forest.trees[tree].leaf = _child(node, choice)
        count = _step_down(forest, forest.descending[:count])


@inline
def _step_down(forest: Forest, trees: Array) -> int:
    """Play each tree's choice. List in `descending` those not yet at a leaf, and count them."""
    count = 0
    for tree in trees:
        node = forest.nodes[np.uint32(forest.trees[tree].leaf)]
        mcts.prefetch_children(forest.nodes, node)
        play(forest.leaves[tree], node.move)
        forest.descending[count] = tree
        count += mcts.is_inner(node)
    return count


@inline
def _absorb(forest: Forest, tree: int, logits: Array, wdl: Array, parameters: Parameters) -> bool:
    """Expand a tree's leaf with the net's answer and back it up. Return whether it was finite."""
    nodes, index, state = forest.nodes, forest.trees[tree].leaf, forest.leaves[tree]
    forest.free[0] = mcts.expand(nodes, index, state, forest.free[0])
    is_finite = mcts.set_priors(nodes, index, state, logits, np.float32(1))
    is_finite &= set_heads(forest.heads, nodes, index, logits) & np.isfinite(
        wdl[0] + wdl[1] + wdl[2]
    )
    back_up(parameters.below, nodes, index, wdl[0] - wdl[2], wdl[1])
    return is_finite


@inline
def _prefetch_ahead(forest: Forest, row: int, logits: Array) -> None:
    """Prefetch what later rows need, as hundreds of trees do not fit the cache."""
    nodes, far = forest.nodes, row + 2 * _PREFETCH_AHEAD
    tree, nearer = forest.waiting[far], forest.waiting[row + _PREFETCH_AHEAD]
    prefetch(nodes, forest.trees[tree].leaf)
    mcts.prefetch_children(nodes, nodes[tree])
    prefetch(logits, far * logits.shape[1] + 9 * forest.leaves[tree].forced + 4)
    prefetch(nodes, nodes[forest.trees[nearer].leaf].parent)
    for ahead in range(_PREFETCH_FREE_NODES, _PREFETCH_FREE_NODES + 8, 2):
        prefetch(nodes, forest.free[0] + ahead)


@inline
def _prove_every_child(forest: Forest, tree: int) -> None:
    for child in mcts.children_of(forest.nodes[tree]):
        forest.leaves[tree] = forest.roots[tree]
        play(forest.leaves[tree], forest.nodes[child].move)
        mcts.prove_on_sight(forest.nodes[child], forest.leaves[tree])
    mcts.prove_from_children(forest.nodes, forest.nodes[tree])


@inline
def _child(node: Record, choice: int) -> int:
    if not 0 <= choice < node.children:
        raise RunError("the rule returned no index of its moves")
    return mcts.children_of(node).start + choice


@inline
def _heed_proofs(nodes: Array, root: Record, weights: Array, choice: int) -> int:
    """Zero the weights of moves that are proven worse, and return the child to play.

    Whatever a rule says, such a move is neither played nor learned.
    """
    first, given, kept = mcts.children_of(root).start, 0.0, 0.0
    for i in range(len(weights)):
        if not 0 <= weights[i] < np.inf:
            raise RunError("the root rule gave a move a weight that is negative or not finite")
        given += weights[i]
        weights[i] *= mcts.is_playable(root, nodes[first + i])
        kept += weights[i]
    if given == 0 and root.proof == mcts.UNPROVEN:
        raise RunError("the root rule gave no move any weight")
    if kept == 0:
        for i in range(len(weights)):
            weights[i] = nodes[first + i].prior * mcts.is_playable(root, nodes[first + i])
    return choice if mcts.is_playable(root, nodes[choice]) else first + np.argmax(weights)  # type: ignore[return-value]


@inline
def _write_policy(nodes: Array, root: Record, weights: Array, policy: Array) -> float:
    """Write the normalised weights into `policy`, and return its KL divergence from the prior."""
    first, total, divergence = mcts.children_of(root).start, 0.0, 0.0
    for weight in weights:
        total += weight
    for i in range(len(weights)):
        child = nodes[first + i]
        policy[child.move] = weights[i] / total
        if policy[child.move] > 0:
            divergence += policy[child.move] * np.log(policy[child.move] / child.prior)
    return divergence


@inline
def _write_wdl(nodes: Array, root: Record, policy: Array, wdl: Array) -> None:
    """Write the root's win/draw/loss chances, as its moves' results weighted by the policy.

    The root's own mean would also count the bad moves that the search tried.
    """
    weight, value, draw = 0.0, 0.0, 0.0
    for index in mcts.children_of(root):
        child = nodes[index]
        if child.visits > 0:
            weight += policy[child.move]
            value -= policy[child.move] * child.value
            draw += policy[child.move] * child.draw
    if root.proof == mcts.UNPROVEN and weight > 0:
        value, draw = value / weight, draw / weight
    else:
        value, draw = root.value, root.draw
    wdl[0] = max(0.0, (1 - draw + value) / 2)
    wdl[1] = draw
    wdl[2] = max(0.0, (1 - draw - value) / 2)
