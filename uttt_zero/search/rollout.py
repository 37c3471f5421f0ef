"""Classical UCT: no net, one random playout a simulation, and the same proofs as the net search."""

import numpy as np

from uttt_zero.base.arrays import Array, Record
from uttt_zero.base.kernels.jit import inline, kernel
from uttt_zero.game.random_play import random_below, random_move
from uttt_zero.game.rules import DRAWN, MOVES, RUNNING, outcome_for, play
from uttt_zero.search import tree

EXPLORATION = np.float32(1.0)  # UCB1's constant, for values from -1 to 1


@kernel
def grow(states: Array, nodes: Array, free: int, playouts: int, stream: Array) -> int:
    """Search `states[0]` until its root, `nodes[0]`, has this many playouts or is proven.

    `states[1]` is scratch. `free` is 0 for a new tree, and then what the last call returned.
    A full pool of nodes stops the tree from growing, but not the playouts.
    """
    root = nodes[0]
    if free == 0:
        tree.reset_node(root, tree.NO_NODE, 0)
        free = tree.expand(nodes, 0, states[0], 1)
    while root.visits < playouts and root.proof == tree.UNPROVEN:
        states[1] = states[0]
        free = _simulate(nodes, free, states[1], stream)
    return free


@inline
def _simulate(nodes: Array, free: int, state: Record, stream: Array) -> int:
    index = 0
    while True:
        index = _select(nodes, nodes[index], stream)
        node = nodes[index]
        play(state, node.move)
        if node.visits == 0 or node.proof != tree.UNPROVEN:
            break
        if node.children == 0 and free + MOVES >= len(nodes):
            break
        if node.children == 0:  # most leaves are never visited twice, so expand only now
            free = tree.expand(nodes, index, state, free)
    if node.proof == tree.UNPROVEN:
        tree.prove_on_sight(node, state)
    side = state.side
    while node.proof == tree.UNPROVEN and state.result == RUNNING:
        play(state, random_move(state, stream))
    value, draw = outcome_for(state.result, side), state.result == DRAWN
    tree.back_up(None, nodes, index, np.float32(value), np.float32(draw))
    return free


@inline
def _select(nodes: Array, node: Record, stream: Array) -> int:
    """Return the child to visit by UCB1, once each has been tried in random order."""
    log_visits = np.log(np.float32(max(1, node.visits)))
    best, best_score, untried = node.first_child, -np.inf, 0
    for index in tree.children_of(node):
        child = nodes[index]
        if child.visits == 0:
            untried += 1
            if random_below(stream, untried) == 0:
                best, best_score = index, np.inf
        elif child.proof != tree.WIN:
            score = EXPLORATION * np.sqrt(log_visits / np.float32(child.visits)) - child.value
            if score > best_score:
                best, best_score = index, score
    return best


@kernel
def most_visited_move(nodes: Array) -> int:
    root = nodes[0]
    best, best_score = 0, -np.inf
    for index in tree.children_of(root):
        child = nodes[index]
        score = child.visits - child.value / 4  # the value only breaks ties
        if tree.is_playable(root, child) and score > best_score:
            best, best_score = child.move, score
    return best
