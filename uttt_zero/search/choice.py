"""What an engine makes of its tree: the order of the moves, their lines, and exact distances."""

import numpy as np

from uttt_zero.base.arrays import Array, Record
from uttt_zero.base.kernels.intrinsics import sqrt
from uttt_zero.base.kernels.jit import helper, inline, kernel
from uttt_zero.game import rules as game
from uttt_zero.search import alphabeta
from uttt_zero.search.alphabeta import DECISIVE, MATE, TO_THE_END
from uttt_zero.search.endgame import play_child, prove_best_move, prove_score
from uttt_zero.search.engine import Engine, Engines, engine_at
from uttt_zero.search.tree import DRAW, LOSS, UNPROVEN, WIN, children_of

LINE_NODES = 200_000.0  # for the short search that finds an exact distance, or a move of a line
# A move with less than this share of the most visits is never chosen for its value.
_CHOICE_SHARE = 0.1


@kernel
def rank_root(engines: Engines, seat: int) -> None:
    """Write the ranking of the root's moves, and the best move."""
    control, nodes = engines.controls[seat], engines.nodes[seat]
    _rank(nodes, 0, control.caution, control.ranking)
    control.move = nodes[control.ranking[0]].move


@helper
def _rank(nodes: Array, index: int, caution: np.float32, ranking: Array) -> None:
    """Write a node's children into `ranking`, best first.

    The order is: wins by distance, the move with the best lower confidence bound, the rest by
    visits, and then losses.
    """
    for count, child in enumerate(children_of(nodes[index])):
        ranking[count], place = child, count
        while place > 0 and _standing(nodes[child]) < _standing(nodes[ranking[place - 1]]):
            place -= 1
        _promote(ranking, count, place)
    likeliest, surest, best_bound = nodes[ranking[0]], 0, -np.inf
    if _verdict(likeliest) != 0:
        return
    for place in range(nodes[index].children):
        move = nodes[ranking[place]]
        bound = -move.value - caution / sqrt(move.visits + 1.0)
        is_fit = _verdict(move) == 0 and move.visits >= _CHOICE_SHARE * likeliest.visits
        if is_fit and bound > best_bound:
            surest, best_bound = place, bound
    _promote(ranking, surest, 0)
    # A draw from the solver has no visits yet, and beats any move that may be worse.
    best, draws = nodes[ranking[0]], 0
    if best.value > 0 or nodes[index].proof == DRAW != best.proof:
        for place in range(nodes[index].children):
            if nodes[ranking[place]].proof == DRAW:
                _promote(ranking, place, draws)
                draws += 1


@kernel
def follow_line(engines: Engines, seat: int, child: int, search_nodes: float) -> int:
    """Write the best line that begins with a child of the root, and return its length.

    In a forced win or loss the tree ranks moves only by bounds. If `search_nodes` is above 0, a
    search of that many nodes finds each of those moves instead.
    """
    engine = engine_at(engines, seat)
    control, nodes, state = engine.control, engine.nodes, engine.control.scratch[0]
    play_child(control, nodes, child)
    node, proof, length, control.line[0] = child, np.int64(nodes[child].proof), 1, nodes[child].move
    while state.result == game.RUNNING:
        if search_nodes > 0 and proof in (WIN, LOSS):
            if not _find_best_line(engine, state, proof == WIN, search_nodes):
                break
            control.line[length], proof = control.alphabeta.frames[0].best_move, -proof
        elif nodes[node].children == 0:
            break
        else:
            _rank(nodes, node, control.caution, control.replies)
            node = control.replies[0]
            # The solver's proofs are not in the tree, whose own moves there may be wrong.
            is_shown = proof == UNPROVEN or proof == -nodes[node].proof
            control.line[length], proof = nodes[node].move, np.int64(nodes[node].proof)
            if not (is_shown and (nodes[node].visits > 0 or proof != UNPROVEN)):
                break
        game.play(state, control.line[length])
        length += 1
    return length


@kernel
def find_exact_distances(engines: Engines, seat: int, search_nodes: float) -> None:
    """Replace the distances of the root and its moves, which are bounds, by exact ones.

    `is_exact` marks those for which a short search could do that. The ranking may change.
    """
    engine = engine_at(engines, seat)
    control, nodes, is_exact = engine.control, engine.nodes, engine.control.is_exact
    root, decided = nodes[0], 0
    if root.proof == WIN and _find_best_line(engine, control.root[0], True, search_nodes):
        is_exact[0] = is_exact[prove_best_move(control, nodes)] = True
    for child in children_of(root):
        decided += _verdict(nodes[child]) != 0
    is_settled, is_reached = True, False
    for child in children_of(root):
        node = nodes[child]
        if _verdict(node) != 0 and node.distance <= 1:
            is_exact[child] = True
        elif _verdict(node) != 0 and not is_exact[child]:
            play_child(control, nodes, child)
            state, share = control.scratch[0], search_nodes / decided
            is_exact[child] = _find_best_line(engine, state, node.proof == WIN, share)
            if is_exact[child]:
                prove_score(control, nodes, child, control.alphabeta.frames[0].best)
        # Any other move that may win might do so sooner.
        is_settled &= is_exact[child] or node.proof == DRAW or node.proof == WIN
    for child in children_of(root):
        is_reached |= is_exact[child] and nodes[child].distance + 1 == root.distance
    is_exact[0] |= (root.proof == WIN and is_settled) or (root.proof == LOSS and is_reached)
    rank_root(engines, seat)


@helper
def _find_best_line(engine: Engine, state: Record, is_winner: bool, search_nodes: float) -> bool:
    """Search for the fastest win or the longest loss. Return False if that takes too many nodes."""
    own = engine.control.alphabeta
    alpha, beta = (DECISIVE, MATE) if is_winner else (-MATE, -DECISIVE)
    last_node = own.nodes + search_nodes
    for depth in range(1, TO_THE_END):
        alphabeta.begin(own, engine.scored, state, depth, alpha, beta)
        if not alphabeta.resume_exactly(own, engine.scored, last_node):
            return False
        # The table may know of a result beyond this depth, and a sooner one may lie between.
        if MATE - abs(own.frames[0].best) - state.ply <= depth + 1:
            break
    return True


@inline
def _verdict(node: Record) -> int:
    """Return 0 for an undecided move, less for a win and more for a loss, by their distances."""
    return ((node.proof == WIN) - (node.proof == LOSS)) * (100 - node.distance)


@inline
def _standing(node: Record) -> tuple[int, int, float, float]:
    return _verdict(node), -node.visits, node.value, -node.prior


@inline
def _promote(ranking: Array, place: int, better_place: int) -> None:
    for at in range(place, better_place, -1):
        ranking[at], ranking[at - 1] = ranking[at - 1], ranking[at]
