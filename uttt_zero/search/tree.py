"""Search trees in one flat array of nodes: growing them, backing up, and proving results.

A node's children lie side by side. Nodes hold no position: a descent replays the moves.
Every value and proof is from the side of the player to move at that node.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from uttt_zero.base.arrays import Array, Record
from uttt_zero.base.kernels import nines
from uttt_zero.base.kernels.intrinsics import prefetch
from uttt_zero.base.kernels.jit import helper, inline, macro
from uttt_zero.game import rules as game
from uttt_zero.game.shortcuts import can_win_at_once

LOSS, DRAW, WIN, UNPROVEN = -1, 0, 1, 2
NO_NODE = -1
SPARE_NODES = 9  # past the last node in use, which kernels that work on nine at once may touch
# Keeps every prior above zero, so that it has a logarithm.
_LOWEST_LOGIT = np.float32(-40.0)
_MANY_VISITS = 2**16
_GOLDEN_STEP = 40503  # 2^16 over the golden ratio, whose multiples spread most evenly

NODE = np.dtype(
    [
        ("prior", np.float32),
        ("visits", np.int32),
        ("value", np.float32),  # the mean of win minus loss
        ("draw", np.float32),  # the mean chance of a draw
        ("parent", np.int32),
        ("first_child", np.uint32),
        ("pending", np.int16),  # in a single tree: leaves below that wait for the net
        ("children", np.uint8),  # 0 until the node is expanded
        ("move", np.uint8),  # the move that leads here
        ("proof", np.int8),
        ("distance", np.int8),  # plies to the end of the game, once proven
    ],
    align=True,
)


@inline
def reset_node(node: Record, parent: int, move: int) -> None:
    node.visits = 0
    node.value = 0.0
    node.draw = 0.0
    node.parent = parent
    node.first_child = 0
    node.pending = 0
    node.children = 0
    node.move = move
    node.proof = UNPROVEN
    node.distance = 0


@inline
def children_of(node: Record) -> range:
    first = np.int64(node.first_child)
    return range(first, first + node.children)


@macro
def moves_of(nodes: Array, node: Record) -> Array:
    own = children_of(node)
    return nodes[own.start : own.stop]


@inline
def prefetch_children(nodes: Array, node: Record) -> None:
    for child in range(0, 9, 2):
        prefetch(nodes, node.first_child + child)


@inline
def is_inner(node: Record) -> bool:
    """Return whether a descent goes on below this node."""
    return (node.children > 0) & (node.proof == UNPROVEN)


@inline
def expand(nodes: Array, index: int, state: Record, free: int) -> int:
    """Give a node a child for each legal move, from `free` on. Return the next free index."""
    first, boards = np.uint32(free), game.allowed_boards(state)
    child = first
    for i in range(game.COUNT[boards]):
        board = game.NTH_BIT[boards, i]
        cells = game.empty_cells(state, board)
        for cell in range(9):  # to overwrite a taken cell's node costs less than a branch
            reset_node(nodes[child], index, 9 * board + cell)
            child = np.uint32(child + (cells >> cell & 1))
    nodes[index].first_child, nodes[index].children = first, child - first
    return int(child)


@inline
def set_priors(
    nodes: Array, index: int, state: Record, logits: Array, sharpness: np.float32
) -> bool:
    """Give the children of the node last expanded their priors. Return whether those are finite."""
    boards, top, total = game.allowed_boards(state), np.float32(-np.inf), np.float32(0)
    for i in range(game.COUNT[boards]):
        board = game.NTH_BIT[boards, i]
        is_legal, own = (
            nines.mask_of(game.empty_cells(state, board)),
            nines.nine_at(logits, 9 * board),
        )
        largest = nines.largest_of(nines.where(is_legal, own, -np.inf))
        top = largest if largest > top else top
    first = child = nodes[index].first_child
    for i in range(game.COUNT[boards]):
        board = game.NTH_BIT[boards, i]
        cells, lags = game.empty_cells(state, board), nines.nine_at(logits, 9 * board) - top
        odds = nines.exp(sharpness * nines.where(lags > _LOWEST_LOGIT, lags, _LOWEST_LOGIT))
        # The product is NaN for a logit that is not finite.
        total += nines.total_of(nines.where(nines.mask_of(cells), odds + 0 * lags, 0))
        for cell in range(9):
            nodes[child].prior = nines.lane_of(odds, cell)
            child = np.uint32(child + (cells >> cell & 1))
    scale = np.float32(1) / total
    for start in range(first, child, 9):
        for offset in range(9):
            nodes[np.uint32(start + offset)].prior *= scale
    return np.isfinite(total)


@inline
def prove(node: Record, proof: int, distance: int) -> None:
    node.proof = proof
    node.distance = distance
    node.value = proof
    node.draw = proof == DRAW


@inline
def prove_on_sight(node: Record, state: Record) -> None:
    """Prove a leaf whose game is over, or is won in one move."""
    if state.result != game.RUNNING:
        prove(node, game.outcome_for(state.result, state.side), 0)
    elif can_win_at_once(state):
        prove(node, WIN, 1)


@helper
def prove_from_children(nodes: Array, node: Record) -> None:
    """Prove a node if its children settle it: by the shortest win, or else the longest line."""
    best, distance, settled = LOSS, 0, True
    for index in children_of(node):
        child = nodes[index]
        if child.proof == UNPROVEN:
            settled = False
        elif -child.proof > best:
            best, distance = -child.proof, child.distance
        elif -child.proof == best:
            shorter, longer = min(distance, child.distance), max(distance, child.distance)
            distance = shorter if best == WIN else longer
    if settled or best == WIN:
        prove(node, best, distance + 1)


@inline
def average(
    rule: Any, node: Record, moves: Array, value: float, draw: float
) -> tuple[float, float]:
    """Keep the mean of the results below a node, and pass this one on as it is."""
    weight = np.float32(1.0) / np.float32(node.visits)
    steps = (value - node.value) * weight, (draw - node.draw) * weight
    if node.visits > _MANY_VISITS:
        # A step this small would be rounded away. With dither, the rounding errors cancel.
        dither = np.float32((node.visits * _GOLDEN_STEP % 2**16 - 32767.5) * 2.0**-40)
        steps = steps[0] + dither, steps[1] + dither
    node.value += steps[0]
    node.draw += steps[1]
    return value, draw


def backing_up(update: Callable[..., tuple[float, float]]) -> Callable[..., None]:
    """Return a function that adds a visit from a leaf to its root, with `update` at each node."""

    @inline
    def back_up(rule: Any, nodes: Array, index: int, value: float, draw: float) -> None:
        """Back a result up to the root. A proven node passes on its exact result instead."""
        child_is_proven = False
        while index != NO_NODE:
            node = nodes[index]
            node.visits += 1
            node.pending -= node.pending > 0  # only a single tree has any
            if child_is_proven:
                prove_from_children(nodes, node)
            child_is_proven = node.proof != UNPROVEN
            if child_is_proven:
                value, draw = node.value, node.draw
            else:
                value, draw = update(rule, node, moves_of(nodes, node), value, draw)
            value = -value
            index = node.parent

    return back_up


back_up = backing_up(average)


@inline
def is_playable(parent: Record, child: Record) -> bool:
    """Return whether the proofs found so far leave this move among the best."""
    if parent.proof == UNPROVEN:
        return child.proof != WIN
    if child.proof != -parent.proof:
        return False
    return parent.proof == DRAW or child.distance + 1 == parent.distance
