"""The arrays of a batch of searches, and the constants that its kernels read."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np

from uttt_zero.base.arrays import Array, Record
from uttt_zero.base.errors import InputError
from uttt_zero.base.kernels.jit import macro
from uttt_zero.game.encoding import CODE_LENGTH
from uttt_zero.game.rules import MOVES, STATE
from uttt_zero.search.heads import Heads, new_pool
from uttt_zero.search.tree import SPARE_NODES, children_of

TREE = np.dtype(
    [
        ("leaf", np.int32),  # the node that a descent has reached, or that waits for the net
        ("net_value", np.float32),  # the net's own value of the root
        ("round_visits", np.int32),  # Gumbel: each round's share of the simulations
        ("candidates", np.uint8),  # Gumbel: root moves still in the running
        ("round_end", np.int32),  # Gumbel: the root's visits at which they are next halved
    ]
)


class Forest(NamedTuple):
    """The trees of a batch of searches. The root of tree `t` is node `t`.

    The trees start and end together, so they share one pool of nodes and fill it from the front.
    The pool is sized for the worst case; the part that is never reached takes no memory.
    """

    nodes: Array  # NODE [capacity]
    free: Array  # int64 [1]: the first unused node
    trees: Array  # TREE [trees]
    roots: Array  # STATE [trees]
    leaves: Array  # STATE [trees]: the position at each tree's leaf
    waiting: Array  # uint32 [trees]: the tree behind each row of the batch
    descending: Array  # uint32 [trees]: those whose descents go on
    batch: Array  # int16 [trees, 10]: the encoded leaves
    # These four are indexed by node, and cover the roots' children, which come first in the pool.
    noise: Array  # float32
    scores: Array  # float32
    ranking: Array  # int32
    policy: Array  # float32
    heads: Heads | None  # if a rule reads any


class Parameters(NamedTuple):
    simulations: int
    exploration: np.float32
    first_play_reduction: np.float32
    below: Any  # the rule below the root


class Root(NamedTuple):
    """What a root rule sees of one tree. Each array except `nodes` has an element for each move."""

    node: Record  # NODE
    moves: Array  # NODE: the root's children, whose values are from the opponent's side
    noise: Array  # from `draw_noise`
    scores: Array  # these two are the rule's to use, and last for the whole search
    ranking: Array
    state: Record  # TREE
    nodes: Array  # the whole pool
    parameters: Parameters


@macro
def root_of(forest: Forest, tree: int, parameters: Parameters) -> Root:
    node, own = forest.nodes[tree], children_of(forest.nodes[tree])
    start, stop = own.start, own.stop
    moves, noise = forest.nodes[start:stop], forest.noise[start:stop]
    scores, ranking = forest.scores[start:stop], forest.ranking[start:stop]
    return Root(node, moves, noise, scores, ranking, forest.trees[tree], forest.nodes, parameters)


class SearchResult(NamedTuple):
    """The results of a batch of searches: a row for each root, from its mover's side."""

    moves: Annotated[Array, np.int64]
    policy: Annotated[Array, np.float32, MOVES]  # the improved policy, a target for the net
    wdl: Annotated[Array, np.float32, 3]
    proof: Annotated[Array, np.int8]  # tree.WIN, DRAW, LOSS or UNPROVEN
    distance: Annotated[Array, np.int8]  # plies to the end, where proven
    simulations: Annotated[Array, np.int32]  # fewer than asked where a proof ended the search
    divergence: Annotated[Array, np.float32]  # KL of the policy from the prior, in nats
    # These have a column for each move if they were asked for, and else none.
    move_values: Annotated[Array, np.float32, 0]  # 0 where unvisited
    visits: Annotated[Array, np.int32, 0]


def new_forest(
    trees: int, simulations: int, names: Sequence[str], widths: Mapping[str, int]
) -> Forest:
    top_nodes, capacity = trees * (1 + MOVES), trees * (1 + MOVES * (simulations + 1))
    if capacity > np.iinfo(np.int32).max:
        raise InputError(f"{trees} games at {simulations} simulations are too many for one search")
    nodes, heads = new_pool(capacity + SPARE_NODES, names, widths)
    return Forest(
        nodes=nodes,
        heads=heads,
        free=np.zeros(1, np.int64),
        trees=np.zeros(trees, TREE),
        roots=np.zeros(trees, STATE),
        leaves=np.zeros(trees, STATE),
        waiting=np.zeros(trees, np.uint32),
        descending=np.zeros(trees, np.uint32),
        batch=np.zeros((trees, CODE_LENGTH), np.int16),
        noise=np.empty(top_nodes, np.float32),
        policy=np.empty(top_nodes, np.float32),
        scores=np.empty(top_nodes, np.float32),
        ranking=np.empty(top_nodes, np.int32),
    )
