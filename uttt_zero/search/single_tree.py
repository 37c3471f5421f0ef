"""Kernels for one large tree, which gives the net several leaves at once by virtual loss."""

import numpy as np

from uttt_zero.base.arrays import Array, Record
from uttt_zero.base.kernels.intrinsics import sqrt
from uttt_zero.base.kernels.jit import helper, inline
from uttt_zero.game.encoding import encode
from uttt_zero.game.rules import MOVES, are_same, play
from uttt_zero.search import tree as mcts
from uttt_zero.search.engine import MOST_LEAVES
from uttt_zero.search.puct import best_move

# A small tree takes its leaves one by one, as every virtual loss would distort it.
_VISITS_PER_LEAF = 32
_BATCH_VISITS = 256  # from this many visits on, a batch has at least half of `MOST_LEAVES`
_DEEP_VISITS = np.float32(19_652)  # AlphaZero's c_base
_KEPT = -1  # marks a node in `pending`, while the pool is compacted


@helper
def gather(control: Record, nodes: Array, leaves: Record, last_visit: int) -> None:
    """Gather leaves for the net, until the batch is full or the root is due `last_visit` visits."""
    root, first, has_room = nodes[0], control.descents[0], True
    wanted = max(_batch_size(root.visits), control.fewest_leaves)
    while has_room and root.proof == mcts.UNPROVEN:
        simulations = min(wanted - leaves.count, last_visit - root.visits - root.pending)
        if simulations <= 0:
            return
        first.node, first.simulations, first.state = 0, simulations, control.root[0]
        root.pending += simulations
        if root.children == 0:
            _end_descent(nodes, first, leaves)
        else:
            has_room = _descend(control, nodes, leaves)


@helper
def absorb(control: Record, nodes: Array, leaves: Record, logits: Array, wdl: Array) -> bool:
    """Expand the leaves with the net's answers. Return whether all were finite."""
    is_finite, sharpness = True, np.float32(1) / control.policy_temperature
    for row in range(leaves.count):
        index = leaves.nodes[row]
        control.free = mcts.expand(nodes, index, leaves.states[row], control.free)
        is_finite &= mcts.set_priors(nodes, index, leaves.states[row], logits[row], sharpness)
        is_finite &= np.isfinite(wdl[row, 0] + wdl[row, 1] + wdl[row, 2])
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
    room, least_visits = (nodes[0].pending + MOST_LEAVES) * MOVES + mcts.SPARE_NODES, 2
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
def _descend(control: Record, nodes: Array, leaves: Record) -> bool:
    """Take the first descent's simulations to their leaves. Return whether each found one.

    A descent splits where its simulations part. All descents choose, and then all move, so that no
    choice waits for memory or for the one before.
    """
    descents, count, has_room = control.descents, 1, True
    while count > 0:
        for place in range(count):
            _choose(control, nodes, descents[place])
        for place in range(count - 1, -1, -1):
            descent, part = descents[place], descents[count]
            if descent.child == mcts.NO_NODE:
                _give_up(nodes, descent)
                has_room = False
            elif _split_off(nodes, descent, part):
                if mcts.is_inner(nodes[part.node]):
                    count += 1
                else:
                    _end_descent(nodes, part, leaves)
            if descent.simulations == 0:
                count -= 1
                descents[place] = descents[count]
    return has_room


@inline
def _choose(control: Record, nodes: Array, descent: Record) -> None:
    """Write the best child by PUCT, or NO_NODE if all are lost or wait for the net."""
    node = nodes[np.uint32(descent.node)]
    visits = np.float32(node.visits + node.pending - descent.simulations)
    exploration = control.exploration + control.exploration_growth * sqrt(sqrt(visits))
    if node.visits > 1000:  # with fewer visits this term is negligible
        exploration += control.deep_exploration * _log(np.float32(1) + visits / _DEEP_VISITS)
    moves, unvisited_value = mcts.moves_of(nodes, node), node.value - control.first_play_reduction
    choice, descent.lead = best_move(moves, unvisited_value, exploration * sqrt(visits), True)
    descent.child = mcts.NO_NODE if choice == mcts.NO_NODE else node.first_child + choice
    descent.pending = moves[choice].pending


@inline
def _split_off(nodes: Array, descent: Record, part: Record) -> bool:
    """Move to `part` as many simulations as the chosen child takes. Return whether it took any."""
    child = nodes[np.uint32(descent.child)]
    if child.pending != descent.pending:  # another descent has made the choice stale
        return False
    mcts.prefetch_children(nodes, child)
    # A virtual loss lowers a score by about 2 / visits at most, so this many choose the child.
    most = 1 + descent.lead * child.visits / 2 if mcts.is_inner(child) else 1.0
    taken = np.int32(most) if most < descent.simulations else descent.simulations
    part.node, part.simulations, part.state = descent.child, taken, descent.state
    play(part.state, child.move)
    child.pending += taken
    descent.simulations -= taken
    return True


@inline
def _end_descent(nodes: Array, descent: Record, leaves: Record) -> None:
    """Add a leaf to those for the net, or back it up at once if it is proven."""
    index, leaf = np.int64(descent.node), nodes[descent.node]
    if index > 0 and leaf.proof == mcts.UNPROVEN:
        mcts.prove_on_sight(leaf, descent.state)
    if leaf.proof == mcts.UNPROVEN:
        encode(descent.state, leaves.codes[leaves.count])
        leaves.nodes[leaves.count], leaves.states[leaves.count] = index, descent.state
        leaves.count += 1
    else:
        mcts.back_up(None, nodes, index, leaf.value, leaf.draw)


@inline
def _log(x: np.float32) -> np.float32:
    """Return a logarithm by Borchardt's formula, which up to 100 is within 1%.

    WebAssembly has none of its own.
    """
    root = sqrt(x)
    return np.float32(12 * (root - 1) / (1 + root + 4 * sqrt(root)))


@inline
def _give_up(nodes: Array, descent: Record) -> None:
    """Take back the virtual losses of simulations that found no leaf."""
    index = descent.node
    while index != mcts.NO_NODE:
        nodes[index].pending -= descent.simulations
        index = nodes[index].parent
    descent.simulations = 0
